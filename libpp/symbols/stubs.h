/* Decodes the few instructions of code that only passes a call on. */
#ifndef PP_STUBS_H
#define PP_STUBS_H

#include "libop/elf.h"

struct pp_stub {
	uint64_t start, size; /* in its section */
	uint64_t slot;	      /* the address of the pointer that it jumps by */
};

/**
 * Decode the entry that holds byte @position of the PLT @section, for x86,
 * AArch64, ARM or RISC-V. False for a PLT's header and for unknown code.
 */
OP_MUST_CHECK bool pp_decode_plt_entry(const struct op_elf *elf,
				       const struct op_elf_section *section,
				       uint64_t position, struct pp_stub *stub);

/** Where the function at @offset goes, if it is one jump; x86 and AArch64. */
OP_MUST_CHECK bool pp_decode_jump(const struct op_elf *elf, uint64_t offset,
				  uint64_t size, uint64_t *target);

#endif
