/* Threads, and the time that each spends in each state. */
#include "daemon/waits/thread.h"

#include "daemon/procfs.h"
#include "libop/clock.h"

#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

struct opd_waits *opd_waits_create(struct opd_counter *counter,
				   struct opd_target target,
				   struct op_event *event, uint32_t index)
{
	struct opd_waits *waits = calloc(1, sizeof(*waits));
	if (!waits)
		return NULL;
	if (!counter->kernel.core.start)
		event->flags |= OP_EVENT_NO_FUTEXES;
	waits->counter = counter;
	waits->target = target;
	waits->event = index;
	waits->flags = event->flags;
	waits->own_pid = getpid();
	waits->threads = OP_TABLE(struct opd_thread, uint32_t);
	waits->teams = OP_TABLE(struct opd_team, uint32_t);
	opd_stops_init(waits);
	return waits;
}

void opd_waits_destroy(struct opd_waits *waits)
{
	if (!waits)
		return;
	OP_TABLE_EACH(struct opd_thread, thread, &waits->threads)
		op_array_free(&thread->stop.addresses);
	OP_TABLE_EACH(struct opd_team, team, &waits->teams)
		op_array_free(&team->levels);
	op_table_free(&waits->threads);
	op_table_free(&waits->teams);
	op_table_free(&waits->futex_labels);
	op_table_free(&waits->kernel_chains);
	op_buffer_free(&waits->stack_copy);
	free(waits);
}

static void count_up(struct opd_waits *waits, struct opd_thread *thread,
		     uint64_t time)
{
	if (time <= thread->counted)
		return;
	if (opd_thread_is_counted(thread))
		thread->times.in[thread->state] += time - thread->counted;
	uint64_t paused =
		opd_tasks_paused(&waits->counter->tasks, thread->pid, time);
	if ((thread->state == OP_THREAD_PREEMPTED ||
	     thread->state == OP_THREAD_BLOCKED) &&
	    !thread->in_kernel)
		opd_stop_charge(waits, thread, time,
				paused - OP_MIN(paused, thread->paused));
	thread->counted = time;
	thread->paused = paused;
}

static void store_times(struct opd_waits *waits, struct opd_thread *thread)
{
	struct op_writer *writer = waits->counter->recording->writer;
	struct opd_sample sample = opd_thread_sample(waits, thread);
	struct op_context who;
	if (!opd_wait_names(waits))
		return;
	bool wanted = opd_counter_context(waits->counter, &sample, &who) ==
		      OP_ACCOUNT_ATTRIBUTED;
	who.cpu = OP_NONE;
	struct op_thread stored = {
		.born = thread->born,
		.context = wanted ? op_writer_context(writer, &who) : OP_NONE,
		.team = opd_team_of(waits, thread->pid),
		.age = thread->counted - thread->born,
		.times = thread->times,
	};
	const char *name =
		opd_tasks_thread_name(&waits->counter->tasks, thread->pid,
				      thread->tid, thread->counted);
	memcpy(stored.name, thread->name, sizeof(stored.name));
	if (name)
		snprintf(stored.name, sizeof(stored.name), "%s", name);
	if (stored.context == OP_NONE ||
	    op_activity_thread(op_writer_activity(writer), &stored))
		thread->times = (struct op_thread_times){ 0 };
}

void opd_thread_enter(struct opd_waits *waits, struct opd_thread *thread,
		      unsigned state, uint64_t time)
{
	count_up(waits, thread, time);
	opd_team_move(waits, thread->pid, thread->state, state, time);
	/* Now, as its process is forgotten after an exit or a loss. */
	if (opd_thread_is_counted(thread) && state >= OP_THREAD_UNKNOWN &&
	    state != thread->state)
		store_times(waits, thread);
	/* A stop is noted while running, and lasts for the wait after it. */
	if (thread->state != OP_THREAD_RUNNING ||
	    (state != OP_THREAD_PREEMPTED && state != OP_THREAD_BLOCKED))
		opd_stop_clear(&thread->stop);
	thread->state = state;
	thread->entered = thread->counted;
}

struct opd_thread *opd_thread_start(struct opd_waits *waits, uint32_t pid,
				    uint32_t tid, uint64_t time)
{
	struct opd_thread *thread = opd_thread_find(waits, tid);
	if (thread) {
		opd_thread_enter(waits, thread, OPD_THREAD_ENDED, time);
		op_array_free(&thread->stop.addresses);
	} else if (!(thread = op_table_get(&waits->threads, &tid))) {
		return NULL;
	}
	*thread = (struct opd_thread){
		.tid = tid,
		.pid = pid,
		/* Its switches would be the cause of its own work. */
		.state = pid == waits->own_pid ? OPD_THREAD_ENDED
					       : OPD_THREAD_ABSENT,
		.cpu = OP_NONE,
		.born = time,
		.counted = time,
		.paused = opd_tasks_paused(&waits->counter->tasks, pid, time),
	};
	return thread;
}

