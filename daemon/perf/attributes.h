/* What to ask of perf_event_open(2), settled by trying it on this kernel. */
#ifndef OPD_PERF_ATTRIBUTES_H
#define OPD_PERF_ATTRIBUTES_H

#include "daemon/collector.h"
#include "daemon/perf/features.h"

/** Do not move it: the events point into the specs. */
struct opd_attributes {
	unsigned features; /* enum opd_feature bits */
	struct perf_event_attr changes;
	/* For opd_perf_open_event(), with the specs. */
	struct perf_event_attr samples[OP_MAX_EVENTS];
	struct op_event_spec specs[OP_MAX_EVENTS];
	struct op_event events[OP_MAX_EVENTS]; /* as they will be stored */
	uint32_t event_count;
};

/**
 * Find attributes that the kernel grants for @settings on thread @tid, or -1
 * for the whole system: a timer where cycles cannot be counted, and user code
 * alone where kernel code is off limits. An error includes the remedy.
 */
OP_MUST_CHECK int opd_attributes_settle(struct opd_attributes *attributes,
					const struct op_settings *settings,
					enum opd_target_kind kind, pid_t tid,
					struct op_error *err);

#endif
