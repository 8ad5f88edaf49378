/*
 * The events that have names: the kernel's generic ones, the table in events/
 * for the CPU, the aliases in sysfs, and what libpfm4 knows.
 */
#ifndef OP_EVENTS_CATALOGUE_H
#define OP_EVENTS_CATALOGUE_H

#include "libop/event.h"

#include <stdio.h>

/** A family of CPUs that share a table. */
struct op_cpu_type {
	const char *name;   /* as in OProfile */
	const char *title;  /* for people */
	const char *cycles; /* OProfile's name for the cycle event */

	/* Private. The patterns are for fnmatch(), with "|" between. */
	const char *names, *pmus, *cpuinfo;
	const struct op_event_row *rows;
	size_t row_count;
};

/** The family called @name, or for NULL this machine's. NULL if unknown. */
const struct op_cpu_type *op_cpu_type_find(const char *name,
					   struct op_error *err);

struct op_unit_mask {
	uint64_t value;
	const char *name, *description;
	bool is_default; /* at least one of an event's is */
};

/** One entry of the catalogue. It lasts for one visit. */
struct op_event_type {
	const char *name, *description;
	uint64_t number, min_count;
	const struct op_unit_mask *masks;
	size_t mask_count;
	bool masks_combine;

	/** Set @spec's codes. @masks is ":NAME" for each, or "" by default. */
	int (*encode)(const struct op_event_type *type, const char *masks,
		      struct op_event_spec *spec, struct op_error *err);
	uint32_t perf_type; /* for encode() */
};

/** A walk over events. It ends early, with true, when visit() returns true. */
struct op_event_walk {
	bool (*visit)(void *context, const struct op_event_type *type);
	void *context;
};

/**
 * Visit the events of @cpu_type, which for NULL are those of this machine.
 * A name may come more than once; the first has precedence.
 */
bool op_events_each(const char *cpu_type, const struct op_event_walk *walk);

/** Visit the kernel's tracepoints, which have only a name. */
bool op_tracepoints_each(const struct op_event_walk *walk);

/** Why no tracepoint can be found here, with the remedy; else NULL. */
const char *op_tracepoints_obstacle(void);

/** The unit mask that @type has when none is given. */
uint64_t op_event_default_mask(const struct op_event_type *type);

/** The description of an event that every CPU has, in any case; or NULL. */
const char *op_event_describe(const char *name);

/** Whether @name is one of the names for CPU cycles that every CPU has. */
bool op_event_names_cycles(const char *name);

/**
 * Add to @err the names of @cpu_type's events and of tracepoints that resemble
 * @name; false if there are none. @usable, unless NULL, may rule a name out.
 */
bool op_events_suggest(const char *name, const char *cpu_type,
		       bool (*usable)(const char *name), struct op_error *err);

/** Print the catalogue in the layout of OProfile's `ophelp`, or its XML. */
OP_MUST_CHECK int op_events_print(FILE *out, const char *cpu_type, bool xml,
				  struct op_error *err);

#endif
