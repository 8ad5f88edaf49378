/* What the files for 32-bit ARM share. */
#ifndef OPD_UNWIND_ARM_H
#define OPD_UNWIND_ARM_H

#include "daemon/unwind/cfi.h"

enum {
	ARM_R0,
	ARM_R4 = 4,
	ARM_THUMB_FP = 7,
	ARM_FP = 11,
	ARM_IP,
	ARM_SP,
	ARM_LR,
	ARM_PC
};

void opd_decode_arm(struct op_cursor *code, struct opd_instruction *out);
void opd_decode_thumb(struct op_cursor *code, struct opd_instruction *out);

/** The architecture's `row_at_call`, from .ARM.exidx and .ARM.extab. */
bool opd_exidx_row(const struct op_elf *elf, uint64_t offset,
		   struct opd_row *row);

#endif
