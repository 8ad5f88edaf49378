#include "daemon/unwind/cfi.h"

#define MAX_REMEMBERED 16

enum {
	CFA_NOP,
	CFA_SET_LOC,
	CFA_ADVANCE_LOC1,
	CFA_ADVANCE_LOC2,
	CFA_ADVANCE_LOC4,
	CFA_OFFSET_EXTENDED,
	CFA_RESTORE_EXTENDED,
	CFA_UNDEFINED,
	CFA_SAME_VALUE,
	CFA_REGISTER,
	CFA_REMEMBER_STATE,
	CFA_RESTORE_STATE,
	CFA_DEF_CFA,
	CFA_DEF_CFA_REGISTER,
	CFA_DEF_CFA_OFFSET,
	CFA_DEF_CFA_EXPRESSION,
	CFA_EXPRESSION,
	CFA_OFFSET_EXTENDED_SF,
	CFA_DEF_CFA_SF,
	CFA_DEF_CFA_OFFSET_SF,
	CFA_VAL_OFFSET,
	CFA_VAL_OFFSET_SF,
	CFA_VAL_EXPRESSION,
	CFA_AARCH64_NEGATE_RA_STATE_WITH_PC = 0x2c,
	CFA_AARCH64_NEGATE_RA_STATE,
	CFA_GNU_ARGS_SIZE,
	CFA_GNU_NEGATIVE_OFFSET_EXTENDED,
	/* These three hold an operand in their low six bits. */
	CFA_ADVANCE_LOC = 0x40,
	CFA_OFFSET = 0x80,
	CFA_RESTORE = 0xc0,
};

struct interpreter {
	const struct op_fde *fde;
	const struct opd_architecture *arch;
	struct op_cursor in; /* fails on any damage */
	uint64_t location;
	struct opd_row *row;
	struct opd_row initial; /* as the CIE leaves it */
	unsigned depth;
	struct opd_row *remembered;
};

static int32_t narrow(struct interpreter *it, uint64_t offset)
{
	if ((int64_t)offset != (int32_t)offset)
		op_cursor_fail(&it->in);
	return (int32_t)offset;
}

static int32_t factor(struct interpreter *it, uint64_t number)
{
	return narrow(it, number * (uint64_t)it->fde->cie.data_alignment);
}

static uint8_t read_column(struct interpreter *it)
{
	uint64_t column = op_read_uleb(&it->in);
	return column < it->arch->column_count ? column : OPD_MAX_COLUMNS;
}

static void read_expression(struct interpreter *it, enum opd_source_kind kind,
			    struct opd_source *source)
{
	uint64_t size = op_read_uleb(&it->in);
	if (size > UINT8_MAX)
		op_cursor_fail(&it->in);
	source->kind = kind;
	source->expression_size = size;
	source->expression = op_read_bytes(&it->in, size);
}

static struct opd_source read_source(struct interpreter *it, uint8_t opcode)
{
	struct op_cursor *in = &it->in;
	struct opd_source source = { .kind = OPD_AT_OFFSET };
	switch (opcode) {
	case CFA_OFFSET_EXTENDED:
	case CFA_OFFSET_EXTENDED_SF:
		source.offset = factor(
			it, op_read_leb(in, opcode == CFA_OFFSET_EXTENDED_SF));
		break;
	case CFA_GNU_NEGATIVE_OFFSET_EXTENDED:
		source.offset = factor(it, -op_read_uleb(in));
		break;
	case CFA_VAL_OFFSET:
	case CFA_VAL_OFFSET_SF:
		source.kind = OPD_IS_OFFSET;
		source.offset = factor(
			it, op_read_leb(in, opcode == CFA_VAL_OFFSET_SF));
		break;
	case CFA_UNDEFINED:
		source.kind = OPD_UNDEFINED;
		break;
	case CFA_SAME_VALUE:
		source.kind = OPD_UNCHANGED;
		break;
	case CFA_REGISTER:
		source.kind = OPD_IS_REGISTER;
		source.column = read_column(it);
		break;
	case CFA_EXPRESSION:
		read_expression(it, OPD_AT_EXPRESSION, &source);
		break;
	case CFA_VAL_EXPRESSION:
		read_expression(it, OPD_IS_EXPRESSION, &source);
		break;
	default:
		op_cursor_fail(in);
	}
	return source;
}

