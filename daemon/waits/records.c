/* What the records of perf_event_open(2) mean for the states of threads. */
#include "daemon/perf/stream.h"
#include "daemon/waits/thread.h"
#include "libop/clock.h"

#include <stdio.h>

/* Linux 4.3 and 4.17, which a toolchain's headers may be older than. */
enum {
	RECORD_SWITCH = 14,
	RECORD_SWITCH_CPU_WIDE = 15,
	MISC_SWITCH_OUT = 1 << 13,
	MISC_PREEMPTED = 1 << 14,
};

/* A ring with less room than a long path may have refused a record. */
#define FULL_MARGIN 4352

struct event {
	struct opd_waits *waits;
	uint32_t cpu;
	uint64_t time;
};

/* Off a CPU while another's records are missing, a thread may be on that. */
static void leave_cpu(const struct event *event, struct opd_thread *thread,
		      unsigned state)
{
	bool blind = event->time < event->waits->blind_until;
	opd_thread_enter(event->waits, thread,
			 blind ? OP_THREAD_UNKNOWN : state, event->time);
}

/* Count what is open as @state instead: a record has not come. */
static void correct(const struct event *event, struct opd_thread *thread,
		    unsigned state)
{
	opd_thread_enter(event->waits, thread, state, 0);
}

static void switch_in(const struct event *event, struct opd_thread *thread)
{
	if (thread->state == OP_THREAD_RUNNING)
		correct(event, thread,
			thread->cpu == OP_NONE ? OP_THREAD_PREEMPTED
					       : OP_THREAD_UNKNOWN);
	opd_thread_enter(event->waits, thread, OP_THREAD_RUNNING, event->time);
	thread->cpu = event->cpu;
}

static void switch_out(const struct event *event, struct opd_thread *thread,
		       bool preempted)
{
	/* By a coarse clock, its next CPU may have told of it first. */
	if (thread->state == OP_THREAD_RUNNING && thread->cpu != OP_NONE &&
	    thread->cpu != event->cpu && thread->entered == event->time)
		return;
	if (thread->state == OP_THREAD_BLOCKED ||
	    thread->state == OP_THREAD_PREEMPTED)
		correct(event, thread, OP_THREAD_UNKNOWN);
	thread->cpu = event->cpu;
	thread->times.preemptions += preempted;
	thread->times.blocks += !preempted;
	leave_cpu(event, thread,
		  preempted ? OP_THREAD_PREEMPTED : OP_THREAD_BLOCKED);
}

static void apply_switch(const struct event *event,
			 const struct opd_record *record)
{
	struct op_cursor in = record->body;
	if (record->type == RECORD_SWITCH_CPU_WIDE)
		op_read_u64(&in); /* the other thread, which has its own */
	uint32_t pid = op_read_u32(&in);
	uint32_t tid = op_read_u32(&in);
	struct opd_thread *thread =
		opd_thread_get(event->waits, pid, tid, event->time);
	if (thread && record->misc & MISC_SWITCH_OUT)
		switch_out(event, thread, record->misc & MISC_PREEMPTED);
	else if (thread)
		switch_in(event, thread);
}

static void apply_fork(const struct event *event, struct op_cursor in)
{
	struct opd_waits *waits = event->waits;
	uint32_t pid = op_read_u32(&in);
	uint32_t parent_pid = op_read_u32(&in);
	uint32_t tid = op_read_u32(&in);
	uint32_t parent_tid = op_read_u32(&in);
	if (in.failed || (pid_t)pid <= 0 || (pid_t)tid <= 0)
		return;
	opd_thread_get(waits, parent_pid, parent_tid, event->time);
	struct opd_thread *thread =
		opd_thread_start(waits, pid, tid, event->time);
	const struct opd_thread *parent = opd_thread_find(waits, parent_tid);
	if (!thread || thread->state == OPD_THREAD_ENDED)
		return;
	if (parent && parent != thread) {
		memcpy(thread->name, parent->name, sizeof(thread->name));
		thread->in_kernel = parent->in_kernel;
	}
	leave_cpu(event, thread, OP_THREAD_PREEMPTED);
}

