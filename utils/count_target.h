/* The running processes, threads or CPUs that ocount was told to count. */
#ifndef OP_UTILS_COUNT_TARGET_H
#define OP_UTILS_COUNT_TARGET_H

#include "daemon/perf/counts.h"
#include "libop/process.h"

/** A zeroed one is empty. */
struct count_target {
	opd_spots spots; /* each once */
	/** The listed processes or threads that have not been seen to end. */
	OP_ARRAY(struct op_process_watch) living;
};

/** Add the CPUs of a @list such as "2,4-7"; for NULL, all that are online. */
OP_MUST_CHECK int count_target_add_cpus(struct count_target *target,
					const char *list, struct op_error *err);

/** Add a comma @list of threads or, if @whole, processes with all theirs. */
OP_MUST_CHECK int count_target_add_tasks(struct count_target *target,
					 const char *list, bool whole,
					 struct op_error *err);

void count_target_free(struct count_target *target);

#endif
