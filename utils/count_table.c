#include "utils/count_table.h"

#include "libop/clock.h"

#include <inttypes.h>

#define COLUMN 25
#define SPOT_COLUMN 12
#define LABEL_SIZE (OP_EVENT_NAME_SIZE + 32)

struct table {
	FILE *out;
	const struct count_layout *layout;
	const struct opd_counts *counts;
	int label_width;
};

static int spell_label(char label[LABEL_SIZE], const struct op_event_spec *spec)
{
	int length = sprintf(label, "%s", spec->name);
	if (spec->mask_given || spec->modes_given)
		length +=
			sprintf(label + length, ":0x%" PRIx64, spec->unit_mask);
	if (spec->modes_given)
		length += sprintf(label + length, ":%d:%d", spec->kernel,
				  spec->user);
	return length;
}

/* With commas between the thousands, whatever the locale. */
static const char *spell_number(char text[32], uint64_t number)
{
	char *at = text + 31;
	*at = '\0';
	for (int digits = 0; number || !digits; digits++, number /= 10) {
		if (digits && digits % 3 == 0)
			*--at = ',';
		*--at = (char)('0' + number % 10);
	}
	return at;
}

static void put_row(const struct table *table, const struct opd_count *count,
		    struct opd_amount amount)
{
	char label[LABEL_SIZE], number[32];
	spell_label(label, &table->counts->events[count->event]);
	int spot = OP_MAX(count->spot.tid, count->spot.cpu);
	/* A thread that slept throughout has missed nothing. */
	double percent = amount.enabled ? 100 * (double)amount.running /
						  (double)amount.enabled
					: 100;
	if (table->layout->brief) {
		const char *quote = strchr(label, ',') ? "\"" : "";
		if (table->layout->separate)
			fprintf(table->out, "%d,", spot);
		fprintf(table->out, "%s%s%s,%" PRIu64 ",%.2f\n", quote, label,
			quote, amount.value, percent);
		return;
	}
	fprintf(table->out, "\t%-*s", table->label_width, label);
	if (table->layout->separate)
		fprintf(table->out, "%-*d", SPOT_COLUMN, spot);
	fprintf(table->out, "%-*s %.2f\n", COLUMN - 1,
		spell_number(number, amount.value), percent);
}

static void put_rows(const struct table *table)
{
	const struct opd_count *end =
		table->counts->counts.items + table->counts->counts.count;
	struct opd_amount sum = { 0 };
	OP_EACH(count, &table->counts->counts) {
		sum.value += count->latest.value;
		sum.enabled += count->latest.enabled;
		sum.running += count->latest.running;
		if (table->layout->separate || count + 1 == end ||
		    count[1].event != count->event) {
			put_row(table, count, sum);
			sum = (struct opd_amount){ 0 };
		}
	}
}

/* The threads' time on a CPU, or the time that passed on the CPUs. */
static uint64_t time_counted(const struct opd_counts *counts)
{
	uint64_t time = 0;
	OP_EACH(count, &counts->counts)
		if (count->event == 0)
			time = count->spot.cpu < 0
				       ? time + count->latest.enabled
				       : OP_MAX(time, count->latest.enabled);
	return time;
}

static void put_time(const struct table *table)
{
	const struct count_layout *layout = table->layout;
	uint64_t tenths = op_clock(CLOCK_REALTIME) / (OP_SECOND / 10);
	if (layout->interval_ms) {
		fprintf(table->out, "%s%" PRIu64,
			layout->brief ? "timestamp,"
				      : "Current time (seconds since epoch): ",
			tenths / 10);
		if (layout->interval_ms % 1000)
			fprintf(table->out, ".%u", (unsigned)(tenths % 10));
		fputc('\n', table->out);
	} else if (!layout->brief) {
		fprintf(table->out,
			"Events were actively counted for %" PRIu64
			" nanoseconds.\n",
			time_counted(table->counts));
	}
}

static void put_heading(const struct table *table)
{
	bool scaled = false;
	OP_EACH(count, &table->counts->counts)
		scaled |= count->latest.running < count->latest.enabled;
	fprintf(table->out, "Event counts (%s) for %s:\n\t%-*s",
		scaled ? "scaled" : "actual", table->layout->subject,
		table->label_width, "Event");
	if (table->layout->separate)
		fprintf(table->out, "%-*s", SPOT_COLUMN,
			table->counts->counts.items->spot.cpu < 0 ? "Task ID"
								  : "CPU");
	fprintf(table->out, "%-*s%% time counted\n", COLUMN, "Count");
}

void count_table_print(FILE *out, const struct count_layout *layout,
		       const struct opd_counts *counts)
{
	struct table table = { out, layout, counts, COLUMN };
	for (uint32_t i = 0; i < counts->event_count; i++) {
		char label[LABEL_SIZE];
		int width = spell_label(label, &counts->events[i]) + 2;
		table.label_width = OP_MAX(table.label_width, width);
	}
	fputc('\n', out);
	put_time(&table);
	if (!layout->brief)
		put_heading(&table);
	put_rows(&table);
}