static void apply_exit(const struct event *event, struct op_cursor in)
{
	op_read_u64(&in); /* its process and that one's parent */
	struct opd_thread *thread =
		opd_thread_find(event->waits, op_read_u32(&in));
	if (thread)
		opd_thread_enter(event->waits, thread, OPD_THREAD_ENDED,
				 event->time);
}

/*
 * A thread that execs ends all others, and takes the ID of the main one. So if
 * that has ended, whichever is left goes on under its ID.
 */
static struct opd_thread *thread_after_exec(const struct event *event,
					    uint32_t pid)
{
	struct opd_waits *waits = event->waits;
	struct opd_thread *thread = opd_thread_find(waits, pid);
	if (thread && thread->state == OP_THREAD_RUNNING)
		return thread;
	OP_TABLE_EACH(struct opd_thread, other, &waits->threads) {
		if (other->pid != pid || !opd_thread_is_counted(other))
			continue;
		if (other->state != OP_THREAD_RUNNING)
			correct(event, other, OP_THREAD_UNKNOWN);
		opd_thread_enter(waits, other, OPD_THREAD_ENDED, event->time);
	}
	thread = opd_thread_start(waits, pid, pid, event->time);
	if (thread && thread->state != OPD_THREAD_ENDED)
		switch_in(event, thread);
	return thread;
}

static void apply_name(const struct event *event,
		       const struct opd_record *record)
{
	struct op_cursor in = record->body;
	uint32_t pid = op_read_u32(&in);
	uint32_t tid = op_read_u32(&in);
	const char *name = op_read_string(&in);
	bool exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
	if (in.failed || (pid_t)pid <= 0)
		return;
	struct opd_thread *thread = exec ? thread_after_exec(event, pid)
					 : opd_thread_find(event->waits, tid);
	if (!thread)
		return;
	snprintf(thread->name, sizeof(thread->name), "%s", name);
	thread->in_kernel &= !exec;
}

/* Between the event's time and @until, its CPU may have run any thread. */
static void go_blind(const struct event *event, uint64_t until)
{
	struct opd_waits *waits = event->waits;
	waits->blind_until = OP_MAX(waits->blind_until, until);
	OP_TABLE_EACH(struct opd_thread, thread, &waits->threads) {
		bool elsewhere = thread->state == OP_THREAD_RUNNING &&
				 thread->cpu != event->cpu &&
				 thread->cpu != OP_NONE;
		if (opd_thread_is_counted(thread) && !elsewhere)
			opd_thread_enter(waits, thread, OP_THREAD_UNKNOWN,
					 event->time);
	}
}

/*
 * The kernel tells of a loss when it is over, and by then the records of other
 * CPUs would have been taken for the whole truth. So look for one that starts
 * after @record.
 */
static void look_ahead(const struct event *event, struct opd_stream *stream,
		       const struct opd_record *record)
{
	struct opd_ring ring = stream->ring;
	if (ring.head - ring.tail + FULL_MARGIN > ring.size)
		stream->full_at = ring.head;
	ring.tail += record->size;
	struct opd_record next;
	if (ring.tail == ring.head) {
		if (stream->full_at == ring.head)
			go_blind(event, op_clock(CLOCK_MONOTONIC));
	} else if (opd_ring_peek(&ring, event->waits->spare, &next) &&
		   next.type == PERF_RECORD_LOST) {
		go_blind(event, opd_record_time(stream, &next));
	}
}

void opd_waits_apply(struct opd_waits *waits, struct opd_stream *stream,
		     const struct opd_record *record)
{
	struct event event = { waits, stream->cpu,
			       opd_record_time(stream, record) };
	waits->generation += record->type != RECORD_SWITCH &&
			     record->type != RECORD_SWITCH_CPU_WIDE;
	switch (record->type) {
	case RECORD_SWITCH:
	case RECORD_SWITCH_CPU_WIDE:
		apply_switch(&event, record);
		break;
	case PERF_RECORD_FORK:
		apply_fork(&event, record->body);
		break;
	case PERF_RECORD_EXIT:
		apply_exit(&event, record->body);
		break;
	case PERF_RECORD_COMM:
		apply_name(&event, record);
		break;
	case PERF_RECORD_LOST:
		go_blind(&(struct event){ waits, event.cpu, 0 }, event.time);
		break;
	default:
		break;
	}
	if (stream->crowded)
		look_ahead(&event, stream, record);
}
