/*
 * The bytes of each stored record, with its writer beside its reader. Readers
 * borrow strings from their input and leave a failed cursor on bad input.
 * Headers, images and contexts carry their length, so that a later release can
 * add fields to their ends.
 */
#ifndef OP_STORE_CODEC_H
#define OP_STORE_CODEC_H

#include "libop/buffer.h"
#include "libop/event.h"
#include "libop/store/records.h"

/** Read a LEB128 number that must fit 32 bits. */
uint32_t op_read_id(struct op_cursor *in);

void op_put_header(struct op_buffer *out, const struct op_epoch_header *header);
/** The result points to @events. */
struct op_epoch_header
op_read_header(struct op_cursor *in,
	       struct op_event events[static OP_MAX_EVENTS]);

void op_put_image(struct op_buffer *out, const struct op_image *image);
struct op_image op_read_image(struct op_cursor *in);

void op_put_context(struct op_buffer *out, const struct op_context *context);
struct op_context op_read_context(struct op_cursor *in);

void op_put_location(struct op_buffer *out, struct op_location location);
struct op_location op_read_location(struct op_cursor *in);

/** @id is the node's own. */
void op_put_node(struct op_buffer *out, struct op_node node, uint32_t id);
struct op_node op_read_node(struct op_cursor *in, uint32_t id);

void op_put_symbol(struct op_buffer *out, const struct op_symbol *symbol);
struct op_symbol op_read_symbol(struct op_cursor *in);

void op_put_arc(struct op_buffer *out, const struct op_arc *arc);
struct op_arc op_read_arc(struct op_cursor *in);

void op_put_slice(struct op_buffer *out, const struct op_slice *slice);
struct op_slice op_read_slice(struct op_cursor *in);

void op_put_accounts(struct op_buffer *out, const struct op_accounts *accounts);
struct op_accounts op_read_accounts(struct op_cursor *in);

/** What a row is coded against: the row before it. Starts zeroed. */
struct op_row_coder {
	struct op_row_key previous;
	uint64_t period; /* the usual weight of one sample */
};

/** One image's rows are smallest in order of context, offset and caller. */
void op_put_row(struct op_buffer *out, struct op_row_coder *coder,
		const struct op_row *row);
/** The row's image is that of `coder->previous`. */
struct op_row op_read_row(struct op_cursor *in, struct op_row_coder *coder);

#endif
