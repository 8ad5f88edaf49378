/* Events: the catalogue in events/, and NAME[:COUNT[:MASK[:KERNEL[:USER]]]]. */
#ifndef OP_EVENT_H
#define OP_EVENT_H

#include "libop/error.h"

#include <stdio.h>

#define OP_MAX_EVENTS 24
/* A prime, so that sampling does not fall in step with periodic work. */
#define OP_DEFAULT_FREQUENCY 997

/** One entry of the catalogue; lives as long as the program. */
struct op_event_type {
	const char *name;
	uint32_t perf_type;
	uint64_t perf_config;
	uint64_t min_count;
	const char *description;
};

/** An event as the user asked for it. */
struct op_event_spec {
	const struct op_event_type *type;
	uint64_t count; /* events per sample; 0 to sample at a frequency */
	uint64_t unit_mask;
	bool kernel, user;
};

/** Parse @text. "default" is the cycle event at a frequency. */
OP_MUST_CHECK int op_event_parse(const char *text, struct op_event_spec *spec,
				 struct op_error *err);

/** The catalogue's entry for @name in any letter case, or NULL. */
const struct op_event_type *op_event_find(const char *name);

/** Whether the event counts nanoseconds. */
bool op_event_is_timer(const struct op_event_type *type);

/** Whether the event counts CPU cycles, so that a timer can stand in. */
bool op_event_is_cycles(const struct op_event_type *type);

/** Print the catalogue in the layout of OProfile's `ophelp`. */
void op_event_print_all(FILE *out, const char *cpu_name);

#endif
