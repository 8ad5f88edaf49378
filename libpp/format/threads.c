/* `opreport --threads`: where the time of threads went, on and off the CPUs. */
#include "libpp/model/threads.h"
#include "libop/clock.h"
#include "libpp/format/format.h"
#include "libpp/format/text.h"
#include "libpp/model/tree.h"

#include <inttypes.h>

#define TIME_WIDTH 11
#define COUNT_WIDTH 10
#define PERCENT_WIDTH 9
#define ID_WIDTH 9
#define NAME_WIDTH 17
#define ADDRESS_WIDTH 16
#define BAR_WIDTH 30

/* Without --threshold, each list is cut to what fits on a screen. */
#define USUAL_THREADS 40
#define USUAL_TEAMS 5
#define USUAL_LEVELS 20 /* with more, those above 4 go in bands */
#define USUAL_FUNCTIONS 15
#define USUAL_FUTEXES 10
#define USUAL_STACKS 3

/* Preemption is notable above a part of the time running, and a least time. */
#define NOTABLE_PART 10
#define NOTABLE_TIME (10 * OP_MILLISECOND)

struct page {
	FILE *out;
	const struct pp_profile *profile;
	const struct pp_threads *threads;
	const struct pp_style *style;
};

static double percent(uint64_t part, uint64_t whole)
{
	return whole ? 100 * (double)part / (double)whole : 0;
}

static void time_cell(struct pp_line *line, uint64_t nanoseconds)
{
	char text[32];
	snprintf(text, sizeof(text), "%.3f",
		 (double)nanoseconds / OP_MILLISECOND);
	pp_cell(line, text, TIME_WIDTH);
}

static const char *image_name(const struct page *page, uint32_t image)
{
	const struct pp_image_name *name = &page->profile->image_names[image];
	return page->style->order.long_names ? name->full : name->base;
}

/* Then woken threads wait for a CPU too, which nothing tells from sleep. */
static bool cpus_were_short(const struct pp_dataset *dataset)
{
	struct op_thread_times all = { 0 };
	OP_TABLE_EACH(const struct op_thread, thread,
		      &dataset->activity.threads)
		op_thread_times_add(&all, &thread->times);
	return all.in[OP_THREAD_PREEMPTED] >
	       OP_MAX(all.in[OP_THREAD_RUNNING] / NOTABLE_PART, NOTABLE_TIME);
}

int pp_write_wait_gaps(const struct pp_report *report, struct op_error *err)
{
	(void)err;
	const struct pp_dataset *dataset = &report->profile->dataset;
	FILE *out = report->out;
	const uint64_t *of = dataset->accounts.of;
	uint32_t flags = pp_wait_flags(dataset);
	if (flags & OP_EVENT_NO_STACKS)
		fputs("Missing: the stacks of waits, and so the locks. To "
		      "record them, use sudo or set\n"
		      "kernel.perf_event_paranoid to 1.\n",
		      out);
	else if (flags & OP_EVENT_NO_FUTEXES)
		fputs("Missing: the locks, which need kernel symbols and the "
		      "registers of x86 or AArch64.\n",
		      out);
	if (flags & OP_EVENT_NO_PREEMPTION)
		fputs("Missing: preemption, which Linux tells of since 4.17. "
		      "It is counted as blocked.\n",
		      out);
	if (cpus_were_short(dataset))
		fputs("Missing: wake-ups. CPUs were short, and a woken thread "
		      "counts as blocked until\n"
		      "it has one, so blocked, lock and serial times are too "
		      "high.\n",
		      out);
	if (of[OP_ACCOUNT_LOST_RECORDS])
		fprintf(out,
			"Missing: %" PRIu64 " records were lost. The time "
			"that they leave open is \"unknown\".\n",
			of[OP_ACCOUNT_LOST_RECORDS]);
	if (of[OP_ACCOUNT_LOST_WAIT_STACKS])
		fprintf(out,
			"Missing: the stacks of %" PRIu64 " switches were "
			"lost, so locks may have had longer waits.\n"
			"Record with --unwind=fp or a smaller --stack-size.\n",
			of[OP_ACCOUNT_LOST_WAIT_STACKS]);
	return 0;
}

static void put_thread(const struct page *page, const struct pp_thread *thread)
{
	struct pp_line line = { page->out, 0 };
	for (size_t state = 0; state < OP_THREAD_STATES; state++)
		time_cell(&line, thread->times.in[state]);
	time_cell(&line, thread->life);
	pp_number_cell(&line, thread->times.blocks, COUNT_WIDTH);
	pp_number_cell(&line, thread->times.preemptions, COUNT_WIDTH);
	pp_number_cell(&line, thread->tgid, ID_WIDTH);
	pp_number_cell(&line, thread->tid, ID_WIDTH);
	pp_cell(&line, *thread->name ? thread->name : "(unnamed)", NAME_WIDTH);
	pp_cell(&line, image_name(page, thread->app), 0);
	pp_end_line(&line);
}

