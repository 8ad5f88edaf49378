/*
 * ARM and Thumb code. Encodings are from the Arm Architecture Reference Manual
 * for ARMv7-A, chapters A5 and A6. A conditional instruction is taken to run,
 * which is one of the ways that the code can go. r7, r11 and lr are saved
 * before they are put to other uses, so not every such use is decoded.
 */
#include "daemon/unwind/arm.h"

/* The bits that most loads and stores share, in both instruction sets. */
enum {
	LOADS = 1 << 20,
	WRITES_BACK = 1 << 21,
	GOES_UP = 1 << 23,
	INDEXES_FIRST = 1 << 24
};

#define NO_REGISTER 16

static enum opd_role role_of(unsigned number)
{
	static const uint8_t roles[NO_REGISTER + 1] = {
		[ARM_THUMB_FP] = OPD_SECOND_FP,
		[ARM_FP] = OPD_FP,
		[ARM_SP] = OPD_SP,
		[ARM_LR] = OPD_LINK,
	};
	return roles[number];
}

static void set(struct opd_instruction *out, unsigned to, unsigned from,
		int64_t offset)
{
	if (to == ARM_PC)
		out->flow = from == ARM_LR && !offset ? OPD_FLOW_RETURN
						      : OPD_FLOW_UNKNOWN;
	else if (role_of(to))
		opd_add_effect(out, OPD_SET, role_of(to), role_of(from),
			       offset);
}

static void clobber(struct opd_instruction *out, unsigned number)
{
	set(out, number, NO_REGISTER, 0);
}

static void jump(struct opd_instruction *out, bool conditional,
		 int64_t distance)
{
	out->flow = conditional ? OPD_FLOW_BRANCH : OPD_FLOW_JUMP;
	out->distance = distance;
}

static void move_word(struct opd_instruction *out, bool loads, unsigned number,
		      unsigned base, int64_t offset)
{
	if (number == ARM_PC && loads) {
		/* PLT entries and the linker's veneers make tail calls. */
		out->flow = base == ARM_SP || base == ARM_IP || base == ARM_PC
				    ? OPD_FLOW_RETURN
				    : OPD_FLOW_UNKNOWN;
		number = base == ARM_SP ? ARM_LR : NO_REGISTER;
	}
	if (role_of(number))
		opd_add_effect(out, loads ? OPD_LOAD : OPD_STORE,
			       role_of(number), role_of(base), offset);
}

/* @word has the shared bits, and the base register in bits 16 to 19. */
static void transfer(struct opd_instruction *out, uint32_t word, unsigned first,
		     unsigned second, int64_t distance)
{
	unsigned base = opd_field(word, 16, 4);
	int64_t step = word & GOES_UP ? distance : -distance;
	int64_t offset = word & INDEXES_FIRST ? step : 0;
	move_word(out, word & LOADS, second, base, offset + 4);
	move_word(out, word & LOADS, first, base, offset);
	if (word & WRITES_BACK)
		set(out, base, base, step);
}

/* LDM, STM, PUSH, POP */
static void transfer_list(struct opd_instruction *out, uint32_t word)
{
	unsigned base = opd_field(word, 16, 4), list = opd_field(word, 0, 16);
	int64_t size = 4 * __builtin_popcount(list);
	int64_t step = word & GOES_UP ? size : -size;
	int64_t offset = OP_MIN(step, 0) +
			 (!(word & GOES_UP) == !(word & INDEXES_FIRST) ? 4 : 0);
	/* A base that is loaded would be gone before the others are. */
	if (word & LOADS && list & (OPD_BIT(base) | OPD_BIT(ARM_SP)) &&
	    (role_of(base) || list & OPD_BIT(ARM_SP))) {
		out->flow = OPD_FLOW_UNKNOWN;
		return;
	}
	for (; list; list &= list - 1, offset += 4)
		move_word(out, word & LOADS, __builtin_ctz(list), base, offset);
	if (word & WRITES_BACK)
		set(out, base, base, step);
}

