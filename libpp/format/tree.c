/* `opreport --top-down` and `--bottom-up`: stacks as an indented tree. */
#include "libpp/model/tree.h"

#include "libpp/format/format.h"
#include "libpp/format/text.h"

enum width {
	SAMPLES = 11,
	PERCENT = 9,
	IMAGE = 25,
	INDENT = 2,
};

static void put_titles(const struct pp_report *report, uint32_t class)
{
	if (report->style->no_header)
		return;
	struct pp_line line = { report->out, 0 };
	if (report->profile->classes.count > 1) {
		char title[PP_TITLE_SIZE];
		pp_end_line(&line);
		pp_cell(&line, pp_class_title(title, report->profile, class),
			0);
		pp_end_line(&line);
	}
	bool bottom_up = report->style->bottom_up;
	pp_cell(&line, bottom_up ? "samples" : "inclusive", SAMPLES);
	pp_cell(&line, "%", PERCENT);
	if (!bottom_up) {
		pp_cell(&line, "self", SAMPLES);
		pp_cell(&line, "%", PERCENT);
	}
	pp_cell(&line, "image name", IMAGE);
	pp_cell(&line,
		bottom_up ? "symbol name, then its callers" : "symbol name", 0);
	pp_end_line(&line);
}

static void put_tally(struct pp_line *line, struct op_tally tally,
		      struct op_tally whole)
{
	pp_number_cell(line, tally.count, SAMPLES);
	pp_percent_cell(line, pp_percent(tally, whole), PERCENT);
}

static void put_node(const struct pp_report *report, const struct pp_tree *tree,
		     struct pp_walk at, struct op_tally whole)
{
	const struct pp_tree_node *node = pp_tree_node(tree, at.node);
	const struct pp_frame *frame = pp_tree_frame(tree, at.node);
	struct pp_line line = { report->out, 0 };
	put_tally(&line, node->total, whole);
	if (!report->style->bottom_up)
		put_tally(&line, node->self, whole);

	const char *image = "-", *name = PP_TRUNCATED;
	if (frame->kind != PP_FRAME_TRUNCATED) {
		const struct pp_image_name *names =
			&report->profile->image_names[frame->id];
		image = report->style->order.long_names ? names->full
							: names->base;
		name = frame->name ? frame->name : PP_NO_SYMBOLS;
	}
	/* A name that overflows its cell would shift the indentation. */
	char cell[IMAGE];
	bool fits = report->style->order.long_names || strlen(image) < IMAGE;
	snprintf(cell, sizeof(cell), "%.*s...", IMAGE - 4, image);
	pp_cell(&line, fits ? image : cell, IMAGE);
	line.owed += (size_t)(at.depth - 1) * INDENT;
	pp_cell(&line, frame->kind == PP_FRAME_APP ? "(application)" : name, 0);
	pp_end_line(&line);
}

int pp_write_tree(const struct pp_report *report, struct op_error *err)
{
	double threshold = report->style->order.threshold;
	PP_AUTO_TREE struct pp_tree tree = { 0 };
	if (pp_tree_build(&tree, report->profile, PP_TREE_OF_NAMES, err) < 0 ||
	    (report->style->bottom_up &&
	     pp_tree_invert(&tree, threshold, err) < 0))
		return -1;
	if (!report->style->no_header)
		pp_put_heading(report->out, report->profile, "");
	for (uint32_t class = 0; class < report->profile->classes.count;
	     class ++) {
		struct op_tally whole = pp_tree_node(&tree, class)->total;
		put_titles(report, class);
		for (struct pp_walk walk = { .node = class };
		     pp_walk_next(&tree, &walk);) {
			if (walk.leaving)
				continue;
			walk.skip =
				pp_percent(
					pp_tree_node(&tree, walk.node)->total,
					whole) < threshold;
			if (!walk.skip)
				put_node(report, &tree, walk, whole);
		}
	}
	return 0;
}
