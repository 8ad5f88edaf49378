#include "libpp/format/text.h"

#include <inttypes.h>
#include <math.h>

#define ID_SIZE 12

const char *pp_format_percent(char text[static PP_PERCENT_SIZE], double percent)
{
	double scaled = percent * 1e4;
	uint32_t digits = percent < 99.9999 ? (uint32_t)(scaled + 0.5) : 0;
	/* Most rows: printf() costs ten times this, and is kept for near ties.
	 */
	if (digits > 10 && fabs(scaled - digits) < 0.499) {
		memcpy(text, " 0.0000", 8);
		for (int i = 6; digits; i -= 1 + (i == 3), digits /= 10)
			text[i] = (char)('0' + digits % 10);
	} else if (percent == 0) {
		memcpy(text, "      0", 8);
	} else if (percent <= 0.001) {
		snprintf(text, PP_PERCENT_SIZE, "%7.1e", percent);
	} else {
		snprintf(text, PP_PERCENT_SIZE,
			 percent < 99.99995 ? "%7.4f" : "%#7.6g", percent);
	}
	return text;
}

size_t pp_put_name(FILE *out, const char *name)
{
	for (const char *run = name, *end = name;; run = ++end) {
		while ((unsigned char)*end >= ' ' && *end != 0x7f)
			end++;
		fwrite_unlocked(run, 1, end - run, out);
		if (!*end)
			return end - name;
		putc_unlocked('?', out);
	}
}

char *pp_format_number(char room[static PP_NUMBER_SIZE], uint64_t number)
{
	char *digit = room + PP_NUMBER_SIZE - 1;
	*digit = '\0';
	do
		*--digit = (char)('0' + number % 10);
	while (number /= 10);
	return digit;
}

const char *pp_event_unit(const struct op_event *event)
{
	return event->flags & OP_EVENT_TIMER ? "nanoseconds" : "count";
}

const char *pp_event_title(char title[static PP_TITLE_SIZE],
			   const struct pp_profile *profile, uint32_t event)
{
	const struct op_event *events = profile->dataset.events.items;
	unsigned namesakes = 0;
	for (uint32_t earlier = 0; earlier < event; earlier++)
		namesakes += events[earlier].name == events[event].name;
	snprintf(title, PP_TITLE_SIZE, namesakes ? "%.80s_%u" : "%.80s",
		 events[event].name, namesakes + 1);
	return title;
}

void pp_put_blanks(FILE *out, size_t count)
{
	while (count--)
		putc_unlocked(' ', out);
}

void pp_put_omitted(FILE *out, const char *indent, size_t count)
{
	if (count)
		fprintf(out, "%s(%zu more; --threshold=0 shows all)\n", indent,
			count);
}

void pp_put_cpu_line(FILE *out, const struct op_machine *machine,
		     const char *prefix)
{
	fprintf(out, "%sCPU: ", prefix);
	pp_put_name(out, machine->cpu_name);
	if (machine->cpu_khz)
		fprintf(out, ", speed %g MHz (estimated)",
			(double)machine->cpu_khz / 1000);
	putc('\n', out);
}

void pp_put_event_line(FILE *out, const struct op_event *event,
		       const char *prefix)
{
	if (strcmp(event->name, OP_OPROFILE_TIMER) == 0) {
		fprintf(out, "%sProfiling through timer interrupt\n", prefix);
		return;
	}
	if (event->flags & OP_EVENT_OFF_CPU) {
		fprintf(out,
			"%sCounted " OP_OFF_CPU_NAME
			" time: each \"sample\" is "
			"one microsecond that a thread waited%s\n",
			prefix,
			event->flags & OP_EVENT_NO_STACKS
				? " (no stacks, which need more privilege)"
				: "");
		return;
	}
	fprintf(out, "%sCounted ", prefix);
	pp_put_name(out, event->name);
	fputs(" events (", out);
	pp_put_name(out, event->description);
	if (event->flags & OP_EVENT_STAND_IN)
		fputs("; used as there is no cycle counter", out);
	if (!(event->flags & OP_EVENT_KERNEL))
		fputs("; user code only", out);
	else if (!(event->flags & OP_EVENT_USER))
		fputs("; kernel code only", out);
	fprintf(out, ") with a unit mask of 0x%02" PRIx64 " (%s) ",
		event->unit_mask,
		event->unit_mask ? "as recorded" : "No unit mask");
	if (event->count)
		fprintf(out, "count %" PRIu64 "\n", event->count);
	else
		fprintf(out, "frequency %" PRIu64 " Hz\n", event->frequency);
}

