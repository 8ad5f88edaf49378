#include "libop/store/writer.h"

#include "libop/cleanup.h"
#include "libop/clock.h"
#include "libop/pool.h"
#include "libop/store/block.h"
#include "libop/store/codec.h"

#include <stdio.h>

#define USUAL_LABEL_SIZE 160

/*
 * A node is found by a 64-bit hash of its whole path from the root. So a known
 * stack costs one lookup, where following its parents would miss the cache for
 * each frame. The hash is seeded, and a million nodes collide once in 10^7
 * epochs.
 */
struct node {
	uint64_t path;
	uint64_t offset;
	uint32_t image, parent;
};

struct sample_file {
	char name[OP_SAMPLE_FILE_NAME_SIZE];
	uint64_t size;
	size_t record_size; /* of the image in `images` */
	bool shares; /* its rows go to the first anonymous image's file */
};

/* How much of each table earlier flushes hold. */
struct progress {
	uint32_t images, labels, contexts, locations, nodes;
	uint64_t sequence, index_size;
};

struct op_writer {
	const struct op_epoch_header *header;
	struct op_pool images;		    /* encoded records, by image ID */
	OP_ARRAY(struct sample_file) files; /* by image ID */
	uint32_t first_anonymous;
	struct op_pool labels; /* by label ID, less one */
	struct op_table contexts, locations, nodes, rows;
	struct op_table named;		/* locations at which a symbol starts */
	struct op_buffer symbols, arcs; /* encoded, since the last flush */
	struct op_activity activity;
	struct op_table tasks;
	struct progress flushed;
	uint64_t seed;
	OP_ARRAY(uint64_t) paths; /* of the stack that is being looked up */
};

struct op_writer *op_writer_create(const struct op_epoch_header *header)
{
	struct op_writer *writer = malloc(sizeof(*writer));
	if (!writer)
		return NULL;
	*writer = (struct op_writer){
		.header = header,
		.first_anonymous = OP_NONE,
		.seed = op_clock(CLOCK_MONOTONIC) ^ (uintptr_t)writer,
		.contexts = OP_TABLE(struct op_context, struct op_context),
		.locations = OP_TABLE(struct op_location, struct op_location),
		.nodes = OP_TABLE(struct node, uint64_t),
		.rows = OP_TABLE(struct op_row, struct op_row_key),
		.tasks = OP_TASK_TABLE,
		.named = OP_TABLE(struct op_location, struct op_location),
	};
	op_activity_init(&writer->activity);
	return writer;
}

void op_writer_destroy(struct op_writer *writer)
{
	if (!writer)
		return;
	op_pool_free(&writer->images);
	op_array_free(&writer->files);
	op_pool_free(&writer->labels);
	op_table_free(&writer->contexts);
	op_table_free(&writer->locations);
	op_table_free(&writer->nodes);
	op_array_free(&writer->paths);
	op_table_free(&writer->rows);
	op_table_free(&writer->named);
	op_buffer_free(&writer->symbols);
	op_buffer_free(&writer->arcs);
	op_activity_free(&writer->activity);
	op_tasks_free(&writer->tasks);
	free(writer);
}

uint32_t op_writer_image(struct op_writer *writer, const struct op_image *image)
{
	OP_AUTO_BUFFER struct op_buffer record = { 0 };
	op_put_image(&record, image);
	if (record.failed ||
	    !OP_RESERVE(&writer->files, writer->files.count + 1))
		return OP_NONE;
	uint32_t id =
		op_pool_intern(&writer->images, record.bytes, record.size);
	if (id == writer->files.count) {
		struct sample_file file = { .record_size = record.size,
					    .shares = image->kind ==
						      OP_IMAGE_ANONYMOUS };
		if (file.shares && writer->first_anonymous == OP_NONE)
			writer->first_anonymous = id;
		op_sample_file_name(file.name, id, image->path);
		writer->files.items[writer->files.count++] = file;
	}
	return id;
}

uint32_t op_writer_label(struct op_writer *writer, const char *text)
{
	return op_pool_number(&writer->labels, text);
}

uint32_t op_writer_context(struct op_writer *writer,
			   const struct op_context *context)
{
	return op_table_intern(&writer->contexts, context);
}

uint32_t op_writer_location(struct op_writer *writer,
			    struct op_location location)
{
	return op_table_intern(&writer->locations, &location);
}

