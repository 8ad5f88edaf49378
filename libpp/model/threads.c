#include "libpp/model/threads.h"

#include "libop/cleanup.h"

struct thread_key {
	uint64_t born;
	uint32_t tgid, tid;
};

struct level_key {
	uint32_t tgid, threads;
};

struct team_level {
	struct level_key key;
	struct pp_level level;
};

/* A thread is selected if it was at any time: an exec changes its program. */
struct candidate {
	struct pp_thread thread;
	bool selected;
};

static bool sum_threads(struct op_table *sums, const struct pp_profile *profile)
{
	const struct pp_dataset *dataset = &profile->dataset;
	OP_TABLE_EACH(const struct op_thread, part,
		      &dataset->activity.threads) {
		const struct op_context *who =
			&pp_context_at(dataset, part->context)->who;
		struct candidate *sum = op_table_get(
			sums, &(struct thread_key){ part->born, who->tgid,
						    who->tid });
		if (!sum)
			return false;
		struct pp_thread *thread = &sum->thread;
		sum->selected |=
			pp_selects(&profile->selector, part->context, who->app);
		op_thread_times_add(&thread->times, &part->times);
		if (part->age < thread->age)
			continue;
		/* A program that could no longer be found has not changed. */
		if (!thread->name ||
		    dataset->images.items[who->app].record.kind !=
			    OP_IMAGE_LABEL)
			thread->app = who->app;
		thread->age = part->age;
		thread->name = part->name;
		thread->team = part->team;
	}
	return true;
}

static int compare_threads(const void *left, const void *right)
{
	const struct pp_thread *a = left, *b = right;
	int by_running = OP_COMPARE(b->times.in[OP_THREAD_RUNNING],
				    a->times.in[OP_THREAD_RUNNING]);
	return by_running ? by_running : OP_COMPARE(a->tid, b->tid);
}

static bool find_threads(struct pp_threads *threads, struct op_table *teams,
			 const struct pp_profile *profile)
{
	OP_AUTO_TABLE struct op_table sums =
		OP_TABLE(struct candidate, struct thread_key);
	if (!sum_threads(&sums, profile))
		return false;
	OP_TABLE_EACH(struct candidate, sum, &sums) {
		struct pp_thread *thread = &sum->thread;
		struct pp_team *team = op_table_get(teams, &thread->team);
		if (!team)
			return false;
		team->app = thread->app;
		team->thread_count++;
		team->selected |= sum->selected;
		team->work += thread->times.in[OP_THREAD_RUNNING];
		for (size_t state = 0; state < OP_THREAD_STATES; state++)
			thread->life += thread->times.in[state];
		if (sum->selected && !OP_APPEND(&threads->threads, *thread))
			return false;
	}
	OP_SORT(&threads->threads, compare_threads);
	return true;
}

static bool is_shown(const struct pp_team *team)
{
	return team && team->selected &&
	       (team->tgid == OP_NONE || team->thread_count > 1);
}

static bool sum_levels(struct op_table *sums, const struct pp_dataset *dataset)
{
	OP_TABLE_EACH(const struct op_level, part, &dataset->activity.levels) {
		struct level_key key = {
			pp_context_at(dataset, part->context)->who.tgid,
			part->threads
		};
		struct team_level *sum = op_table_get(sums, &key);
		if (!sum)
			return false;
		sum->level.threads = part->threads;
		sum->level.running += part->running;
		sum->level.runnable += part->runnable;
	}
	return true;
}

static int compare_levels(const void *left, const void *right)
{
	const struct pp_level *a = left, *b = right;
	return OP_COMPARE(a->threads, b->threads);
}

static int compare_teams(const void *left, const void *right)
{
	const struct pp_team *a = left, *b = right;
	return a->work != b->work ? OP_COMPARE(b->work, a->work)
				  : OP_COMPARE(a->tgid, b->tgid);
}

