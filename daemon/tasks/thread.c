#include "daemon/tasks/thread.h"

/* A timeline keeps this much room when it is nearly empty. */
#define SPARE_CHANGES 1024

/* One task on one thread. Its times are elapsed ones. */
struct use {
	uint32_t name;
	uint32_t depth; /* how many are open */
	uint64_t covered_from, thread_from;
	bool on_thread; /* it has taken some of the thread's time */
	struct op_task_figures figures;
};

/* One event on its way. */
struct step {
	struct opd_task_thread *thread;
	struct opd_task_ledger *ledger;
	uint64_t time;
	struct opd_task_moment moment;
};

/* Run @change, and note in @ledger how much the @array has grown by it. */
#define CHARGED(ledger, array, change)                              \
	({                                                          \
		size_t before_ = (array)->capacity;                 \
		bool result_ = (change);                            \
		(ledger)->memory += ((array)->capacity - before_) * \
				    sizeof(*(array)->items);        \
		result_;                                            \
	})

void opd_task_thread_init(struct opd_task_thread *thread, uint32_t ring)
{
	*thread = (struct opd_task_thread){
		.ring = ring, .uses = OP_TABLE(struct use, uint32_t)
	};
}

void opd_task_thread_release(struct opd_task_thread *thread)
{
	OP_TABLE_EACH(struct use, use, &thread->uses)
		op_histogram_free(&use->figures.durations);
	op_table_free(&thread->uses);
	op_array_free(&thread->open);
	op_array_free(&thread->timeline);
}

static struct step step_at(struct opd_task_thread *thread,
			   struct opd_task_ledger *ledger, uint64_t time)
{
	return (struct step){ thread, ledger, time,
			      opd_task_moment(&ledger->clock, time) };
}

/* The time from @from to the step, to which @from then moves. */
static inline uint64_t advance(const struct step *step, uint64_t *from)
{
	uint64_t before = *from;
	*from = OP_MAX(before, step->moment.elapsed);
	return *from - before;
}

static inline struct use *use_at(const struct step *step, uint32_t index)
{
	return op_table_at(&step->thread->uses, index);
}

static inline uint32_t find_use(const struct step *step, uint32_t name)
{
	struct op_table *uses = &step->thread->uses;
	if (step->moment.paused || step->thread->ignored)
		return OP_NONE;
	uint32_t next = uses->count, index = op_table_intern(uses, &name);
	if (index == OP_NONE) {
		step->ledger->lost++;
	} else if (index == next) {
		use_at(step, index)->thread_from = step->thread->born;
		step->ledger->memory += sizeof(struct use);
	}
	return index;
}

static inline void add_duration(const struct step *step, struct use *use,
				uint64_t duration)
{
	struct op_histogram *durations = &use->figures.durations;
	if (!CHARGED(step->ledger, &durations->buckets,
		     op_histogram_add(durations, duration)))
		step->ledger->lost++;
}

/* Put the time of an open @task up to the step in the figures of its use. */
static inline struct use *accrue(const struct step *step,
				 struct opd_open_task *task)
{
	struct use *use = use_at(step, task->use);
	use->on_thread = true;
	use->figures.covered += advance(step, &use->covered_from);
	if (task->timed) {
		use->figures.total += advance(step, &task->from);
		use->figures.begun += !task->counted;
		task->counted = true;
	}
	return use;
}

static inline void note_change(const struct step *step)
{
	struct opd_task_thread *thread = step->thread;
	struct opd_task_change change = { step->time, thread->own_tid, 0 };
	if (thread->ignored)
		change.name = OPD_TASK_IGNORED;
	else if (thread->open.count)
		change.name = thread->open.items[thread->open.count - 1].name;
	/* Only the last change before the recording matters. */
	if (step->moment.early)
		thread->timeline.count = 0;
	if (!CHARGED(step->ledger, &thread->timeline,
		     OP_APPEND(&thread->timeline, change)))
		thread->timeline.count = 0;
}

