#include "libpp/format/xml_heading.h"

#include "libop/cleanup.h"
#include "libpp/select/load.h"

#define SCHEMA_VERSION "3.1"

static const char *known(const char *text)
{
	return *text ? text : "unknown";
}

/* Clients know OProfile's CPU types by their short names. */
static const char *processor_of(const struct op_machine *machine)
{
	const char *name = pp_oprofile_processor(machine->cpu_name);
	return name ? name : known(machine->cpu_name);
}

static void put_machine(struct pp_xml *xml, const struct op_machine *machine,
			const struct pp_outline *outline)
{
	const char *architecture = known(machine->architecture);
	pp_xml_token(xml, "cputype",
		     strcmp(architecture, "x86_64") ? architecture : "x86-64");
	pp_xml_token(xml, "processor", processor_of(machine));
	uint32_t cpus = 0;
	OP_EACH(class, &outline->classes)
		if (class->cpu != OP_NONE)
			cpus = OP_MAX(cpus, class->cpu + 1);
	if (cpus)
		pp_xml_number(xml, "separatedcpus", cpus);
	char mhz[32];
	snprintf(mhz, sizeof(mhz), "%.2f", (double)machine->cpu_khz / 1000);
	pp_xml_text(xml, "mhz", mhz);
}

static bool put_list(struct pp_xml *xml, const char *name, const op_list *list)
{
	OP_AUTO_FREE char *text = op_list_join(list);
	if (list->count)
		pp_xml_text(xml, name, text);
	return text != NULL;
}

static bool put_merge(struct pp_xml *xml, unsigned merge)
{
	OP_AUTO_LIST op_list names = { 0 };
	for (size_t i = PP_MERGE_CHOICES; i--;) {
		const struct pp_merge_choice *choice = &pp_merge_choices[i];
		if ((merge & choice->bits) != choice->bits)
			continue;
		merge &= ~choice->bits;
		if (!op_list_add(&names, choice->name))
			return false;
	}
	return put_list(xml, "merge", &names);
}

static bool put_options(struct pp_xml *xml, const struct pp_report *report)
{
	const struct pp_query *query = report->profile->query;
	pp_xml_newline(xml);
	pp_xml_open(xml, "options");
	if (*report->spec_text)
		pp_xml_text(xml, "session", report->spec_text);
	pp_xml_flag(xml, "debuginfo", report->style->debug_info);
	pp_xml_flag(xml, "details", report->style->details);
	pp_xml_flag(xml, "excludedependent", query->exclude_dependent);
	pp_xml_flag(xml, "reversesort", report->style->order.reverse);
	bool ok = put_list(xml, "excludesymbols", &query->exclude_symbols) &&
		  put_list(xml, "includesymbols", &query->include_symbols) &&
		  put_list(xml, "imagepath", &query->search.image_path) &&
		  put_merge(xml, query->merge);
	pp_xml_close(xml, "options");
	return ok;
}

/* Clients multiply counts by it: at a set frequency, give the mean. */
static uint64_t period_of(const struct pp_profile *profile, uint32_t event)
{
	if (profile->dataset.events.items[event].count)
		return profile->dataset.events.items[event].count;
	struct op_tally sum = { 0 };
	OP_EACH(sample, &profile->samples)
		if (profile->classes.items[sample->class].event == event)
			op_tally_add(&sum, sample->tally);
	return sum.count ? sum.weight / sum.count : 0;
}

static bool starts_event(const struct pp_outline *outline, size_t class)
{
	const struct pp_outline_class *classes = outline->classes.items;
	return !class || classes[class].event != classes[class - 1].event;
}

static bool has_one_event(const struct pp_outline *outline)
{
	const struct pp_outline_class *classes = outline->classes.items;
	return classes[0].event == classes[outline->classes.count - 1].event;
}

static void put_event(struct pp_xml *xml, const struct pp_profile *profile,
		      uint32_t id, uint32_t number, bool alone)
{
	const struct op_event *event = &profile->dataset.events.items[id];
	if (alone && strcmp(event->name, OP_OPROFILE_TIMER) == 0) {
		pp_xml_open(xml, "timersetup");
		pp_xml_number(xml, "rtcinterrupts", event->count);
		pp_xml_close(xml, "timersetup");
		return;
	}
	pp_xml_open(xml, "eventsetup");
	pp_xml_number(xml, "id", number);
	pp_xml_token(xml, "eventname", event->name);
	pp_xml_number(xml, "unitmask", event->unit_mask);
	pp_xml_number(xml, "setupcount", period_of(profile, id));
	pp_xml_close(xml, "eventsetup");
}

static void put_setup(struct pp_xml *xml, const struct pp_profile *profile,
		      const struct pp_outline *outline)
{
	pp_xml_newline(xml);
	pp_xml_open(xml, "setup");
	for (uint32_t i = 0, number = 0; i < outline->classes.count; i++)
		if (starts_event(outline, i))
			put_event(xml, profile, outline->classes.items[i].event,
				  number++, has_one_event(outline));
	pp_xml_close(xml, "setup");
}

static void put_classes(struct pp_xml *xml, const struct pp_profile *profile,
			const struct pp_outline *outline)
{
	pp_xml_newline(xml);
	pp_xml_open(xml, "classes");
	for (uint32_t i = 0, events = 0; i < outline->classes.count; i++) {
		const struct pp_outline_class *class =
			&outline->classes.items[i];
		uint64_t mask =
			profile->dataset.events.items[class->event].unit_mask;
		events += starts_event(outline, i);
		pp_xml_newline(xml);
		pp_xml_open(xml, "class");
		pp_xml_label(xml, "name", 'c', i);
		if (class->cpu != OP_NONE)
			pp_xml_number(xml, "cpu", class->cpu);
		if (!has_one_event(outline))
			pp_xml_number(xml, "event", events - 1);
		if (mask)
			pp_xml_number(xml, "mask", mask);
		pp_xml_close(xml, "class");
	}
	pp_xml_close(xml, "classes");
}

bool pp_xml_put_heading(struct pp_xml *xml, const struct pp_report *report,
			const struct pp_outline *outline)
{
	pp_xml_text(xml, "schemaversion", SCHEMA_VERSION);
	put_machine(xml, &report->profile->dataset.machine, outline);
	pp_xml_text(xml, "title", report->command_line);
	if (!put_options(xml, report))
		return false;
	put_setup(xml, report->profile, outline);
	if (outline->classes.count > 1)
		put_classes(xml, report->profile, outline);
	return true;
}
