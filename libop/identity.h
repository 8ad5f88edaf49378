/* What tells one build of a binary from another, wherever it lies. */
#ifndef OP_IDENTITY_H
#define OP_IDENTITY_H

#include "libop/cursor.h"

/** Longer build IDs are cut to this. */
#define OP_IDENTITY_MAX 30
#define OP_IDENTITY_TEXT_SIZE (2 * OP_IDENTITY_MAX + 1)

/* Stored in sessions: never renumber. */
enum op_identity_kind {
	OP_IDENTITY_NONE,
	OP_IDENTITY_BUILD_ID,
	OP_IDENTITY_CONTENT, /* a checksum of the code, for want of a build ID
			      */
	OP_IDENTITY_UNREAD,  /* the file could not be read: none matches */
};

/** Unused bytes are zero, so that the struct can be a table key. */
struct op_identity {
	uint8_t kind;
	uint8_t size;
	uint8_t bytes[OP_IDENTITY_MAX];
};

struct op_identity op_identity_make(enum op_identity_kind kind,
				    const void *bytes, size_t size);

bool op_identity_equal(const struct op_identity *a,
		       const struct op_identity *b);

/** Write @identity in hex and return @text. */
const char *op_identity_text(const struct op_identity *identity,
			     char text[static OP_IDENTITY_TEXT_SIZE]);

#endif
