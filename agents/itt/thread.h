/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A thread's list of open tasks, and the events that mirror it. */
#ifndef ITT_THREAD_H
#define ITT_THREAD_H

#include "agents/itt/area.h"

struct itt_open_task {
	uint64_t begin;
	uint64_t span;	    /* the key of an overlapped task; else 0 */
	const void *domain; /* of a nested task; else NULL */
	uint32_t name;
};

/** Never freed: a later thread takes it over, with its ring. */
struct itt_thread {
	uint32_t tid, name;
	bool ignored;
	/** Another thread has ended one of its overlapped tasks. Atomic. */
	bool has_stale_task;
	uint32_t depth;
	struct itt_open_task open[ITT_MAX_OPEN];
	struct itt_ring ring;
};

/**
 * Mark this thread as inside the library. False if it is already, as in a
 * signal handler: that call must do nothing.
 */
bool itt_enter(void);
void itt_leave(void);

/** itt_enter(), and this thread's state; NULL, and not entered, without one. */
struct itt_thread *itt_enter_thread(void);

/** Prepare for forks. Call it once, before any of the rest. */
void itt_threads_init(void);

void itt_emit(struct itt_thread *thread, uint64_t now, uint64_t word);

/** Tell of a change of name, or of being ignored. */
void itt_describe_thread(struct itt_thread *thread);

/** Append to the list. A full one abandons its oldest task. */
void itt_open(struct itt_thread *thread, struct itt_open_task task);

/** Remove the task at @index, by ITT_CLOSE or ITT_ABANDON. */
void itt_close(struct itt_thread *thread, uint32_t index,
	       enum itt_event_kind how, uint64_t now);

#endif
