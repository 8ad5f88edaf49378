/*
 * One epoch in memory: its tables, and the counts since the last flush. It
 * does no I/O. IDs count up and last as long as the writer. Functions that
 * return one give OP_NONE when memory runs out, and leave the writer usable.
 */
#ifndef OP_STORE_WRITER_H
#define OP_STORE_WRITER_H

#include "libop/store/activity.h"
#include "libop/store/flush.h"
#include "libop/store/records.h"
#include "libop/store/tasks.h"

struct op_writer;

/** @header must outlive the writer. NULL when memory runs out. */
struct op_writer *op_writer_create(const struct op_epoch_header *header);

/** Accepts NULL. */
void op_writer_destroy(struct op_writer *writer);

/* Equal records get equal IDs. Nothing is borrowed. */
uint32_t op_writer_image(struct op_writer *writer,
			 const struct op_image *image);
uint32_t op_writer_label(struct op_writer *writer, const char *text);
uint32_t op_writer_context(struct op_writer *writer,
			   const struct op_context *context);
uint32_t op_writer_location(struct op_writer *writer,
			    struct op_location location);

/** The node for a call at @location from @parent. */
uint32_t op_writer_node(struct op_writer *writer, uint32_t parent,
			struct op_location location);

/** The innermost node for @calls, which are innermost first, from @root. */
uint32_t op_writer_stack(struct op_writer *writer,
			 const struct op_location *calls, size_t count,
			 uint32_t root);

/** The call that the real node @id stands for. Sets @id to its parent. */
struct op_location op_writer_climb(const struct op_writer *writer,
				   uint32_t *id);

/** Add to a row. This and the next two are false when memory runs out. */
OP_MUST_CHECK bool op_writer_count(struct op_writer *writer,
				   const struct op_row_key *key,
				   struct op_tally tally);

/** Save a name in @image, unless one starts there already. */
OP_MUST_CHECK bool op_writer_symbol(struct op_writer *writer, uint32_t image,
				    const struct op_symbol *symbol);

/** Add an arc; its ends are IDs from op_writer_location(). */
OP_MUST_CHECK bool op_writer_arc(struct op_writer *writer,
				 const struct op_arc *arc);

/** The sums to add to, by this writer's contexts. A flush empties them. */
struct op_activity *op_writer_activity(struct op_writer *writer);

/** Likewise, an OP_TASK_TABLE. */
struct op_table *op_writer_tasks(struct op_writer *writer);

/** The number of distinct rows and sums since the last flush. */
size_t op_writer_row_count(const struct op_writer *writer);

/** About how many bytes the tables take, which no flush frees. */
size_t op_writer_memory(const struct op_writer *writer);

/**
 * Move all that is new into the empty @flush, with the times of @slice and the
 * @accounts of that time. With @last, it closes the epoch. Flushes must be
 * written in the order in which they were cut. After a failure the counts are
 * still in the writer.
 */
OP_MUST_CHECK int op_writer_cut(struct op_writer *writer, struct op_slice slice,
				const struct op_accounts *accounts, bool last,
				struct op_flush *flush, struct op_error *err);

#endif
