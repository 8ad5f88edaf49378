/*
 * A machine instruction, reduced to where it goes next and what it does to the
 * few registers that a return depends on.
 */
#ifndef OPD_UNWIND_INSTRUCTION_H
#define OPD_UNWIND_INSTRUCTION_H

#include "libop/cursor.h"

/** Decoders may look this far before and after an instruction's start. */
#define OPD_INSTRUCTION_REACH 16

enum opd_role {
	OPD_OTHER, /* any other register, or an unknown value */
	OPD_SP,
	OPD_FP,
	OPD_SECOND_FP, /* Thumb code has its own */
	OPD_LINK,      /* on x86, the address that `ret` has popped */
	OPD_ROLE_COUNT
};

enum opd_flow {
	OPD_FLOW_NEXT,
	OPD_FLOW_CALL,
	OPD_FLOW_SYSTEM_CALL,
	OPD_FLOW_JUMP,
	OPD_FLOW_BRANCH,   /* to the target or to the next instruction */
	OPD_FLOW_RETURN,   /* to OPD_LINK, at once or after a tail call */
	OPD_FLOW_PROLOGUE, /* pushes a frame record under the return address */
	OPD_FLOW_UNKNOWN,  /* a trap, a computed jump, or not understood */
};

enum opd_effect_kind {
	OPD_SET,   /* role = base + offset */
	OPD_LOAD,  /* role = memory[base + offset] */
	OPD_STORE, /* memory[base + offset] = role */
};

struct opd_effect {
	enum opd_effect_kind kind;
	enum opd_role role, base;
	int64_t offset;
};

struct opd_instruction {
	enum opd_flow flow;
	int64_t distance; /* from the next instruction to the target */
	unsigned effect_count;
	struct opd_effect effects[6]; /* in order */
};

static inline void opd_add_effect(struct opd_instruction *instruction,
				  enum opd_effect_kind kind, enum opd_role role,
				  enum opd_role base, int64_t offset)
{
	instruction->effects[instruction->effect_count++] =
		(struct opd_effect){ kind, role, base, offset };
}

static inline uint32_t opd_field(uint32_t word, unsigned low, unsigned width)
{
	return word >> low & ((UINT32_C(1) << width) - 1);
}

static inline int64_t opd_signed_field(uint32_t word, unsigned low,
				       unsigned width)
{
	int64_t sign = INT64_C(1) << (width - 1);
	return (opd_field(word, low, width) ^ sign) - sign;
}

void opd_decode_x86(struct op_cursor *code, bool wide,
		    struct opd_instruction *instruction);
void opd_decode_aarch64(struct op_cursor *code,
			struct opd_instruction *instruction);

#endif
