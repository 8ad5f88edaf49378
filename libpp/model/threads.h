/*
 * What `--waits` recorded, for the threads that a specification selects: their
 * time by state, how many ran at once, what ran alone, and the futexes that
 * they waited on. Times are nanoseconds.
 */
#ifndef PP_THREADS_H
#define PP_THREADS_H

#include "libpp/model/profile.h"

struct pp_thread {
	uint64_t born; /* the key: with the IDs, it tells threads apart */
	uint32_t tgid, tid;
	/* Its last name and program. */
	const char *name;
	uint32_t app;  /* an image */
	uint32_t team; /* the tgid of its pp_team */
	struct op_thread_times times;
	uint64_t life; /* the sum of its states */

	/* Private. */
	uint64_t age;
};

/** For how long exactly so many threads were running, and were runnable. */
struct pp_level {
	uint32_t threads;
	uint64_t running, runnable;
};

/**
 * Threads that are counted together: a process if the whole system was
 * recorded, else everything that was.
 */
struct pp_team {
	uint32_t tgid;	       /* the key; OP_NONE for everything */
	uint32_t app;	       /* an image, for a process */
	uint32_t thread_count; /* unselected ones too */
	uint64_t duration;     /* the sum of either column of its levels */
	uint64_t serial;       /* with exactly one thread runnable */
	uint64_t work;	       /* the time that its threads ran, together */
	OP_ARRAY(struct pp_level) levels; /* ascending; empty ones are absent */

	/* Private. */
	bool selected;
};

/** A function that ran while all the other threads of its team were blocked. */
struct pp_serial_function {
	uint32_t function; /* of the profile */
	struct op_tally serial, all;
};

/** What a futex is for, as far as its waiters' stacks and arguments show. */
enum pp_futex_kind {
	PP_FUTEX_LOCK,
	PP_FUTEX_OTHER,
	PP_FUTEX_CONDITION,
	PP_FUTEX_SEMAPHORE,
	PP_FUTEX_BARRIER,
	PP_FUTEX_JOIN,
};

/** Where threads waited: a location, and a node of the dataset. */
struct pp_waiting_stack {
	uint32_t location, caller;
	uint64_t time;
};

struct pp_futex {
	const char *name; /* its OP_LABEL_FUTEX, mostly an address */
	uint32_t tgid;
	uint32_t app; /* an image */
	enum pp_futex_kind kind;
	uint32_t thread_count;
	uint64_t time, waits, longest;
	/**
	 * Longest first. Each starts at its innermost frame outside the kernel,
	 * if it has one.
	 */
	OP_ARRAY(struct pp_waiting_stack) stacks;
};

struct pp_threads {
	/** The flags of the event off-cpu, which say what is missing. */
	uint32_t flags;
	OP_ARRAY(struct pp_thread) threads; /* most running time first */
	/** Most work first. A process with one thread is none. */
	OP_ARRAY(struct pp_team) teams;

	/** By the first event that was sampled, or OP_NONE. Most time first. */
	uint32_t serial_event;
	OP_ARRAY(struct pp_serial_function) serial;
	struct op_tally serial_total;

	OP_ARRAY(struct pp_futex) futexes; /* most time first */
};

#define PP_AUTO_THREADS OP_AUTO(pp_threads_free)

/**
 * Build from a profile with PP_NEED_WAITS and PP_NEED_CALLS, which it borrows
 * from. It has no threads if no waits were recorded. Free @threads after a
 * failure too.
 */
OP_MUST_CHECK int pp_threads_build(struct pp_threads *threads,
				   const struct pp_profile *profile,
				   struct op_error *err);

/** Accepts a zeroed one. */
void pp_threads_free(struct pp_threads *threads);

/** One word, such as "lock". */
const char *pp_futex_kind_name(enum pp_futex_kind kind);

/** Private: the step of pp_threads_build() that finds the futexes. */
OP_MUST_CHECK bool pp_threads_find_futexes(struct pp_threads *threads,
					   const struct pp_profile *profile);

#endif
