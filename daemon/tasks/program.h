/*
 * Reading the file that one program shares. It may shrink, lie or change at any
 * time, so it is never mapped: each piece is copied, and then checked.
 */
#ifndef OPD_TASKS_PROGRAM_H
#define OPD_TASKS_PROGRAM_H

#include "daemon/tasks/thread.h"

/** What one reading may take. It stops when either is used up. */
struct opd_task_allowance {
	int64_t bytes; /* counts down */
	size_t memory; /* a limit on the ledger's */
};

struct opd_task_name {
	uint32_t id;
	enum itt_name_kind kind;
	char *text;
	uint32_t label, label_epoch; /* for the caller */
};

struct opd_task_program {
	uint32_t pid;
	uint64_t created; /* so it says */
	uint64_t read_at; /* the latest attempt */
	struct opd_task_ledger ledger;
	OP_ARRAY(struct opd_task_thread) threads; /* by ring */

	/* Private. */
	int fd;
	uint64_t since;
	bool joins_late; /* what is gone at the first reading is no loss */
	uint32_t ring_events, pause_count, dropped;
	struct op_table names;	  /* of struct opd_task_name */
	struct op_table own_tids; /* by ours, for another PID namespace */
};

/**
 * Take over @fd, to count what happens from @since. False if it is no such
 * file, or memory runs out; close @program in either case.
 */
OP_MUST_CHECK bool opd_task_program_open(struct opd_task_program *program,
					 int fd, uint32_t pid, uint64_t since);
void opd_task_program_close(struct opd_task_program *program);

/** Follow all events up to @now. Returns whether there were any. */
bool opd_task_program_read(struct opd_task_program *program, uint64_t now,
			   struct opd_task_allowance *allowance);

/** The name of the task that the thread @tid was in at @time, or 0. */
uint32_t opd_task_program_at(struct opd_task_program *program, uint32_t tid,
			     uint64_t time);

/** Likewise, but also during a pause. */
uint32_t opd_task_program_open_at(struct opd_task_program *program,
				  uint32_t tid, uint64_t time);

/** For how long it has been paused, from `since` up to @time. */
uint64_t opd_task_program_paused(const struct opd_task_program *program,
				 uint64_t time);

void opd_task_program_thread_ended(struct opd_task_program *program,
				   uint32_t tid, uint64_t time);

/** All its threads ended by @time. What is still unread is lost. */
void opd_task_program_end(struct opd_task_program *program, uint64_t time);

/** No sample before @time is to come. */
void opd_task_program_trim(struct opd_task_program *program, uint64_t time);

/** Valid until the next call. NULL for 0, and when memory runs out. */
struct opd_task_name *opd_task_program_name(struct opd_task_program *program,
					    uint32_t id);

/** Likewise, that of the thread @tid, which may have just ended. */
struct opd_task_name *
opd_task_program_thread_name(struct opd_task_program *program, uint32_t tid);

/** Empty the ledger's sums. */
void opd_task_program_clear_sums(struct opd_task_program *program);

#endif
