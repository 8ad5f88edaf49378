/*
 * What a recording of waits holds besides rows: each thread's time by state,
 * how many threads ran at once, and how often each futex was waited on. The
 * writer, the reader and the dataset all keep these as sums by context, so
 * their size does not depend on the number of switches. Times are nanoseconds.
 */
#ifndef OP_STORE_ACTIVITY_H
#define OP_STORE_ACTIVITY_H

#include "libop/buffer.h"
#include "libop/table.h"

/* The kernel's limit, with the NUL. */
/* The kernel allows 16, but names given through ITT are often longer. */
#define OP_THREAD_NAME_SIZE 64

enum op_thread_state {
	OP_THREAD_RUNNING,
	OP_THREAD_PREEMPTED, /* ready to run, with no CPU to run on */
	OP_THREAD_BLOCKED,
	OP_THREAD_UNKNOWN, /* records were lost */
	OP_THREAD_STATES
};

struct op_thread_times {
	uint64_t in[OP_THREAD_STATES];
	uint64_t blocks, preemptions; /* how often it left a CPU, and why */
};

struct op_thread {
	/** When it was first seen, which tells it from others with its ID. */
	uint64_t born;
	uint32_t context;
	/** The tgid in the context of its team's levels. The key ends here. */
	uint32_t team;
	uint64_t age; /* at which it last had this name and context */
	struct op_thread_times times;
	char name[OP_THREAD_NAME_SIZE];
};

/**
 * For how long exactly so many threads of a team were busy. A team is a process
 * if the whole system was recorded; else it is all that was, and the tgid of
 * its context is OP_NONE.
 */
struct op_level {
	uint32_t context, threads; /* the key */
	uint64_t running;
	uint64_t runnable; /* running or preempted */
};

/** The waits of one thread on the futex that its context names. */
struct op_futex_waits {
	uint32_t context; /* the key */
	uint64_t count, longest;
};

struct op_activity {
	struct op_table threads; /* of struct op_thread */
	struct op_table levels;	 /* of struct op_level */
	struct op_table futexes; /* of struct op_futex_waits */
};

void op_activity_init(struct op_activity *activity);

/** Leaves it empty and usable. Accepts a zeroed one. */
void op_activity_free(struct op_activity *activity);

static inline size_t op_activity_count(const struct op_activity *activity)
{
	return (size_t)activity->threads.count + activity->levels.count +
	       activity->futexes.count;
}

void op_thread_times_add(struct op_thread_times *sum,
			 const struct op_thread_times *more);

/* These add to the sums, and are false when memory runs out. */
OP_MUST_CHECK bool op_activity_thread(struct op_activity *activity,
				      const struct op_thread *thread);
OP_MUST_CHECK bool op_activity_level(struct op_activity *activity,
				     const struct op_level *level);
OP_MUST_CHECK bool op_activity_futex(struct op_activity *activity,
				     const struct op_futex_waits *waits);

/** Add @more, with its contexts looked up in @ids. OP_NONE leaves one out. */
OP_MUST_CHECK bool op_activity_add(struct op_activity *activity,
				   const struct op_activity *more,
				   const uint32_t *ids);

/** Set the flag in @used of each context that @activity has. */
void op_activity_mark(const struct op_activity *activity, bool *used);

void op_put_activity(struct op_buffer *out, const struct op_activity *activity);

/**
 * Add what @in holds for contexts below @context_count. False when memory runs
 * out; bad input fails the cursor.
 */
OP_MUST_CHECK bool op_read_activity(struct op_cursor *in,
				    struct op_activity *activity,
				    size_t context_count);

#endif
