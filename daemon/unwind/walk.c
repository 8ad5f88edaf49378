#include "daemon/unwind/walk.h"

#include "daemon/unwind/footprint.h"
#include "daemon/unwind/table.h"

/* For a whole walk. A realigned frame takes about 8, and a PLT entry 9. */
#define MAX_EXPRESSION_STEPS 8192
/* The largest frame that is searched for return addresses. */
#define MAX_SEARCHED_WORDS 64

/* Not an end: the walk goes on. */
#define GOING OP_ACCOUNT_ATTRIBUTED

struct walk {
	const struct opd_architecture *arch;
	const struct opd_address_space *space;
	struct opd_frames *frames;

	struct opd_frame frame;
	bool in_call; /* the PC is a return address */
	struct opd_code code;
	const struct opd_rule *rule;

	/* The kernel read what is left of its chain from this record on. */
	struct op_cursor chain;
	uint64_t chain_record;
};

uint64_t opd_walk_register_mask(const struct opd_architecture *arch)
{
	uint64_t mask = 0;
	for (unsigned column = 0; column < arch->column_count; column++)
		mask |= OPD_BIT(arch->registers[column].perf_number);
	return mask;
}

static bool read_registers(struct opd_frame *frame, uint64_t mask,
			   struct op_cursor in)
{
	const struct opd_architecture *arch = frame->arch;
	uint64_t sampled[64];
	for (uint64_t left = mask; left; left &= left - 1)
		sampled[__builtin_ctzll(left)] = op_read_u64(&in);
	for (unsigned column = 0; column < arch->column_count; column++) {
		unsigned number = arch->registers[column].perf_number;
		if (mask & OPD_BIT(number))
			opd_frame_set(frame, column,
				      sampled[number] & frame->word_mask);
	}
	return !in.failed;
}

static bool locate(const struct walk *walk, uint64_t address,
		   struct opd_code *code)
{
	return walk->space->locate(walk->space->context, address, code);
}

static uint64_t strip(const struct walk *walk, uint64_t address)
{
	return walk->arch->strip ? walk->arch->strip(address) : address;
}

/*
 * Make the code at @pc the current frame, and append it. With @verify, no FDE
 * led here, so a call has to be found there.
 */
static enum op_account enter(struct walk *walk, uint64_t pc, bool verify)
{
	static const struct opd_rule no_rule = { .kind = OPD_RULE_NONE };
	struct opd_code *code = &walk->code;
	if (!locate(walk, pc - walk->in_call, code))
		return verify ? OP_ACCOUNT_STACK_NO_RULE
			      : OP_ACCOUNT_STACK_BAD_RULE;
	struct op_location location = code->location;
	walk->rule = code->table
			     ? opd_table_rule(code->table, walk->arch,
					      location.offset, walk->in_call)
			     : &no_rule;
	if (walk->rule->flags & OPD_SIGNAL)
		location.offset += walk->in_call; /* nothing was called there */
	else if (verify && code->table &&
		 !opd_table_is_call(code->table, walk->arch, location.offset))
		return OP_ACCOUNT_STACK_NO_RULE;

	struct opd_frames *frames = walk->frames;
	if (frames->count >= frames->limit)
		return OP_ACCOUNT_STACK_TOO_DEEP;
	frames->items[frames->count++] = location;
	return GOING;
}

/* Go's runtime makes up return addresses, to start and preempt goroutines. */
static bool needs_verifying(const struct opd_rule *rule)
{
	bool by_fde =
		rule->kind == OPD_RULE_ACTIONS && !(rule->flags & OPD_SCANNED);
	return !by_fde && !(rule->flags & OPD_GO);
}

/* Whether the frame, which is in a call, has set the frame pointer. */
static bool caller_has_record(const struct walk *walk)
{
	const struct opd_rule *rule = walk->rule;
	if (walk->code.generated || rule->kind == OPD_RULE_RECORD ||
	    (rule->flags & OPD_FP_AT_RECORD))
		return true;
	/* On x86, C code also saves it there to use it for something else. */
	return (rule->flags & OPD_HAS_RECORD) &&
	       (opd_has_link_register(walk->arch) || (rule->flags & OPD_GO));
}

