/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "agents/itt/thread.h"

#include "agents/itt/support.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* How many threads are checked for their end before a new ring is made. */
#define PROBES 16

/*
 * There is no destructor for a thread's state. Tasks in the program's own
 * destructors would come after it, and in a static program our copy of libc
 * would hand out a key that the program has too.
 */
static __thread struct local {
	struct itt_thread *thread;
	volatile bool inside;
	bool forked_inside;
	uint64_t retry_at; /* after a failure to get a ring */
} local;

static struct itt_thread *threads[ITT_MAX_RINGS];
static uint32_t thread_count, next_probe;

/* On a page that any fork clears, also one that runs no handler of ours. */
static bool *is_enabled;

bool itt_enter(void)
{
	if (local.inside || !*is_enabled)
		return false;
	local.inside = true;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	return true;
}

void itt_leave(void)
{
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	local.inside = false;
}

static inline void put(struct itt_ring *ring, uint64_t time, uint64_t word)
{
	ring->events[ring->head++ % ITT_RING_EVENTS] =
		(struct itt_event){ time, word };
}

static uint64_t thread_word(const struct itt_thread *thread, uint64_t flags)
{
	return itt_word(ITT_THREAD, thread->name,
			thread->tid | flags |
				(thread->ignored ? ITT_THREAD_IGNORED : 0));
}

static uint64_t task_word(enum itt_event_kind kind,
			  const struct itt_open_task *task)
{
	return itt_word(kind, task->name, task->span ? ITT_LABEL_ONLY : 0);
}

static __attribute__((noinline)) void start_chunk(struct itt_thread *thread,
						  uint64_t now)
{
	itt_ring_start_chunk(&thread->ring, now);
	put(&thread->ring, now, thread_word(thread, 0));
	for (uint32_t i = 0; i < thread->depth; i++)
		put(&thread->ring, thread->open[i].begin,
		    task_word(ITT_STILL_OPEN, &thread->open[i]));
}

void itt_emit(struct itt_thread *thread, uint64_t now, uint64_t word)
{
	struct itt_ring *ring = &thread->ring;
	if (ring->head % ITT_CHUNK_EVENTS == 0)
		start_chunk(thread, now);
	put(ring, now, word);
	ITT_STORE(ring->state->head, ring->head);
}

void itt_describe_thread(struct itt_thread *thread)
{
	itt_emit(thread, itt_now(), thread_word(thread, 0));
}

void itt_open(struct itt_thread *thread, struct itt_open_task task)
{
	if (thread->depth == ITT_MAX_OPEN)
		itt_close(thread, 0, ITT_ABANDON, task.begin);
	itt_emit(thread, task.begin, task_word(ITT_OPEN, &task));
	thread->open[thread->depth++] = task;
}

void itt_close(struct itt_thread *thread, uint32_t index,
	       enum itt_event_kind how, uint64_t now)
{
	itt_emit(thread, now, itt_word(how, 0, index));
	if (index < --thread->depth)
		memmove(&thread->open[index], &thread->open[index + 1],
			(thread->depth - index) * sizeof(*thread->open));
}

static struct itt_thread *find_ended(uint32_t own_tid)
{
	pid_t pid = getpid();
	uint32_t probes = thread_count < PROBES || thread_count == ITT_MAX_RINGS
				  ? thread_count
				  : PROBES;
	while (probes--) {
		struct itt_thread *thread =
			threads[next_probe++ % thread_count];
		if (!thread->tid || thread->tid == own_tid ||
		    (syscall(SYS_tgkill, pid, thread->tid, 0) < 0 &&
		     errno == ESRCH))
			return thread;
	}
	return NULL;
}

static struct itt_thread *claim(uint32_t tid)
{
	struct itt_thread *thread = find_ended(tid);
	if (!thread && thread_count < ITT_MAX_RINGS &&
	    (thread = calloc(1, sizeof(*thread))))
		threads[thread_count++] = thread;
	if (thread) {
		thread->name = thread->depth = 0;
		thread->ignored = false;
	}
	return thread;
}

/* The first call of a thread, or of a child, whose open tasks begin anew. */
static __attribute__((noinline)) struct itt_thread *attach(void)
{
	if (itt_now() < local.retry_at)
		return NULL;
	ITT_LOCKED;
	uint32_t tid = (uint32_t)syscall(SYS_gettid);
	struct itt_thread *thread = local.thread ? local.thread : claim(tid);
	if ((local.thread = thread))
		thread->tid = tid;
	if (!thread ||
	    (!thread->ring.events && !itt_area_add_ring(&thread->ring))) {
		local.retry_at = itt_now() + ITT_SECOND;
		return NULL;
	}
	uint64_t now = itt_now();
	uint32_t inherited = thread->depth;
	thread->depth = 0;
	itt_emit(thread, now, thread_word(thread, ITT_THREAD_NEW));
	for (uint32_t i = 0; i < inherited; i++) {
		thread->open[i].begin = now;
		itt_open(thread, thread->open[i]);
	}
	return thread;
}

struct itt_thread *itt_enter_thread(void)
{
	if (!itt_enter())
		return NULL;
	struct itt_thread *thread = local.thread;
	if ((thread && thread->ring.events) || (thread = attach()))
		return thread;
	itt_area_count_dropped();
	itt_leave();
	return NULL;
}

static void before_fork(void)
{
	local.forked_inside = !itt_enter();
	if (!local.forked_inside)
		pthread_mutex_lock(&itt_mutex);
}

static void after_fork(void)
{
	if (local.forked_inside)
		return;
	pthread_mutex_unlock(&itt_mutex);
	itt_leave();
}

static void in_child(void)
{
	/* From a signal handler, the interrupted call still needs its ring. */
	*is_enabled = !local.forked_inside;
	if (local.forked_inside)
		return;
	int saved_errno = errno;
	for (uint32_t i = 0; i < thread_count; i++) {
		itt_area_remove_ring(&threads[i]->ring);
		threads[i]->tid = threads[i] == local.thread ? getpid() : 0;
	}
	itt_area_leave();
	errno = saved_errno;
	after_fork();
}

void itt_threads_init(void)
{
	static bool never;
	is_enabled = &never;
	bool *page = mmap(NULL, 1, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (page == MAP_FAILED)
		return;
	madvise(page, 1, MADV_WIPEONFORK);
	is_enabled = page;
	*is_enabled = pthread_atfork(before_fork, after_fork, in_child) == 0;
}
