/*
 * `opreport` with no option: applications, and the images under each. With
 * --cgroups: cgroups, and the applications under each.
 */
#include "libpp/cgroup.h"
#include "libpp/format/format.h"
#include "libpp/format/text.h"

#include <inttypes.h>

#define TITLE_WIDTH 17

/* The outer rows, or the nested ones. */
struct level {
	const struct pp_report *report;
	const char *indent;
	bool of_cgroups; /* else the rows are images */
};

static void put_titles(const struct pp_report *report, const char *indent)
{
	if (report->style->no_header)
		return;
	FILE *out = report->out;
	uint32_t classes = report->profile->classes.count;
	fputs(indent, out);
	for (uint32_t class = 0; class < classes; class ++) {
		char title[PP_TITLE_SIZE];
		size_t length =
			strlen(pp_class_title(title, report->profile, class));
		if (length > TITLE_WIDTH)
			memcpy(title + TITLE_WIDTH - 3, "...", 4);
		pp_put_blanks(out, TITLE_WIDTH - strlen(title));
		pp_put_name(out, title);
		putc('|', out);
	}
	static const char *const rows[] = { "  samples|      %|",
					    "------------------" };
	for (size_t row = 0; row < OP_COUNT_OF(rows); row++) {
		fprintf(out, "\n%s", indent);
		for (uint32_t class = 0; class < classes; class ++)
			fputs(rows[row], out);
	}
	putc('\n', out);
}

static const char *name_of(const struct level *level, uint32_t id)
{
	const struct pp_profile *profile = level->report->profile;
	if (level->of_cgroups)
		return id ? op_pool_numbered(&profile->dataset.labels, id)
			  : "/";
	const struct pp_image_name *name = &profile->image_names[id];
	return level->report->style->order.long_names ? name->full : name->base;
}

static void put_row(const struct level *level, const struct pp_sum *row,
		    struct pp_counts whole)
{
	const struct pp_report *report = level->report;
	fputs(level->indent, report->out);
	for (uint32_t class = 0; class < report->profile->classes.count;
	     class ++) {
		char percent[PP_PERCENT_SIZE];
		struct op_tally tally = pp_counts_in(row->counts, class);
		fprintf(report->out, "%9" PRIu64 " %s ", tally.count,
			pp_format_percent(
				percent,
				pp_percent(tally, pp_counts_in(whole, class))));
	}
	const char *name = name_of(level, row->minor);
	char title[PP_CGROUP_TITLE_SIZE];
	if (level->of_cgroups && *pp_cgroup_title(title, name)) {
		pp_put_name(report->out, title);
		fputs("  ", report->out);
	}
	pp_put_name(report->out, name);
	putc('\n', report->out);
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct level *level = context;
	const struct pp_sum *a = left, *b = right;
	const struct pp_order *order = &level->report->style->order;
	bool by_name = order->key_count && (order->keys[0] == PP_SORT_IMAGE ||
					    order->keys[0] == PP_SORT_APP_NAME);
	int result = by_name ? 0 : pp_counts_compare(a->counts, b->counts);
	if (!result)
		result = strcmp(name_of(level, a->minor),
				name_of(level, b->minor));
	return order->reverse ? -result : result;
}

static void put_nested(const struct level *level, const struct pp_sum *outer,
		       struct pp_sum_range rows)
{
	const struct pp_report *report = level->report;
	const struct pp_style *style = report->style;
	struct pp_counts whole =
		style->global_percent ? report->profile->total : outer->counts;
	put_titles(report, level->indent);
	OP_EACH(row, &rows)
		if (pp_counts_reach(row->counts, whole, style->order.threshold))
			put_row(level, row, whole);
}

static bool add_up(const struct pp_profile *profile, bool by_cgroup,
		   struct pp_sums *groups, struct pp_sums *members)
{
	const struct pp_dataset *dataset = &profile->dataset;
	OP_EACH(sample, &profile->samples) {
		if (!pp_is_shown(profile, sample))
			continue;
		const struct op_context *who =
			&pp_context_at(dataset, sample->row.context)->who;
		uint32_t group = by_cgroup ? who->labels[OP_LABEL_CGROUP]
					   : sample->owner;
		uint32_t member =
			by_cgroup
				? who->app
				: pp_location_at(dataset, sample->row.location)
					  ->image;
		if (!pp_sums_add(groups, 0, group, sample->class,
				 sample->tally) ||
		    !pp_sums_add(members, group, member, sample->class,
				 sample->tally))
			return false;
	}
	return pp_sums_finish(groups) && pp_sums_finish(members);
}

static int write_levels(const struct pp_report *report, bool by_cgroup,
			struct op_error *err)
{
	const struct pp_profile *profile = report->profile;
	struct level outer = { report, "", by_cgroup },
		     inner = { report, "\t", false };
	PP_AUTO_SUMS struct pp_sums groups = { 0 };
	PP_AUTO_SUMS struct pp_sums members = { 0 };
	if (!add_up(profile, by_cgroup, &groups, &members))
		return op_out_of_memory(err);
	pp_sums_sort_each(&groups, compare_rows, &outer);
	pp_sums_sort_each(&members, compare_rows, &inner);

	if (!report->style->no_header)
		pp_put_heading(report->out, profile, "");
	put_titles(report, outer.indent);
	OP_EACH(group, &groups) {
		if (!pp_counts_reach(group->counts, profile->total,
				     report->style->order.threshold))
			continue;
		put_row(&outer, group, profile->total);
		struct pp_sum_range rows = pp_sums_of(&members, group->minor);
		if (by_cgroup || rows.count != 1 ||
		    rows.items[0].minor != group->minor)
			put_nested(&inner, group, rows);
	}
	return 0;
}

int pp_write_summary(const struct pp_report *report, struct op_error *err)
{
	return write_levels(report, false, err);
}

int pp_write_cgroups(const struct pp_report *report, struct op_error *err)
{
	return write_levels(report, true, err);
}