/* The first frame of a goroutine, or of one of the runtime's threads. */
static bool is_go_root(const struct walk *walk)
{
	return walk->rule->kind == OPD_RULE_RECORD &&
	       (walk->rule->flags & OPD_GO);
}

/* Take the rest from the kernel, for as long as each frame has a record. */
static enum op_account follow_chain(struct walk *walk)
{
	walk->in_call = true;
	while (op_cursor_left(&walk->chain)) {
		enum op_account end =
			enter(walk, strip(walk, op_read_u64(&walk->chain)),
			      needs_verifying(walk->rule));
		if (end != GOING)
			return end;
		if (walk->rule->kind == OPD_RULE_OUTERMOST)
			return OP_ACCOUNT_STACK_WHOLE;
		if (!caller_has_record(walk))
			return OP_ACCOUNT_STACK_NO_RULE;
	}
	/* The kernel stops at perf_event_max_stack. */
	return is_go_root(walk) ? OP_ACCOUNT_STACK_WHOLE
				: OP_ACCOUNT_STACK_TOO_DEEP;
}

/*
 * The frame pointer is at this frame's record. Keep the kernel's chain in step
 * with the walk, and go over to it where the copy ends.
 */
static enum op_account pass_record(struct walk *walk)
{
	struct opd_frame *frame = &walk->frame;
	uint64_t record = frame->values[walk->arch->fp], unused;
	if (!op_cursor_left(&walk->chain) ||
	    !opd_frame_knows(frame, walk->arch->fp) ||
	    record != walk->chain_record)
		return GOING;
	uint64_t last = record + walk->arch->word_size;
	if (!opd_frame_read(frame, record, &walk->chain_record) ||
	    !opd_frame_read(frame, last, &unused))
		return follow_chain(walk);
	op_read_u64(&walk->chain);
	return GOING;
}

static bool may_be_return_address(const struct walk *walk, uint64_t word)
{
	struct opd_code code;
	return locate(walk, strip(walk, word) - 1, &code) &&
	       (!code.table || opd_table_is_call(code.table, walk->arch,
						 code.location.offset));
}

/* False also if the words from @from up to @to cannot all be looked at. */
static bool holds_no_return_address(struct walk *walk, uint64_t from,
				    uint64_t to)
{
	unsigned size = walk->arch->word_size;
	if (to - from > MAX_SEARCHED_WORDS * size)
		return false;
	for (uint64_t word; from < to; from += size)
		if (!opd_frame_read(&walk->frame, from, &word) ||
		    may_be_return_address(walk, word))
			return false;
	return true;
}

/* Whether a frame under @fp's has saved it beside its return address. */
static bool fp_was_inherited(struct walk *walk, uint64_t from, uint64_t fp)
{
	unsigned size = walk->arch->word_size;
	uint64_t to = OP_MIN(fp, from + MAX_SEARCHED_WORDS * size);
	for (uint64_t word; from + size < to; from += size)
		if (opd_frame_read(&walk->frame, from, &word) && word == fp &&
		    opd_frame_read(&walk->frame, from + size, &word) &&
		    may_be_return_address(walk, word))
			return true;
	return false;
}

/* Whether the stack starts with a record that an earlier call left behind. */
static bool starts_with_dead_record(struct walk *walk, uint64_t sp, uint64_t fp)
{
	uint64_t saved, own;
	/* Both were called from one frame; a live one would have saved @fp. */
	return opd_frame_read(&walk->frame, sp, &saved) &&
	       opd_frame_read(&walk->frame, fp, &own) && saved == own &&
	       saved > fp;
}

/*
 * Code that has not set the frame pointer still holds some outer frame's, and
 * following that would drop the frames between. Each of them has left a return
 * address on the way there, or in the link register.
 */
