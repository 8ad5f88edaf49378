/* The tables and commits of an epoch. */
#include "libop/file.h"
#include "libop/store/block.h"
#include "libop/store/codec.h"
#include "libop/store/layout.h"
#include "libop/store/reader.h"

#include <unistd.h>

#define MAX_INDEX_SIZE ((size_t)1 << 30)

static const char lost_name[] = "(damaged)";
static const struct op_epoch_image lost_image = {
	.record = { .kind = OP_IMAGE_LABEL, .path = lost_name }
};
static const struct op_context lost_context = { .event = OP_NONE };
static const struct op_location lost_location = { .image = OP_NONE };
static const struct op_node lost_node = { OP_NODE_TRUNCATED, OP_NONE };

/* Grow @array to @total items with copies of @filler. */
#define PAD(array, total, filler)                                  \
	({                                                         \
		bool room_ = OP_RESERVE(array, total);             \
		while (room_ && (array)->count < (total))          \
			(array)->items[(array)->count++] = filler; \
		room_;                                             \
	})

/* The parsers return false when memory runs out; bad input fails the cursor. */
struct parser {
	struct op_epoch *epoch;
	struct op_cursor *in;
	/* Each record takes a byte, so none so far has an ID beyond this. */
	size_t id_limit;
	size_t committed_arcs, committed_tasks;
	struct op_cursor activity; /* until its flush is committed */
};

/* The ID at which a table's block starts: later than @count if one was lost. */
static size_t read_first_id(const struct parser *parser, size_t count)
{
	uint32_t first = op_read_id(parser->in);
	if (first >= count && first <= parser->id_limit)
		return first;
	op_cursor_fail(parser->in);
	return count;
}

/* Make sure that an image, which may have been lost, is in the table. */
static bool refer_to_image(const struct parser *parser, uint32_t id)
{
	if (id < parser->id_limit)
		return PAD(&parser->epoch->images, id + 1, lost_image);
	op_cursor_fail(parser->in);
	return true;
}

static bool parse_images(const struct parser *parser)
{
	struct op_epoch *epoch = parser->epoch;
	size_t first = read_first_id(parser, epoch->images.count);
	bool room = PAD(&epoch->images, first, lost_image);
	while (room && op_cursor_left(parser->in)) {
		struct op_epoch_image image = { op_read_image(parser->in), 0,
						0 };
		room = parser->in->failed || OP_APPEND(&epoch->images, image);
	}
	return room;
}

static bool parse_labels(const struct parser *parser)
{
	struct op_epoch *epoch = parser->epoch;
	size_t first = read_first_id(parser, epoch->labels.count);
	bool room = PAD(&epoch->labels, first, lost_name);
	while (room && op_cursor_left(parser->in))
		room = OP_APPEND(&epoch->labels, op_read_string(parser->in));
	return room;
}

static bool refer_to_labels(const struct parser *parser,
			    const struct op_context *context)
{
	for (size_t i = 0; i < OP_LABEL_KINDS; i++) {
		uint32_t id = context->labels[i];
		if (id >= parser->id_limit)
			op_cursor_fail(parser->in);
		else if (!PAD(&parser->epoch->labels, id + 1, lost_name))
			return false;
	}
	return true;
}

static bool parse_contexts(const struct parser *parser)
{
	struct op_epoch *epoch = parser->epoch;
	size_t first = read_first_id(parser, epoch->contexts.count);
	bool room = PAD(&epoch->contexts, first, lost_context);
	while (room && op_cursor_left(parser->in)) {
		struct op_context context = op_read_context(parser->in);
		if (context.event >= epoch->header.event_count)
			context = lost_context;
		room = refer_to_image(parser, context.app) &&
		       refer_to_labels(parser, &context) &&
		       (parser->in->failed ||
			OP_APPEND(&epoch->contexts, context));
	}
	return room;
}

static bool parse_locations(const struct parser *parser)
{
	struct op_epoch *epoch = parser->epoch;
	size_t first = read_first_id(parser, epoch->locations.count);
	bool room = PAD(&epoch->locations, first, lost_location);
	while (room && op_cursor_left(parser->in)) {
		struct op_location location = op_read_location(parser->in);
		room = refer_to_image(parser, location.image) &&
		       (parser->in->failed ||
			OP_APPEND(&epoch->locations, location));
	}
	return room;
}

static bool has_location(const struct op_epoch *epoch, uint32_t id)
{
	return id < epoch->locations.count &&
	       epoch->locations.items[id].image != OP_NONE;
}