static bool find_teams(struct pp_threads *threads, struct op_table *teams,
		       const struct pp_dataset *dataset)
{
	OP_AUTO_TABLE struct op_table sums =
		OP_TABLE(struct team_level, struct level_key);
	bool room = OP_RESERVE(&threads->teams, teams->count) &&
		    sum_levels(&sums, dataset);
	if (!room)
		return false;
	OP_TABLE_EACH(const struct team_level, sum, &sums) {
		struct pp_team *team = op_table_find(teams, &sum->key.tgid);
		if (!is_shown(team))
			continue;
		room &= OP_APPEND(&team->levels, sum->level);
		team->duration += sum->level.running;
		team->serial += sum->key.threads == 1 ? sum->level.runnable : 0;
	}
	OP_TABLE_EACH(struct pp_team, team, teams) {
		OP_SORT(&team->levels, compare_levels);
		if (is_shown(team))
			threads->teams.items[threads->teams.count++] = *team;
	}
	OP_SORT(&threads->teams, compare_teams);
	return room;
}

static int compare_serial(const void *left, const void *right)
{
	const struct pp_serial_function *a = left, *b = right;
	return a->serial.weight != b->serial.weight
		       ? OP_COMPARE(b->serial.weight, a->serial.weight)
		       : OP_COMPARE(a->function, b->function);
}

static uint32_t first_sampled_event(const struct pp_profile *profile)
{
	OP_EACH(class, &profile->classes)
		if (!(profile->dataset.events.items[class->event].flags &
		      OP_EVENT_OFF_CPU))
			return class->event;
	return OP_NONE;
}

static bool find_serial(struct pp_threads *threads,
			const struct op_table *teams,
			const struct pp_profile *profile)
{
	OP_AUTO_TABLE struct op_table sums =
		OP_TABLE(struct pp_serial_function, uint32_t);
	bool one_team = op_table_find(teams, &(uint32_t){ OP_NONE });
	threads->serial_event = first_sampled_event(profile);
	OP_EACH(sample, &profile->samples) {
		const struct op_context *who =
			&pp_context_at(&profile->dataset, sample->row.context)
				 ->who;
		if (profile->classes.items[sample->class].event !=
			    threads->serial_event ||
		    pp_function_at(profile, sample->function)->hidden ||
		    !(one_team || is_shown(op_table_find(teams, &who->tgid))))
			continue;
		struct pp_serial_function *sum =
			op_table_get(&sums, &sample->function);
		if (!sum)
			return false;
		op_tally_add(&sum->all, sample->tally);
		if (strcmp(pp_label_of(&profile->dataset, sample->row.context,
				       OP_LABEL_STATE),
			   OP_STATE_SERIAL) == 0)
			op_tally_add(&sum->serial, sample->tally);
	}
	OP_TABLE_EACH(const struct pp_serial_function, sum, &sums) {
		op_tally_add(&threads->serial_total, sum->serial);
		if (sum->serial.count && !OP_APPEND(&threads->serial, *sum))
			return false;
	}
	OP_SORT(&threads->serial, compare_serial);
	return true;
}

int pp_threads_build(struct pp_threads *threads,
		     const struct pp_profile *profile, struct op_error *err)
{
	*threads = (struct pp_threads){ .flags = pp_wait_flags(
						&profile->dataset) };
	OP_AUTO_TABLE struct op_table teams =
		OP_TABLE(struct pp_team, uint32_t);
	return find_threads(threads, &teams, profile) &&
			       find_teams(threads, &teams, &profile->dataset) &&
			       find_serial(threads, &teams, profile) &&
			       pp_threads_find_futexes(threads, profile)
		       ? 0
		       : op_out_of_memory(err);
}

void pp_threads_free(struct pp_threads *threads)
{
	op_array_free(&threads->threads);
	OP_EACH(team, &threads->teams)
		op_array_free(&team->levels);
	op_array_free(&threads->teams);
	op_array_free(&threads->serial);
	OP_EACH(futex, &threads->futexes)
		op_array_free(&futex->stacks);
	op_array_free(&threads->futexes);
}
