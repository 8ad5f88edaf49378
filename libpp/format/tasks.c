/* `opreport --tasks`: how long tasks and frames took, and what ran in them. */
#include "libpp/model/tasks.h"
#include "libpp/format/format.h"
#include "libpp/format/text.h"

#define COUNT_WIDTH 10
#define TIME_WIDTH 9
#define PERCENT_WIDTH 9
#define IMAGE_WIDTH 24
#define INDENT 2

/* Without --threshold, each list is cut to what fits on a screen. */
#define USUAL_TASKS 40
#define USUAL_THREADS 8
#define USUAL_PROFILES 10
#define USUAL_FUNCTIONS 5

struct page {
	FILE *out;
	const struct pp_profile *profile;
	const struct pp_tasks *tasks;
	const struct pp_style *style;
};

/* Three digits and a unit, with no blank between them. */
static void duration_cell(struct pp_line *line, uint64_t nanoseconds,
			  bool known)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	double value = (double)nanoseconds;
	size_t unit = 0;
	for (; value >= 999.5 && unit + 1 < OP_COUNT_OF(units); unit++)
		value /= 1000;
	char text[32];
	snprintf(text, sizeof(text), "%.*f%s",
		 unit ? (value < 99.95) + (value < 9.995) : 0, value,
		 units[unit]);
	pp_cell(line, known ? text : "-", TIME_WIDTH);
}

static void figure_cells(struct pp_line *line,
			 const struct op_task_figures *figures)
{
	static const double percentiles[] = { 50, 90, 99 };
	const struct op_histogram *durations = &figures->durations;
	uint64_t ended = durations->count;
	pp_number_cell(line, pp_task_count(figures), COUNT_WIDTH);
	pp_number_cell(line, pp_task_count(figures) - ended, 5);
	duration_cell(line, figures->total, pp_task_count(figures));
	duration_cell(line, ended ? durations->sum / ended : 0, ended);
	for (size_t i = 0; i < OP_COUNT_OF(percentiles); i++)
		duration_cell(
			line,
			op_histogram_percentile(durations, percentiles[i]),
			ended);
	duration_cell(line, durations->max, ended);
}

static void share_cell(struct pp_line *line,
		       const struct op_task_figures *figures)
{
	if (pp_task_share(figures) < 0)
		pp_cell(line, "-", PERCENT_WIDTH);
	else
		pp_percent_cell(line, pp_task_share(figures), PERCENT_WIDTH);
}

static void put_threads(const struct page *page, const struct pp_task *task)
{
	if (task->threads.count == 1 && !*task->threads.items[0].name)
		return;
	size_t shown = 0;
	OP_EACH(thread, &task->threads) {
		if (page->style->abridged && shown == USUAL_THREADS)
			break;
		struct pp_line line = { page->out, 0 };
		figure_cells(&line, &thread->figures);
		share_cell(&line, &thread->figures);
		line.owed += COUNT_WIDTH + INDENT;
		pp_cell(&line, "on", 0);
		pp_cell(&line,
			*thread->name ? thread->name : "(unnamed threads)", 0);
		pp_end_line(&line);
		shown++;
	}
	pp_put_omitted(page->out, "", task->threads.count - shown);
}

static void put_task(const struct page *page, const struct pp_task *task)
{
	struct pp_line line = { page->out, 0 };
	figure_cells(&line, &task->figures);
	if (task->kind == OP_TASK) {
		share_cell(&line, &task->figures);
		pp_number_cell(&line, task->samples.count, COUNT_WIDTH);
	}
	pp_cell(&line, task->name, 0);
	pp_end_line(&line);
	if (task->kind == OP_TASK)
		put_threads(page, task);
}

static void put_table(const struct page *page, enum op_task_kind kind,
		      const char *last_titles)
{
	size_t count = 0, shown = 0;
	double total = 0;
	OP_EACH(task, &page->tasks->tasks) {
		count += task->kind == kind;
		total += task->kind == kind ? (double)task->figures.total : 0;
	}
	if (count && !page->style->no_header)
		fprintf(page->out,
			"\ncount     open total    mean     median   90%%      "
			"99%%      longest  %s\n",
			last_titles);
	OP_EACH(task, &page->tasks->tasks) {
		double share =
			total ? 100 * (double)task->figures.total / total : 0;
		if (task->kind == kind &&
		    pp_style_shows(page->style, shown, USUAL_TASKS, share)) {
			put_task(page, task);
			shown++;
		}
	}
	pp_put_omitted(page->out, "", count - shown);
}