static inline void open_task(const struct step *step, struct itt_event event)
{
	struct opd_task_thread *thread = step->thread;
	struct opd_open_task task = {
		.begin = OP_MIN(event.time, step->time),
		.from = step->moment.elapsed,
		.name = itt_name_of(event),
		.use = find_use(step, itt_name_of(event)),
		.timed = !(itt_value_of(event) & ITT_LABEL_ONLY),
		.counted = itt_kind_of(event) == ITT_STILL_OPEN &&
			   event.time < thread->counted_until,
	};
	if (thread->open.count == ITT_MAX_OPEN ||
	    !CHARGED(step->ledger, &thread->open,
		     OP_APPEND(&thread->open, task))) {
		step->ledger->lost++;
		return;
	}
	if (task.use != OP_NONE && !use_at(step, task.use)->depth++)
		use_at(step, task.use)->covered_from = task.from;
	note_change(step);
}

static inline void close_task(const struct step *step, uint64_t index,
			      bool ended)
{
	struct opd_task_thread *thread = step->thread;
	if (index >= thread->open.count)
		return;
	struct opd_open_task *task = &thread->open.items[index];
	if (task->use != OP_NONE) {
		use_at(step, task->use)->depth--;
		struct use *use =
			step->moment.early ? NULL : accrue(step, task);
		if (use && ended && task->timed)
			add_duration(step, use, step->time - task->begin);
	}
	if (index < --thread->open.count)
		memmove(task, task + 1,
			(thread->open.count - index) * sizeof(*task));
	note_change(step);
}

static void count_span(const struct step *step, struct itt_event event)
{
	uint32_t index = step->moment.early
				 ? OP_NONE
				 : find_use(step, itt_name_of(event));
	if (index == OP_NONE)
		return;
	struct use *use = use_at(step, index);
	if (itt_kind_of(event) == ITT_SPAN_BEGIN) {
		use->figures.begun++;
	} else {
		use->figures.total += itt_value_of(event);
		add_duration(step, use, itt_value_of(event));
	}
}

static void describe_thread(const struct step *step, struct itt_event event)
{
	struct opd_task_thread *thread = step->thread;
	struct opd_task_ledger *ledger = step->ledger;
	uint64_t value = itt_value_of(event);
	uint32_t own_tid = (uint32_t)value;
	thread->rebuilding =
		value & ITT_THREAD_NEW || own_tid != thread->own_tid;
	if (thread->rebuilding) {
		opd_task_thread_retire(thread, ledger, thread->last);
		thread->own_tid = own_tid;
		thread->tid = ledger->in_our_namespace ? own_tid : 0;
		thread->born = step->moment.elapsed;
		struct opd_task_seat *seat =
			op_table_get(&ledger->rings, &own_tid);
		if (seat)
			seat->ring = thread->ring;
	}
	thread->name = itt_name_of(event);
	thread->ignored = value & ITT_THREAD_IGNORED;
	note_change(step);
}

static inline void apply(const struct step *step, struct itt_event event)
{
	struct opd_task_thread *thread = step->thread;
	enum itt_event_kind kind = itt_kind_of(event);
	if (kind == ITT_THREAD) {
		describe_thread(step, event);
		return;
	}
	thread->rebuilding &= kind == ITT_STILL_OPEN;
	if (!thread->own_tid)
		return;
	if (kind == ITT_OPEN || thread->rebuilding)
		open_task(step, event);
	else if (kind == ITT_CLOSE || kind == ITT_ABANDON)
		close_task(step, itt_value_of(event), kind == ITT_CLOSE);
	else if (kind == ITT_SPAN_BEGIN || kind == ITT_SPAN_END)
		count_span(step, event);
}

size_t opd_task_thread_follow(struct opd_task_thread *thread,
			      struct opd_task_ledger *ledger,
			      const struct itt_event *events, size_t count,
			      uint64_t now)
{
	size_t done = 0;
	for (; done < count && events[done].time <= now; done++) {
		struct step step =
			step_at(thread, ledger,
				OP_MAX(events[done].time, thread->last));
		apply(&step, events[done]);
		thread->last = step.time;
	}
	return done;
}

