/* What to record and how: shared by opcontrol, oprofiled and operf. */
#ifndef OP_SETTINGS_H
#define OP_SETTINGS_H

#include "libop/store/records.h"
#include "libop/text.h"

#define OP_MAX_STACK_DEPTH 1024
#define OP_DEFAULT_STACK_SIZE 32768
/* A sample's size is a 16-bit field; the kernel trims the copy to fit. */
#define OP_MAX_STACK_SIZE 65528

enum op_unwind_method {
	OP_UNWIND_CFI, /* a copy of the stack, read by .eh_frame */
	OP_UNWIND_FP,  /* the kernel's walk along frame pointers */
};

/** Owns its strings. A zeroed struct holds the defaults. */
struct op_settings {
	op_list events;	    /* specifications; none for the default event */
	uint32_t frequency; /* Hz, for events without a count; 0: default */
	uint32_t separate;  /* enum op_separate bits */
	uint32_t depth;	    /* frames kept of a stack; 0: no stacks */
	enum op_unwind_method unwind;
	uint32_t stack_size;  /* bytes copied per sample; 0: default */
	op_list image_filter; /* absolute paths or globs; none: keep all */
	char *vmlinux;	      /* absolute path, or NULL */
	/* In samples, as in OProfile; 0 lets the collector choose. */
	uint32_t buffer_size;	   /* all CPUs' rings together */
	uint32_t cpu_buffer_size;  /* one CPU's ring; wins over buffer_size */
	uint32_t buffer_watershed; /* room left in all rings at a wake-up */
	uint32_t flush_interval;   /* seconds; 0: ten */
};

#endif
