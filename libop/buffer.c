#include "libop/buffer.h"

#include "libop/array.h"

void op_buffer_free(struct op_buffer *out)
{
	free(out->bytes);
	*out = (struct op_buffer){ .big_endian = out->big_endian };
}

uint8_t *op_buffer_extend(struct op_buffer *out, size_t size)
{
	/* One spare byte, so that even an empty extension has an address. */
	if (size >= out->capacity - out->size &&
	    (size >= SIZE_MAX - out->size ||
	     !op_array_grow(&out->bytes, &out->capacity, out->size + size + 1,
			    1))) {
		out->failed = true;
		return NULL;
	}
	out->size += size;
	return out->bytes + out->size - size;
}

void op_put_bytes(struct op_buffer *out, const void *bytes, size_t size)
{
	uint8_t *room = op_buffer_extend(out, size);
	if (room && size)
		memcpy(room, bytes, size);
}

void op_put_number(struct op_buffer *out, uint64_t value, size_t size)
{
	uint8_t *room = op_buffer_extend(out, size);
	for (size_t i = 0; room && i < size; i++, value >>= 8)
		room[out->big_endian ? size - 1 - i : i] = (uint8_t)value;
}

void op_put_uleb(struct op_buffer *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		op_put_number(out, value | 0x80, 1);
	op_put_number(out, value, 1);
}

void op_put_sleb(struct op_buffer *out, int64_t value)
{
	for (; value < -0x40 || value >= 0x40; value >>= 7)
		op_put_number(out, (uint64_t)value | 0x80, 1);
	op_put_number(out, (uint64_t)value & 0x7f, 1);
}

void op_put_string(struct op_buffer *out, const char *text)
{
	text = text ? text : "";
	op_put_bytes(out, text, strlen(text) + 1);
}