static bool parse_nodes(const struct parser *parser)
{
	struct op_epoch *epoch = parser->epoch;
	size_t first = read_first_id(parser, epoch->nodes.count);
	bool room = PAD(&epoch->nodes, first, lost_node);
	while (room && op_cursor_left(parser->in)) {
		struct op_node node =
			op_read_node(parser->in, epoch->nodes.count);
		if (parser->in->failed || !has_location(epoch, node.location))
			node = lost_node;
		room = OP_APPEND(&epoch->nodes, node);
	}
	return room;
}

static bool parse_symbols(const struct parser *parser)
{
	op_read_uleb(parser->in); /* the flush; a name does no harm early */
	bool room = true;
	while (room && op_cursor_left(parser->in)) {
		struct op_saved_symbol saved = { .image = op_read_id(
							 parser->in) };
		saved.symbol = op_read_symbol(parser->in);
		room = refer_to_image(parser, saved.image) &&
		       (parser->in->failed ||
			OP_APPEND(&parser->epoch->symbols, saved));
	}
	return room;
}

static bool has_context(const struct op_epoch *epoch, uint32_t id)
{
	return id < epoch->contexts.count &&
	       epoch->contexts.items[id].event != OP_NONE;
}

static bool parse_arcs(const struct parser *parser)
{
	struct op_epoch *epoch = parser->epoch;
	op_read_uleb(parser->in); /* the flush, whose commit follows */
	while (op_cursor_left(parser->in)) {
		struct op_arc arc = op_read_arc(parser->in);
		if (!parser->in->failed && has_context(epoch, arc.context) &&
		    has_location(epoch, arc.caller) &&
		    has_location(epoch, arc.callee) &&
		    !OP_APPEND(&epoch->arcs, arc))
			return false;
	}
	return true;
}

static bool parse_tasks(const struct parser *parser)
{
	struct op_epoch *epoch = parser->epoch;
	op_read_uleb(parser->in); /* the flush, whose commit follows */
	bool room = true;
	while (room && op_cursor_left(parser->in)) {
		struct op_task_row row;
		room = op_read_task_row(parser->in, &row);
		if (row.key.thread_name >= epoch->labels.count)
			row.key.thread_name = OP_NO_LABEL;
		bool usable = room && !parser->in->failed &&
			      row.key.kind < OP_TASK_KINDS &&
			      has_context(epoch, row.key.context);
		if (!usable || !(room = OP_APPEND(&epoch->tasks, row)))
			op_histogram_free(&row.figures.durations);
	}
	return room;
}

static void drop_tasks(struct op_epoch *epoch, size_t kept)
{
	while (epoch->tasks.count > kept)
		op_histogram_free(&epoch->tasks.items[--epoch->tasks.count]
					   .figures.durations);
}

/* A later commit or the end vouches for a flush whose own commit was lost. */
static void note_committed(struct parser *parser, uint64_t sequence)
{
	if (parser->in->failed)
		return;
	parser->epoch->last_sequence = sequence;
	parser->committed_arcs = parser->epoch->arcs.count;
	parser->committed_tasks = parser->epoch->tasks.count;
}

/* Add up the activity that has waited for what vouches for its flush. */
static bool take_activity(struct parser *parser)
{
	struct op_epoch *epoch = parser->epoch;
	struct op_cursor in = parser->activity;
	parser->activity = (struct op_cursor){ 0 };
	if (!in.size)
		return true;
	op_read_uleb(&in); /* the flush */
	bool room =
		op_read_activity(&in, &epoch->activity, epoch->contexts.count);
	if (in.failed)
		op_cursor_fail(parser->in);
	return room;
}

static bool parse_activity(struct parser *parser)
{
	bool room = take_activity(parser);
	parser->activity = *parser->in;
	return room;
}

static bool parse_commit(struct parser *parser)
{
	struct op_epoch *epoch = parser->epoch;
	struct op_slice slice = op_read_slice(parser->in);
	struct op_accounts accounts = op_read_accounts(parser->in);
	if (parser->in->failed)
		return true;
	note_committed(parser, slice.sequence);
	if (slice.wall_end < epoch->since)
		return true;
	op_accounts_add(&epoch->accounts, &accounts);
	while (op_cursor_left(parser->in)) {
		uint32_t image = op_read_id(parser->in);
		uint64_t samples = op_read_uleb(parser->in);
		if (!refer_to_image(parser, image))
			return false;
		if (!parser->in->failed)
			epoch->images.items[image].committed += samples;
	}
	return OP_APPEND(&epoch->slices, slice);
}

static void parse_header(const struct parser *parser)
{
	struct op_epoch *epoch = parser->epoch;
	if (epoch->header.event_count)
		return;
	struct op_epoch_header header =
		op_read_header(parser->in, epoch->events);
	if (!parser->in->failed)
		epoch->header = header;
}