static void put_functions(const struct page *page, const struct pp_task *task)
{
	size_t shown = 0;
	OP_EACH(entry, &task->functions) {
		double share = pp_percent(entry->tally, task->samples);
		if (!pp_style_shows(page->style, shown, USUAL_FUNCTIONS, share))
			break;
		const struct pp_symbol *symbol =
			pp_function_symbol(page->profile, entry->function);
		const struct pp_image_name *image =
			&page->profile->image_names[symbol->image];
		struct pp_line line = { page->out, INDENT };
		pp_number_cell(&line, entry->tally.count, COUNT_WIDTH);
		pp_percent_cell(&line, share, PERCENT_WIDTH);
		pp_cell(&line,
			page->style->order.long_names ? image->full
						      : image->base,
			IMAGE_WIDTH);
		pp_cell(&line, pp_symbol_name(symbol), 0);
		pp_end_line(&line);
		shown++;
	}
	pp_put_omitted(page->out, "  ", task->functions.count - shown);
}

static int compare_samples(const void *left, const void *right)
{
	const struct pp_task *a = left, *b = right;
	return a->samples.weight != b->samples.weight
		       ? OP_COMPARE(b->samples.weight, a->samples.weight)
		       : strcmp(a->name, b->name);
}

/* The tasks are in order of their samples. */
static void put_profiles(const struct page *page)
{
	size_t count = 0, shown = 0;
	OP_EACH(task, &page->tasks->tasks) {
		if (!task->samples.count)
			continue;
		if (!count++ && !page->style->no_header)
			fputs("\nsamples   %        task, and its hottest "
			      "functions\n",
			      page->out);
		double share = pp_percent(task->samples, page->tasks->samples);
		if (!pp_style_shows(page->style, shown, USUAL_PROFILES, share))
			continue;
		struct pp_line line = { page->out, 0 };
		pp_number_cell(&line, task->samples.count, COUNT_WIDTH);
		pp_percent_cell(&line, share, PERCENT_WIDTH);
		pp_cell(&line, task->name, 0);
		pp_end_line(&line);
		put_functions(page, task);
		shown++;
	}
	pp_put_omitted(page->out, "", count - shown);
}

static int explain_emptiness(const struct pp_dataset *dataset,
			     struct op_error *err)
{
	if (dataset->tasks.count) {
		op_reject(err, "no task matches the profile specification");
		return op_advise(err, "task: matches the whole of DOMAIN/NAME, "
				      "and * stands for any part.");
	}
	op_reject(err, "this report needs tasks, and the session has none");
	return op_advise(
		err, "Record a program that marks them with ITT, by "
		     "`operf --tasks` or, under the daemon, with "
		     "INTEL_LIBITTNOTIFY64 set to the path of libopitt.so.");
}

int pp_write_tasks(const struct pp_report *report, struct op_error *err)
{
	const struct pp_dataset *dataset = &report->profile->dataset;
	PP_AUTO_TASKS struct pp_tasks tasks;
	if (pp_tasks_build(&tasks, report->profile, err) < 0)
		return -1;
	if (!tasks.tasks.count)
		return explain_emptiness(dataset, err);
	struct page page = { report->out, report->profile, &tasks,
			     report->style };
	if (!report->style->no_header) {
		pp_put_cpu_line(page.out, &dataset->machine, "");
		if (tasks.event != OP_NONE)
			pp_put_event_line(page.out,
					  &dataset->events.items[tasks.event],
					  "");
	}
	put_table(&page, OP_TASK, "thread % samples   task");
	put_table(&page, OP_FRAME, "frames of");
	OP_SORT(&tasks.tasks, compare_samples);
	put_profiles(&page);
	return 0;
}