static const char *id_text(char text[static ID_SIZE], uint32_t id)
{
	snprintf(text, ID_SIZE, "%" PRIu32, id);
	return id == OP_NONE ? "all" : text;
}

/* A thread's ID is enough to tell its process too. */
static bool goes_by_thread(const struct pp_profile *profile,
			   const struct pp_class *class)
{
	return profile->axes & PP_AXIS_TID && class->tid != OP_NONE;
}

static void put_class_line(FILE *out, const struct pp_profile *profile,
			   const struct pp_class *class, const char *prefix)
{
	char id[ID_SIZE];
	bool by_task = profile->axes & (PP_AXIS_TID | PP_AXIS_TGID);
	fputs(prefix, out);
	if (goes_by_thread(profile, class))
		fprintf(out, "Processes with a thread ID of %s",
			id_text(id, class->tid));
	else if (by_task)
		fprintf(out, "Processes with a thread group ID of %s",
			id_text(id, class->tgid));
	if (profile->axes & PP_AXIS_CPU)
		fprintf(out, "%s on CPU %s", by_task ? "" : "Samples",
			id_text(id, class->cpu));
	if (profile->axes & PP_AXIS_EVENT) {
		fputs(" for ", out);
		pp_put_name(out,
			    profile->dataset.events.items[class->event].name);
	}
	putc('\n', out);
}

void pp_put_heading(FILE *out, const struct pp_profile *profile,
		    const char *prefix)
{
	pp_put_cpu_line(out, &profile->dataset.machine, prefix);
	for (uint32_t i = 0; i < profile->classes.count;
	     i += pp_classes_of_event(profile, i))
		pp_put_event_line(
			out,
			&profile->dataset.events
				 .items[profile->classes.items[i].event],
			prefix);
	if (profile->axes & ~PP_AXIS_EVENT)
		OP_EACH(class, &profile->classes)
			put_class_line(out, profile, class, prefix);
}

static void add_to_title(char *title, const char *tag, uint32_t number)
{
	char id[ID_SIZE];
	size_t used = strlen(title);
	snprintf(title + used, PP_TITLE_SIZE - used, "%s%s:%s", used ? "," : "",
		 tag, id_text(id, number));
}

const char *pp_class_title(char title[static PP_TITLE_SIZE],
			   const struct pp_profile *profile, uint32_t class)
{
	const struct pp_class *which = &profile->classes.items[class];
	const struct op_event *event =
		&profile->dataset.events.items[which->event];
	title[0] = '\0';
	if (goes_by_thread(profile, which))
		add_to_title(title, "tid", which->tid);
	else if (profile->axes & (PP_AXIS_TID | PP_AXIS_TGID))
		add_to_title(title, "tgid", which->tgid);
	if (profile->axes & PP_AXIS_CPU)
		add_to_title(title, "cpu", which->cpu);
	size_t used = strlen(title);
	if (!used || profile->axes & PP_AXIS_EVENT)
		snprintf(title + used, PP_TITLE_SIZE - used, "%s%.80s:%" PRIu64,
			 used ? "," : "", event->name, event->count);
	return title;
}

void pp_cell(struct pp_line *line, const char *text, size_t width)
{
	pp_put_blanks(line->out, line->owed);
	size_t length = pp_put_name(line->out, text);
	line->owed = length < width ? width - length : 1;
}

void pp_number_cell(struct pp_line *line, uint64_t number, size_t width)
{
	char room[PP_NUMBER_SIZE];
	pp_cell(line, pp_format_number(room, number), width);
}

void pp_percent_cell(struct pp_line *line, double percent, size_t width)
{
	char text[PP_PERCENT_SIZE];
	pp_cell(line, pp_format_percent(text, percent), width);
}

void pp_end_line(struct pp_line *line)
{
	putc_unlocked('\n', line->out);
	line->owed = 0;
}