/* VPUSH, VPOP and their like. */
static void transfer_floats(struct opd_instruction *out, uint32_t word)
{
	transfer(out, word, NO_REGISTER, NO_REGISTER,
		 4 * opd_field(word, 0, 8));
}

/* VLD1, VST1 and their like, which step their base unless told not to. */
static void transfer_vectors(struct opd_instruction *out, uint32_t word)
{
	if (opd_field(word, 0, 4) != ARM_PC)
		clobber(out, opd_field(word, 16, 4));
}

static uint32_t rotate_right(uint32_t value, unsigned count)
{
	return value >> count | value << (-count & 31);
}

static void decode_arm_data(uint32_t word, struct opd_instruction *out)
{
	unsigned to = opd_field(word, 12, 4), from = opd_field(word, 16, 4);
	int64_t constant = (int32_t)rotate_right(opd_field(word, 0, 8),
						 2 * opd_field(word, 8, 4));
	if ((word & 0x0ffffff0) == 0x012fff10) /* BX */
		set(out, ARM_PC, opd_field(word, 0, 4), 0);
	else if ((word & 0x0ffffff0) == 0x012fff30) /* BLX */
		out->flow = OPD_FLOW_CALL;
	else if ((word & 0x0fe00000) == 0x02800000) /* ADD */
		set(out, to, from, constant);
	else if ((word & 0x0fe00000) == 0x02400000) /* SUB */
		set(out, to, from, -constant);
	else if ((word & 0x0fe00ff0) == 0x01a00000) /* MOV */
		set(out, to, opd_field(word, 0, 4), 0);
	else if ((word & 0x01800000) != 0x01000000) /* comparisons, hints */
		clobber(out, to);
}

/* In ARM code, a load or store that indexes afterwards always writes back. */
static uint32_t with_write_back(uint32_t word)
{
	return word & INDEXES_FIRST ? word : word | WRITES_BACK;
}

/* LDRD and STRD with a constant. */
static void decode_arm_pair(uint32_t word, struct opd_instruction *out)
{
	unsigned first = opd_field(word, 12, 4);
	transfer(out, with_write_back(word) | (word & 0x20 ? 0 : LOADS), first,
		 first + 1, opd_field(word, 8, 4) << 4 | opd_field(word, 0, 4));
}

static void decode_arm_single(uint32_t word, struct opd_instruction *out)
{
	unsigned data = opd_field(word, 12, 4);
	if ((word & 0x0ff000f0) == 0x07f000f0) /* UDF */
		out->flow = OPD_FLOW_UNKNOWN;
	else if (!opd_field(word, 25, 1)) /* a constant offset */
		transfer(out, with_write_back(word),
			 opd_field(word, 22, 1) ? NO_REGISTER : data,
			 NO_REGISTER, opd_field(word, 0, 12));
	else if (word & LOADS && !opd_field(word, 4, 1))
		clobber(out, data);
}

void opd_decode_arm(struct op_cursor *code, struct opd_instruction *out)
{
	uint32_t word = op_read_u32(code);
	if ((word & 0xfe000000) == 0xfa000000 || /* BLX */
	    (word & 0x0f000000) == 0x0b000000)	 /* BL */
		out->flow = OPD_FLOW_CALL;
	else if ((word & 0xff100000) == 0xf4000000)
		transfer_vectors(out, word);
	else if (word >= 0xf0000000) /* vector arithmetic, barriers, preloads */
		return;
	else if ((word & 0x0f000000) == 0x0a000000) /* B */
		jump(out, word < 0xe0000000,
		     4 * opd_signed_field(word, 0, 24) + 4);
	else if ((word & 0x0f000000) == 0x0f000000) /* SVC */
		out->flow = OPD_FLOW_SYSTEM_CALL;
	else if ((word & 0x0e000000) == 0x0c000000)
		transfer_floats(out, word);
	else if ((word & 0x0e000000) == 0x08000000)
		transfer_list(out, word);
	else if ((word & 0x0c000000) == 0x04000000)
		decode_arm_single(word, out);
	else if ((word & 0x0e5000d0) == 0x004000d0)
		decode_arm_pair(word, out);
	else if (!(word & 0x0c000000) && (word & 0x02000090) != 0x90)
		decode_arm_data(word, out);
}

