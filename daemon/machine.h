/* This machine, as a session's header describes it. */
#ifndef OPD_MACHINE_H
#define OPD_MACHINE_H

#include "libop/store/records.h"

#include <sys/utsname.h>

/** Holds the strings of an op_machine. */
struct opd_machine_text {
	struct utsname system;
	char boot_id[40];
	char cpu_name[128];
};

struct op_machine opd_machine_describe(struct opd_machine_text *text);

/** One more than the highest number that a CPU can have here. */
uint32_t opd_machine_cpu_limit(void);

#endif