static void put_threads(const struct page *page)
{
	uint64_t work = 0;
	OP_EACH(thread, &page->threads->threads)
		work += thread->times.in[OP_THREAD_RUNNING];
	fputs("\nThreads (times in ms)\n"
	      "running    preempted  blocked    unknown    life       blocks   "
	      " "
	      "preempts  tgid     tid      name             app name\n",
	      page->out);
	size_t shown = 0;
	OP_EACH(thread, &page->threads->threads) {
		if (!pp_style_shows(
			    page->style, shown, USUAL_THREADS,
			    percent(thread->times.in[OP_THREAD_RUNNING], work)))
			break;
		put_thread(page, thread);
		shown++;
	}
	pp_put_omitted(page->out, "", page->threads->threads.count - shown);
}

/* @level is the sum of those from @first up to its own. */
static void put_level(const struct page *page, uint32_t first,
		      const struct pp_level *level, uint64_t duration)
{
	char threads[24];
	int length = snprintf(threads, sizeof(threads), "%" PRIu32, first);
	if (level->threads != first)
		snprintf(threads + length, sizeof(threads) - length,
			 "-%" PRIu32, level->threads);
	char bar[BAR_WIDTH + 1] = "";
	double share = percent(level->running, duration);
	memset(bar, '#',
	       (size_t)OP_MIN(share / 100 * BAR_WIDTH + 0.5, BAR_WIDTH));
	struct pp_line line = { page->out, 0 };
	pp_cell(&line, threads, ID_WIDTH);
	time_cell(&line, level->running);
	pp_percent_cell(&line, share, PERCENT_WIDTH);
	time_cell(&line, level->runnable);
	pp_percent_cell(&line, percent(level->runnable, duration),
			PERCENT_WIDTH);
	if (*bar)
		pp_cell(&line, bar, 0);
	pp_end_line(&line);
}

static void put_levels(const struct page *page, const struct pp_team *team)
{
	bool banded =
		page->style->abridged && team->levels.count > USUAL_LEVELS;
	for (size_t i = 0; i < team->levels.count;) {
		struct pp_level band = team->levels.items[i++];
		uint32_t first = band.threads;
		uint64_t last = banded && first > 4 ? 8 : 0;
		while (last && last < first)
			last *= 2;
		for (; i < team->levels.count &&
		       team->levels.items[i].threads <= last;
		     i++) {
			band.threads = team->levels.items[i].threads;
			band.running += team->levels.items[i].running;
			band.runnable += team->levels.items[i].runnable;
		}
		put_level(page, first, &band, team->duration);
	}
}

static void put_team(const struct page *page, const struct pp_team *team)
{
	double running = 0;
	OP_EACH(level, &team->levels)
		running += level->threads *
			   percent(level->running, team->duration) / 100;
	fputs("\nThreads at once", page->out);
	if (team->tgid != OP_NONE) {
		fputs(" in ", page->out);
		pp_put_name(page->out, image_name(page, team->app));
		fprintf(page->out, " (tgid:%" PRIu32 ")", team->tgid);
	}
	fprintf(page->out,
		": %.2f running on average; serial for %.1f%% of the time\n"
		"threads  running    %%        runnable   %%\n",
		running, percent(team->serial, team->duration));
	put_levels(page, team);
}

static void put_teams(const struct page *page)
{
	uint64_t work = 0;
	OP_EACH(team, &page->threads->teams)
		work += team->work;
	size_t shown = 0;
	OP_EACH(team, &page->threads->teams) {
		if (!pp_style_shows(page->style, shown, USUAL_TEAMS,
				    percent(team->work, work)))
			break;
		put_team(page, team);
		shown++;
	}
	pp_put_omitted(page->out, "", page->threads->teams.count - shown);
}

static void put_serial(const struct page *page)
{
	const struct pp_threads *threads = page->threads;
	if (!threads->serial.count)
		return;
	fputs("\nSerial functions, which ran while all other threads were "
	      "blocked (",
	      page->out);
	pp_put_name(page->out,
		    page->profile->dataset.events.items[threads->serial_event]
			    .name);
	fputs(")\nsamples   %        of own % image name       symbol name\n",
	      page->out);
	size_t shown = 0;
	OP_EACH(entry, &threads->serial) {
		double share = pp_percent(entry->serial, threads->serial_total);
		if (!pp_style_shows(page->style, shown, USUAL_FUNCTIONS, share))
			break;
		const struct pp_symbol *symbol =
			pp_function_symbol(page->profile, entry->function);
		struct pp_line line = { page->out, 0 };
		pp_number_cell(&line, entry->serial.count, COUNT_WIDTH);
		pp_percent_cell(&line, share, PERCENT_WIDTH);
		pp_percent_cell(&line, pp_percent(entry->serial, entry->all),
				PERCENT_WIDTH);
		pp_cell(&line, image_name(page, symbol->image), NAME_WIDTH);
		pp_cell(&line, pp_symbol_name(symbol), 0);
		pp_end_line(&line);
		shown++;
	}
	pp_put_omitted(page->out, "", threads->serial.count - shown);
}

