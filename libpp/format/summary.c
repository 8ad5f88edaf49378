/* `opreport` with no option: applications, and the images under each. */
#include "libpp/format/format.h"
#include "libpp/format/text.h"

#include <inttypes.h>

#define TITLE_WIDTH 17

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

static const char *name_of(const struct pp_report *report, uint32_t image)
{
	const struct pp_image_name *name = &report->profile->image_names[image];
	return report->style->order.long_names ? name->full : name->base;
}

static void put_row(const struct pp_report *report, const char *indent,
		    const struct pp_sum *row, struct pp_counts whole)
{
	fputs(indent, report->out);
	for (uint32_t class = 0; class < report->profile->classes.count;
	     class ++) {
		char percent[PP_PERCENT_SIZE];
		struct op_tally tally = pp_counts_in(row->counts, class);
		fprintf(report->out, "%9" PRIu64 " %s ", tally.count,
			pp_format_percent(
				percent,
				pp_percent(tally, pp_counts_in(whole, class))));
	}
	pp_put_name(report->out, name_of(report, row->minor));
	putc('\n', report->out);
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct pp_report *report = context;
	const struct pp_sum *a = left, *b = right;
	int result = pp_counts_compare(a->counts, b->counts);
	if (!result)
		result = strcmp(name_of(report, a->minor),
				name_of(report, b->minor));
	return report->style->order.reverse ? -result : result;
}

static void put_images(const struct pp_report *report, const struct pp_sum *app,
		       struct pp_sum_range images)
{
	if (images.count == 1 && images.items[0].minor == app->minor)
		return;
	const struct pp_style *style = report->style;
	struct pp_counts whole =
		style->global_percent ? report->profile->total : app->counts;
	put_titles(report, "\t");
	OP_EACH(image, &images)
		if (pp_counts_reach(image->counts, whole,
				    style->order.threshold))
			put_row(report, "\t", image, whole);
}

int pp_write_summary(const struct pp_report *report, struct op_error *err)
{
	const struct pp_profile *profile = report->profile;
	PP_AUTO_SUMS struct pp_sums apps = { 0 };
	PP_AUTO_SUMS struct pp_sums images = { 0 };
	OP_EACH(sample, &profile->samples) {
		uint32_t image =
			pp_location_at(&profile->dataset, sample->row.location)
				->image;
		if (!pp_sums_add(&apps, 0, sample->owner, sample->class,
				 sample->tally) ||
		    !pp_sums_add(&images, sample->owner, image, sample->class,
				 sample->tally))
			return op_out_of_memory(err);
	}
	if (!pp_sums_finish(&apps) || !pp_sums_finish(&images))
		return op_out_of_memory(err);
	pp_sums_sort_each(&apps, compare_rows, (void *)report);
	pp_sums_sort_each(&images, compare_rows, (void *)report);

	if (!report->style->no_header)
		pp_put_heading(report->out, profile, "");
	put_titles(report, "");
	OP_EACH(app, &apps) {
		if (!pp_counts_reach(app->counts, profile->total,
				     report->style->order.threshold))
			continue;
		put_row(report, "", app, profile->total);
		put_images(report, app, pp_sums_of(&images, app->minor));
	}
	return 0;
}
