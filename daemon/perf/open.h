/*
 * perf_event_open(2) for an event as the user named it, for sampling and for
 * counting alike: what to try, what to settle for, and what to say if not.
 */
#ifndef OPD_PERF_OPEN_H
#define OPD_PERF_OPEN_H

#include "libop/event.h"

#include <linux/perf_event.h>
#include <sys/types.h>

/** perf_event_open(2), with close-on-exec. */
int opd_perf_open(const struct perf_event_attr *attr, pid_t tid, int cpu);

/** Returns 0 if the kernel grants @attr, else its errno. */
int opd_perf_try(const struct perf_event_attr *attr, pid_t tid, int cpu);

/** Whether @code means offline, another kind of core, or an ended thread. */
static inline bool opd_perf_is_absent(int code)
{
	return code == ENODEV || code == ENOENT || code == ESRCH;
}

/** Make @attr select @spec's code number @index, and its modes. */
void opd_perf_select(struct perf_event_attr *attr,
		     const struct op_event_spec *spec, uint32_t index);

/**
 * Open @spec, otherwise as @attr says, by the code for @cpu's kind of core.
 * ENOENT: this CPU does not have the event.
 */
int opd_perf_open_event(const struct perf_event_attr *attr,
			const struct op_event_spec *spec, pid_t tid, int cpu);

/**
 * Returns 0 if some CPU grants @spec with @attr, else an errno value. If @attr
 * samples, the codes receive the highest precision that is granted.
 */
int opd_perf_try_event(const struct perf_event_attr *attr,
		       struct op_event_spec *spec, pid_t tid);

/**
 * After the refusal @code, change @spec to the next best thing: user code
 * alone, or a timer for cycles. Fails, with the remedy, if there is none.
 */
OP_MUST_CHECK int opd_perf_ask_less(struct op_event_spec *spec, int code,
				    const struct perf_event_attr *attr,
				    pid_t tid, struct op_error *err);

/** Fail with the cause and remedy for @code, from opening the event @name. */
void opd_perf_explain(struct op_error *err, int code, const char *name,
		      const struct perf_event_attr *attr, pid_t tid);

/** The number in /proc/sys/kernel/perf_event_@name, or else @otherwise. */
long opd_perf_setting(const char *name, long otherwise);

/** Raise the limit on descriptors: each CPU, thread and event takes one. */
void opd_allow_many_descriptors(void);

#endif
