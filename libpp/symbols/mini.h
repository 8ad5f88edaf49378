/* MiniDebugInfo: a stripped binary's symbols, as an xz-compressed ELF file. */
#ifndef PP_MINI_H
#define PP_MINI_H

#include "libop/elf.h"

struct pp_mini_debug {
	struct op_elf elf;
	struct op_buffer bytes;
};

/**
 * Unpack @binary's into the zeroed @mini, and close that in any case. False if
 * there is none, or it is damaged or too large.
 */
OP_MUST_CHECK bool pp_mini_debug_open(struct pp_mini_debug *mini,
				      const struct op_elf *binary);

void pp_mini_debug_close(struct pp_mini_debug *mini);

#endif
