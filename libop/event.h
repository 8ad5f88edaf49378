/*
 * Events as users name them: NAME[:COUNT[:MASK[:KERNEL[:USER]]]], where NAME
 * is in the catalogue (events/catalogue.h), a raw code, PMU/TERMS/ or a
 * tracepoint. Parsing reads sysfs, but does not ask the kernel for the event.
 */
#ifndef OP_EVENT_H
#define OP_EVENT_H

#include "libop/error.h"

#define OP_MAX_EVENTS 24
/* A prime, so that sampling does not fall in step with periodic work. */
#define OP_DEFAULT_FREQUENCY 997
#define OP_MAX_CORE_PMUS 8
#define OP_EVENT_NAME_SIZE 160

/** The type of the Cell's SPU events, which /dev/oprofile alone can sample. */
#define OP_EVENT_TYPE_SPU UINT32_MAX
#define OP_SPU_CYCLES 2
#define OP_CELL_CPU_TYPE "ppc64/cell-be"

/** The fields of perf_event_attr that select an event. */
struct op_event_code {
	uint32_t type;
	uint64_t config[3];
	uint8_t precision; /* precise_ip, once the kernel has been asked */
};

/** An event as the user asked for it. */
struct op_event_spec {
	char name[OP_EVENT_NAME_SIZE];
	char description[160];
	uint64_t number; /* as in the CPU's manual, without the mask */
	/** One for each kind of core. A CPU refuses those of the others. */
	struct op_event_code codes[OP_MAX_CORE_PMUS];
	uint32_t code_count;
	/** For a PMU that CPUs share, the list of those that speak for it. */
	char cpus[128];

	uint64_t min_count;
	uint64_t count; /* events per sample; 0 to sample at a frequency */
	uint64_t unit_mask;
	bool kernel, user;
	bool mask_given, modes_given;
	bool stand_in; /* a timer, though cycles were asked for */
};

/** How to read a specification. NULL stands for a zeroed one. */
struct op_event_syntax {
	const char *cpu_type; /* as for op_cpu_type_find() */
	bool countless;	      /* there is no count, unless all five are given */
};

/** Parse @text. "default" is the cycle event at a frequency. */
OP_MUST_CHECK int op_event_parse(const char *text,
				 const struct op_event_syntax *syntax,
				 struct op_event_spec *spec,
				 struct op_error *err);

/** Whether the event counts nanoseconds. */
bool op_event_is_timer(const struct op_event_spec *spec);

/** Whether the event counts CPU cycles, so that a timer can stand in. */
bool op_event_is_cycles(const struct op_event_spec *spec);

/** Whether the event needs one of a PMU's few counters. */
bool op_event_is_hardware(const struct op_event_spec *spec);

static inline bool op_event_is_spu(const struct op_event_spec *spec)
{
	return spec->codes->type == OP_EVENT_TYPE_SPU;
}

#endif
