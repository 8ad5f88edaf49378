#include "libop/store/block.h"

#include "libop/crc.h"

#define MAGIC "OPSB"
#define MAGIC_SIZE 4
/* Magic, version, type, length and the payload's checksum; then their own. */
#define CHECKED_SIZE 20
#define HEADER_SIZE 24

void op_block_put(struct op_buffer *out, enum op_block_type type,
		  struct op_buffer *payload)
{
	size_t start = out->size;
	op_put_bytes(out, MAGIC, MAGIC_SIZE);
	op_put_number(out, OP_STORE_VERSION, 2);
	op_put_number(out, type, 2);
	op_put_number(out, payload->size, 4);
	op_put_number(out, op_crc64(0, payload->bytes, payload->size), 8);
	out->failed |= payload->failed || payload->size > INT32_MAX;
	if (out->failed)
		return;
	op_put_number(out, op_crc64(0, out->bytes + start, CHECKED_SIZE), 4);
	op_put_bytes(out, payload->bytes, payload->size);
	payload->size = 0;
}

static bool at_sound_header(struct op_cursor file)
{
	const uint8_t *header = op_read_bytes(&file, CHECKED_SIZE);
	uint32_t check = op_read_u32(&file);
	return !file.failed && memcmp(header, MAGIC, MAGIC_SIZE) == 0 &&
	       check == (uint32_t)op_crc64(0, header, CHECKED_SIZE);
}

enum op_block_state op_block_next(struct op_cursor *file,
				  struct op_block *block)
{
	*block = (struct op_block){ .offset = file->position };
	if (!op_cursor_left(file))
		return OP_BLOCK_NO_MORE;
	if (op_cursor_left(file) >= HEADER_SIZE && !at_sound_header(*file)) {
		while (op_cursor_left(file) && !at_sound_header(*file))
			op_read_u8(file);
		return OP_BLOCK_DAMAGED;
	}
	op_read_bytes(file, MAGIC_SIZE);
	block->version = op_read_u16(file);
	block->type = op_read_u16(file);
	uint32_t size = op_read_u32(file);
	uint64_t crc = op_read_u64(file);
	op_read_u32(file);
	block->payload = op_read_part(file, size);
	if (file->failed)
		return OP_BLOCK_CUT;
	return crc == op_crc64(0, block->payload.bytes, size)
		       ? OP_BLOCK_WHOLE
		       : OP_BLOCK_DAMAGED;
}
