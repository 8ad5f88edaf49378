/* Encodings are from Intel's Software Developer's Manual, volume 2. */
#include "daemon/unwind/instruction.h"

#define MAX_LENGTH 15

/*
 * What follows each opcode: `.` nothing, `m` a ModRM operand, and a constant
 * of `b` one byte, `w` two, `z` up to four, `v` up to eight, `a` an address.
 * A capital has the operand and the constant; `g` depends on the operand.
 * `p` is a prefix, and `x` has no place in the flow of ordinary code.
 */
static const char one_byte_forms[] = "mmmmbzxxmmmmbzxx"
				     "mmmmbzxxmmmmbzxx"
				     "mmmmbzpxmmmmbzpx"
				     "mmmmbzpxmmmmbzpx"
				     "................"
				     "................"
				     "xxxmppppzZbBxxxx"
				     "bbbbbbbbbbbbbbbb"
				     "BZxBmmmmmmmmmmmm"
				     "..........x....."
				     "aaaa....bz......"
				     "bbbbbbbbvvvvvvvv"
				     "BBw.xxBZx.xxxbxx"
				     "mmmmxxx.mmmmmmmm"
				     "bbbbxxxxzzxbxxxx"
				     "pxppx.gg......mm";
static const char two_byte_forms[] = "xmxxx.xxxxxxxmxx"
				     "mmmmmmmmmmmmmmmm"
				     "xxxxxxxxmmmmmmmm"
				     "x.xxxxxxxxxxxxxx"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "BBBBmmm.mmmmmmmm"
				     "zzzzzzzzzzzzzzzz"
				     "mmmmmmmmmmmmmmmm"
				     "xx.mBmxxxxxmBmmm"
				     "mmmmmmmmmxBmmmmm"
				     "mmBmBBBm........"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmx";

enum {
	REX_B = 1,
	REX_X = 2,
	REX_R = 4,
	REX_W = 8
};
enum {
	BX = 3,
	SP,
	BP,
	NO_REGISTER = 16
};

struct parts {
	bool wide;
	bool short_operand, short_address, vector;
	uint8_t rex;
	uint8_t map; /* 0; 1 after 0F; 2 after 0F 38; 3 after 0F 3A */
	uint8_t opcode;
	uint8_t modrm;
	uint8_t reg;  /* a register, or more of the opcode */
	uint8_t base; /* the register operand, or a memory operand's base */
	bool memory, indexed;
	int32_t displacement, constant;
};

static int word_size(const struct parts *x)
{
	return x->wide ? 8 : 4;
}

static void read_prefixes(struct op_cursor *code, struct parts *x)
{
	x->opcode = op_read_u8(code);
	for (int i = 0; i < MAX_LENGTH && one_byte_forms[x->opcode] == 'p';
	     i++) {
		x->short_operand |= x->opcode == 0x66;
		x->short_address |= x->opcode == 0x67;
		x->opcode = op_read_u8(code);
	}
	if (x->wide && (x->opcode & 0xf0) == 0x40) {
		x->rex = x->opcode;
		x->opcode = op_read_u8(code);
	}
}

/* Returns the opcode's form. */
static char read_opcode(struct op_cursor *code, struct parts *x)
{
	read_prefixes(code, x);
	x->vector = x->opcode == 0xc4 || x->opcode == 0xc5 || x->opcode == 0x62;
	if (x->vector) { /* VEX or EVEX */
		uint8_t first = op_read_u8(code);
		x->map = x->opcode == 0xc5 ? 1 : first & 7;
		op_read_bytes(code, (x->opcode != 0xc5) + (x->opcode == 0x62));
	} else if (x->opcode == 0x0f) {
		struct op_cursor ahead = *code;
		uint8_t second = op_read_u8(&ahead);
		x->map = second == 0x38 ? 2 : second == 0x3a ? 3 : 1;
		op_read_bytes(code, x->map > 1);
	} else {
		return one_byte_forms[x->opcode];
	}
	x->opcode = op_read_u8(code);
	if (x->map == 1)
		return two_byte_forms[x->opcode];
	return x->map == 2 ? 'm' : x->map == 3 ? 'B' : 'x';
}

static void read_operand(struct op_cursor *code, struct parts *x)
{
	x->modrm = op_read_u8(code);
	unsigned mode = x->modrm >> 6, base = x->modrm & 7;
	x->reg = (x->modrm >> 3 & 7) | (x->rex & REX_R ? 8 : 0);
	x->memory = mode != 3;
	if (x->memory && base == SP) {
		uint8_t sib = op_read_u8(code);
		x->indexed = (sib >> 3 & 7) != SP || (x->rex & REX_X);
		base = sib & 7;
	}
	bool no_base = mode == 0 && base == BP;
	x->base = no_base ? NO_REGISTER : base | (x->rex & REX_B ? 8 : 0);
	if (mode == 1)
		x->displacement = (int32_t)(int8_t)op_read_u8(code);
	else if (mode == 2 || no_base)
		x->displacement = (int32_t)op_read_u32(code);
}