static uint64_t path_of(const struct op_writer *writer, uint32_t id)
{
	if (id < OP_NODE_FIRST)
		return writer->seed + id;
	const struct node *node =
		op_table_at(&writer->nodes, id - OP_NODE_FIRST);
	return node->path;
}

static uint64_t extend_path(uint64_t path, struct op_location call)
{
	return op_hash_mix(op_hash_mix(op_hash_mix(path, 0), call.offset),
			   call.image);
}

uint32_t op_writer_node(struct op_writer *writer, uint32_t parent,
			struct op_location location)
{
	if (parent == OP_NONE || location.image == OP_NONE)
		return OP_NONE;
	struct node node = { extend_path(path_of(writer, parent), location),
			     location.offset, location.image, parent };
	uint32_t next = writer->nodes.count;
	uint32_t index = op_table_intern(&writer->nodes, &node.path);
	if (index == next)
		*(struct node *)op_table_at(&writer->nodes, index) = node;
	return index == OP_NONE ? OP_NONE : OP_NODE_FIRST + index;
}

uint32_t op_writer_stack(struct op_writer *writer,
			 const struct op_location *calls, size_t count,
			 uint32_t root)
{
	if (!OP_RESERVE(&writer->paths, count + 1))
		return OP_NONE;
	uint64_t *paths = writer->paths.items;
	paths[count] = path_of(writer, root);
	for (size_t i = count; i--;)
		paths[i] = extend_path(paths[i + 1], calls[i]);

	size_t unknown = 0;
	uint32_t index = OP_NONE;
	while (unknown < count &&
	       (index = op_table_index(&writer->nodes, &paths[unknown])) ==
		       OP_NONE)
		unknown++;
	uint32_t node = index == OP_NONE ? root : OP_NODE_FIRST + index;
	while (unknown--)
		node = op_writer_node(writer, node, calls[unknown]);
	return node;
}

struct op_location op_writer_climb(const struct op_writer *writer, uint32_t *id)
{
	const struct node *node =
		op_table_at(&writer->nodes, *id - OP_NODE_FIRST);
	*id = node->parent;
	return (struct op_location){ node->offset, node->image, 0 };
}

bool op_writer_count(struct op_writer *writer, const struct op_row_key *key,
		     struct op_tally tally)
{
	struct op_row *row = op_table_get(&writer->rows, key);
	if (!row)
		return false;
	op_tally_add(&row->tally, tally);
	return true;
}

/* Undo what was appended to @buffer since it had @size, if any of it failed. */
static bool appended_whole(struct op_buffer *buffer, size_t size)
{
	if (!buffer->failed)
		return true;
	buffer->size = size;
	buffer->failed = false;
	return false;
}

bool op_writer_symbol(struct op_writer *writer, uint32_t image,
		      const struct op_symbol *symbol)
{
	struct op_location start = { symbol->offset, image, 0 };
	if (op_table_find(&writer->named, &start))
		return true;
	size_t size = writer->symbols.size;
	op_put_uleb(&writer->symbols, image);
	op_put_symbol(&writer->symbols, symbol);
	return appended_whole(&writer->symbols, size) &&
	       op_table_get(&writer->named, &start);
}

bool op_writer_arc(struct op_writer *writer, const struct op_arc *arc)
{
	size_t size = writer->arcs.size;
	op_put_arc(&writer->arcs, arc);
	return appended_whole(&writer->arcs, size);
}

struct op_activity *op_writer_activity(struct op_writer *writer)
{
	return &writer->activity;
}

struct op_table *op_writer_tasks(struct op_writer *writer)
{
	return &writer->tasks;
}

size_t op_writer_row_count(const struct op_writer *writer)
{
	return writer->rows.count + op_activity_count(&writer->activity) +
	       writer->tasks.count;
}

size_t op_writer_memory(const struct op_writer *writer)
{
	/* An image takes its file entry and about as much for its record. */
	return writer->files.count * 2 * sizeof(struct sample_file) +
	       (size_t)writer->labels.table.count * USUAL_LABEL_SIZE +
	       op_table_memory(&writer->contexts) +
	       op_table_memory(&writer->locations) +
	       op_table_memory(&writer->nodes) +
	       op_table_memory(&writer->named) + writer->symbols.size;
}