struct opd_thread *opd_thread_get(struct opd_waits *waits, uint32_t pid,
				  uint32_t tid, uint64_t time)
{
	/* Idle, reaped, or outside our PID namespace: not one thread. */
	if ((pid_t)pid <= 0 || (pid_t)tid <= 0)
		return NULL;
	struct opd_thread *thread = opd_thread_find(waits, tid);
	if (!thread || thread->pid != pid) {
		if (!(thread = opd_thread_start(waits, pid, tid, time)))
			return NULL;
		struct opd_thread_status status = { 0 };
		/* A CPU goes on telling of a thread after its exit record. */
		if (!opd_inspect_status(pid, tid, &status) &&
		    waits->target.kind == OPD_TARGET_SYSTEM)
			thread->state = OPD_THREAD_ENDED;
		memcpy(thread->name, status.name, sizeof(thread->name));
		thread->in_kernel = status.in_kernel;
	}
	return thread->state == OPD_THREAD_ENDED ? NULL : thread;
}

/* Take the state of a thread from /proc, for want of a record. */
static void look_at(struct opd_waits *waits, struct opd_thread *thread)
{
	struct opd_thread_status status;
	if (!opd_inspect_status(thread->pid, thread->tid, &status)) {
		opd_thread_enter(waits, thread, OPD_THREAD_ENDED, 0);
		return;
	}
	memcpy(thread->name, status.name, sizeof(thread->name));
	opd_thread_enter(waits, thread,
			 status.runnable ? OP_THREAD_RUNNING
					 : OP_THREAD_BLOCKED,
			 op_clock(CLOCK_MONOTONIC));
	thread->cpu = OP_NONE;
	if (!status.runnable)
		opd_inspect_stop(waits, thread);
}

void opd_waits_resume(struct opd_waits *waits)
{
	/* Of the whole system, only the threads that run are of interest. */
	if (waits->target.kind != OPD_TARGET_PROCESS)
		return;
	uint32_t pid = waits->target.pid;
	OP_AUTO_ARRAY opd_ids tids = { 0 };
	struct op_error ignored; /* each is met at its first switch instead */
	if (opd_procfs_list_threads(pid, &tids, &ignored) < 0)
		return;
	/* All of them first, as one may be joining another. */
	OP_EACH(tid, &tids)
		opd_thread_get(waits, pid, *tid, op_clock(CLOCK_MONOTONIC));
	OP_EACH(tid, &tids) {
		struct opd_thread *thread = opd_thread_find(waits, *tid);
		if (thread && thread->state == OPD_THREAD_ABSENT)
			look_at(waits, thread);
	}
}

void opd_waits_pause(struct opd_waits *waits, uint64_t time)
{
	OP_TABLE_EACH(struct opd_thread, thread, &waits->threads)
		if (opd_thread_is_counted(thread))
			opd_thread_enter(waits, thread, OPD_THREAD_ABSENT,
					 time);
}

static bool is_gone(const struct opd_thread *thread)
{
	return thread->state == OPD_THREAD_ENDED ||
	       (thread->state == OPD_THREAD_ABSENT &&
		syscall(SYS_tgkill, thread->pid, thread->tid, 0) < 0 &&
		errno == ESRCH);
}

static void settle_thread(struct opd_waits *waits, struct opd_thread *thread,
			  uint64_t time)
{
	count_up(waits, thread, time);
	store_times(waits, thread);
	if (thread->state == OP_THREAD_UNKNOWN)
		look_at(waits, thread);
	opd_stop_pin(waits, thread);
}

void opd_waits_settle(struct opd_waits *waits, uint64_t time)
{
	opd_teams_settle(waits, time);
	for (uint32_t i = waits->threads.count; i--;) {
		struct opd_thread *thread = op_table_at(&waits->threads, i);
		if (opd_thread_is_counted(thread)) {
			settle_thread(waits, thread, time);
		} else if (is_gone(thread)) {
			op_array_free(&thread->stop.addresses);
			op_table_remove(&waits->threads, i);
		}
	}
	op_table_clear(&waits->futex_labels);
	op_table_clear(&waits->kernel_chains);
	waits->generation++;
}

uint32_t opd_waits_state_label(struct opd_waits *waits,
			       const struct opd_sample *sample)
{
	const struct opd_wait_names *names = opd_wait_names(waits);
	if (!names)
		return OP_NONE;
	struct opd_thread *thread =
		opd_thread_get(waits, sample->pid, sample->tid, sample->time);
	if (!thread)
		return OP_NO_LABEL;
	/* One with a CPU to itself may never switch. */
	if (thread->state == OPD_THREAD_ABSENT) {
		opd_thread_enter(waits, thread, OP_THREAD_RUNNING,
				 sample->time);
		thread->cpu = sample->cpu;
	}
	return thread->state == OP_THREAD_RUNNING &&
			       opd_team_is_serial(waits, thread->pid)
		       ? names->serial
		       : OP_NO_LABEL;
}
