/* `opreport --stats`: what became of every sample and of every stack. */
#include "libop/clock.h"
#include "libpp/format/format.h"
#include "libpp/format/text.h"

#include <inttypes.h>

#define WIDTH 11

struct item {
	uint64_t count;
	const char *name;
	const char *remedy; /* shown if the count is not 0; may be NULL */
};

static void put_item(FILE *out, struct item item, uint64_t total)
{
	struct pp_line line = { out, 0 };
	pp_number_cell(&line, item.count, WIDTH);
	pp_percent_cell(&line,
			total ? (double)item.count / (double)total * 100 : 0,
			WIDTH);
	pp_cell(&line, item.name, 0);
	if (item.count && item.remedy)
		fprintf(out, " (%s)", item.remedy);
	pp_end_line(&line);
}

static void put_items(FILE *out, const char *unit, const struct item *items,
		      size_t count)
{
	uint64_t total = 0;
	for (size_t i = 0; i < count; i++)
		total += items[i].count;
	fprintf(out, "\n%-*s%-*saccount\n", WIDTH, unit, WIDTH, "%");
	for (size_t i = 0; i < count; i++)
		put_item(out, items[i], total);
	put_item(out, (struct item){ total, "total", NULL }, total);
}

static void put_samples(FILE *out, const struct pp_dataset *dataset)
{
	/* From the rows, so that they agree with the reports whatever is
	 * damaged. */
	uint64_t stored[2] = { 0 };
	OP_TABLE_EACH(const struct pp_row, row, &dataset->rows) {
		if (pp_context_is_wait(
			    dataset, pp_context_at(dataset, row->key.context)))
			continue;
		uint32_t image =
			pp_location_at(dataset, row->key.location)->image;
		const char *path = dataset->images.items[image].record.path;
		stored[strcmp(path, OP_NO_MAPPING_NAME) == 0] +=
			row->tally.count;
	}
	const uint64_t *of = dataset->accounts.of;
	const struct item items[] = {
		{ stored[0], "attributed", NULL },
		{ stored[1], "no mapping",
		  "reported as the image " OP_NO_MAPPING_NAME },
		{ of[OP_ACCOUNT_LOST], "lost by the kernel",
		  "lower the rate or raise --cpu-buffer-size" },
		{ of[OP_ACCOUNT_FILTERED], "left out by the image filter",
		  NULL },
		{ of[OP_ACCOUNT_PAUSED], "paused by the program", NULL },
		{ of[OP_ACCOUNT_DISK_FULL], "disk full", NULL },
		{ of[OP_ACCOUNT_NO_MEMORY], "out of memory", NULL },
		{ dataset->damaged_samples, "damaged on disk", NULL },
	};
	put_items(out, "samples", items, OP_COUNT_OF(items));
}

static void put_stacks(FILE *out, const uint64_t *of)
{
	const struct item items[] = {
		{ of[OP_ACCOUNT_STACK_WHOLE], "whole", NULL },
		{ of[OP_ACCOUNT_STACK_TOO_DEEP], "truncated: too many frames",
		  "see --callgraph" },
		{ of[OP_ACCOUNT_STACK_TOO_LARGE],
		  "truncated: larger than the stack copy", "see --stack-size" },
		{ of[OP_ACCOUNT_STACK_NO_RULE],
		  "truncated: no unwind information", NULL },
		{ of[OP_ACCOUNT_STACK_BAD_RULE],
		  "truncated: bad unwind information", NULL },
	};
	bool any = false;
	for (size_t i = 0; i < OP_COUNT_OF(items); i++)
		any |= items[i].count != 0;
	if (any)
		put_items(out, "stacks", items, OP_COUNT_OF(items));
}

static void put_throttling(FILE *out, uint64_t nanoseconds)
{
	fputs("\nThrottled by the kernel: ", out);
	/* A session of OProfile's, which kept no time, adds one nanosecond. */
	if (nanoseconds && nanoseconds < 1000)
		fputs("for an unknown time\n", out);
	else
		fprintf(out, "%.3f s\n", (double)nanoseconds / OP_SECOND);
}

static void put_time(FILE *out, const char *before, uint64_t nanoseconds)
{
	time_t seconds = (time_t)(nanoseconds / OP_SECOND);
	struct tm local;
	char text[64];
	if (localtime_r(&seconds, &local) &&
	    strftime(text, sizeof(text), "%F %T %z", &local))
		fprintf(out, "%s%s", before, text);
}

int pp_write_accounts(const struct pp_report *report, struct op_error *err)
{
	const struct pp_dataset *dataset = &report->profile->dataset;
	FILE *out = report->out;
	OP_EACH(session, &dataset->sessions) {
		fputs("Session: ", out);
		pp_put_name(out, *session);
		putc('\n', out);
	}
	if (dataset->last_time) {
		put_time(out, "Recorded: ", dataset->first_time);
		put_time(out, " to ", dataset->last_time);
		putc('\n', out);
	}
	if (dataset->events.count)
		pp_put_cpu_line(out, &dataset->machine, "");
	OP_EACH(event, &dataset->events)
		pp_put_event_line(out, event, "");

	const uint64_t *of = dataset->accounts.of;
	put_samples(out, dataset);
	put_stacks(out, of);
	put_throttling(out, of[OP_ACCOUNT_THROTTLED_NS]);
	if (of[OP_ACCOUNT_MULTIPLEXED_NS])
		fprintf(out,
			"Waited for a hardware counter: %.3f s (weights are "
			"scaled to make up for it)\n",
			(double)of[OP_ACCOUNT_MULTIPLEXED_NS] / OP_SECOND);
	bool waits = pp_wait_flags(dataset);
	fprintf(out, "Mapping%s records lost: %" PRIu64 "\n",
		waits ? " and switch" : "", of[OP_ACCOUNT_LOST_RECORDS]);
	if (waits)
		fprintf(out, "Stacks of waits lost: %" PRIu64 "\n",
			of[OP_ACCOUNT_LOST_WAIT_STACKS]);
	if (dataset->tasks.count || of[OP_ACCOUNT_LOST_TASK_EVENTS] ||
	    of[OP_ACCOUNT_MISSED_PROGRAMS])
		fprintf(out,
			"Begins and ends of tasks lost: %" PRIu64 "\n"
			"Processes whose tasks were missed: %" PRIu64 "\n",
			of[OP_ACCOUNT_LOST_TASK_EVENTS],
			of[OP_ACCOUNT_MISSED_PROGRAMS]);
	if (of[OP_ACCOUNT_UNDECODED])
		fprintf(out,
			"Words of the driver's stream skipped: %" PRIu64 "\n",
			of[OP_ACCOUNT_UNDECODED]);
	return pp_write_unnamed(report, err);
}
