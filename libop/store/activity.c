#include "libop/store/activity.h"

#include "libop/store/codec.h"

#include <stdio.h>

struct thread_key {
	uint64_t born;
	uint32_t context, team;
};

struct level_key {
	uint32_t context, threads;
};

void op_activity_init(struct op_activity *activity)
{
	*activity = (struct op_activity){
		OP_TABLE(struct op_thread, struct thread_key),
		OP_TABLE(struct op_level, struct level_key),
		OP_TABLE(struct op_futex_waits, uint32_t),
	};
}

void op_activity_free(struct op_activity *activity)
{
	op_table_free(&activity->threads);
	op_table_free(&activity->levels);
	op_table_free(&activity->futexes);
}

void op_thread_times_add(struct op_thread_times *sum,
			 const struct op_thread_times *more)
{
	for (size_t state = 0; state < OP_THREAD_STATES; state++)
		sum->in[state] += more->in[state];
	sum->blocks += more->blocks;
	sum->preemptions += more->preemptions;
}

bool op_activity_thread(struct op_activity *activity,
			const struct op_thread *thread)
{
	struct op_thread *sum = op_table_get(&activity->threads, thread);
	if (!sum)
		return false;
	op_thread_times_add(&sum->times, &thread->times);
	if (thread->age >= sum->age) {
		sum->age = thread->age;
		memcpy(sum->name, thread->name, sizeof(sum->name));
	}
	return true;
}

bool op_activity_level(struct op_activity *activity,
		       const struct op_level *level)
{
	struct op_level *sum = op_table_get(&activity->levels, level);
	if (!sum)
		return false;
	sum->running += level->running;
	sum->runnable += level->runnable;
	return true;
}

bool op_activity_futex(struct op_activity *activity,
		       const struct op_futex_waits *waits)
{
	struct op_futex_waits *sum = op_table_get(&activity->futexes, waits);
	if (!sum)
		return false;
	sum->count += waits->count;
	sum->longest = OP_MAX(sum->longest, waits->longest);
	return true;
}

bool op_activity_add(struct op_activity *activity,
		     const struct op_activity *more, const uint32_t *ids)
{
	bool room = true;
	OP_TABLE_EACH(const struct op_thread, each, &more->threads) {
		struct op_thread thread = *each;
		if ((thread.context = ids[each->context]) != OP_NONE)
			room &= op_activity_thread(activity, &thread);
	}
	OP_TABLE_EACH(const struct op_level, each, &more->levels) {
		struct op_level level = *each;
		if ((level.context = ids[each->context]) != OP_NONE)
			room &= op_activity_level(activity, &level);
	}
	OP_TABLE_EACH(const struct op_futex_waits, each, &more->futexes) {
		struct op_futex_waits waits = *each;
		if ((waits.context = ids[each->context]) != OP_NONE)
			room &= op_activity_futex(activity, &waits);
	}
	return room;
}

void op_activity_mark(const struct op_activity *activity, bool *used)
{
	OP_TABLE_EACH(const struct op_thread, thread, &activity->threads)
		used[thread->context] = true;
	OP_TABLE_EACH(const struct op_level, level, &activity->levels)
		used[level->context] = true;
	OP_TABLE_EACH(const struct op_futex_waits, waits, &activity->futexes)
		used[waits->context] = true;
}

static void put_thread(struct op_buffer *out, const struct op_thread *thread)
{
	op_put_uleb(out, thread->context);
	op_put_uleb(out, (uint32_t)(thread->team + 1));
	op_put_uleb(out, thread->born);
	op_put_uleb(out, thread->age);
	op_put_string(out, thread->name);
	for (size_t state = 0; state < OP_THREAD_STATES; state++)
		op_put_uleb(out, thread->times.in[state]);
	op_put_uleb(out, thread->times.blocks);
	op_put_uleb(out, thread->times.preemptions);
}

static struct op_thread read_thread(struct op_cursor *in)
{
	struct op_thread thread = { .context = op_read_id(in) };
	thread.team = op_read_id(in) - 1;
	thread.born = op_read_uleb(in);
	thread.age = op_read_uleb(in);
	snprintf(thread.name, sizeof(thread.name), "%s", op_read_string(in));
	for (size_t state = 0; state < OP_THREAD_STATES; state++)
		thread.times.in[state] = op_read_uleb(in);
	thread.times.blocks = op_read_uleb(in);
	thread.times.preemptions = op_read_uleb(in);
	return thread;
}

static struct op_level read_level(struct op_cursor *in)
{
	struct op_level level = { .context = op_read_id(in) };
	level.threads = op_read_id(in);
	level.running = op_read_uleb(in);
	level.runnable = op_read_uleb(in);
	return level;
}

static struct op_futex_waits read_futex(struct op_cursor *in)
{
	struct op_futex_waits waits = { .context = op_read_id(in) };
	waits.count = op_read_uleb(in);
	waits.longest = op_read_uleb(in);
	return waits;
}

void op_put_activity(struct op_buffer *out, const struct op_activity *activity)
{
	op_put_uleb(out, activity->threads.count);
	OP_TABLE_EACH(const struct op_thread, thread, &activity->threads)
		put_thread(out, thread);
	op_put_uleb(out, activity->levels.count);
	OP_TABLE_EACH(const struct op_level, level, &activity->levels) {
		op_put_uleb(out, level->context);
		op_put_uleb(out, level->threads);
		op_put_uleb(out, level->running);
		op_put_uleb(out, level->runnable);
	}
	op_put_uleb(out, activity->futexes.count);
	OP_TABLE_EACH(const struct op_futex_waits, waits, &activity->futexes) {
		op_put_uleb(out, waits->context);
		op_put_uleb(out, waits->count);
		op_put_uleb(out, waits->longest);
	}
}

bool op_read_activity(struct op_cursor *in, struct op_activity *activity,
		      size_t context_count)
{
	bool room = true;
	for (uint32_t left = op_read_id(in); left && !in->failed; left--) {
		struct op_thread thread = read_thread(in);
		if (!in->failed && thread.context < context_count)
			room &= op_activity_thread(activity, &thread);
	}
	for (uint32_t left = op_read_id(in); left && !in->failed; left--) {
		struct op_level level = read_level(in);
		if (!in->failed && level.context < context_count)
			room &= op_activity_level(activity, &level);
	}
	for (uint32_t left = op_read_id(in); left && !in->failed; left--) {
		struct op_futex_waits waits = read_futex(in);
		if (!in->failed && waits.context < context_count)
			room &= op_activity_futex(activity, &waits);
	}
	return room;
}
