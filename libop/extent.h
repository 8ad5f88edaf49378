/*
 * Bytes that are read on demand: a range of a file, or memory. Files are read
 * and never mapped, so one that shrinks gives a failed read and no fault.
 * An extent borrows its descriptor or memory.
 */
#ifndef OP_EXTENT_H
#define OP_EXTENT_H

#include "libop/buffer.h"

struct op_extent {
	int fd;
	const uint8_t *memory; /* used instead of fd unless NULL */
	uint64_t start;	       /* where the extent's offset 0 lies */
	uint64_t size;
};

static inline struct op_extent op_extent_of_file(int fd, uint64_t size)
{
	return (struct op_extent){ .fd = fd, .size = size };
}

static inline struct op_extent op_extent_of_memory(const void *memory,
						   size_t size)
{
	return (struct op_extent){ .fd = -1, .memory = memory, .size = size };
}

/** Read exactly @size bytes at @offset. False, with errno set, otherwise. */
OP_MUST_CHECK bool op_extent_read(const struct op_extent *extent,
				  uint64_t offset, void *bytes, size_t size);

/** Likewise, replacing the contents of @out. The caller bounds @size. */
OP_MUST_CHECK bool op_extent_load(const struct op_extent *extent,
				  uint64_t offset, uint64_t size,
				  struct op_buffer *out);

/** Make the empty file @fd a copy, with holes for zeros. False, with errno set,
 * on failure. */
OP_MUST_CHECK bool op_extent_copy(const struct op_extent *extent, int fd);

#endif
