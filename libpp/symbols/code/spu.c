/*
 * SPU code. Only an objdump that was built for spu-elf knows the instructions;
 * without one, their words stand in for them.
 */
#include "libpp/symbols/code/decoder.h"

#include <inttypes.h>
#include <stdio.h>

#define FORMAT "elf32-spu"
#define INSTRUCTION_SIZE 4

static int put_words(const struct pp_disassembly *binary,
		     const struct op_elf *elf, struct op_buffer *reply,
		     struct op_error *err)
{
	OP_AUTO_BUFFER struct op_buffer code = { 0 };
	op_put_string(reply, FORMAT);
	for (uint32_t i = 0; i < binary->ranges.count; i++) {
		const struct pp_code_range *range = &binary->ranges.items[i];
		if (!op_elf_load(elf, range->position, range->size, &code))
			return op_reject(err, "its code is cut short");
		struct op_cursor in = op_buffer_cursor(&code);
		op_read_bytes(&in, -range->address % INSTRUCTION_SIZE);
		while (op_cursor_left(&in) >= INSTRUCTION_SIZE) {
			char text[24];
			uint64_t address = range->address + in.position;
			snprintf(text, sizeof(text), ".long\t0x%08" PRIx32,
				 op_read_u32(&in));
			pp_put_decoded(reply, (struct pp_decoded){ address, i,
								   text, "" });
		}
	}
	return 0;
}

/* Overlays share their addresses, so objdump is shown one section at a time. */
static int decode_section(const struct pp_disassembly *binary,
			  const struct op_elf *elf,
			  const struct op_elf_section *section,
			  const op_list *arguments, struct op_buffer *reply,
			  struct op_error *err)
{
	OP_AUTO(pp_disassembly_free)
	struct pp_disassembly part = { .path = binary->path,
				       .embedded_offset =
					       binary->embedded_offset };
	OP_AUTO_ARRAY OP_ARRAY(uint32_t) indexes = { 0 };
	for (uint32_t i = 0; i < binary->ranges.count; i++)
		if (binary->ranges.items[i].position - section->offset <
			    section->size &&
		    (!OP_APPEND(&part.ranges, binary->ranges.items[i]) ||
		     !OP_APPEND(&indexes, i)))
			return op_out_of_memory(err);
	if (!indexes.count)
		return 0;
	OP_AUTO_LIST op_list options = { 0 };
	bool ok = op_list_add(&options, "-j") &&
		  op_list_add(&options, section->name);
	OP_EACH(argument, arguments)
		ok = ok && op_list_add(&options, *argument);
	if (ok &&
	    pp_decode_by_objdump(&part, elf, &options, &part.reply, err) < 0)
		return -1;
	if (!ok || part.reply.failed)
		return op_out_of_memory(err);
	struct op_cursor in = op_buffer_cursor(&part.reply);
	for (op_read_string(&in); op_cursor_left(&in);) {
		struct pp_decoded instruction = pp_read_decoded(&in);
		instruction.range = indexes.items[instruction.range];
		pp_put_decoded(reply, instruction);
	}
	return 0;
}

int pp_decode_spu(const struct pp_disassembly *binary, const struct op_elf *elf,
		  const op_list *arguments, struct op_buffer *reply,
		  struct op_error *err)
{
	size_t start = reply->size;
	int result = 0;
	op_put_string(reply, FORMAT);
	OP_EACH(section, &elf->sections)
		if (result == 0 && section->flags & SHF_EXECINSTR &&
		    section->type != SHT_NOBITS)
			result = decode_section(binary, elf, section, arguments,
						reply, err);
	/* Options were meant for an objdump, so its failure is of interest. */
	if (elf->sections.count && (result == 0 || arguments->count))
		return result;
	reply->size = start;
	return put_words(binary, elf, reply, err);
}
