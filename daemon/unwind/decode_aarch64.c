/* Encodings are from the Arm Architecture Reference Manual, chapter C4. */
#include "daemon/unwind/instruction.h"

#define STP_X16_X30_PUSH 0xa9bf7bf0

/* Bits 10-11 of a single transfer, and bits 23-24 of a pair. */
enum {
	POST_INDEX = 1,
	PRE_INDEX = 3
};

static enum opd_role data_register(uint32_t word, unsigned low)
{
	uint32_t number = opd_field(word, low, 5);
	return number == 29 ? OPD_FP : number == 30 ? OPD_LINK : OPD_OTHER;
}

static enum opd_role address_register(uint32_t word, unsigned low)
{
	return opd_field(word, low, 5) == 31 ? OPD_SP
					     : data_register(word, low);
}

static void jump(struct opd_instruction *out, enum opd_flow flow, int64_t words)
{
	out->flow = flow;
	out->distance = (words - 1) * 4;
}

/* A PLT entry's last instruction. The first entry has pushed two words. */
static void leave_plt(struct op_cursor code, struct opd_instruction *out)
{
	out->flow = OPD_FLOW_RETURN;
	op_cursor_seek(&code, (uint64_t)code.position - 20);
	if (op_read_u32(&code) == STP_X16_X30_PUSH)
		opd_add_effect(out, OPD_SET, OPD_SP, OPD_SP, 16);
}

static void decode_branch(uint32_t word, const struct op_cursor *code,
			  struct opd_instruction *out)
{
	if ((word & 0xfc000000) == 0x14000000) /* B */
		jump(out, OPD_FLOW_JUMP, opd_signed_field(word, 0, 26));
	else if ((word & 0xff000000) == 0x54000000 || /* B.cond */
		 (word & 0x7e000000) == 0x34000000)   /* CBZ, CBNZ */
		jump(out, OPD_FLOW_BRANCH, opd_signed_field(word, 5, 19));
	else if ((word & 0x7e000000) == 0x36000000) /* TBZ, TBNZ */
		jump(out, OPD_FLOW_BRANCH, opd_signed_field(word, 5, 14));
	else if ((word & 0xfc000000) == 0x94000000 || /* BL */
		 (word & 0xfeff0000) == 0xd63f0000)   /* BLR, BLRAA */
		out->flow = OPD_FLOW_CALL;
	else if (word == 0xd65f03c0 ||		    /* RET */
		 (word & 0xfffffbff) == 0xd65f0bff) /* RETAA, RETAB */
		out->flow = OPD_FLOW_RETURN;
	else if ((word & 0xffffffdf) == 0xd61f0200) /* BR x16, BR x17 */
		leave_plt(*code, out);
	else if ((word & 0xffe0001f) == 0xd4000001) /* SVC */
		out->flow = OPD_FLOW_SYSTEM_CALL;
	else if ((word & 0xff000000) != 0xd5000000) /* hints, barriers, MRS */
		out->flow = OPD_FLOW_UNKNOWN;
}

/* A load or store of @count X registers; 0 for registers of other kinds. */
static void transfer(uint32_t word, unsigned count, unsigned mode,
		     int64_t offset, struct opd_instruction *out)
{
	enum opd_effect_kind kind =
		opd_field(word, 22, 1) ? OPD_LOAD : OPD_STORE;
	enum opd_role base = address_register(word, 5);
	int64_t first = mode == POST_INDEX ? 0 : offset;
	for (unsigned i = 0; i < count; i++) {
		/* Last to first: `ldp x29, x30, [x29]` overwrites its base. */
		unsigned which = count - 1 - i;
		opd_add_effect(out, kind, data_register(word, which * 10), base,
			       first + which * 8);
	}
	if (mode == POST_INDEX || mode == PRE_INDEX)
		opd_add_effect(out, OPD_SET, base, base, offset);
}

static void decode_transfer(uint32_t word, struct opd_instruction *out)
{
	if ((word & 0x3a000000) == 0x28000000) { /* LDP, STP */
		unsigned size = opd_field(word, 30, 2);
		bool vector = opd_field(word, 26, 1);
		int scale = vector ? 4 << size : size == 2 ? 8 : 4;
		transfer(word, !vector && size == 2 ? 2 : 0,
			 opd_field(word, 23, 2),
			 opd_signed_field(word, 15, 7) * scale, out);
	} else if ((word & 0x3b200000) == 0x38000000) { /* a 9-bit offset */
		transfer(word, (word & 0xff800000) == 0xf8000000,
			 opd_field(word, 10, 2), opd_signed_field(word, 12, 9),
			 out);
	} else if ((word & 0xff800000) == 0xf9000000) { /* a scaled offset */
		transfer(word, 1, 0, opd_field(word, 10, 12) * 8, out);
	}
}

static void decode_arithmetic(uint32_t word, struct opd_instruction *out)
{
	if ((word & 0xbf800000) == 0x91000000) { /* ADD, SUB of a constant */
		int64_t amount = opd_field(word, 10, 12)
				 << opd_field(word, 22, 1) * 12;
		opd_add_effect(out, OPD_SET, address_register(word, 0),
			       address_register(word, 5),
			       opd_field(word, 30, 1) ? -amount : amount);
		return;
	}
	bool may_write_sp = (word & 0x3fe00000) == 0x0b200000 || /* ADD, SUB */
			    (word & 0x7f800000) == 0x12000000;	 /* AND */
	opd_add_effect(out, OPD_SET,
		       may_write_sp ? address_register(word, 0)
				    : data_register(word, 0),
		       OPD_OTHER, 0);
}

void opd_decode_aarch64(struct op_cursor *code,
			struct opd_instruction *instruction)
{
	uint32_t word = op_read_u32(code);
	if ((word & 0x1c000000) == 0x14000000)
		decode_branch(word, code, instruction);
	else if ((word & 0x0a000000) == 0x08000000)
		decode_transfer(word, instruction);
	else if ((word & 0x1c000000) == 0x10000000 ||
		 (word & 0x0e000000) == 0x0a000000)
		decode_arithmetic(word, instruction);
	else if ((word & 0x0e000000) != 0x0e000000) /* not floating point */
		instruction->flow = OPD_FLOW_UNKNOWN;
}
