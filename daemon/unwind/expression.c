#include "daemon/unwind/expression.h"

#define MAX_DEPTH 32

enum {
	DW_DEREF = 0x06,
	DW_CONST1U = 0x08,
	DW_CONST1S,
	DW_CONST2U,
	DW_CONST2S,
	DW_CONST4U,
	DW_CONST4S,
	DW_CONST8U,
	DW_CONST8S,
	DW_CONSTU,
	DW_CONSTS,
	DW_DUP,
	DW_DROP,
	DW_OVER,
	DW_PICK,
	DW_SWAP,
	DW_ROT,
	DW_ABS = 0x19,
	DW_AND,
	DW_DIV,
	DW_MINUS,
	DW_MOD,
	DW_MUL,
	DW_NEG,
	DW_NOT,
	DW_OR,
	DW_PLUS,
	DW_PLUS_UCONST,
	DW_SHL,
	DW_SHR,
	DW_SHRA,
	DW_XOR,
	DW_BRA,
	DW_EQ,
	DW_GE,
	DW_GT,
	DW_LE,
	DW_LT,
	DW_NE,
	DW_SKIP,
	DW_LIT0,
	DW_LIT31 = 0x4f,
	DW_BREG0 = 0x70,
	DW_BREG31 = 0x8f,
	DW_BREGX = 0x92,
	DW_DEREF_SIZE = 0x94,
	DW_NOP = 0x96,
};

struct machine {
	struct op_cursor in; /* fails on any error */
	struct opd_frame *frame;
	unsigned depth;
	uint64_t *stack;
};

static uint64_t fail(struct machine *m)
{
	op_cursor_fail(&m->in);
	return 0;
}

static void push(struct machine *m, uint64_t value)
{
	if (m->depth < MAX_DEPTH)
		m->stack[m->depth++] = value & m->frame->word_mask;
	else
		fail(m);
}

static uint64_t pop(struct machine *m)
{
	return m->depth ? m->stack[--m->depth] : fail(m);
}

static uint64_t pick(struct machine *m, unsigned index)
{
	return index < m->depth ? m->stack[m->depth - 1 - index] : fail(m);
}

/* Move the top value under the next @count. */
static void sink(struct machine *m, unsigned count)
{
	uint64_t top = pick(m, 0);
	if (count >= m->depth) {
		fail(m);
		return;
	}
	uint64_t *place = &m->stack[m->depth - 1 - count];
	memmove(place + 1, place, count * sizeof(*place));
	*place = top;
}

static int64_t as_signed(const struct machine *m, uint64_t value)
{
	return m->frame->arch->word_size == 8 ? (int64_t)value : (int32_t)value;
}

static uint64_t read_register(struct machine *m, uint64_t column)
{
	if (column >= OPD_MAX_COLUMNS || !opd_frame_knows(m->frame, column))
		return fail(m);
	return m->frame->values[column] + op_read_sleb(&m->in);
}

static uint64_t read_memory(struct machine *m, unsigned size)
{
	unsigned word_size = m->frame->arch->word_size;
	uint64_t word;
	if (!size || size > word_size ||
	    !opd_frame_read(m->frame, pop(m), &word))
		return fail(m);
	return m->frame->stack.big_endian
		       ? word >> 8 * (word_size - size)
		       : word & UINT64_MAX >> (64 - 8 * size);
}

static void branch(struct machine *m, bool taken)
{
	int16_t distance = (int16_t)op_read_u16(&m->in);
	if (taken)
		op_cursor_seek(&m->in, (uint64_t)m->in.position + distance);
}

static uint64_t combine(struct machine *m, uint8_t opcode)
{
	uint64_t b = pop(m), a = pop(m);
	int64_t signed_a = as_signed(m, a), signed_b = as_signed(m, b);
	switch (opcode) {
	case DW_AND:
		return a & b;
	case DW_OR:
		return a | b;
	case DW_XOR:
		return a ^ b;
	case DW_PLUS:
		return a + b;
	case DW_MINUS:
		return a - b;
	case DW_MUL:
		return a * b;
	case DW_DIV:
		if (signed_b == -1) /* could overflow */
			return -a;
		return signed_b ? (uint64_t)(signed_a / signed_b) : fail(m);
	case DW_MOD:
		return b ? a % b : fail(m);
	case DW_SHL:
		return b < 64 ? a << b : 0;
	case DW_SHR:
		return b < 64 ? a >> b : 0;
	case DW_SHRA:
		return signed_a >> OP_MIN(b, 63);
	case DW_EQ:
		return a == b;
	case DW_NE:
		return a != b;
	case DW_GE:
		return signed_a >= signed_b;
	case DW_GT:
		return signed_a > signed_b;
	case DW_LE:
		return signed_a <= signed_b;
	case DW_LT:
		return signed_a < signed_b;
	default:
		return fail(m);
	}
}

/* Run an operation that leaves one new value. */
static uint64_t produce(struct machine *m, uint8_t opcode)
{
	struct op_cursor *in = &m->in;
	if (opcode >= DW_LIT0 && opcode <= DW_LIT31)
		return opcode - DW_LIT0;
	if (opcode >= DW_BREG0 && opcode <= DW_BREG31)
		return read_register(m, opcode - DW_BREG0);
	switch (opcode) {
	case DW_CONST1U:
		return op_read_u8(in);
	case DW_CONST1S:
		return (int8_t)op_read_u8(in);
	case DW_CONST2U:
		return op_read_u16(in);
	case DW_CONST2S:
		return (int16_t)op_read_u16(in);
	case DW_CONST4U:
		return op_read_u32(in);
	case DW_CONST4S:
		return (int32_t)op_read_u32(in);
	case DW_CONST8U:
	case DW_CONST8S:
		return op_read_u64(in);
	case DW_CONSTU:
	case DW_CONSTS:
		return op_read_leb(in, opcode == DW_CONSTS);
	case DW_BREGX:
		return read_register(m, op_read_uleb(in));
	case DW_DEREF:
		return read_memory(m, m->frame->arch->word_size);
	case DW_DEREF_SIZE:
		return read_memory(m, op_read_u8(in));
	case DW_DUP:
		return pick(m, 0);
	case DW_OVER:
		return pick(m, 1);
	case DW_PICK:
		return pick(m, op_read_u8(in));
	case DW_ABS:
		return as_signed(m, pick(m, 0)) < 0 ? -pop(m) : pop(m);
	case DW_NEG:
		return -pop(m);
	case DW_NOT:
		return ~pop(m);
	case DW_PLUS_UCONST:
		return op_read_uleb(in) + pop(m);
	default:
		return combine(m, opcode);
	}
}

static void execute(struct machine *m, uint8_t opcode)
{
	switch (opcode) {
	case DW_NOP:
		break;
	case DW_DROP:
		pop(m);
		break;
	case DW_SWAP:
		sink(m, 1);
		break;
	case DW_ROT:
		sink(m, 2);
		break;
	case DW_SKIP:
		branch(m, true);
		break;
	case DW_BRA:
		branch(m, pop(m) != 0);
		break;
	default:
		push(m, produce(m, opcode));
	}
}

bool opd_evaluate(struct op_cursor program, struct opd_frame *frame,
		  const uint64_t *cfa, uint64_t *result)
{
	uint64_t stack[MAX_DEPTH];
	struct machine m = { .in = program, .frame = frame, .stack = stack };
	if (cfa)
		push(&m, *cfa);
	while (op_cursor_left(&m.in)) {
		if (!frame->expression_steps)
			return false;
		frame->expression_steps--;
		execute(&m, op_read_u8(&m.in));
	}
	*result = pop(&m);
	return !m.in.failed;
}