static void put_frame(const struct page *page, uint32_t location)
{
	const struct pp_profile *profile = page->profile;
	const struct pp_symbol *symbol =
		&profile->names.symbols
			 .items[pp_place_at(profile, location)->symbol];
	if (symbol->name) {
		pp_put_name(page->out, symbol->name);
		return;
	}
	putc('[', page->out);
	pp_put_name(page->out, profile->image_names[symbol->image].base);
	putc(']', page->out);
}

static void put_stack(const struct page *page,
		      const struct pp_waiting_stack *stack)
{
	struct pp_line line = { page->out, 4 };
	time_cell(&line, stack->time);
	pp_cell(&line, "", 0);
	put_frame(page, stack->location);
	uint32_t id = stack->caller;
	while (id >= OP_NODE_FIRST) {
		const struct op_node *node =
			pp_node_at(&page->profile->dataset, id);
		fputs(" < ", page->out);
		put_frame(page, node->location);
		id = node->parent;
	}
	fputs(id == OP_NODE_TRUNCATED ? " < " PP_TRUNCATED "\n" : "\n",
	      page->out);
}

static void put_futex(const struct page *page, const struct pp_futex *futex)
{
	struct pp_line line = { page->out, 0 };
	time_cell(&line, futex->time);
	pp_number_cell(&line, futex->waits, COUNT_WIDTH);
	time_cell(&line, futex->longest);
	pp_number_cell(&line, futex->thread_count, ID_WIDTH);
	pp_cell(&line, pp_futex_kind_name(futex->kind), TIME_WIDTH);
	pp_cell(&line, futex->name, ADDRESS_WIDTH);
	pp_number_cell(&line, futex->tgid, ID_WIDTH);
	pp_cell(&line, image_name(page, futex->app), 0);
	pp_end_line(&line);
	size_t shown = 0;
	OP_EACH(stack, &futex->stacks) {
		if (!pp_style_shows(page->style, shown, USUAL_STACKS,
				    percent(stack->time, futex->time)))
			break;
		put_stack(page, stack);
		shown++;
	}
	pp_put_omitted(page->out, "    ", futex->stacks.count - shown);
}

/* Apart, as idle workers wait far longer than anyone does for a lock. */
static void put_futexes(const struct page *page, bool locks)
{
	uint64_t time = 0;
	size_t count = 0, shown = 0;
	OP_EACH(futex, &page->threads->futexes) {
		if ((futex->kind == PP_FUTEX_LOCK) == locks) {
			time += futex->time;
			count++;
		}
	}
	if (!count) {
		if (locks && !(page->threads->flags & OP_EVENT_NO_FUTEXES))
			fputs("\nContended locks: none\n", page->out);
		return;
	}
	fprintf(page->out,
		"\n%s (times in ms)\n"
		"waited     waits     longest    threads  kind       "
		"futex           tgid     app name\n",
		locks ? "Contended locks" : "Other waits on futexes");
	OP_EACH(futex, &page->threads->futexes) {
		if ((futex->kind == PP_FUTEX_LOCK) == locks &&
		    pp_style_shows(page->style, shown, USUAL_FUTEXES,
				   percent(futex->time, time))) {
			put_futex(page, futex);
			shown++;
		}
	}
	pp_put_omitted(page->out, "", count - shown);
}

int pp_write_threads(const struct pp_report *report, struct op_error *err)
{
	PP_AUTO_THREADS struct pp_threads threads;
	if (pp_threads_build(&threads, report->profile, err) < 0)
		return -1;
	if (!threads.flags) {
		op_reject(err, "this report needs waits, and the session has "
			       "none");
		return op_advise(err, "Record them with `operf --waits` or "
				      "`opcontrol --waits`.");
	}
	if (!threads.threads.count) {
		op_reject(err, "no thread matches the profile specification");
		return op_advise(
			err,
			"Pick threads by image, cgroup:, tgid: or tid:. An "
			"event: term has to name " OP_OFF_CPU_NAME " too.");
	}
	struct page page = { report->out, report->profile, &threads,
			     report->style };
	if (!report->style->no_header)
		pp_put_cpu_line(page.out, &page.profile->dataset.machine, "");
	pp_write_wait_gaps(report, err);
	put_threads(&page);
	put_teams(&page);
	put_serial(&page);
	put_futexes(&page, true);
	put_futexes(&page, false);
	return 0;
}
