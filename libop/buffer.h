/*
 * A growing run of bytes, the writing twin of the cursor. When memory runs
 * out `failed` is set and stays set: write everything, then check once.
 * A zeroed buffer is empty and writes little-endian numbers.
 */
#ifndef OP_BUFFER_H
#define OP_BUFFER_H

#include "libop/cursor.h"

struct op_buffer {
	uint8_t *bytes;
	size_t size, capacity;
	bool big_endian;
	bool failed;
};

#define OP_AUTO_BUFFER OP_AUTO(op_buffer_free)

/** Release the bytes. The buffer is empty and usable afterwards. */
void op_buffer_free(struct op_buffer *out);

/** Add @size unset bytes and point to them; NULL when memory runs out. */
uint8_t *op_buffer_extend(struct op_buffer *out, size_t size);

void op_put_bytes(struct op_buffer *out, const void *bytes, size_t size);

/** Append the low @size bytes of @value. */
void op_put_number(struct op_buffer *out, uint64_t value, size_t size);

void op_put_uleb(struct op_buffer *out, uint64_t value);
void op_put_sleb(struct op_buffer *out, int64_t value);

/** Append @text and its NUL; NULL is written as "". */
void op_put_string(struct op_buffer *out, const char *text);

/** A cursor over the contents, valid until the buffer changes. */
static inline struct op_cursor op_buffer_cursor(const struct op_buffer *buffer)
{
	return op_cursor_over(buffer->bytes, buffer->size, buffer->big_endian);
}

#endif
