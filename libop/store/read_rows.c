/* The sample files of an epoch, held against what its commits promise. */
#include "libop/cleanup.h"
#include "libop/file.h"
#include "libop/store/block.h"
#include "libop/store/codec.h"
#include "libop/store/layout.h"
#include "libop/store/reader.h"

#include <inttypes.h>

#define MAX_SAMPLE_FILE_SIZE ((size_t)1 << 30)

static int visit_block(struct op_epoch *epoch, const struct op_slice *slice,
		       struct op_cursor *in, op_row_visitor *visit,
		       void *context, struct op_error *err)
{
	struct op_row_coder coder = { .previous.image = op_read_id(in) };
	if (coder.previous.image >= epoch->images.count)
		return 0;
	struct op_epoch_image *image =
		&epoch->images.items[coder.previous.image];
	while (op_cursor_left(in)) {
		struct op_row row = op_read_row(in, &coder);
		if (in->failed)
			break;
		image->read += row.tally.count;
		/* The warning about the index covers a lost context or node. */
		if (row.key.context >= epoch->contexts.count ||
		    epoch->contexts.items[row.key.context].event == OP_NONE) {
			epoch->damaged_samples += row.tally.count;
			continue;
		}
		if (row.key.caller >= epoch->nodes.count)
			row.key.caller = OP_NODE_TRUNCATED;
		if (visit(context, slice, &row, err) < 0)
			return -1;
	}
	return 0;
}

int op_epoch_parse_rows(struct op_epoch *epoch, struct op_cursor file,
			op_row_visitor *visit, void *context,
			struct op_error *err)
{
	uint64_t previous = 0;
	uint32_t previous_image = OP_NONE;
	struct op_block block;
	enum op_block_state state;
	/* A bad block may be an unfinished flush's: the totals will tell. */
	while ((state = op_block_next(&file, &block)) != OP_BLOCK_NO_MORE) {
		if (state != OP_BLOCK_WHOLE || block.type != OP_BLOCK_ROWS)
			continue;
		struct op_slice slice = op_read_slice(&block.payload);
		struct op_cursor ahead = block.payload;
		uint32_t image = op_read_id(&ahead);
		if (slice.sequence < previous + (image <= previous_image) ||
		    slice.wall_end < epoch->since ||
		    slice.sequence > epoch->last_sequence)
			continue;
		previous = slice.sequence;
		previous_image = image;
		if (visit_block(epoch, &slice, &block.payload, visit, context,
				err) < 0)
			return -1;
	}
	return 0;
}

/* The files by image ID, as a damaged index may no longer give their names. */
static int list_sample_files(const struct op_epoch *epoch, int dir,
			     op_list *all, const char **names,
			     struct op_error *err)
{
	if (op_directory_list(dir, ".", all, err) < 0)
		return op_wrap(err, "%s", epoch->path);
	OP_EACH(name, all) {
		uint32_t image = op_sample_file_image(*name);
		if (image < epoch->images.count)
			names[image] = *name;
	}
	return 0;
}

int op_epoch_read_rows(struct op_epoch *epoch, int dir, op_row_visitor *visit,
		       void *context, struct op_error *err)
{
	OP_AUTO_LIST op_list all = { 0 };
	OP_AUTO_BUFFER struct op_buffer file = { 0 };
	OP_AUTO_FREE const char **names =
		calloc(epoch->images.count + 1, sizeof(*names));
	if (!names)
		return op_out_of_memory(err);
	if (list_sample_files(epoch, dir, &all, names, err) < 0)
		return -1;
	uint32_t first_anonymous = OP_NONE;
	for (uint32_t id = 0; id < epoch->images.count; id++) {
		const struct op_epoch_image *image = &epoch->images.items[id];
		uint32_t host = id; /* of the file that has its rows */
		if (image->record.kind == OP_IMAGE_ANONYMOUS)
			host = first_anonymous = OP_MIN(first_anonymous, id);
		const char *trouble = "damaged or cut short";
		if (!names[id]) {
			trouble = names[host] ? trouble : "missing";
		} else if (op_file_read(dir, names[id], MAX_SAMPLE_FILE_SIZE,
					&file, err) < 0) {
			if (err->code == ENOMEM)
				return -1;
			trouble = "unreadable";
		} else if (op_epoch_parse_rows(epoch, op_buffer_cursor(&file),
					       visit, context, err) < 0) {
			return -1;
		}
		if (image->read >= image->committed)
			continue;
		char name[OP_SAMPLE_FILE_NAME_SIZE];
		op_sample_file_name(name, host,
				    epoch->images.items[host].record.path);
		op_warn(epoch->log,
			"%s/%s is %s; %" PRIu64 " samples are left out",
			epoch->path, names[host] ? names[host] : name, trouble,
			image->committed - image->read);
		epoch->damaged_samples += image->committed - image->read;
	}
	return 0;
}
