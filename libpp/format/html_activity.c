/* The threads, waits and tasks in a page, as their models have them. */
#include "libpp/format/html_page.h"
#include "libpp/model/tasks.h"
#include "libpp/model/threads.h"

/* The rest of a futex's stacks are one click away, in the flame graph. */
#define WAITING_FRAMES 8
#define BUCKETS_IN_A_STEP 16

static void put_owner(struct pp_json *json, const struct pp_page *page,
		      uint32_t tgid, uint32_t app)
{
	if (tgid == OP_NONE)
		return;
	pp_json_number(json, "process", tgid);
	pp_json_string(json, "app", pp_page_image_name(page, PP_AFTER, app));
}

static void put_thread(struct pp_json *json, const struct pp_page *page,
		       const struct pp_thread *thread)
{
	static const char *const states[OP_THREAD_STATES] = {
		[OP_THREAD_RUNNING] = "running",
		[OP_THREAD_PREEMPTED] = "preempted",
		[OP_THREAD_BLOCKED] = "blocked",
		[OP_THREAD_UNKNOWN] = "unknown",
	};
	pp_json_object(json, NULL);
	put_owner(json, page, thread->tgid, thread->app);
	pp_json_number(json, "thread", thread->tid);
	pp_json_string(json, "name", thread->name);
	for (size_t state = 0; state < OP_THREAD_STATES; state++)
		pp_json_number(json, states[state], thread->times.in[state]);
	pp_json_number(json, "blocks", thread->times.blocks);
	pp_json_number(json, "preemptions", thread->times.preemptions);
	pp_json_end_object(json);
}

static void put_team(struct pp_json *json, const struct pp_page *page,
		     const struct pp_team *team)
{
	pp_json_object(json, NULL);
	put_owner(json, page, team->tgid, team->app);
	pp_json_number(json, "duration", team->duration);
	pp_json_number(json, "serial", team->serial);
	pp_json_array(json, "levels");
	OP_EACH(level, &team->levels) {
		pp_json_object(json, NULL);
		pp_json_number(json, "threads", level->threads);
		pp_json_number(json, "running", level->running);
		pp_json_number(json, "runnable", level->runnable);
		pp_json_end_object(json);
	}
	pp_json_end_array(json);
	pp_json_end_object(json);
}

static void put_frame_at(struct pp_json *json, const struct pp_page *page,
			 uint32_t location)
{
	uint32_t symbol =
		pp_place_at(page->profiles[PP_AFTER], location)->symbol;
	uint32_t frame = page->frame_of_symbol[PP_AFTER][symbol];
	if (frame != OP_NONE)
		pp_json_number(json, NULL, frame);
}

static void put_waiting_stack(struct pp_json *json, const struct pp_page *page,
			      const struct pp_waiting_stack *stack)
{
	put_frame_at(json, page, stack->location);
	uint32_t id = stack->caller;
	for (int depth = 1; id >= OP_NODE_FIRST && depth < WAITING_FRAMES;
	     depth++) {
		const struct op_node *node =
			pp_node_at(&page->profiles[PP_AFTER]->dataset, id);
		put_frame_at(json, page, node->location);
		id = node->parent;
	}
}

static void put_futex(struct pp_json *json, const struct pp_page *page,
		      const struct pp_futex *futex)
{
	pp_json_object(json, NULL);
	put_owner(json, page, futex->tgid, futex->app);
	pp_json_string(json, "name", futex->name);
	pp_json_string(json, "kind", pp_futex_kind_name(futex->kind));
	pp_json_number(json, "threads", futex->thread_count);
	pp_json_number(json, "time", futex->time);
	pp_json_number(json, "waits", futex->waits);
	pp_json_number(json, "longest", futex->longest);
	pp_json_array(json, "stack");
	if (futex->stacks.count)
		put_waiting_stack(json, page, futex->stacks.items);
	pp_json_end_array(json);
	pp_json_end_object(json);
}

