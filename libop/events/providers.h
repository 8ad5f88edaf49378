/* Where the catalogue's entries come from. Private to the event code. */
#ifndef OP_EVENTS_PROVIDERS_H
#define OP_EVENTS_PROVIDERS_H

#include "libop/events/catalogue.h"
#include "libop/text.h"

/* The lowest count of a hardware event of which no more is known. */
#define OP_USUAL_MIN_COUNT 500

/** The part of op_events_each() that is compiled in. */
bool op_tables_each(const char *cpu_type, const struct op_event_walk *walk);

/** The aliases in sysfs: of the cores' PMUs, or of the others as PMU/NAME/. */
bool op_aliases_each(bool of_cores, const struct op_event_walk *walk);

/** Nothing, unless libpfm4 was configured and is installed. */
bool op_libpfm_each(const struct op_event_walk *walk);

/** Append the names of the cores' PMUs. False when memory runs out. */
bool op_pmu_list_cores(op_list *names);

/** Whether the cores' PMUs publish their events, and @name is not one. */
bool op_pmu_cores_lack(const char *name);

/** Give @spec a generic or raw event, in the form for each kind of core. */
void op_pmu_encode_for_cores(uint32_t perf_type, uint64_t config,
			     struct op_event_spec *spec);

/** Give @spec the code for its name, which has the form PMU/TERM,.../. */
OP_MUST_CHECK int op_pmu_encode_terms(struct op_event_spec *spec,
				      struct op_error *err);

/** Find the tracepoint @name, SYSTEM:EVENT. False if there is none. */
bool op_tracepoint_find(const char *name, uint64_t *id);

#endif
