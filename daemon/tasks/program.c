#include "daemon/tasks/program.h"

#include "daemon/procfs.h"
#include "libop/cleanup.h"

#include <stdatomic.h>

/* What a system call costs, in bytes of the allowance. */
#define CALL_COST 1024
/* Tables by thread ID are emptied once they hold this many. */
#define MAX_THREAD_IDS (4 * ITT_MAX_RINGS)

struct own_tid {
	uint32_t tid, own;
};

struct reading {
	struct opd_task_program *program;
	struct opd_task_allowance *allowance;
	uint64_t now;
	bool any_events;
};

static bool copy(const struct opd_task_program *program, void *bytes,
		 size_t size, uint64_t offset)
{
	bool whole =
		pread(program->fd, bytes, size, (off_t)offset) == (ssize_t)size;
	atomic_thread_fence(memory_order_acquire);
	return whole;
}

static bool take(const struct reading *reading, void *bytes, size_t size,
		 uint64_t offset)
{
	struct opd_task_allowance *allowance = reading->allowance;
	if (allowance->bytes <= 0 ||
	    reading->program->ledger.memory > allowance->memory)
		return false;
	allowance->bytes -= (int64_t)size + CALL_COST;
	return copy(reading->program, bytes, size, offset);
}

/* How far the wrapping count @to is ahead of @from, if it is. */
static uint32_t lead(uint32_t to, uint32_t from)
{
	return to - from <= INT32_MAX ? to - from : 0;
}

bool opd_task_program_open(struct opd_task_program *program, int fd,
			   uint32_t pid, uint64_t since)
{
	struct opd_process_facts facts = { .inner_pid = pid };
	opd_procfs_read_facts(pid, pid, &facts);
	*program = (struct opd_task_program){
		.pid = pid,
		.fd = fd,
		.since = since,
		.ledger.sums =
			OP_TABLE(struct opd_task_sum, struct opd_task_sum_key),
		.ledger.rings = OP_TABLE(struct opd_task_seat, uint32_t),
		.ledger.in_our_namespace = facts.inner_pid == pid,
		.names = OP_TABLE(struct opd_task_name, uint32_t),
		.own_tids = OP_TABLE(struct own_tid, uint32_t),
	};
	struct itt_header header;
	if (!copy(program, &header, sizeof(header), 0))
		return false;
	program->created = header.created;
	program->ring_events = header.ring_events;
	program->joins_late = header.created < since;
	program->dropped = program->joins_late ? header.dropped : 0;
	return header.ring_events &&
	       header.ring_events <= ITT_MAX_RING_EVENTS &&
	       header.ring_events % ITT_CHUNK_EVENTS == 0 &&
	       OP_APPEND(&program->ledger.clock,
			 (struct opd_task_period){ .start = since });
}

void opd_task_program_clear_sums(struct opd_task_program *program)
{
	struct opd_task_ledger *ledger = &program->ledger;
	OP_TABLE_EACH(struct opd_task_sum, sum, &ledger->sums) {
		struct op_histogram *durations = &sum->figures.durations;
		ledger->memory -=
			sizeof(*sum) +
			durations->buckets.capacity * sizeof(struct op_bucket);
		op_histogram_free(durations);
	}
	op_table_free(&ledger->sums);
}

void opd_task_program_close(struct opd_task_program *program)
{
	OP_EACH(thread, &program->threads)
		opd_task_thread_release(thread);
	op_array_free(&program->threads);
	opd_task_program_clear_sums(program);
	op_array_free(&program->ledger.clock);
	op_table_free(&program->ledger.rings);
	OP_TABLE_EACH(struct opd_task_name, name, &program->names)
		free(name->text);
	op_table_free(&program->names);
	op_table_free(&program->own_tids);
	op_close_at(&program->fd);
}

static void add_period(struct opd_task_ledger *ledger, uint64_t start,
		       bool paused)
{
	opd_task_clock *clock = &ledger->clock;
	start = OP_MAX(start, clock->items[clock->count - 1].start);
	struct opd_task_period period = { start,
					  opd_task_moment(clock, start).elapsed,
					  paused };
	size_t before = clock->capacity;
	ledger->lost += !OP_APPEND(clock, period);
	ledger->memory += (clock->capacity - before) * sizeof(period);
}

