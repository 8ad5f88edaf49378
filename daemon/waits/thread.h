/* What the files of daemon/waits/ share. */
#ifndef OPD_WAITS_THREAD_H
#define OPD_WAITS_THREAD_H

#include "daemon/perf/ring.h"
#include "daemon/unwind/footprint.h"
#include "daemon/waits/waits.h"

/* States besides enum op_thread_state, in which no time is counted. */
enum {
	OPD_THREAD_ABSENT = OP_THREAD_STATES, /* not seen since a pause */
	OPD_THREAD_ENDED,		      /* or not to be followed */
};

/* A futex is aligned, so these are no addresses. */
enum {
	OPD_NO_FUTEX,
	OPD_FUTEX_JOIN,
};

/** Where a thread left its CPU. */
struct opd_stop {
	/** Of `who` and `key`, whose context is not set; 0 if there are none.
	 */
	uint32_t epoch_number;
	struct op_context who;
	struct op_row_key key;
	bool filtered;
	uint64_t futex;
	uint32_t counted_in; /* the session that has this wait in its count */

	/** For the next epoch: its frames as addresses, innermost first. */
	OP_ARRAY(uint64_t) addresses;
	uint32_t kernel_frames, root;
};

struct opd_thread {
	uint32_t tid, pid;
	uint8_t state;
	bool in_kernel; /* a kernel thread, whose waits are its idle time */
	/** The CPU that it runs on; OP_NONE if it may only be runnable. */
	uint32_t cpu;
	uint64_t born;
	uint64_t entered; /* its state */
	uint64_t counted; /* up to when */
	uint64_t paused;  /* for how long its program was, by then */
	struct op_thread_times times; /* since they were last stored */
	char name[OP_THREAD_NAME_SIZE];
	struct opd_stop stop;
};

struct opd_level {
	uint64_t running, runnable;
};

struct opd_team {
	uint32_t tgid; /* as in struct op_level */
	uint32_t size, in[OP_THREAD_STATES];
	uint64_t counted;
	OP_ARRAY(struct opd_level) levels; /* by number of threads */
};

/** IDs in the writer of one epoch. */
struct opd_wait_names {
	uint32_t epoch_number;
	uint32_t serial, preempted, blocked, join, many; /* labels */
	uint32_t no_stack;				 /* an image */
};

/** A stop that was worked out. Most threads stop in the same few places. */
struct opd_known_stop {
	uint64_t hash;
	struct op_context who;
	struct op_row_key key;
	bool in_futex;
	struct opd_footprint footprint;
};

#define OPD_KNOWN_STOPS 512

struct opd_waits {
	struct opd_counter *counter;
	struct opd_target target;
	uint32_t event, flags; /* of off-cpu */
	uint32_t own_pid;
	struct op_table threads, teams;
	/** Until then, some CPU's switches are missing. */
	uint64_t blind_until;

	struct opd_wait_names names;
	/* Both are emptied at each flush. */
	struct op_table futex_labels, kernel_chains;
	/** Goes up with each flush and change, after which no stop is known. */
	uint64_t generation;
	struct opd_known_stop known[OPD_KNOWN_STOPS]; /* by their hashes */
	struct op_buffer stack_copy;
	uint8_t spare[OPD_MAX_RECORD_SIZE];
};

/* thread.c. A thread is valid until another is added. */

/** The thread, which is looked up in /proc if it is new; NULL if it is none. */
struct opd_thread *opd_thread_get(struct opd_waits *waits, uint32_t pid,
				  uint32_t tid, uint64_t time);

/** A new thread, in place of any with its ID. NULL when memory runs out. */
struct opd_thread *opd_thread_start(struct opd_waits *waits, uint32_t pid,
				    uint32_t tid, uint64_t time);

/** Count up to @time in its present state, and change that to @state. */
void opd_thread_enter(struct opd_waits *waits, struct opd_thread *thread,
		      unsigned state, uint64_t time);

static inline struct opd_thread *opd_thread_find(const struct opd_waits *waits,
						 uint32_t tid)
{
	return op_table_find(&waits->threads, &tid);
}

static inline bool opd_thread_is_counted(const struct opd_thread *thread)
{
	return thread->state < OP_THREAD_STATES;
}

/** What the counter needs of a sample to describe @thread. It has no stack. */
static inline struct opd_sample
opd_thread_sample(const struct opd_waits *waits,
		  const struct opd_thread *thread)
{
	return (struct opd_sample){ .time = thread->counted,
				    .event = waits->event,
				    .cpu = thread->cpu,
				    .pid = thread->pid,
				    .tid = thread->tid,
				    .in_kernel = thread->in_kernel };
}

/* team.c */

/** Move a thread of the process @pid between two states. */
void opd_team_move(struct opd_waits *waits, uint32_t pid, unsigned from,
		   unsigned to, uint64_t time);

/** Whether all but one thread of the team of @pid are known to be blocked. */
bool opd_team_is_serial(const struct opd_waits *waits, uint32_t pid);

/** Count up to @time, and store the levels. */
void opd_teams_settle(struct opd_waits *waits, uint64_t time);

static inline uint32_t opd_team_of(const struct opd_waits *waits, uint32_t pid)
{
	return waits->target.kind == OPD_TARGET_SYSTEM ? pid : OP_NONE;
}

/* stop.c */

void opd_stops_init(struct opd_waits *waits);

/** The names in the present epoch; NULL if nothing can be stored now. */
const struct opd_wait_names *opd_wait_names(struct opd_waits *waits);

/** Note the stack of @sample, and with @in_futex the futex in its registers. */
void opd_stop_set(struct opd_waits *waits, struct opd_thread *thread,
		  const struct opd_sample *sample, bool in_futex);

static inline void opd_stop_clear(struct opd_stop *stop)
{
	stop->epoch_number = stop->counted_in = 0;
	stop->addresses.count = 0;
	stop->filtered = false;
	stop->futex = OPD_NO_FUTEX;
}

/**
 * Charge the wait from `counted` up to @time to the thread's stop. Its program
 * was paused for @paused nanoseconds of that.
 */
void opd_stop_charge(struct opd_waits *waits, struct opd_thread *thread,
		     uint64_t time, uint64_t paused);

/* carry.c */

/** Make the stop of a waiting thread ready to outlast its epoch. */
void opd_stop_pin(struct opd_waits *waits, struct opd_thread *thread);

/** Give a stop a row in the present epoch, with its stack if it is pinned. */
void opd_stop_renew(struct opd_waits *waits, struct opd_thread *thread);

/* inspect.c */

struct opd_thread_status {
	char name[OP_THREAD_NAME_SIZE];
	bool runnable, in_kernel;
};

/** False if the thread is gone or on its way out. */
bool opd_inspect_status(uint32_t pid, uint32_t tid,
			struct opd_thread_status *status);

/** Set the stop of a blocked @thread from what /proc shows of it, if it may. */
void opd_inspect_stop(struct opd_waits *waits, struct opd_thread *thread);

#endif
