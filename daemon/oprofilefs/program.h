/* Telling the driver what to sample, within the hardware's limits. */
#ifndef OPD_PROGRAM_H
#define OPD_PROGRAM_H

#include "libop/event.h"
#include "libop/settings.h"

/** The driver's directory, and what it was told. Do not move it. */
struct opd_program {
	const char *path; /* borrowed */
	int dir;	  /* owned by the caller, who sets these two */

	uint32_t word_size, buffer_words;
	bool spu_events;
	uint32_t event_count;
	struct op_event events[OP_MAX_EVENTS];

	/* Private. */
	struct op_event_spec specs[OP_MAX_EVENTS];
	uint32_t counters;
	bool timer;
};

/** Settle the events and sizes. Changes nothing in the driver. */
OP_MUST_CHECK int opd_program_settle(struct opd_program *program,
				     const struct op_settings *settings,
				     const struct op_log *log,
				     struct op_error *err);

/** Write them all. They take effect when `buffer` is opened. */
OP_MUST_CHECK int opd_program_write(const struct opd_program *program,
				    const struct op_settings *settings,
				    struct op_error *err);

/** Write @value to the driver's file @name. */
OP_MUST_CHECK int opd_program_set(const struct opd_program *program,
				  const char *name, uint64_t value,
				  struct op_error *err);

#endif