static void read_constant(struct op_cursor *code, char form, struct parts *x)
{
	if (form == 'g' && (x->reg & 7) < 2) /* TEST */
		form = x->opcode & 1 ? 'z' : 'b';
	if (form == 'v' && !(x->rex & REX_W))
		form = 'z';
	if (form == 'z' && x->short_operand && !(x->rex & REX_W))
		form = 'w';
	if (form == 'b')
		x->constant = (int32_t)(int8_t)op_read_u8(code);
	else if (form == 'w')
		x->constant = op_read_u16(code);
	else if (form == 'z')
		x->constant = (int32_t)op_read_u32(code);
	else if (form == 'v' || form == 'a')
		op_read_bytes(code, word_size(x) >>
					    (form == 'a' && x->short_address));
}

static bool read_parts(struct op_cursor *code, struct parts *x)
{
	char form = read_opcode(code, x);
	if (form == 'x' || form == 'p' || (x->short_address && !x->wide))
		return false;
	if (strchr("mgBZ", form))
		read_operand(code, x);
	read_constant(code, form == 'B' ? 'b' : form == 'Z' ? 'z' : form, x);
	return !code->failed;
}

static enum opd_role role_of(unsigned number)
{
	return number == SP ? OPD_SP : number == BP ? OPD_FP : OPD_OTHER;
}

static enum opd_role role_in_opcode(const struct parts *x)
{
	return x->rex & REX_B ? OPD_OTHER : role_of(x->opcode & 7);
}

static void push(const struct parts *x, enum opd_role role,
		 struct opd_instruction *out)
{
	opd_add_effect(out, OPD_STORE, role, OPD_SP, -word_size(x));
	opd_add_effect(out, OPD_SET, OPD_SP, OPD_SP, -word_size(x));
}

static void pop(const struct parts *x, enum opd_role role,
		struct opd_instruction *out)
{
	opd_add_effect(out, OPD_LOAD, role, OPD_SP, 0);
	opd_add_effect(out, OPD_SET, OPD_SP, OPD_SP, word_size(x));
}

static void clobber(enum opd_role role, struct opd_instruction *out)
{
	opd_add_effect(out, OPD_SET, role, OPD_OTHER, 0);
}

static void decode_move(const struct parts *x, struct opd_instruction *out)
{
	bool whole = x->wide ? x->rex & REX_W : !x->short_operand;
	enum opd_role reg = role_of(x->reg), operand = role_of(x->base);
	enum opd_role source = whole && !x->indexed ? operand : OPD_OTHER;
	if (x->opcode != 0x89)
		opd_add_effect(out,
			       x->memory && x->opcode == 0x8b ? OPD_LOAD
							      : OPD_SET,
			       reg, source, x->displacement);
	else if (!x->memory)
		opd_add_effect(out, OPD_SET, operand, whole ? reg : OPD_OTHER,
			       0);
	else if (reg == OPD_FP)
		opd_add_effect(out, OPD_STORE, reg, source, x->displacement);
}

static void decode_arithmetic(const struct parts *x,
			      struct opd_instruction *out)
{
	enum {
		ADD = 0,
		SUB = 5,
		CMP = 7
	};
	enum opd_role role = x->memory ? OPD_OTHER : role_of(x->base);
	int64_t amount = x->constant;
	if (x->reg == ADD || x->reg == SUB)
		opd_add_effect(out, OPD_SET, role, role,
			       x->reg == ADD ? amount : -amount);
	else if (x->reg != CMP)
		clobber(role, out);
}