static bool parse_block(struct parser *parser, uint16_t type)
{
	switch (type) {
	case OP_BLOCK_HEADER:
		parse_header(parser);
		return true;
	case OP_BLOCK_IMAGES:
		return parse_images(parser);
	case OP_BLOCK_LABELS:
		return parse_labels(parser);
	case OP_BLOCK_CONTEXTS:
		return parse_contexts(parser);
	case OP_BLOCK_LOCATIONS:
		return parse_locations(parser);
	case OP_BLOCK_NODES:
		return parse_nodes(parser);
	case OP_BLOCK_SYMBOLS:
		return parse_symbols(parser);
	case OP_BLOCK_ARCS:
		return parse_arcs(parser);
	case OP_BLOCK_ACTIVITY:
		return parse_activity(parser);
	case OP_BLOCK_TASKS:
		return parse_tasks(parser);
	case OP_BLOCK_COMMIT:
		return parse_commit(parser) && take_activity(parser);
	case OP_BLOCK_END:
		note_committed(parser, op_read_uleb(parser->in));
		return take_activity(parser);
	default:
		return true;
	}
}

int op_epoch_parse_index(struct op_epoch *epoch, struct op_cursor file,
			 bool closed, struct op_error *err)
{
	op_activity_init(&epoch->activity);
	if (!PAD(&epoch->nodes, OP_NODE_FIRST, lost_node) ||
	    !OP_APPEND(&epoch->labels, ""))
		return op_out_of_memory(err);
	struct op_block block;
	struct parser parser = { .epoch = epoch, .in = &block.payload };
	size_t first_damage = SIZE_MAX;
	bool ended = false;
	enum op_block_state state;
	while ((state = op_block_next(&file, &block)) != OP_BLOCK_NO_MORE) {
		if (block.version > OP_STORE_VERSION &&
		    state == OP_BLOCK_WHOLE) {
			op_reject(err,
				  "%s has format version %u; this opscope "
				  "reads up to %u",
				  epoch->path, block.version, OP_STORE_VERSION);
			return op_advise(err,
					 "Use a newer opscope to read it.");
		}
		parser.id_limit = block.offset + OP_NODE_FIRST;
		if (state == OP_BLOCK_WHOLE &&
		    !parse_block(&parser, block.type))
			return op_out_of_memory(err);
		if (state == OP_BLOCK_DAMAGED ||
		    (state == OP_BLOCK_WHOLE && block.payload.failed))
			first_damage = OP_MIN(first_damage, block.offset);
		ended = state == OP_BLOCK_WHOLE && block.type == OP_BLOCK_END;
	}
	epoch->arcs.count = parser.committed_arcs;
	drop_tasks(epoch, parser.committed_tasks);
	if (first_damage != SIZE_MAX)
		op_warn(epoch->log,
			"%s/" OP_INDEX_FILE " is damaged at byte %zu; "
			"what it held there is left out",
			epoch->path, first_damage);
	else if (closed && !ended)
		op_warn(epoch->log,
			"%s/" OP_INDEX_FILE " is cut short; "
			"its last flushes are left out",
			epoch->path);
	return 0;
}

int op_epoch_read(struct op_epoch *epoch, int dir, const char *path,
		  uint64_t since, const struct op_log *log,
		  struct op_error *err)
{
	*epoch = (struct op_epoch){ .since = since, .path = path, .log = log };
	/* Before the index, which is complete by the time that this exists. */
	bool closed = faccessat(dir, OP_CLOSED_FILE, F_OK, 0) == 0;
	if (op_file_read(dir, OP_INDEX_FILE, MAX_INDEX_SIZE, &epoch->index,
			 err) < 0) {
		if (err->code == ENOMEM || err->code == EACCES)
			return op_wrap(err, "%s", path);
		if (err->code != ENOENT || closed)
			op_warn(log, "%s: %s; its samples are left out", path,
				err->message);
		epoch->index.size = 0;
		closed = false;
	}
	return op_epoch_parse_index(epoch, op_buffer_cursor(&epoch->index),
				    closed, err);
}

void op_epoch_free(struct op_epoch *epoch)
{
	op_array_free(&epoch->images);
	op_array_free(&epoch->labels);
	op_array_free(&epoch->contexts);
	op_array_free(&epoch->locations);
	op_array_free(&epoch->nodes);
	op_array_free(&epoch->symbols);
	op_array_free(&epoch->arcs);
	drop_tasks(epoch, 0);
	op_array_free(&epoch->tasks);
	op_array_free(&epoch->slices);
	op_activity_free(&epoch->activity);
	op_buffer_free(&epoch->index);
}
