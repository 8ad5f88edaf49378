/* `--format=folded`: "app;outermost;...;leaf COUNT", as flame graphs take it.
 */
#include "libop/buffer.h"
#include "libpp/format/format.h"
#include "libpp/model/tree.h"

#include <inttypes.h>

/* Each frame's text with its semicolon, worked out once. */
struct labels {
	struct op_buffer text;
	OP_ARRAY(size_t) starts; /* by frame, and then the end */
};

static void release(struct labels *labels)
{
	op_buffer_free(&labels->text);
	op_array_free(&labels->starts);
}

/* The format has no escapes, so what would end a frame or a line is replaced.
 */
static void put_text(struct op_buffer *out, const char *text)
{
	size_t length = strlen(text);
	uint8_t *copy = op_buffer_extend(out, length);
	for (size_t i = 0; copy && i < length; i++) {
		uint8_t letter = (uint8_t)text[i];
		copy[i] = letter == ';'			   ? ':'
			  : letter < ' ' || letter == 0x7f ? '?'
							   : letter;
	}
}

static void put_label(struct op_buffer *out, const struct pp_profile *profile,
		      const struct pp_frame *frame)
{
	if (frame->kind == PP_FRAME_TRUNCATED)
		put_text(out, PP_TRUNCATED);
	if (frame->kind != PP_FRAME_APP && frame->kind != PP_FRAME_NAMED)
		return;
	const struct pp_image *image =
		&profile->dataset.images.items[frame->id];
	const char *image_name = op_base_name(pp_image_title(image));
	if (frame->kind == PP_FRAME_APP) {
		put_text(out, image_name);
		return;
	}
	bool bracket = !frame->name && image_name[0] != '[';
	put_text(out, bracket ? "[" : "");
	put_text(out, frame->name ? frame->name : image_name);
	put_text(out, bracket ? "]" : "");
	put_text(out, pp_image_is_kernel(image) ? "_[k]" : "");
}

static bool make_labels(struct labels *labels, const struct pp_tree *tree,
			const struct pp_profile *profile)
{
	OP_TABLE_EACH(const struct pp_frame, frame, &tree->frames) {
		if (!OP_APPEND(&labels->starts, labels->text.size))
			return false;
		put_label(&labels->text, profile, frame);
		op_put_bytes(&labels->text, ";", 1);
	}
	return OP_APPEND(&labels->starts, labels->text.size) &&
	       !labels->text.failed;
}

int pp_write_folded(const struct pp_report *report, struct op_error *err)
{
	const struct pp_profile *profile = report->profile;
	PP_AUTO_TREE struct pp_tree tree = { 0 };
	OP_AUTO(release) struct labels labels = { 0 };
	OP_AUTO_BUFFER struct op_buffer stack = { 0 };
	if (pp_tree_build(&tree, report->profile, PP_TREE_OF_NAMES, err) < 0)
		return -1;
	if (!make_labels(&labels, &tree, profile))
		return op_out_of_memory(err);

	for (uint32_t class = 0; class < profile->classes.count; class ++) {
		struct op_tally whole = pp_tree_node(&tree, class)->total;
		for (struct pp_walk walk = { .node = class };
		     pp_walk_next(&tree, &walk);) {
			const struct pp_tree_node *node =
				pp_tree_node(&tree, walk.node);
			const size_t *start = &labels.starts.items[node->frame];
			if (walk.leaving) {
				stack.size -= start[1] - start[0];
				continue;
			}
			op_put_bytes(&stack, labels.text.bytes + start[0],
				     start[1] - start[0]);
			if (stack.failed)
				return op_out_of_memory(err);
			if (!node->self.count ||
			    pp_percent(node->self, whole) <
				    report->style->order.threshold)
				continue;
			fwrite_unlocked(stack.bytes, 1, stack.size - 1,
					report->out);
			fprintf(report->out, " %" PRIu64 "\n",
				node->self.count);
		}
	}
	return 0;
}
