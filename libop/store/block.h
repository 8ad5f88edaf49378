/*
 * The framing of every stored file: blocks with a type, a length and
 * checksums, so that a reader can tell what is whole and find the next block
 * after one that is not. doc/store.md has the bytes.
 */
#ifndef OP_STORE_BLOCK_H
#define OP_STORE_BLOCK_H

#include "libop/buffer.h"

#define OP_STORE_VERSION 1

/* Stored: never renumber. Readers pass over types that they do not know. */
enum op_block_type {
	OP_BLOCK_SESSION = 1,
	OP_BLOCK_HEADER,
	OP_BLOCK_IMAGES,
	OP_BLOCK_CONTEXTS,
	OP_BLOCK_LOCATIONS,
	OP_BLOCK_NODES,
	OP_BLOCK_SYMBOLS,
	OP_BLOCK_ARCS,
	OP_BLOCK_COMMIT,
	OP_BLOCK_END,
	OP_BLOCK_ROWS,
	OP_BLOCK_LABELS,
	OP_BLOCK_ACTIVITY = 20,
	OP_BLOCK_TASKS = 30,
};

struct op_block {
	uint16_t version, type;
	size_t offset; /* in the file */
	struct op_cursor payload;
};

enum op_block_state {
	OP_BLOCK_WHOLE,
	OP_BLOCK_NO_MORE,
	OP_BLOCK_CUT,	  /* the file ends inside it, as while it is written */
	OP_BLOCK_DAMAGED, /* skipped, up to the next sound block header */
};

/** Append @payload to @out as one block, and empty @payload. */
void op_block_put(struct op_buffer *out, enum op_block_type type,
		  struct op_buffer *payload);

/** Read the next block of @file. `offset` is set in every case. */
enum op_block_state op_block_next(struct op_cursor *file,
				  struct op_block *block);

#endif