static bool read_pauses(const struct reading *reading, uint32_t count)
{
	struct opd_task_program *program = reading->program;
	uint64_t times[ITT_PAUSE_LOG];
	if (count == program->pause_count)
		return true;
	if (!take(reading, times, sizeof(times),
		  offsetof(struct itt_area, pauses)))
		return false;
	/* The older half may have been overwritten while it was copied. */
	uint32_t news = count - program->pause_count;
	uint32_t kept = OP_MIN(news, ITT_PAUSE_LOG / 2);
	if (!program->joins_late)
		program->ledger.lost += news - kept;
	for (uint32_t i = count - kept; i != count; i++) {
		if (times[i % ITT_PAUSE_LOG] > reading->now)
			count = i--;
		else
			add_period(&program->ledger, times[i % ITT_PAUSE_LOG],
				   i % 2 == 0);
	}
	program->pause_count = count;
	return true;
}

/* Go on from @tail if the events before it are gone. Returns whether so. */
static bool skip_lost(struct opd_task_program *program,
		      struct opd_task_thread *thread, uint32_t tail)
{
	uint32_t gone = lead(tail, thread->position);
	if (!gone)
		return false;
	program->ledger.lost += gone;
	thread->position = tail;
	opd_task_thread_retire(thread, &program->ledger, thread->last);
	return true;
}

static uint64_t state_offset(uint32_t ring)
{
	return offsetof(struct itt_area, rings) +
	       ring * sizeof(struct itt_ring_state);
}

/* False if it has to stop before @state's head. */
static bool read_ring(struct reading *reading, struct opd_task_thread *thread,
		      struct itt_ring_state state)
{
	struct opd_task_program *program = reading->program;
	struct itt_event events[ITT_CHUNK_EVENTS];
	uint64_t ring = itt_ring_offset(thread->ring, program->ring_events);
	thread->head = state.head;
	skip_lost(program, thread, state.tail);
	for (uint32_t left; (left = lead(thread->head, thread->position));) {
		uint32_t first = thread->position % program->ring_events;
		uint32_t count = OP_MIN(left, ITT_CHUNK_EVENTS -
						      first % ITT_CHUNK_EVENTS);
		if (left > program->ring_events ||
		    !take(reading, events, count * sizeof(*events),
			  ring + first * sizeof(*events)) ||
		    !copy(program, &state, sizeof(state),
			  state_offset(thread->ring)))
			return false;
		if (skip_lost(program, thread, state.tail))
			continue;
		size_t done = opd_task_thread_follow(
			thread, &program->ledger, events, count, reading->now);
		thread->position += done;
		reading->any_events = true;
		if (done < count)
			break;
	}
	return true;
}

static bool add_threads(struct opd_task_program *program, uint32_t count)
{
	if (!OP_RESERVE(&program->threads, count))
		return false;
	for (uint32_t i = program->threads.count; i < count; i++) {
		opd_task_thread_init(&program->threads.items[i], i);
		program->threads.count++;
		program->ledger.memory += sizeof(struct opd_task_thread);
	}
	return true;
}

static uint32_t own_tid(struct opd_task_program *program, uint32_t tid)
{
	if (program->ledger.in_our_namespace)
		return tid;
	if (program->own_tids.count > MAX_THREAD_IDS)
		op_table_clear(&program->own_tids);
	uint32_t next = program->own_tids.count;
	struct own_tid *entry = op_table_get(&program->own_tids, &tid);
	if (entry && program->own_tids.count > next) {
		struct opd_process_facts facts = { 0 };
		opd_procfs_read_facts(program->pid, tid, &facts);
		entry->own = facts.inner_tid;
	}
	return entry ? entry->own : 0;
}

/* The ring that has or had the thread @tid, whose own ID goes in @own. */
static struct opd_task_thread *find_thread(struct opd_task_program *program,
					   uint32_t tid, uint32_t *own)
{
	*own = own_tid(program, tid);
	const struct opd_task_seat *seat =
		*own ? op_table_find(&program->ledger.rings, own) : NULL;
	struct opd_task_thread *thread =
		seat ? &program->threads.items[seat->ring] : NULL;
	if (thread && thread->own_tid == *own)
		thread->tid = tid;
	return thread;
}

/* The kernel tells of no end that came before the recording. */
static void retire_the_departed(struct opd_task_program *program)
{
	OP_AUTO_ARRAY opd_ids tids = { 0 };
	struct op_error ignored;
	bool alive[ITT_MAX_RINGS] = { false };
	if (opd_procfs_list_threads(program->pid, &tids, &ignored) < 0)
		return;
	OP_EACH(tid, &tids) {
		uint32_t own;
		struct opd_task_thread *thread =
			find_thread(program, *tid, &own);
		if (thread && thread->own_tid == own)
			alive[thread->ring] = true;
	}
	OP_EACH(thread, &program->threads)
		if (!alive[thread->ring] && thread->last < program->since)
			opd_task_thread_retire(thread, &program->ledger, 0);
}

