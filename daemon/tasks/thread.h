/*
 * Following one ring: from its events to sums by task, and to a timeline that
 * says which task a sample fell in. No event is trusted to make sense.
 */
#ifndef OPD_TASKS_THREAD_H
#define OPD_TASKS_THREAD_H

#include "agents/itt/protocol.h"
#include "daemon/tasks/clock.h"
#include "libop/store/tasks.h"

/** In place of a task's name: the thread asked not to be recorded. */
#define OPD_TASK_IGNORED ITT_MAX_NAMES

/** The names are the program's IDs. */
struct opd_task_sum {
	struct opd_task_sum_key {
		uint32_t name, thread_name;
		uint32_t tid; /* ours; 0 unless threads are kept apart */
	} key;
	struct op_task_figures figures;
};

/** What the threads of one program share. */
struct opd_task_ledger {
	opd_task_clock clock;
	struct op_table sums;  /* of struct opd_task_sum, since the last save */
	struct op_table rings; /* of struct opd_task_seat */
	bool by_thread;
	bool in_our_namespace;
	size_t memory; /* about how many bytes all of this takes */
	uint64_t lost; /* events */
};

struct opd_task_seat {
	uint32_t own_tid, ring;
};

struct opd_task_change {
	uint64_t time;
	uint32_t own_tid, name;
};

struct opd_open_task {
	uint64_t begin;
	uint64_t from; /* elapsed time up to which it is in the sums */
	uint32_t name;
	uint32_t use; /* OP_NONE if it does not count */
	bool timed;   /* else it only labels samples */
	bool counted;
};

struct opd_task_thread {
	uint32_t ring;
	uint32_t position; /* of the next event */
	uint32_t head;	   /* as last seen */
	bool is_behind;	   /* the ring could not be read to its end */
	uint32_t own_tid;  /* as the program knows it; 0 between threads */
	uint32_t name;
	uint32_t tid;  /* as we do; 0 if unknown */
	uint64_t last; /* the time of the latest event */

	/* Private. */
	bool ignored, rebuilding;
	uint64_t born;		/* elapsed */
	uint64_t counted_until; /* tasks begun by then were counted */
	OP_ARRAY(struct opd_open_task) open;
	struct op_table uses;
	OP_ARRAY(struct opd_task_change) timeline;
};

void opd_task_thread_init(struct opd_task_thread *thread, uint32_t ring);
void opd_task_thread_release(struct opd_task_thread *thread);

/** Apply @events up to the first that is later than @now; returns how many. */
size_t opd_task_thread_follow(struct opd_task_thread *thread,
			      struct opd_task_ledger *ledger,
			      const struct itt_event *events, size_t count,
			      uint64_t now);

/** Move all up to @time into the ledger's sums. */
void opd_task_thread_settle(struct opd_task_thread *thread,
			    struct opd_task_ledger *ledger, uint64_t time);

/** Likewise, as the thread ended then, or its events have a gap. */
void opd_task_thread_retire(struct opd_task_thread *thread,
			    struct opd_task_ledger *ledger, uint64_t time);

/** In a new session, the open tasks and the thread's time count afresh. */
void opd_task_thread_renew(struct opd_task_thread *thread,
			   const struct opd_task_ledger *ledger, uint64_t time);

/** The name of the task that @own_tid was in at @time, or 0. */
uint32_t opd_task_thread_at(const struct opd_task_thread *thread,
			    uint32_t own_tid, uint64_t time);

/** No sample before @time is to come. */
void opd_task_thread_trim(struct opd_task_thread *thread,
			  struct opd_task_ledger *ledger, uint64_t time);

#endif