/* Rules for other registers, such as vector ones, are read and dropped. */
static void define_column(struct interpreter *it, uint8_t column,
			  uint8_t opcode)
{
	if (column >= it->arch->column_count) {
		if (opcode != CFA_RESTORE_EXTENDED)
			read_source(it, opcode);
	} else if (opcode == CFA_RESTORE_EXTENDED) {
		it->row->columns[column] = it->initial.columns[column];
	} else {
		it->row->columns[column] = read_source(it, opcode);
	}
}

static void define_cfa(struct interpreter *it, uint8_t opcode)
{
	struct opd_row *row = it->row;
	struct opd_source *cfa = &row->cfa;
	if (opcode == CFA_DEF_CFA_EXPRESSION) {
		read_expression(it, OPD_IS_EXPRESSION, cfa);
	} else if (opcode != CFA_DEF_CFA_OFFSET &&
		   opcode != CFA_DEF_CFA_OFFSET_SF) {
		cfa->kind = OPD_IS_REGISTER;
		cfa->column = read_column(it);
	}
	if (opcode == CFA_DEF_CFA || opcode == CFA_DEF_CFA_OFFSET)
		cfa->offset = narrow(it, op_read_uleb(&it->in));
	else if (opcode == CFA_DEF_CFA_SF || opcode == CFA_DEF_CFA_OFFSET_SF)
		cfa->offset = factor(it, op_read_sleb(&it->in));

	bool size_known =
		cfa->kind == OPD_IS_REGISTER && cfa->column == it->arch->sp;
	row->largest_frame = size_known
				     ? OP_MAX(row->largest_frame, cfa->offset)
				     : INT32_MAX;
}

static void advance(struct interpreter *it, uint64_t delta)
{
	it->location += delta * it->fde->cie.code_alignment;
}

static void execute_extended(struct interpreter *it, uint8_t opcode)
{
	struct op_cursor *in = &it->in;
	switch (opcode) {
	case CFA_NOP:
	/* Return addresses are stripped whether they are signed or not. */
	case CFA_AARCH64_NEGATE_RA_STATE:
	case CFA_AARCH64_NEGATE_RA_STATE_WITH_PC:
		break;
	case CFA_GNU_ARGS_SIZE:
		op_read_uleb(in);
		break;
	case CFA_SET_LOC:
		it->location = op_cie_read_address(&it->fde->cie, in,
						   it->fde->program_address);
		break;
	case CFA_ADVANCE_LOC1:
		advance(it, op_read_u8(in));
		break;
	case CFA_ADVANCE_LOC2:
		advance(it, op_read_u16(in));
		break;
	case CFA_ADVANCE_LOC4:
		advance(it, op_read_u32(in));
		break;
	case CFA_REMEMBER_STATE:
		if (it->depth < MAX_REMEMBERED)
			it->remembered[it->depth++] = *it->row;
		else
			op_cursor_fail(in);
		break;
	case CFA_RESTORE_STATE:
		if (it->depth)
			*it->row = it->remembered[--it->depth];
		else
			op_cursor_fail(in);
		break;
	case CFA_DEF_CFA:
	case CFA_DEF_CFA_SF:
	case CFA_DEF_CFA_REGISTER:
	case CFA_DEF_CFA_OFFSET:
	case CFA_DEF_CFA_OFFSET_SF:
	case CFA_DEF_CFA_EXPRESSION:
		define_cfa(it, opcode);
		break;
	default:
		define_column(it, read_column(it), opcode);
	}
}

static bool run(struct interpreter *it, struct op_cursor program,
		uint64_t address)
{
	it->in = program;
	while (op_cursor_left(&it->in) && it->location <= address) {
		uint8_t opcode = op_read_u8(&it->in), operand = opcode & 0x3f;
		if (opcode >= CFA_RESTORE)
			define_column(it, operand, CFA_RESTORE_EXTENDED);
		else if (opcode >= CFA_OFFSET)
			define_column(it, operand, CFA_OFFSET_EXTENDED);
		else if (opcode >= CFA_ADVANCE_LOC)
			advance(it, operand);
		else
			execute_extended(it, opcode);
	}
	return !it->in.failed;
}

bool opd_cfi_row(const struct op_fde *fde, uint64_t address,
		 const struct opd_architecture *arch, struct opd_row *row)
{
	struct opd_row remembered[MAX_REMEMBERED];
	struct interpreter it = { .fde = fde,
				  .arch = arch,
				  .location = fde->start,
				  .row = row,
				  .remembered = remembered };
	*row = it.initial;
	if (!run(&it, fde->cie.program, address))
		return false;
	it.initial = *row;
	return run(&it, fde->program, address) &&
	       fde->cie.return_column < arch->column_count;
}
