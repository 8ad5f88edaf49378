#include "daemon/unwind/code.h"

#define MAX_CALL_SIZE 8
#define MAX_STEPS_TO_CALL 128
#define MAX_START_UP_SIZE 256

/* A cursor at @offset, which fails if the file cannot be read there. */
static struct op_cursor code_at(struct opd_code_reader *reader, uint64_t offset)
{
	uint64_t file_size = reader->extent->size;
	uint64_t from = offset - OP_MIN(offset, OPD_INSTRUCTION_REACH);
	uint64_t to = OP_MIN(offset + OPD_INSTRUCTION_REACH, file_size);
	if (offset < file_size &&
	    (from < reader->start || to > reader->start + reader->size)) {
		reader->start = from - OP_MIN(from, sizeof(reader->window) / 8);
		reader->size = OP_MIN(sizeof(reader->window),
				      file_size - reader->start);
		reader->bytes_read += sizeof(reader->window);
		if (!op_extent_read(reader->extent, reader->start,
				    reader->window, reader->size))
			reader->size = 0;
	}
	/* AArch64's instructions are little-endian even if its data is not. */
	struct op_cursor code =
		op_cursor_over(reader->window, reader->size, false);
	op_cursor_seek(&code, offset - reader->start);
	return code;
}

struct opd_instruction opd_code_decode(struct opd_code_reader *reader,
				       uint64_t *offset)
{
	struct op_cursor code = code_at(reader, *offset);
	struct opd_instruction instruction = { 0 };
	reader->arch->decode(&code, &instruction);
	if (code.failed)
		return (struct opd_instruction){ .flow = OPD_FLOW_UNKNOWN };
	*offset = reader->start + code.position;
	return instruction;
}

bool opd_code_follows_call(struct opd_code_reader *reader, uint64_t offset)
{
	for (uint64_t size = 2; size <= MAX_CALL_SIZE; size++) {
		uint64_t end = offset - size;
		if (opd_code_decode(reader, &end).flow == OPD_FLOW_CALL &&
		    end == offset)
			return true;
	}
	return false;
}

const struct opd_trampoline *opd_code_trampoline(struct opd_code_reader *reader,
						 uint64_t offset)
{
	for (const struct opd_trampoline *trampoline =
		     reader->arch->trampolines;
	     trampoline->code; trampoline++) {
		for (unsigned stops = trampoline->stops; stops;
		     stops &= stops - 1) {
			struct op_cursor code =
				code_at(reader, offset - __builtin_ctz(stops));
			const uint8_t *bytes =
				op_read_bytes(&code, trampoline->size);
			if (bytes && memcmp(bytes, trampoline->code,
					    trampoline->size) == 0)
				return trampoline;
		}
	}
	return NULL;
}

bool opd_code_find_call(struct opd_code_reader *reader, uint64_t *offset)
{
	for (int i = 0; i < MAX_STEPS_TO_CALL; i++) {
		struct opd_instruction next = opd_code_decode(reader, offset);
		if (next.effect_count || next.flow == OPD_FLOW_RETURN ||
		    next.flow == OPD_FLOW_UNKNOWN)
			return false;
		if (next.flow == OPD_FLOW_CALL)
			return true;
		if (next.flow == OPD_FLOW_JUMP)
			*offset += next.distance;
	}
	return false;
}

bool opd_code_is_start_up(struct opd_code_reader *reader, uint64_t entry,
			  uint64_t offset)
{
	if (offset - entry >= MAX_START_UP_SIZE)
		return false;
	bool called = false;
	for (uint64_t next = entry; next - entry < MAX_START_UP_SIZE;) {
		enum opd_flow flow = opd_code_decode(reader, &next).flow;
		if (flow == OPD_FLOW_RETURN ||
		    (flow == OPD_FLOW_BRANCH && !called))
			return false;
		called |= flow == OPD_FLOW_CALL;
		/* On ARM, constants and other functions follow with no trap. */
		if ((called && reader->arch->machine == EM_ARM) ||
		    flow == OPD_FLOW_JUMP || flow == OPD_FLOW_UNKNOWN ||
		    flow == OPD_FLOW_SYSTEM_CALL)
			return called && offset < next;
	}
	return false;
}
