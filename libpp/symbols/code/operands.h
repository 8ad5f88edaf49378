/* Names for the addresses in instructions, as objdump spells them. */
#ifndef PP_OPERANDS_H
#define PP_OPERANDS_H

#include "libop/array.h"
#include "libop/buffer.h"

#include <dis-asm.h>

struct pp_placed_symbol {
	uint64_t address;
	asymbol *symbol;
};

/** Start as `{ .file = file }`. The symbols belong to the files. */
struct pp_operand_names {
	bfd *file;
	/** By address, and the best name for an address first. */
	OP_ARRAY(asymbol *) symbols;
	OP_ARRAY(arelent *) relocations; /* dynamic ones, by address */

	/* Private. */
	OP_ARRAY(struct pp_placed_symbol) names; /* one for an address */
	asymbol **all, **exported, **separate, *stubs;
};

/**
 * Read the symbols of the file and of its @debug file, which may be NULL. A
 * damaged table is left out. @decoder says which symbols are fit to be shown.
 * False when memory runs out.
 */
OP_MUST_CHECK bool pp_operand_names_load(struct pp_operand_names *names,
					 bfd *debug, disassemble_info *decoder);

void pp_operand_names_free(struct pp_operand_names *names);

/** The symbol that starts at @address, or NULL. */
asymbol *pp_symbol_at(const struct pp_operand_names *names, uint64_t address);

/** The index in `symbols` of the last one at or below @address, or -1. */
int pp_symbol_index_below(const struct pp_operand_names *names,
			  uint64_t address);

/** Append "11c1 <crush+0x38>", with no NUL. */
void pp_put_operand(const struct pp_operand_names *names, uint64_t address,
		    struct op_buffer *out);

#endif
