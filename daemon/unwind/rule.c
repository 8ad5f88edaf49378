#include "daemon/unwind/rule.h"

#include "daemon/unwind/expression.h"

#define DW_BREG0 0x70

void opd_rule_begin(struct opd_rule_draft *draft, enum opd_rule_kind kind,
		    uint8_t flags)
{
	draft->size = sizeof(draft->rule);
	memset(draft->bytes, 0, draft->size);
	draft->rule.kind = kind;
	draft->rule.flags = flags;
}

static struct opd_action pack_source(struct opd_rule_draft *draft,
				     const struct opd_source *source)
{
	struct opd_action action = { .kind = source->kind,
				     .operand = source->column,
				     .offset = source->offset };
	if (source->kind == OPD_AT_EXPRESSION ||
	    source->kind == OPD_IS_EXPRESSION) {
		action.operand = source->expression_size;
		action.offset = draft->size;
		memcpy(draft->bytes + draft->size, source->expression,
		       source->expression_size);
		draft->size += source->expression_size;
	}
	return action;
}

/*
 * Compilers leave a register's rule in force after the epilogue has popped it.
 * A slot that the stack pointer never reached is another matter: it is in the
 * red zone, and is not in the copy.
 */
static bool may_be_popped(const struct opd_row *row, unsigned column)
{
	const struct opd_source *source = &row->columns[column];
	return source->kind == OPD_AT_EXPRESSION ||
	       (source->kind == OPD_AT_OFFSET && source->offset < 0 &&
		source->offset >= -row->largest_frame);
}

static void pack_actions(struct opd_rule_draft *draft,
			 const struct opd_row *row, uint64_t columns,
			 const struct opd_architecture *arch)
{
	struct opd_rule *rule = &draft->rule;
	for (; columns; columns &= columns - 1) {
		unsigned column = __builtin_ctzll(columns);
		struct opd_action action =
			pack_source(draft, &row->columns[column]);
		action.column = column;
		action.may_be_popped =
			!(rule->flags & (OPD_SIGNAL | OPD_SP_IS_RESTORED)) &&
			(arch->preserved & OPD_BIT(column)) &&
			may_be_popped(row, column);
		rule->actions[rule->action_count++] = action;
	}
}

static void find_record(struct opd_rule *rule, const struct opd_row *row,
			const struct opd_architecture *arch)
{
	const struct opd_source *fp = &row->columns[arch->fp];
	const struct opd_source *pc = &row->columns[arch->pc];
	if (rule->flags & OPD_SIGNAL)
		return;
	/* A realigned frame, which has a copy of its return address. */
	if (fp->kind == OPD_AT_EXPRESSION && fp->expression_size == 2 &&
	    fp->expression[0] == DW_BREG0 + arch->fp && !fp->expression[1] &&
	    row->cfa.kind == OPD_IS_EXPRESSION)
		rule->flags |= OPD_FP_AT_RECORD;
	if (fp->kind != OPD_AT_OFFSET || pc->kind != OPD_AT_OFFSET ||
	    (int64_t)pc->offset - fp->offset != arch->word_size)
		return;
	rule->flags |= OPD_HAS_RECORD;
	rule->record_offset = fp->offset;
	if (row->cfa.kind == OPD_IS_REGISTER && row->cfa.column == arch->fp &&
	    row->cfa.offset == -(int64_t)fp->offset)
		rule->flags |= OPD_FP_AT_RECORD;
}

static void pack_row(struct opd_rule_draft *draft, const struct opd_row *row,
		     const struct opd_architecture *arch)
{
	struct opd_rule *rule = &draft->rule;
	uint64_t computed = 0, saved = 0;
	for (unsigned column = 0; column < arch->column_count; column++) {
		uint8_t kind = row->columns[column].kind;
		if (kind == OPD_UNCHANGED)
			rule->unchanged |= OPD_BIT(column) & arch->preserved;
		else if (kind == OPD_AT_OFFSET)
			saved |= OPD_BIT(column);
		else if (kind != OPD_UNDEFINED)
			computed |= OPD_BIT(column);
	}
	if ((computed | saved) & OPD_BIT(arch->sp))
		rule->flags |= OPD_SP_IS_RESTORED;
	draft->size += __builtin_popcountll(computed | saved) *
		       sizeof(struct opd_action);
	rule->cfa = pack_source(draft, &row->cfa);
	pack_actions(draft, row, computed, arch);
	rule->computed_count = rule->action_count;
	pack_actions(draft, row, saved, arch);
	find_record(rule, row, arch);
}

