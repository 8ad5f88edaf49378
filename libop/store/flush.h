/*
 * One flush, encoded and waiting to be written. Its order keeps the store's
 * promises:
 *
 * 1. Files only grow. A flush counts once its commit block is in the index.
 * 2. The commit is written after all that it covers is synced, and is synced
 *    itself before success is reported. So after a crash or a power loss a
 *    flush is there whole or not at all.
 * 3. Each piece has a fixed place in its file, so a failed flush can be written
 *    again and counts once. No later flush may be written before it succeeds.
 * 4. A new process starts a new epoch, and never appends to a torn file.
 */
#ifndef OP_STORE_FLUSH_H
#define OP_STORE_FLUSH_H

#include "libop/extent.h"
#include "libop/identity.h"
#include "libop/store/layout.h"

struct op_flush_piece {
	char file[OP_SAMPLE_FILE_NAME_SIZE];
	uint64_t offset;
	struct op_buffer bytes;
};

/** Owns its pieces. A zeroed one is empty. */
struct op_flush {
	OP_ARRAY(struct op_flush_piece) pieces; /* the commit is the last */
	bool closes_epoch;
};

/** Returns 0 once @flush is durable. Touches no state but the files. */
OP_MUST_CHECK int op_flush_write(const struct op_flush *flush,
				 const struct op_epoch_directory *directory,
				 struct op_error *err);

/**
 * Move @next, which was cut right after it, into @flush, so that each file is
 * synced once. Only for a session that is thrown away if the writing does not
 * finish. False when memory runs out; then neither may be written.
 */
OP_MUST_CHECK bool op_flush_join(struct op_flush *flush, struct op_flush *next);

/** Release the pieces. @flush is empty afterwards. */
void op_flush_free(struct op_flush *flush);

/** Keep @contents in the open @session, unless it has that image already. */
OP_MUST_CHECK int op_store_copy_image(int session,
				      const struct op_identity *identity,
				      const struct op_extent *contents,
				      struct op_error *err);

#endif