static void decode_effects(const struct parts *x, struct opd_instruction *out)
{
	uint8_t opcode = x->opcode;
	if ((opcode & 0xf8) == 0x50) {
		push(x, role_in_opcode(x), out);
	} else if ((opcode & 0xf8) == 0x58) {
		pop(x, role_in_opcode(x), out);
	} else if (opcode == 0x68 || opcode == 0x6a || opcode == 0x9c ||
		   (opcode == 0xff && x->reg == 6)) {
		push(x, OPD_OTHER, out);
	} else if (opcode == 0x8f || opcode == 0x9d) {
		pop(x, OPD_OTHER, out);
	} else if (opcode == 0xc9) { /* LEAVE */
		opd_add_effect(out, OPD_SET, OPD_SP, OPD_FP, 0);
		pop(x, OPD_FP, out);
	} else if (opcode == 0x89 || opcode == 0x8b || opcode == 0x8d) {
		decode_move(x, out);
	} else if (opcode == 0x81 || opcode == 0x83) {
		decode_arithmetic(x, out);
	} else if ((opcode & 0xf8) == 0x90 || (opcode & 0xf8) == 0xb8) {
		clobber(role_in_opcode(x), out); /* XCHG, MOV of a constant */
	} else if (opcode == 0x87 || (opcode < 0x38 && (opcode & 5) == 1)) {
		/* XCHG, or arithmetic that writes one operand or the other */
		if (opcode & 2)
			clobber(role_of(x->reg), out);
		if (!x->memory && (opcode & 7) != 3)
			clobber(role_of(x->base), out);
	}
}

/* Whether @size bytes at @position are @bytes. */
static bool code_is(struct op_cursor code, uint64_t position, const char *bytes,
		    size_t size)
{
	op_cursor_seek(&code, position);
	const uint8_t *found = op_read_bytes(&code, size);
	return found && memcmp(found, bytes, size) == 0;
}

/*
 * A jump through the GOT is a tail call. In a PLT's first entry it follows a
 * push from the GOT, and two words lie on top of the return address.
 */
static void decode_computed_jump(const struct parts *x, struct op_cursor code,
				 uint64_t start, struct opd_instruction *out)
{
	bool by_ebx = !x->wide && x->modrm == (2 << 6 | 4 << 3 | BX);
	if (x->modrm != (4 << 3 | BP) && !by_ebx) {
		out->flow = OPD_FLOW_UNKNOWN;
		return;
	}
	if (code_is(code, start - 6, by_ebx ? "\xff\xb3" : "\xff\x35", 2))
		opd_add_effect(out, OPD_SET, OPD_SP, OPD_SP, 2 * word_size(x));
	pop(x, OPD_LINK, out);
	out->flow = OPD_FLOW_RETURN;
}

static void jump(const struct parts *x, enum opd_flow flow,
		 struct opd_instruction *out)
{
	out->flow = flow;
	out->distance = x->constant;
}

static void decode_one_byte(const struct parts *x, struct op_cursor code,
			    uint64_t start, struct opd_instruction *out)
{
	uint8_t opcode = x->opcode;
	if ((opcode & 0xf0) == 0x70 || (opcode & 0xfc) == 0xe0) {
		jump(x, OPD_FLOW_BRANCH, out);
	} else if (opcode == 0xe9 || opcode == 0xeb) {
		jump(x, OPD_FLOW_JUMP, out);
	} else if (opcode == 0xe8 && !x->constant && !x->wide) {
		push(x, OPD_OTHER, out); /* a way to read the PC */
	} else if (opcode == 0xe8 || (opcode == 0xff && x->reg == 2)) {
		out->flow = OPD_FLOW_CALL;
	} else if (opcode == 0xc2 || opcode == 0xc3) {
		pop(x, OPD_LINK, out);
		out->flow = OPD_FLOW_RETURN;
	} else if (opcode == 0xff && x->reg >= 3 && x->reg <= 5) {
		decode_computed_jump(x, code, start, out);
	} else if (opcode == 0xcd) {
		out->flow = OPD_FLOW_SYSTEM_CALL;
	} else {
		decode_effects(x, out);
	}
	/* push %rbp; mov %rsp, %rbp */
	if (x->wide ? code_is(code, start, "\x55\x48\x89\xe5", 4)
		    : code_is(code, start, "\x55\x89\xe5", 3))
		out->flow = OPD_FLOW_PROLOGUE;
}

static void decode_two_bytes(const struct parts *x, struct opd_instruction *out)
{
	if ((x->opcode & 0xf0) == 0x80)
		jump(x, OPD_FLOW_BRANCH, out);
	else if ((x->opcode & 0xf0) == 0x40) /* CMOV */
		clobber(role_of(x->reg), out);
	else if (x->opcode == 0x05)
		out->flow = OPD_FLOW_SYSTEM_CALL;
}

void opd_decode_x86(struct op_cursor *code, bool wide,
		    struct opd_instruction *instruction)
{
	uint64_t start = code->position;
	struct parts x = { .wide = wide };
	if (!read_parts(code, &x))
		instruction->flow = OPD_FLOW_UNKNOWN;
	else if (x.map == 0)
		decode_one_byte(&x, *code, start, instruction);
	else if (x.map == 1 && !x.vector)
		decode_two_bytes(&x, instruction);
}
