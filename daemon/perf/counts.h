/* Counting events without sampling them. */
#ifndef OPD_PERF_COUNTS_H
#define OPD_PERF_COUNTS_H

#include "daemon/perf/open.h"
#include "libop/text.h"

/** A thread on any CPU, or a CPU with any thread; the other member is -1. */
struct opd_spot {
	pid_t tid;
	int cpu;
};

typedef OP_ARRAY(struct opd_spot) opd_spots;

/** Events, in the nanoseconds that they were to be counted and really were. */
struct opd_amount {
	uint64_t value, enabled, running;
};

struct opd_count {
	uint32_t event;
	struct opd_spot spot;
	/** Between the last two reads; its value is scaled to `enabled`. */
	struct opd_amount latest;

	/* Private. */
	struct opd_amount total;
	int fds[OP_MAX_CORE_PMUS];
	uint32_t fd_count;
};

/** Start with a zeroed one, and set the first two members. */
struct opd_counts {
	bool inherit; /* take in the threads and processes that are started */
	bool on_exec; /* start at the threads' exec, not opd_counts_start() */

	struct op_event_spec events[OP_MAX_EVENTS]; /* as they were granted */
	uint32_t event_count;
	OP_ARRAY(struct opd_count) counts; /* by event, then as the spots */
};

/**
 * Count one more event, @text without a count, at each of @spots that still
 * exists. It may be granted as a timer or for user code alone.
 */
OP_MUST_CHECK int opd_counts_add(struct opd_counts *counts, const char *text,
				 const opd_spots *spots, struct op_error *err);

OP_MUST_CHECK int opd_counts_start(struct opd_counts *counts,
				   struct op_error *err);

/** Update each count's `latest`. */
OP_MUST_CHECK int opd_counts_read(struct opd_counts *counts,
				  struct op_error *err);

void opd_counts_close(struct opd_counts *counts);

#endif