void pp_page_put_threads(struct pp_json *json, const struct pp_page *page)
{
	const struct pp_profile *profile = page->profiles[PP_AFTER];
	PP_AUTO_THREADS struct pp_threads threads = { 0 };
	struct op_error no_memory;
	json->failed |= pp_threads_build(&threads, profile, &no_memory) < 0;
	if (json->failed || !threads.threads.count)
		return;
	pp_json_object(json, "waits");
	pp_page_put_text(json, "gaps", pp_write_wait_gaps, profile);
	pp_json_array(json, "threads");
	OP_EACH(thread, &threads.threads)
		put_thread(json, page, thread);
	pp_json_end_array(json);
	pp_json_array(json, "teams");
	OP_EACH(team, &threads.teams)
		put_team(json, page, team);
	pp_json_end_array(json);
	pp_json_array(json, "futexes");
	OP_EACH(futex, &threads.futexes)
		put_futex(json, page, futex);
	pp_json_end_array(json);
	pp_json_end_object(json);
}

/* For each half of a power of two: its least duration, and how many it has. */
static void put_spread(struct pp_json *json,
		       const struct op_histogram *durations)
{
	const struct op_bucket *buckets = durations->buckets.items;
	uint64_t count = 0;
	pp_json_array(json, "spread");
	for (size_t i = 0; i < durations->buckets.count; i++) {
		uint64_t step = buckets[i].number / BUCKETS_IN_A_STEP;
		count += buckets[i].count;
		if (i + 1 < durations->buckets.count &&
		    buckets[i + 1].number / BUCKETS_IN_A_STEP == step)
			continue;
		pp_json_array(json, NULL);
		pp_json_number(json, NULL,
			       op_bucket_start(step * BUCKETS_IN_A_STEP));
		pp_json_number(json, NULL, count);
		pp_json_end_array(json);
		count = 0;
	}
	pp_json_end_array(json);
}

static void put_figures(struct pp_json *json, const char *name,
			const struct op_task_figures *figures)
{
	const struct op_histogram *durations = &figures->durations;
	uint64_t ended = durations->count;
	pp_json_string(json, "name", name);
	pp_json_number(json, "count", pp_task_count(figures));
	pp_json_number(json, "open", pp_task_count(figures) - ended);
	pp_json_number(json, "total", figures->total);
	pp_json_number(json, "mean", ended ? durations->sum / ended : 0);
	pp_json_number(json, "median", op_histogram_percentile(durations, 50));
	pp_json_number(json, "p90", op_histogram_percentile(durations, 90));
	pp_json_number(json, "p99", op_histogram_percentile(durations, 99));
	pp_json_number(json, "longest", durations->max);
	pp_json_number(json, "covered", figures->covered);
	pp_json_number(json, "thread_time", figures->thread_time);
	put_spread(json, durations);
}

void pp_page_put_tasks(struct pp_json *json, const struct pp_page *page)
{
	PP_AUTO_TASKS struct pp_tasks tasks = { 0 };
	struct op_error no_memory;
	json->failed |= pp_tasks_build(&tasks, page->profiles[PP_AFTER],
				       &no_memory) < 0;
	pp_json_array(json, "tasks");
	OP_EACH(task, &tasks.tasks) {
		pp_json_object(json, NULL);
		put_figures(json, task->name, &task->figures);
		pp_json_boolean(json, "is_frame", task->kind == OP_FRAME);
		pp_json_number(json, "samples", task->samples.count);
		pp_json_array(json, "threads");
		OP_EACH(thread, &task->threads) {
			pp_json_object(json, NULL);
			put_figures(json, thread->name, &thread->figures);
			pp_json_end_object(json);
		}
		pp_json_end_array(json);
		pp_json_end_object(json);
	}
	pp_json_end_array(json);
}

int pp_page_check_content(const struct pp_profile *profile,
			  struct op_error *err)
{
	if (profile->samples.count)
		return 0;
	PP_AUTO_THREADS struct pp_threads threads = { 0 };
	PP_AUTO_TASKS struct pp_tasks tasks = { 0 };
	if (pp_threads_build(&threads, profile, err) < 0 ||
	    pp_tasks_build(&tasks, profile, err) < 0)
		return -1;
	if (threads.threads.count || tasks.tasks.count)
		return 0;
	op_reject(err, "no sample, thread or task matches the profile "
		       "specification");
	return op_advise(err, "`opreport -f` with no specification lists the "
			      "events and images.");
}
