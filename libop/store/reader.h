/*
 * Reading an epoch, also while it is being written: first its index, then its
 * rows. Only committed flushes are seen. Damage is no error: it gets a warning
 * with the file's name, and costs the damaged part alone.
 */
#ifndef OP_STORE_READER_H
#define OP_STORE_READER_H

#include "libop/buffer.h"
#include "libop/event.h"
#include "libop/store/activity.h"
#include "libop/store/records.h"
#include "libop/store/tasks.h"
#include "libop/text.h"

struct op_saved_symbol {
	uint32_t image;
	struct op_symbol symbol;
};

struct op_epoch_image {
	struct op_image record;
	uint64_t committed, read; /* samples */
};

/**
 * An epoch's index. Every ID in it and in its rows is in range, except that a
 * node whose location is OP_NONE was lost and stands for OP_NODE_TRUNCATED.
 * A lost image or label is called "(damaged)". A lost context has the event
 * OP_NONE, and no rows or arcs. Nodes include the two reserved ones. It must
 * not move.
 */
struct op_epoch {
	struct op_epoch_header
		header; /* has no events if nothing is readable */
	OP_ARRAY(struct op_epoch_image) images;
	OP_ARRAY(const char *) labels;
	OP_ARRAY(struct op_context) contexts;
	OP_ARRAY(struct op_location) locations;
	OP_ARRAY(struct op_node) nodes;
	OP_ARRAY(struct op_saved_symbol) symbols;
	OP_ARRAY(struct op_arc) arcs;
	OP_ARRAY(struct op_task_row) tasks; /* flush by flush */
	OP_ARRAY(struct op_slice) slices;
	struct op_activity activity; /* lost contexts may have some */
	struct op_accounts accounts;
	uint64_t last_sequence;
	uint64_t damaged_samples; /* known once the rows are read */

	/* Private. */
	struct op_event events[OP_MAX_EVENTS];
	struct op_buffer index; /* holds the strings */
	uint64_t since;
	const char *path;
	const struct op_log *log;
};

/** Takes one row of the flush @slice. Returning -1 ends the reading. */
typedef int op_row_visitor(void *context, const struct op_slice *slice,
			   const struct op_row *row, struct op_error *err);

#define OP_AUTO_EPOCH OP_AUTO(op_epoch_free)

/**
 * Read the index of the epoch open as @dir. @path names it in messages; it and
 * @log must outlive @epoch, which the caller frees after a failure too. Flushes
 * that ended before @since, by CLOCK_REALTIME, are left out.
 */
OP_MUST_CHECK int op_epoch_read(struct op_epoch *epoch, int dir,
				const char *path, uint64_t since,
				const struct op_log *log, struct op_error *err);

/** Pass each committed row to @visit, image by image. */
OP_MUST_CHECK int op_epoch_read_rows(struct op_epoch *epoch, int dir,
				     op_row_visitor *visit, void *context,
				     struct op_error *err);

void op_epoch_free(struct op_epoch *epoch);

/* The two parsers behind these, over memory that outlives @epoch. */

/** @epoch is zeroed but for its path and log. @closed: it must be complete. */
OP_MUST_CHECK int op_epoch_parse_index(struct op_epoch *epoch,
				       struct op_cursor file, bool closed,
				       struct op_error *err);
OP_MUST_CHECK int op_epoch_parse_rows(struct op_epoch *epoch,
				      struct op_cursor file,
				      op_row_visitor *visit, void *context,
				      struct op_error *err);

#endif
