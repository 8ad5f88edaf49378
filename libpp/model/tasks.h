/* The tasks and frames of a profile: their durations, threads and functions. */
#ifndef PP_TASKS_H
#define PP_TASKS_H

#include "libop/store/tasks.h"
#include "libpp/model/profile.h"

/** A task's part on the threads that share a name. */
struct pp_task_thread {
	const char *name; /* as the program set it, or "" */
	struct op_task_figures figures;
};

struct pp_task_function {
	uint32_t function; /* in the profile */
	struct op_tally tally;
};

struct pp_task {
	const char *name; /* "domain/name"; a frame's is its domain */
	enum op_task_kind kind;
	struct op_task_figures figures;
	OP_ARRAY(struct pp_task_thread) threads; /* by total, largest first */
	/** Of the model's event, while it was the innermost task. */
	struct op_tally samples;
	OP_ARRAY(struct pp_task_function) functions; /* hottest first */
};

/** Borrows names from its profile. A zeroed one is empty. */
struct pp_tasks {
	OP_ARRAY(struct pp_task) tasks; /* tasks, then frames; each by total */
	uint32_t event; /* the first that is selected; OP_NONE if none is */
	struct op_tally samples; /* all of that event, in tasks or not */
};

#define PP_AUTO_TASKS OP_AUTO(pp_tasks_free)

/**
 * @profile has PP_NEED_FUNCTIONS. Having no tasks is no error. Free @tasks
 * after a failure too.
 */
OP_MUST_CHECK int pp_tasks_build(struct pp_tasks *tasks,
				 const struct pp_profile *profile,
				 struct op_error *err);

void pp_tasks_free(struct pp_tasks *tasks);

/** How many there were, with those that began before the selected time. */
static inline uint64_t pp_task_count(const struct op_task_figures *figures)
{
	return OP_MAX(figures->begun, figures->durations.count);
}

/** Percent of its threads' time; negative if it is tied to no thread. */
static inline double pp_task_share(const struct op_task_figures *figures)
{
	return figures->thread_time ? 100 * (double)figures->covered /
					      (double)figures->thread_time
				    : -1;
}

#endif
