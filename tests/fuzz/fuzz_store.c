/*
 * The index and sample file parsers. The input is a list of (type, length,
 * payload), which is given sound checksums so that it gets past them; and is
 * then tried as it is, for the framing.
 */
#include "libop/store/block.h"
#include "libop/store/reader.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Follow every ID, as a loader does. */
static int visit(void *context, const struct op_slice *slice,
		 const struct op_row *row, struct op_error *err)
{
	(void)slice;
	(void)err;
	const struct op_epoch *epoch = context;
	const struct op_context *who = &epoch->contexts.items[row->key.context];
	if (who->event >= epoch->header.event_count ||
	    who->app >= epoch->images.count ||
	    row->key.image >= epoch->images.count)
		abort();
	for (uint32_t id = row->key.caller;
	     epoch->nodes.items[id].location != OP_NONE;
	     id = epoch->nodes.items[id].parent) {
		const struct op_node *node = &epoch->nodes.items[id];
		if (node->parent >= id ||
		    epoch->locations.items[node->location].image >=
			    epoch->images.count)
			abort();
	}
	return 0;
}

static void parse(struct op_cursor file)
{
	struct op_error err;
	OP_AUTO_EPOCH struct op_epoch epoch = { .path = "fuzz" };
	if (op_epoch_parse_index(&epoch, file, true, &err) == 0 &&
	    op_epoch_parse_rows(&epoch, file, visit, &epoch, &err) < 0)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OP_AUTO_BUFFER struct op_buffer file = { 0 };
	OP_AUTO_BUFFER struct op_buffer payload = { 0 };
	for (struct op_cursor in = op_cursor_over(data, size, false);
	     op_cursor_left(&in);) {
		uint8_t type = op_read_u8(&in) % 40;
		struct op_cursor part = op_read_part(&in, op_read_u8(&in));
		op_put_bytes(&payload, part.bytes, part.size);
		op_block_put(&file, type, &payload);
	}
	parse(op_buffer_cursor(&file));
	parse(op_cursor_over(data, size, false));
	return 0;
}
