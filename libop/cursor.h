/*
 * The bounds-checked cursor that every binary parser reads through. A read
 * past the end yields zero and sets `failed`, which stays set: read a whole
 * record, then check once. The cursor borrows its bytes.
 */
#ifndef OP_CURSOR_H
#define OP_CURSOR_H

#include "libop/compiler.h"

#include <string.h>

#define OP_HOST_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

struct op_cursor {
	const uint8_t *bytes;
	size_t position, size;
	bool big_endian;
	bool failed;
};

static inline struct op_cursor op_cursor_over(const void *bytes, size_t size,
					      bool big_endian)
{
	/* GCC builds an initializer in memory, and stalls on reading it back.
	 */
	struct op_cursor in;
	/* Never NULL, so that op_read_bytes() is NULL on failure alone. */
	in.bytes = bytes ? bytes : "";
	in.position = 0;
	in.size = size;
	in.big_endian = big_endian;
	in.failed = false;
	return in;
}

static inline size_t op_cursor_left(const struct op_cursor *in)
{
	return in->size - in->position;
}

/** Give up on @in, as after a read past its end. */
static inline void op_cursor_fail(struct op_cursor *in)
{
	in->position = in->size;
	in->failed = true;
}

static inline void op_cursor_seek(struct op_cursor *in, uint64_t position)
{
	if (position > in->size || in->failed)
		op_cursor_fail(in);
	else
		in->position = position;
}

/** Step over @size bytes and point to them; NULL if fewer are left. */
static inline const uint8_t *op_read_bytes(struct op_cursor *in, uint64_t size)
{
	if (__builtin_expect(size > op_cursor_left(in), 0)) {
		op_cursor_fail(in);
		return NULL;
	}
	in->position += size;
	return in->bytes + in->position - size;
}

/** Step over @size bytes and return a cursor over them alone. */
static inline struct op_cursor op_read_part(struct op_cursor *in, uint64_t size)
{
	const uint8_t *bytes = op_read_bytes(in, size);
	struct op_cursor part =
		op_cursor_over(bytes, bytes ? size : 0, in->big_endian);
	part.failed = in->failed;
	return part;
}

static inline uint8_t op_read_u8(struct op_cursor *in)
{
	const uint8_t *byte = op_read_bytes(in, 1);
	return byte ? *byte : 0;
}

#define OP_DEFINE_READ(bits)                                               \
	static inline uint##bits##_t op_read_u##bits(struct op_cursor *in) \
	{                                                                  \
		uint##bits##_t value = 0;                                  \
		const uint8_t *bytes = op_read_bytes(in, sizeof(value));   \
		if (bytes)                                                 \
			memcpy(&value, bytes, sizeof(value));              \
		return in->big_endian == OP_HOST_BIG_ENDIAN                \
			       ? value                                     \
			       : __builtin_bswap##bits(value);             \
	}

/* op_read_u16(), op_read_u32() and op_read_u64() */
OP_DEFINE_READ(16)
OP_DEFINE_READ(32)
OP_DEFINE_READ(64)

/** Read an address-sized value: 8 bytes if @wide, else 4. */
static inline uint64_t op_read_word(struct op_cursor *in, bool wide)
{
	return wide ? op_read_u64(in) : op_read_u32(in);
}

/* LEB128 of at most ten bytes. */
static inline uint64_t op_read_leb(struct op_cursor *in, bool is_signed)
{
	uint64_t value = 0;
	for (unsigned shift = 0; shift < 64;) {
		uint8_t byte = op_read_u8(in);
		value |= (uint64_t)(byte & 0x7f) << shift;
		shift += 7;
		if (byte & 0x80)
			continue;
		if (is_signed && shift < 64 && (byte & 0x40))
			value |= UINT64_MAX << shift;
		return value;
	}
	op_cursor_fail(in);
	return 0;
}

static inline uint64_t op_read_uleb(struct op_cursor *in)
{
	return op_read_leb(in, false);
}

static inline int64_t op_read_sleb(struct op_cursor *in)
{
	return (int64_t)op_read_leb(in, true);
}

/** Read a string that ends in a NUL; "" on failure. */
static inline const char *op_read_string(struct op_cursor *in)
{
	const char *text = (const char *)in->bytes + in->position;
	return op_read_bytes(in, strnlen(text, op_cursor_left(in)) + 1) ? text
									: "";
}

#endif