static void decode_thumb_flow(uint32_t half, struct opd_instruction *out)
{
	if ((half & 0xff80) == 0x4780) /* BLX */
		out->flow = OPD_FLOW_CALL;
	else if (half == 0x4778) /* BX PC, into a PLT entry or a veneer */
		out->flow = OPD_FLOW_RETURN;
	else if ((half & 0xff80) == 0x4700) /* BX */
		set(out, ARM_PC, opd_field(half, 3, 4), 0);
	else if ((half & 0xf500) == 0xb100) /* CBZ, CBNZ */
		jump(out, true,
		     64 * opd_field(half, 9, 1) + 2 * opd_field(half, 3, 5) +
			     2);
	else if ((half & 0xff00) == 0xdf00) /* SVC */
		out->flow = OPD_FLOW_SYSTEM_CALL;
	else if ((half & 0xff00) == 0xde00 || (half & 0xff00) == 0xbe00)
		out->flow = OPD_FLOW_UNKNOWN; /* UDF, BKPT */
	else if ((half & 0xf000) == 0xd000)   /* B.cond */
		jump(out, true, 2 * opd_signed_field(half, 0, 8) + 2);
	else if ((half & 0xf800) == 0xe000) /* B */
		jump(out, false, 2 * opd_signed_field(half, 0, 11) + 2);
}

static void decode_thumb_short(uint32_t half, struct opd_instruction *out)
{
	unsigned low = opd_field(half, 0, 3), upper = opd_field(half, 8, 3);
	unsigned any = opd_field(half, 7, 1) << 3 | low;
	int64_t byte = opd_field(half, 0, 8), three = opd_field(half, 6, 3);
	if ((half & 0xff00) == 0xb000) /* ADD SP, SUB SP */
		set(out, ARM_SP, ARM_SP, (byte & 127) * (byte & 128 ? -4 : 4));
	else if ((half & 0xf800) == 0xa800) /* ADD Rd, SP */
		set(out, upper, ARM_SP, 4 * byte);
	else if ((half & 0xfe00) == 0xb400) /* PUSH */
		transfer_list(out, 0xe92d0000 | (upper & 1) << ARM_LR | byte);
	else if ((half & 0xfe00) == 0xbc00) /* POP */
		transfer_list(out, 0xe8bd0000 | (upper & 1) << ARM_PC | byte);
	else if ((half & 0xf000) == 0x9000) /* LDR, STR at SP */
		move_word(out, half & 0x800, upper, ARM_SP, 4 * byte);
	else if ((half & 0xf000) == 0x3000) /* ADDS, SUBS */
		set(out, upper, upper, half & 0x800 ? -byte : byte);
	else if ((half & 0xfc00) == 0x1c00) /* likewise, from another */
		set(out, low, opd_field(half, 3, 3),
		    half & 0x200 ? -three : three);
	else if ((half & 0xff00) == 0x4600) /* MOV */
		set(out, any, opd_field(half, 3, 4), 0);
	else if ((half & 0xff00) == 0x4400) /* ADD of a register */
		clobber(out, any);
	else
		decode_thumb_flow(half, out);
}

static void decode_thumb_branch(uint32_t word, struct opd_instruction *out)
{
	uint32_t sign = opd_field(word, 26, 1), low = opd_field(word, 0, 11);
	uint32_t j1 = opd_field(word, 13, 1), j2 = opd_field(word, 11, 1);
	uint32_t far = sign << 23 | (j1 == sign) << 22 | (j2 == sign) << 21 |
		       opd_field(word, 16, 10) << 11 | low;
	uint32_t near = sign << 19 | j2 << 18 | j1 << 17 |
			opd_field(word, 16, 6) << 11 | low;
	if (word & 0x4000) /* BL, BLX */
		out->flow = OPD_FLOW_CALL;
	else if (word & 0x1000) /* B */
		jump(out, false, 2 * opd_signed_field(far, 0, 24));
	else if (opd_field(word, 23, 3) != 7) /* B.cond */
		jump(out, true, 2 * opd_signed_field(near, 0, 20));
	else if (sign) /* UDF */
		out->flow = OPD_FLOW_UNKNOWN;
}