static bool fp_is_own(struct walk *walk)
{
	const struct opd_architecture *arch = walk->arch;
	struct opd_frame *frame = &walk->frame;
	uint64_t sp = frame->values[arch->sp], fp = frame->values[arch->fp];
	if (walk->rule->kind == OPD_RULE_RECORD)
		return true;
	/* JITs mostly keep it, and their frames hold stale addresses. */
	if (walk->code.generated && fp_was_inherited(walk, sp, fp))
		return false;
	if (walk->code.generated && walk->in_call)
		return true;
	if (!opd_frame_knows(frame, arch->sp))
		return false;
	if (opd_has_link_register(arch) && !walk->in_call) {
		uint64_t saved;
		return opd_frame_read(frame, fp + arch->word_size, &saved) &&
		       strip(walk, saved) ==
			       strip(walk, frame->values[arch->link]);
	}
	if (walk->code.generated && starts_with_dead_record(walk, sp, fp))
		return true;
	/* In a JIT's prologue or epilogue, it is one of the top two words. */
	if (walk->code.generated)
		fp = OP_MIN(fp, sp + 2 * arch->word_size);
	return holds_no_return_address(walk, sp, fp);
}

static enum op_account step_by_record(struct walk *walk)
{
	const struct opd_architecture *arch = walk->arch;
	struct opd_frame *frame = &walk->frame;
	unsigned size = arch->word_size;
	uint64_t record = frame->values[arch->fp], fp, pc;
	if (!opd_has_frame_records(arch) || !opd_frame_knows(frame, arch->fp))
		return OP_ACCOUNT_STACK_NO_RULE;
	if (!record && is_go_root(walk))
		return OP_ACCOUNT_STACK_WHOLE;
	/* Go keeps it just under the stack pointer on AArch64. */
	uint64_t lowest = frame->values[arch->sp] -
			  (opd_has_link_register(arch) ? size : 0);
	if (record % size || record < lowest || !fp_is_own(walk))
		return OP_ACCOUNT_STACK_NO_RULE;
	enum op_account end = pass_record(walk);
	if (end != GOING)
		return end;
	if (!opd_frame_read(frame, record, &fp) ||
	    !opd_frame_read(frame, record + size, &pc))
		return OP_ACCOUNT_STACK_TOO_LARGE;
	frame->known = 0;
	opd_frame_set(frame, arch->fp, fp);
	opd_frame_set(frame, arch->pc, pc);
	/* Only x86's record tops its frame; elsewhere this is a bound. */
	frame->values[arch->sp] = record + 2 * size;
	if (!opd_has_link_register(arch))
		frame->known |= OPD_BIT(arch->sp);
	return GOING;
}

static bool find_cfa(struct walk *walk, uint64_t *cfa)
{
	struct opd_frame *frame = &walk->frame;
	const struct opd_rule *rule = walk->rule;
	if (opd_rule_cfa(rule, frame, cfa))
		return true;
	/* A step by frame pointer has lost the stack pointer. */
	*cfa = frame->values[walk->arch->fp] - rule->record_offset;
	return (rule->flags & OPD_HAS_RECORD) && walk->in_call &&
	       opd_frame_knows(frame, walk->arch->fp) &&
	       caller_has_record(walk);
}

static enum op_account step_by_actions(struct walk *walk)
{
	const struct opd_architecture *arch = walk->arch;
	const struct opd_rule *rule = walk->rule;
	struct opd_frame *frame = &walk->frame;
	uint64_t cfa, sp = frame->values[arch->sp];
	frame->left_copy = false;
	bool found = find_cfa(walk, &cfa);
	if (op_cursor_left(&walk->chain) &&
	    ((rule->flags & OPD_FP_AT_RECORD) ||
	     (found && (rule->flags & OPD_HAS_RECORD) &&
	      frame->values[arch->fp] == cfa + rule->record_offset))) {
		enum op_account end = pass_record(walk);
		if (end != GOING)
			return end;
	}
	if (found)
		opd_rule_apply(rule, cfa, frame);
	if (!found || !opd_frame_knows(frame, arch->pc))
		return frame->left_copy ? OP_ACCOUNT_STACK_TOO_LARGE
					: OP_ACCOUNT_STACK_BAD_RULE;
	/* Only a frame that has made no call can be empty. */
	if (!(rule->flags & OPD_SIGNAL) &&
	    frame->values[arch->sp] < sp + walk->in_call)
		return OP_ACCOUNT_STACK_BAD_RULE;
	return GOING;
}

static bool is_outermost(const struct walk *walk)
{
	unsigned result = walk->arch->result;
	return walk->rule->kind == OPD_RULE_OUTERMOST ||
	       ((walk->rule->flags & OPD_AFTER_CLONE) &&
		opd_frame_knows(&walk->frame, result) &&
		!walk->frame.values[result]);
}