static void move_to_ledger(const struct step *step, struct use *use)
{
	struct opd_task_ledger *ledger = step->ledger;
	struct op_task_figures *figures = &use->figures;
	if (use->on_thread)
		figures->thread_time = advance(step, &use->thread_from);
	if (!figures->thread_time && !figures->begun &&
	    !figures->durations.count)
		return;
	struct opd_task_sum_key key = { use->name, step->thread->name,
					ledger->by_thread ? step->thread->tid
							  : 0 };
	uint32_t before = ledger->sums.count;
	struct opd_task_sum *sum = op_table_get(&ledger->sums, &key);
	if (!sum || !CHARGED(ledger, &sum->figures.durations.buckets,
			     op_task_figures_add(&sum->figures, figures)))
		ledger->lost += figures->begun + figures->durations.count;
	ledger->memory += (ledger->sums.count - before) * sizeof(*sum);
	ledger->memory -=
		figures->durations.buckets.capacity * sizeof(struct op_bucket);
	op_histogram_free(&figures->durations);
	*figures = (struct op_task_figures){ 0 };
}

void opd_task_thread_settle(struct opd_task_thread *thread,
			    struct opd_task_ledger *ledger, uint64_t time)
{
	struct step step = step_at(thread, ledger,
				   thread->is_behind ? thread->last : time);
	if (step.moment.early)
		return;
	OP_EACH(task, &thread->open)
		if (task->use != OP_NONE)
			accrue(&step, task);
	OP_TABLE_EACH(struct use, use, &thread->uses)
		move_to_ledger(&step, use);
}

void opd_task_thread_retire(struct opd_task_thread *thread,
			    struct opd_task_ledger *ledger, uint64_t time)
{
	if (!thread->own_tid)
		return;
	thread->last = OP_MAX(thread->last, time);
	opd_task_thread_settle(thread, ledger, thread->last);
	OP_TABLE_EACH(struct use, use, &thread->uses)
		op_histogram_free(&use->figures.durations);
	ledger->memory -= thread->uses.count * sizeof(struct use);
	op_table_free(&thread->uses);

	struct step step = step_at(thread, ledger, thread->last);
	thread->counted_until = step.moment.early ? 0 : thread->last + 1;
	thread->open.count = thread->own_tid = 0;
	thread->ignored = false;
	note_change(&step);
}

void opd_task_thread_renew(struct opd_task_thread *thread,
			   const struct opd_task_ledger *ledger, uint64_t time)
{
	thread->born = opd_task_moment(&ledger->clock, time).elapsed;
	OP_EACH(task, &thread->open)
		task->counted = false;
	OP_TABLE_EACH(struct use, use, &thread->uses) {
		use->on_thread = false;
		use->thread_from = thread->born;
	}
}

uint32_t opd_task_thread_at(const struct opd_task_thread *thread,
			    uint32_t own_tid, uint64_t time)
{
	const struct opd_task_change *change =
		OP_FIND_FLOOR(&thread->timeline, time);
	if (!change || change->own_tid != own_tid ||
	    (thread->is_behind && time > thread->last))
		return 0;
	return change->name;
}

void opd_task_thread_trim(struct opd_task_thread *thread,
			  struct opd_task_ledger *ledger, uint64_t time)
{
	OPD_KEEP_FROM(&thread->timeline, time);
	size_t enough = 4 * thread->timeline.count + SPARE_CHANGES;
	size_t size = sizeof(*thread->timeline.items);
	if (thread->timeline.capacity < 4 * enough)
		return;
	void *smaller = realloc(thread->timeline.items, enough * size);
	if (!smaller)
		return;
	ledger->memory -= (thread->timeline.capacity - enough) * size;
	thread->timeline.items = smaller;
	thread->timeline.capacity = enough;
}
