/*
 * Jobs that run in worker processes, one process for each CPU. A job sees the
 * caller's memory as it was at the fork and answers with bytes. One that
 * crashes or stalls loses its own answer; a new worker takes the jobs left.
 */
#ifndef PP_WORKERS_H
#define PP_WORKERS_H

#include "libop/buffer.h"
#include "libop/error.h"

/** A job is ended after this long without a pp_job_progress(). */
#define PP_STALL_SECONDS 30

struct pp_job {
	/** Runs in a worker. Only @reply, or @err's message, comes back. */
	int (*run)(const void *input, struct op_buffer *reply,
		   struct op_error *err);
	const void *input;
	uint64_t cost; /* the highest starts first */

	/* Set by pp_run_jobs(); the caller frees the reply in any case. */
	bool failed;
	struct op_buffer reply; /* if it failed, the reason as a string */
};

size_t pp_worker_count(void);

/** Run all @jobs. Fails only when processes or memory run out. */
OP_MUST_CHECK int pp_run_jobs(struct pp_job *jobs, size_t count,
			      unsigned stall_seconds, struct op_error *err);

/** Called by a job between steps, to show that it is alive. Costs a store. */
void pp_job_progress(void);

#endif