/* Append a block of @records, if there are any, with @first in front. */
static void put_table(struct op_buffer *out, enum op_block_type type,
		      uint64_t first, const struct op_buffer *records)
{
	out->failed |= records->failed;
	if (!records->size)
		return;
	OP_AUTO_BUFFER struct op_buffer payload = { 0 };
	op_put_uleb(&payload, first);
	op_put_bytes(&payload, records->bytes, records->size);
	op_block_put(out, type, &payload);
}

static void encode_new_nodes(struct op_writer *writer, struct op_buffer *out)
{
	for (uint32_t i = writer->flushed.nodes; i < writer->nodes.count; i++) {
		const struct node *key = op_table_at(&writer->nodes, i);
		struct op_location call = { key->offset, key->image, 0 };
		struct op_node node = { key->parent,
					op_writer_location(writer, call) };
		out->failed |= node.location == OP_NONE;
		op_put_node(out, node, OP_NODE_FIRST + i);
	}
}

static void put_tables(struct op_writer *writer, struct op_buffer *out)
{
	const struct progress *from = &writer->flushed;
	OP_AUTO_BUFFER struct op_buffer records = { 0 };
	/* Twice, as nothing in the epoch can be read without it. */
	for (int copy = 0; copy < 2 && !from->sequence; copy++) {
		op_put_header(&records, writer->header);
		op_block_put(out, OP_BLOCK_HEADER, &records);
	}

	for (uint32_t i = from->images; i < writer->files.count; i++)
		op_put_bytes(&records, op_pool_text(&writer->images, i),
			     writer->files.items[i].record_size);
	put_table(out, OP_BLOCK_IMAGES, from->images, &records);

	records.size = 0;
	for (uint32_t i = from->labels; i < writer->labels.table.count; i++)
		op_put_string(&records, op_pool_text(&writer->labels, i));
	put_table(out, OP_BLOCK_LABELS, from->labels + 1, &records);

	records.size = 0;
	for (uint32_t i = from->contexts; i < writer->contexts.count; i++)
		op_put_context(&records, op_table_at(&writer->contexts, i));
	put_table(out, OP_BLOCK_CONTEXTS, from->contexts, &records);

	OP_AUTO_BUFFER struct op_buffer nodes = { 0 };
	encode_new_nodes(writer, &nodes);
	records.size = 0;
	for (uint32_t i = from->locations; i < writer->locations.count; i++)
		op_put_location(&records,
				*(const struct op_location *)op_table_at(
					&writer->locations, i));
	put_table(out, OP_BLOCK_LOCATIONS, from->locations, &records);
	put_table(out, OP_BLOCK_NODES, OP_NODE_FIRST + from->nodes, &nodes);

	put_table(out, OP_BLOCK_SYMBOLS, from->sequence + 1, &writer->symbols);
	put_table(out, OP_BLOCK_ARCS, from->sequence + 1, &writer->arcs);

	records.size = 0;
	if (op_activity_count(&writer->activity))
		op_put_activity(&records, &writer->activity);
	put_table(out, OP_BLOCK_ACTIVITY, from->sequence + 1, &records);

	records.size = 0;
	OP_TABLE_EACH(const struct op_task_row, row, &writer->tasks)
		op_put_task_row(&records, row);
	put_table(out, OP_BLOCK_TASKS, from->sequence + 1, &records);
}

static int compare_rows(const void *left, const void *right)
{
	const struct op_row_key *a = *(const void *const *)left;
	const struct op_row_key *b = *(const void *const *)right;
	if (a->image != b->image)
		return OP_COMPARE(a->image, b->image);
	if (a->context != b->context)
		return OP_COMPARE(a->context, b->context);
	if (a->offset != b->offset)
		return OP_COMPARE(a->offset, b->offset);
	return OP_COMPARE(a->caller, b->caller);
}

static struct op_buffer *add_piece(struct op_flush *flush, const char *file,
				   uint64_t offset)
{
	struct op_flush_piece *piece = OP_PUSH(&flush->pieces);
	if (!piece)
		return NULL;
	snprintf(piece->file, sizeof(piece->file), "%s", file);
	piece->offset = offset;
	return &piece->bytes;
}