static void note_word(struct walk *walk, uint64_t address, bool is_fp)
{
	struct opd_footprint *footprint = walk->frames->footprint;
	uint64_t word, offset = address - walk->frame.stack_address;
	if (!opd_frame_read(&walk->frame, address, &word))
		return;
	if (footprint->count == OPD_FOOTPRINT_WORDS || offset > UINT16_MAX) {
		footprint->complete = false;
		return;
	}
	footprint->are_frame_pointers |= (uint64_t)is_fp << footprint->count;
	footprint->offsets[footprint->count] = offset;
	footprint->words[footprint->count++] = word;
}

/* A usual step reads a return address, and perhaps a frame pointer. */
static void note_step(struct walk *walk)
{
	const struct opd_architecture *arch = walk->arch;
	const struct opd_rule *rule = walk->rule;
	uint64_t cfa;
	if (rule->kind != OPD_RULE_ACTIONS || rule->flags & OPD_SIGNAL ||
	    rule->cfa.kind != OPD_IS_REGISTER ||
	    (rule->cfa.operand != arch->sp && rule->cfa.operand != arch->fp) ||
	    !opd_rule_cfa(rule, &walk->frame, &cfa)) {
		walk->frames->footprint->complete = false;
		return;
	}
	for (unsigned i = 0; i < rule->action_count; i++) {
		const struct opd_action *action = &rule->actions[i];
		bool by_link = !walk->in_call &&
			       action->kind == OPD_IS_REGISTER &&
			       action->operand == arch->link;
		if (i < rule->computed_count && !by_link)
			walk->frames->footprint->complete = false;
		else if (!by_link && (action->column == arch->pc ||
				      action->column == arch->fp))
			note_word(walk, cfa + action->offset,
				  action->column == arch->fp);
	}
}

static enum op_account step(struct walk *walk)
{
	const struct opd_rule *rule = walk->rule;
	if (is_outermost(walk))
		return OP_ACCOUNT_STACK_WHOLE;
	if (rule->kind == OPD_RULE_DAMAGED)
		return OP_ACCOUNT_STACK_BAD_RULE;
	if (walk->frames->footprint)
		note_step(walk);
	enum op_account end = rule->kind == OPD_RULE_ACTIONS
				      ? step_by_actions(walk)
				      : step_by_record(walk);
	if (end != GOING)
		return end;
	uint64_t *pc = &walk->frame.values[walk->arch->pc];
	if (walk->arch->sets[0])
		walk->arch = walk->arch->sets[*pc & 1];
	*pc = strip(walk, *pc);
	walk->in_call = !(rule->flags & OPD_SIGNAL);
	return enter(walk, *pc, needs_verifying(rule));
}

enum op_account opd_walk(const struct opd_architecture *arch, uint64_t mask,
			 const struct opd_user_state *state,
			 const struct opd_address_space *space,
			 struct opd_frames *frames)
{
	struct walk walk = {
		.arch = arch,
		.space = space,
		.frames = frames,
		.frame = { .arch = arch,
			   .word_mask =
				   UINT64_MAX >> (64 - 8 * arch->word_size),
			   .stack = state->stack,
			   .expression_steps = MAX_EXPRESSION_STEPS },
	};
	struct opd_frame *frame = &walk.frame;
	if (!read_registers(frame, mask, state->registers))
		return OP_ACCOUNT_STACK_NO_RULE;
	frame->stack =
		op_read_part(&frame->stack, op_cursor_left(&frame->stack));
	frame->stack_address = frame->values[arch->sp];
	if (opd_has_frame_records(arch))
		walk.chain = state->chain;
	walk.chain_record = frame->values[arch->fp];
	op_read_u64(&walk.chain); /* the PC */
	struct opd_footprint *footprint = frames->footprint;
	if (footprint) {
		footprint->complete = true;
		footprint->count = footprint->are_frame_pointers = 0;
		footprint->sp = frame->stack_address;
		footprint->fp = walk.chain_record;
	}

	enum op_account end = enter(&walk, frame->values[arch->pc], false);
	if (end == OP_ACCOUNT_STACK_BAD_RULE) /* no rule led here */
		return OP_ACCOUNT_STACK_NO_RULE;
	while (end == GOING)
		end = step(&walk);
	return end;
}
