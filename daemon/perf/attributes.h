/* What to ask of perf_event_open(2), settled by trying it on this kernel. */
#ifndef OPD_PERF_ATTRIBUTES_H
#define OPD_PERF_ATTRIBUTES_H

#include "daemon/collector.h"
#include "libop/event.h"

#include <linux/perf_event.h>

/* read() then tells of losses that no record has reported yet. Linux 6.0. */
#define OPD_FORMAT_LOST (1U << 4)

struct opd_attributes {
	struct perf_event_attr changes;
	struct perf_event_attr samples[OP_MAX_EVENTS];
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

/** perf_event_open(2), with close-on-exec. */
int opd_perf_open(const struct perf_event_attr *attr, pid_t tid, uint32_t cpu);

/** Fail with the cause and remedy for @code, from opening the event @name. */
void opd_perf_explain(struct op_error *err, int code, const char *name,
		      pid_t tid);

/** The number in /proc/sys/kernel/perf_event_@name, or else @otherwise. */
long opd_perf_setting(const char *name, long otherwise);

#endif
