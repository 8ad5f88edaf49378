/*
 * The two ways to disassemble, which run in a worker. A reply is the name of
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

#endif
