/*
 * The programs that mark tasks through libopitt. The kernel's mapping records
 * say which process a shared file belongs to, so a file can label the samples
 * of its own process alone. Users other than the recorder's own share a fixed
 * amount of its time and memory, equally.
 */
#ifndef OPD_TASKS_H
#define OPD_TASKS_H

#include "daemon/process.h"
#include "daemon/tasks/options.h"

/** In place of a label: the sample is to be left out. */
#define OPD_PAUSED (OP_NONE - 1)

struct opd_counter;

struct opd_tasks {
	struct opd_task_options options;

	/* Private. */
	struct opd_counter *counter;
	struct op_table programs, users;
	struct op_table missed; /* inode numbers, to count each once */
	uint64_t since;		/* 0 while stopped */
	uint64_t drain_start;
	uint32_t session_number;
};

void opd_tasks_init(struct opd_tasks *tasks, struct opd_counter *counter);
void opd_tasks_release(struct opd_tasks *tasks);

/** Follow the programs that are announced from now on, if tasks are wanted. */
void opd_tasks_start(struct opd_tasks *tasks);

/** Save what there is, and let go of them all. Drain the source first. */
void opd_tasks_stop(struct opd_tasks *tasks);

/* What the kernel tells, in order of time. */

/** Returns whether @record is an announcement, and so no code. */
bool opd_tasks_map(struct opd_tasks *tasks,
		   const struct opd_mapping_record *record);
/** @pid runs another program from @time, or is another process. */
void opd_tasks_replace(struct opd_tasks *tasks, uint32_t pid, uint64_t time);
void opd_tasks_exit(struct opd_tasks *tasks, uint32_t pid, uint32_t tid,
		    uint64_t time);

/* Around each drain of the source. */
void opd_tasks_before_drain(struct opd_tasks *tasks);
void opd_tasks_after_drain(struct opd_tasks *tasks);

/** How long the next drain may wait, in nanoseconds. */
uint64_t opd_tasks_patience(const struct opd_tasks *tasks);

/** After a drain: give the writer the sums so far. */
void opd_tasks_save(struct opd_tasks *tasks);

static inline bool opd_tasks_any(const struct opd_tasks *tasks)
{
	return tasks->programs.count;
}

/** Behind opd_tasks_label(). */
uint32_t opd_tasks_look_up(struct opd_tasks *tasks, uint32_t pid, uint32_t tid,
			   uint64_t time);

/** The writer's label for a sample, or OPD_PAUSED; OP_NONE without memory. */
static inline uint32_t opd_tasks_label(struct opd_tasks *tasks, uint32_t pid,
				       uint32_t tid, uint64_t time)
{
	return opd_tasks_any(tasks) ? opd_tasks_look_up(tasks, pid, tid, time)
				    : OP_NO_LABEL;
}

/* A wait may span pauses, and so have two labels, each as that of a sample. */

/** For how long @pid has been paused up to @time; 0 once it is not followed. */
uint64_t opd_tasks_paused(struct opd_tasks *tasks, uint32_t pid, uint64_t time);

/** The label for what falls in a pause. */
uint32_t opd_tasks_paused_label(const struct opd_tasks *tasks);

/** The label for the rest of a wait that lasts until @time. */
uint32_t opd_tasks_wait_label(struct opd_tasks *tasks, uint32_t pid,
			      uint32_t tid, uint64_t time);

/** The name that a thread gave itself through ITT, or NULL. Copy it at once. */
const char *opd_tasks_thread_name(struct opd_tasks *tasks, uint32_t pid,
				  uint32_t tid, uint64_t time);

#endif