static void decode_thumb_data(uint32_t word, struct opd_instruction *out)
{
	unsigned to = opd_field(word, 8, 4), from = opd_field(word, 16, 4);
	uint32_t plain = opd_field(word, 26, 1) << 11 |
			 opd_field(word, 12, 3) << 8 | opd_field(word, 0, 8);
	bool repeats_a_byte = plain >= 0x100 && plain < 0x400;
	int64_t constant =
		(int32_t)(plain < 0x100 ? plain
					: rotate_right(0x80 | (plain & 0x7f),
						       plain >> 7));
	if (to == ARM_PC) /* a comparison */
		return;
	if ((word & 0xfbe00000) == 0xf1000000 && !repeats_a_byte) /* ADD */
		set(out, to, from, constant);
	else if ((word & 0xfbe00000) == 0xf1a00000 && !repeats_a_byte) /* SUB */
		set(out, to, from, -constant);
	else if ((word & 0xfbf00000) == 0xf2000000) /* ADDW */
		set(out, to, from, plain);
	else if ((word & 0xfbf00000) == 0xf2a00000) /* SUBW */
		set(out, to, from, -(int64_t)plain);
	else if ((word & 0xffef70f0) == 0xea4f0000) /* MOV */
		set(out, to, opd_field(word, 0, 4), 0);
	else
		clobber(out, to);
}

static void decode_thumb_single(uint32_t word, struct opd_instruction *out)
{
	bool whole = opd_field(word, 21, 2) == 2;
	unsigned data = whole ? opd_field(word, 12, 4) : NO_REGISTER;
	uint32_t shared = word & (LOADS | 0xf0000);
	if (opd_field(word, 23, 1) || opd_field(word, 16, 4) == ARM_PC)
		transfer(out, shared | INDEXES_FIRST | GOES_UP, data,
			 NO_REGISTER, opd_field(word, 0, 12));
	else if (opd_field(word, 11, 1))
		transfer(out,
			 shared | opd_field(word, 10, 1) * INDEXES_FIRST |
				 opd_field(word, 9, 1) * GOES_UP |
				 opd_field(word, 8, 1) * WRITES_BACK,
			 data, NO_REGISTER, opd_field(word, 0, 8));
	else if (word & LOADS)
		clobber(out, data);
}

static void decode_thumb_long(uint32_t word, struct opd_instruction *out)
{
	if ((word & 0xfe400000) == 0xe8000000)
		transfer_list(out, word);
	else if ((word & 0xfff0ffe0) == 0xe8d0f000) /* TBB, TBH */
		out->flow = OPD_FLOW_UNKNOWN;
	else if ((word & 0xfe400000) == 0xe8400000 &&
		 word & (INDEXES_FIRST | WRITES_BACK)) /* LDRD, STRD */
		transfer(out, word, opd_field(word, 12, 4),
			 opd_field(word, 8, 4), 4 * opd_field(word, 0, 8));
	else if ((word & 0xfe000000) == 0xec000000)
		transfer_floats(out, word);
	else if ((word & 0xf8008000) == 0xf0008000)
		decode_thumb_branch(word, out);
	else if ((word & 0xf8008000) == 0xf0000000 ||
		 (word & 0xfe000000) == 0xea000000)
		decode_thumb_data(word, out);
	else if ((word & 0xff100000) == 0xf9000000)
		transfer_vectors(out, word);
	else if ((word & 0xfe000000) == 0xf8000000)
		decode_thumb_single(word, out);
}

void opd_decode_thumb(struct op_cursor *code, struct opd_instruction *out)
{
	uint32_t half = op_read_u16(code);
	if (half < 0xe800)
		decode_thumb_short(half, out);
	else
		decode_thumb_long(half << 16 | op_read_u16(code), out);
}