/* Thousands of JIT processes would otherwise mean as many files to sync. */
static struct op_buffer *piece_for(const struct op_writer *writer,
				   uint32_t image, struct op_flush *flush,
				   size_t *shared)
{
	const struct sample_file *file = &writer->files.items[image];
	if (file->shares && *shared < flush->pieces.count)
		return &flush->pieces.items[*shared].bytes;
	if (file->shares) {
		*shared = flush->pieces.count;
		file = &writer->files.items[writer->first_anonymous];
	}
	return add_piece(flush, file->name, file->size);
}

/* Add a piece for each image with rows, and list it in @commit. */
static bool add_row_pieces(const struct op_writer *writer,
			   const struct op_slice *slice, struct op_flush *flush,
			   struct op_buffer *commit)
{
	OP_AUTO_ARRAY OP_ARRAY(const struct op_row *) rows = { 0 };
	OP_TABLE_EACH(const struct op_row, row, &writer->rows)
		if (!OP_APPEND(&rows, row))
			return false;
	OP_SORT(&rows, compare_rows);

	OP_AUTO_BUFFER struct op_buffer payload = { 0 };
	size_t shared = SIZE_MAX;
	for (size_t i = 0; i < rows.count;) {
		uint32_t image = rows.items[i]->key.image;
		struct op_row_coder coder = { 0 };
		uint64_t samples = 0;
		op_put_slice(&payload, slice);
		op_put_uleb(&payload, image);
		for (; i < rows.count && rows.items[i]->key.image == image;
		     i++) {
			op_put_row(&payload, &coder, rows.items[i]);
			samples += rows.items[i]->tally.count;
		}
		struct op_buffer *out =
			piece_for(writer, image, flush, &shared);
		if (!out)
			return false;
		op_block_put(out, OP_BLOCK_ROWS, &payload);
		op_put_uleb(commit, image);
		op_put_uleb(commit, samples);
	}
	return true;
}

static bool encode_flush(struct op_writer *writer, const struct op_slice *slice,
			 const struct op_accounts *accounts,
			 struct op_flush *flush)
{
	OP_AUTO_BUFFER struct op_buffer commit = { 0 };
	op_put_slice(&commit, slice);
	op_put_accounts(&commit, accounts);
	if (!add_row_pieces(writer, slice, flush, &commit))
		return false;

	uint64_t offset = writer->flushed.index_size;
	struct op_buffer *out = add_piece(flush, OP_INDEX_FILE, offset);
	if (!out)
		return false;
	put_tables(writer, out);

	out = add_piece(flush, OP_INDEX_FILE, offset + out->size);
	if (!out)
		return false;
	op_block_put(out, OP_BLOCK_COMMIT, &commit);
	if (flush->closes_epoch) {
		op_put_uleb(&commit, slice->sequence);
		op_block_put(out, OP_BLOCK_END, &commit);
	}
	OP_EACH(piece, &flush->pieces)
		if (piece->bytes.failed)
			return false;
	return true;
}

static void note_flushed(struct op_writer *writer, const struct op_flush *flush)
{
	struct progress *flushed = &writer->flushed;
	OP_EACH(piece, &flush->pieces) {
		uint64_t end = piece->offset + piece->bytes.size;
		if (strcmp(piece->file, OP_INDEX_FILE) == 0)
			flushed->index_size = end;
		else
			writer->files.items[op_sample_file_image(piece->file)]
				.size = end;
	}
	flushed->images = writer->files.count;
	flushed->labels = writer->labels.table.count;
	flushed->contexts = writer->contexts.count;
	flushed->locations = writer->locations.count;
	flushed->nodes = writer->nodes.count;
	flushed->sequence++;
	op_table_clear(&writer->rows);
	op_tasks_free(&writer->tasks);
	op_activity_free(&writer->activity);
	op_buffer_free(&writer->symbols);
	op_buffer_free(&writer->arcs);
}

int op_writer_cut(struct op_writer *writer, struct op_slice slice,
		  const struct op_accounts *accounts, bool last,
		  struct op_flush *flush, struct op_error *err)
{
	slice.sequence = writer->flushed.sequence + 1;
	flush->closes_epoch = last;
	if (!encode_flush(writer, &slice, accounts, flush)) {
		op_flush_free(flush);
		return op_out_of_memory(err);
	}
	note_flushed(writer, flush);
	return 0;
}