void opd_rule_pack(struct opd_rule_draft *draft, const struct opd_row *row,
		   unsigned return_column, uint8_t flags,
		   const struct opd_architecture *arch)
{
	struct opd_source pc = row->columns[return_column];
	if (pc.kind == OPD_UNDEFINED) {
		opd_rule_begin(draft, OPD_RULE_OUTERMOST, 0);
		return;
	}
	if (row->cfa.kind == OPD_UNCHANGED ||
	    (pc.kind == OPD_UNCHANGED && return_column == arch->pc)) {
		opd_rule_begin(draft, OPD_RULE_DAMAGED, 0);
		return;
	}
	if (pc.kind == OPD_UNCHANGED)
		pc = (struct opd_source){ .kind = OPD_IS_REGISTER,
					  .column = return_column };
	struct opd_row with_pc = *row;
	with_pc.columns[return_column].kind = OPD_UNDEFINED;
	with_pc.columns[arch->pc] = pc;
	/* glibc's AArch64 resolver leaves the PLT's two words out of its CFA.
	 */
	if (opd_has_link_register(arch) && pc.kind == OPD_AT_OFFSET &&
	    pc.offset == arch->word_size &&
	    row->columns[arch->sp].kind == OPD_UNCHANGED)
		with_pc.columns[arch->sp] =
			(struct opd_source){ .kind = OPD_IS_OFFSET,
					     .offset = 2 * arch->word_size };
	opd_rule_begin(draft, OPD_RULE_ACTIONS, flags);
	pack_row(draft, &with_pc, arch);
}

/* An action's value, or the address of it. @cfa is NULL for the CFA's own. */
static bool compute(const struct opd_rule *rule,
		    const struct opd_action *action, struct opd_frame *frame,
		    const uint64_t *cfa, uint64_t *value)
{
	if (action->kind == OPD_IS_REGISTER) {
		*value = (frame->values[action->operand] + action->offset) &
			 frame->word_mask;
		return opd_frame_knows(frame, action->operand);
	}
	if (action->kind == OPD_IS_OFFSET && cfa) {
		*value = (*cfa + action->offset) & frame->word_mask;
		return true;
	}
	struct op_cursor program =
		op_cursor_over((const uint8_t *)rule + action->offset,
			       action->operand, frame->stack.big_endian);
	return opd_evaluate(program, frame, cfa, value);
}

bool opd_rule_cfa(const struct opd_rule *rule, struct opd_frame *frame,
		  uint64_t *cfa)
{
	return compute(rule, &rule->cfa, frame, NULL, cfa);
}

/* Where the frame lies. It is all of memory if the stack pointer is unknown. */
struct extent {
	uint64_t start, size;
};

static inline bool load(const struct opd_action *action, uint64_t slot,
			struct extent live, struct opd_frame *frame,
			uint64_t *value)
{
	if (slot - live.start < live.size || !action->may_be_popped)
		return opd_frame_read(frame, slot, value);
	*value = frame->values[action->column];
	return opd_frame_knows(frame, action->column);
}

void opd_rule_apply(const struct opd_rule *rule, uint64_t cfa,
		    struct opd_frame *frame)
{
	unsigned sp = frame->arch->sp;
	struct extent live = { 0, UINT64_MAX };
	if (opd_frame_knows(frame, sp))
		live = (struct extent){ frame->values[sp],
					cfa - frame->values[sp] };
	uint64_t known = frame->known & rule->unchanged;

	/* These read registers, so none changes until all are worked out. */
	uint64_t computed[OPD_MAX_COLUMNS];
	unsigned computed_count = rule->computed_count;
	for (unsigned i = 0; i < computed_count; i++) {
		const struct opd_action *action = &rule->actions[i];
		uint64_t value = 0;
		if (compute(rule, action, frame, &cfa, &value) &&
		    (action->kind != OPD_AT_EXPRESSION ||
		     load(action, value, live, frame, &value)))
			known |= OPD_BIT(action->column);
		computed[i] = value;
	}
	for (unsigned i = 0; i < computed_count; i++)
		frame->values[rule->actions[i].column] = computed[i];

	const struct opd_action *end = rule->actions + rule->action_count;
	for (const struct opd_action *action = rule->actions + computed_count;
	     action < end; action++) {
		uint64_t value;
		if (load(action, cfa + action->offset, live, frame, &value)) {
			frame->values[action->column] = value;
			known |= OPD_BIT(action->column);
		}
	}
	frame->known = known;
	if (!(rule->flags & OPD_SP_IS_RESTORED))
		opd_frame_set(frame, sp, cfa);
}
