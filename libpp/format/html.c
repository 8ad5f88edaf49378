/* `--format=html`: the viewer of libpp/viewer, followed by its data. */
#include "libop/cleanup.h"
#include "libpp/format/html_page.h"
#include "libpp/format/text.h"

static const unsigned char viewer[] = {
#include "libpp/viewer/page.inc"
};

/* The labels that the page can filter by. */
static const char *const label_names[OP_LABEL_KINDS] = {
	[OP_LABEL_CGROUP] = "cgroup",
	[OP_LABEL_STATE] = "state",
	[OP_LABEL_FUTEX] = "futex",
	[OP_LABEL_TASK] = "task",
};

void pp_page_put_text(struct pp_json *json, const char *key, pp_format *write,
		      const struct pp_profile *profile)
{
	static const struct pp_style style;
	OP_AUTO_FREE char *text = NULL;
	size_t size;
	struct op_error no_memory;
	struct pp_report report = { .profile = (struct pp_profile *)profile,
				    .style = &style,
				    .out = open_memstream(&text, &size) };
	json->failed |= !report.out || write(&report, &no_memory) < 0;
	json->failed |= report.out && fclose(report.out) != 0;
	pp_json_string(json, key, text);
}

static void put_side(struct pp_json *json, const char *key,
		     const struct pp_profile *profile)
{
	static const char *const stacks[] = { [OP_STACKS_NONE] = "none",
					      [OP_STACKS_WHOLE] = "whole",
					      [OP_STACKS_PAIRS] = "pairs" };
	pp_json_object(json, key);
	pp_put_json_recording(json, &profile->dataset);
	pp_json_string(json, "stacks", stacks[profile->stacks]);
	pp_page_put_text(json, "accounts", pp_write_accounts, profile);
	pp_json_object(json, "units");
	OP_EACH(class, &profile->classes) {
		char title[PP_TITLE_SIZE];
		pp_json_string(
			json, pp_event_title(title, profile, class->event),
			pp_event_unit(
				&profile->dataset.events.items[class->event]));
	}
	pp_json_end_object(json);
	pp_json_end_object(json);
}

static void put_slices(struct pp_json *json, const struct pp_dataset *dataset)
{
	pp_json_array(json, "slices");
	OP_EACH(slice, &dataset->slices) {
		pp_json_array(json, NULL);
		pp_json_number(json, NULL, slice->start / 1000000);
		pp_json_number(json, NULL, slice->end / 1000000);
		pp_json_end_array(json);
	}
	pp_json_end_array(json);
}

static void put_id(struct pp_json *json, const char *key, uint32_t id)
{
	char room[PP_NUMBER_SIZE];
	if (id != OP_NONE)
		pp_json_string(json, key, pp_format_number(room, id));
}

static void put_context(struct pp_json *json, const struct pp_page *page,
			const struct pp_page_context *context)
{
	const struct pp_profile *profile = page->profiles[context->side];
	const struct op_context *who =
		&pp_context_at(&profile->dataset, context->id)->who;
	uint32_t class = pp_profile_class(profile, context->id);
	char title[PP_TITLE_SIZE];
	pp_json_object(json, NULL);
	pp_json_string(json, "side",
		       context->side == PP_BEFORE ? "before" : "after");
	pp_json_string(json, "event",
		       pp_event_title(title, profile,
				      profile->classes.items[class].event));
	pp_json_string(json, "app",
		       pp_page_image_name(page, context->side, who->app));
	put_id(json, "process", who->tgid);
	put_id(json, "thread", who->tid);
	put_id(json, "cpu", who->cpu);
	for (enum op_label_kind kind = 0; kind < OP_LABEL_KINDS; kind++)
		if (label_names[kind] && who->labels[kind] != OP_NO_LABEL)
			pp_json_string(json, label_names[kind],
				       pp_label_of(&profile->dataset,
						   context->id, kind));
	pp_json_end_object(json);
}

static void put_frames(struct pp_json *json, const struct pp_page *page)
{
	pp_json_array(json, "frames");
	OP_TABLE_EACH(const struct pp_page_frame, frame, &page->frames) {
		pp_json_array(json, NULL);
		pp_json_number(json, NULL, frame->kind);
		pp_json_string(json, NULL, frame->name);
		if (frame->kind == PP_PAGE_INLINED)
			pp_json_number(json, NULL, frame->host);
		else
			pp_json_string(json, NULL, frame->image);
		pp_json_end_array(json);
	}
	pp_json_end_array(json);
}

static void put_three(struct pp_json *json, uint32_t a, uint32_t b, uint32_t c)
{
	pp_json_number(json, NULL, a);
	pp_json_number(json, NULL, b);
	pp_json_number(json, NULL, c);
}

static void put_tally(struct pp_json *json, struct op_tally tally)
{
	pp_json_number(json, NULL, tally.count);
	pp_json_number(json, NULL, tally.weight);
}

/* These are most of the page, so each is one flat list of numbers. */
static void put_samples(struct pp_json *json, const struct pp_page *page)
{
	pp_json_array(json, "stacks");
	for (uint32_t id = 0; id < page->stacks.count; id++) {
		const struct pp_page_stack *stack =
			op_table_at(&page->stacks, id);
		put_three(json, id - stack->parent, stack->frame, stack->site);
	}
	pp_json_end_array(json);
	pp_json_array(json, "rows");
	OP_TABLE_EACH(const struct pp_page_row, row, &page->rows) {
		put_three(json, row->key.context, row->key.slice,
			  row->key.stack);
		put_tally(json, row->tally);
	}
	pp_json_end_array(json);
	pp_json_array(json, "arcs");
	OP_EACH(arc, &page->arcs) {
		put_three(json, arc->context, arc->caller, arc->callee);
		put_tally(json, arc->tally);
	}
	pp_json_end_array(json);
}

static void put_data(struct pp_json *json, const struct pp_page *page,
		     const struct pp_report *report)
{
	pp_json_object(json, NULL);
	pp_json_string(json, "command", report->command_line);
	put_side(json, "after", report->profile);
	if (report->baseline)
		put_side(json, "before", report->baseline);
	put_slices(json, &report->profile->dataset);
	pp_json_array(json, "contexts");
	OP_TABLE_EACH(const struct pp_page_context, context, &page->contexts)
		put_context(json, page, context);
	pp_json_end_array(json);
	put_frames(json, page);
	put_samples(json, page);
	pp_page_put_code(json, page);
	pp_page_put_threads(json, page);
	pp_page_put_tasks(json, page);
	pp_json_end_object(json);
}

int pp_write_html(const struct pp_report *report, struct op_error *err)
{
	PP_AUTO_PAGE struct pp_page page = { 0 };
	if (pp_page_check_content(report->profile, err) < 0 ||
	    (report->baseline &&
	     pp_page_check_content(report->baseline, err) < 0) ||
	    pp_page_build(&page, report, err) < 0)
		return -1;
	fwrite(viewer, 1, sizeof(viewer), report->out);
	fputs("<script id=\"data\" type=\"application/json\">", report->out);
	struct pp_json json;
	pp_json_begin(&json, report->out);
	put_data(&json, &page, report);
	fputs("</script>\n", report->out);
	return pp_json_finish(&json, err);
}
