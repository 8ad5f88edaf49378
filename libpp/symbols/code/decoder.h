/*
 * The ways to disassemble, which run in a worker. A reply is the name of
 * the file format and then the instructions, by range and address.
 */
#ifndef PP_DECODER_H
#define PP_DECODER_H

#include "libop/elf.h"
#include "libpp/symbols/code/disassemble.h"

static inline void pp_put_decoded(struct op_buffer *reply,
				  struct pp_decoded instruction)
{
	op_put_uleb(reply, instruction.range);
	op_put_uleb(reply, instruction.address);
	op_put_string(reply, instruction.text);
	op_put_string(reply, instruction.remarks);
}

static inline struct pp_decoded pp_read_decoded(struct op_cursor *in)
{
	struct pp_decoded instruction = { .range = op_read_uleb(in) };
	instruction.address = op_read_uleb(in);
	instruction.text = op_read_string(in);
	instruction.remarks = op_read_string(in);
	return instruction;
}

/** 1: done; 0: libopcodes lacks the architecture, and @reply is untouched. */
OP_MUST_CHECK int pp_decode_in_process(const struct pp_disassembly *binary,
				       const struct op_elf *elf,
				       struct op_buffer *reply,
				       struct op_error *err);

OP_MUST_CHECK int pp_decode_by_objdump(const struct pp_disassembly *binary,
				       const struct op_elf *elf,
				       const op_list *arguments,
				       struct op_buffer *reply,
				       struct op_error *err);

/** By the SPU's own objdump if there is one, else as bare words. */
OP_MUST_CHECK int pp_decode_spu(const struct pp_disassembly *binary,
				const struct op_elf *elf,
				const op_list *arguments,
				struct op_buffer *reply, struct op_error *err);

#endif