bool opd_task_program_read(struct opd_task_program *program, uint64_t now,
			   struct opd_task_allowance *allowance)
{
	struct reading reading = { program, allowance, now, false };
	struct itt_header header;
	struct itt_ring_state states[ITT_MAX_RINGS];
	bool readable =
		take(&reading, &header, sizeof(header), 0) &&
		header.ring_count <= ITT_MAX_RINGS &&
		read_pauses(&reading, header.pause_count) &&
		add_threads(program, header.ring_count) &&
		take(&reading, states, program->threads.count * sizeof(*states),
		     state_offset(0));
	program->read_at = now;
	OP_EACH(thread, &program->threads) {
		if (readable && program->joins_late)
			thread->position = states[thread->ring].tail;
		thread->is_behind =
			!readable ||
			!read_ring(&reading, thread, states[thread->ring]);
	}
	if (!readable)
		return false;
	program->ledger.lost += lead(header.dropped, program->dropped);
	program->dropped = header.dropped;
	if (program->joins_late)
		retire_the_departed(program);
	program->joins_late = false;
	return reading.any_events;
}

uint32_t opd_task_program_open_at(struct opd_task_program *program,
				  uint32_t tid, uint64_t time)
{
	uint32_t own;
	const struct opd_task_thread *thread = find_thread(program, tid, &own);
	return thread ? opd_task_thread_at(thread, own, time) : 0;
}

uint32_t opd_task_program_at(struct opd_task_program *program, uint32_t tid,
			     uint64_t time)
{
	return opd_task_moment(&program->ledger.clock, time).paused
		       ? OPD_TASK_IGNORED
		       : opd_task_program_open_at(program, tid, time);
}

uint64_t opd_task_program_paused(const struct opd_task_program *program,
				 uint64_t time)
{
	const opd_task_clock *clock = &program->ledger.clock;
	time = OP_MAX(time, clock->items[0].start);
	return time - program->since - opd_task_moment(clock, time).elapsed;
}

void opd_task_program_thread_ended(struct opd_task_program *program,
				   uint32_t tid, uint64_t time)
{
	uint32_t own;
	struct opd_task_thread *thread = find_thread(program, tid, &own);
	if (thread && thread->own_tid == own && thread->last <= time &&
	    !thread->is_behind)
		opd_task_thread_retire(thread, &program->ledger, time);
}

void opd_task_program_end(struct opd_task_program *program, uint64_t time)
{
	OP_EACH(thread, &program->threads) {
		if (thread->is_behind)
			program->ledger.lost +=
				lead(thread->head, thread->position);
		opd_task_thread_retire(thread, &program->ledger,
				       thread->is_behind ? 0 : time);
	}
}

void opd_task_program_trim(struct opd_task_program *program, uint64_t time)
{
	struct opd_task_ledger *ledger = &program->ledger;
	bool reseat = ledger->rings.count > MAX_THREAD_IDS;
	bool behind = false;
	if (reseat)
		op_table_free(&ledger->rings);
	OP_EACH(thread, &program->threads) {
		opd_task_thread_trim(thread, ledger, time);
		behind |= thread->is_behind;
		struct opd_task_seat *seat =
			reseat ? op_table_get(&ledger->rings, &thread->own_tid)
			       : NULL;
		if (seat)
			seat->ring = thread->ring;
	}
	if (!behind)
		OPD_KEEP_FROM(&ledger->clock, OP_MIN(time, program->read_at));
}

struct opd_task_name *opd_task_program_name(struct opd_task_program *program,
					    uint32_t id)
{
	struct opd_task_name *name =
		id && id < ITT_MAX_NAMES ? op_table_get(&program->names, &id)
					 : NULL;
	if (!name || name->text)
		return name;
	struct itt_name stated;
	if (!copy(program, &stated, sizeof(stated),
		  offsetof(struct itt_area, names) + id * sizeof(stated)) ||
	    !stated.text[0])
		stated = (struct itt_name){ ITT_NAME_TASK, "(unnamed)" };
	name->kind = stated.kind;
	name->text = strndup(stated.text, sizeof(stated.text));
	if (!name->text)
		return NULL;
	program->ledger.memory += sizeof(*name) + strlen(name->text);
	return name;
}

struct opd_task_name *
opd_task_program_thread_name(struct opd_task_program *program, uint32_t tid)
{
	uint32_t own;
	const struct opd_task_thread *thread = find_thread(program, tid, &own);
	return thread && thread->tid == tid
		       ? opd_task_program_name(program, thread->name)
		       : NULL;
}
