#include "daemon/unwind/scan.h"

#define MAX_STEPS 1024
#define MAX_PENDING 32
#define MAX_TARGETS 128

/* A register's first value plus an offset, or what memory held there. */
struct value {
	enum opd_role base; /* OPD_OTHER if the value is unknown */
	bool loaded;
	int64_t offset;
};

struct path {
	uint64_t offset;
	struct value registers[OPD_ROLE_COUNT];
	/* The last store of each register. */
	struct value slots[OPD_ROLE_COUNT], stored[OPD_ROLE_COUNT];
	bool called;
	struct value call_sp; /* the highest stack pointer of a call */
};

struct search {
	struct opd_code_reader *reader;
	bool through_calls;
	unsigned steps, pending_count, target_count;
	struct path pending[MAX_PENDING];
	uint64_t targets[MAX_TARGETS];
	bool returned, contradicted;
	/* The best finding so far, in case no path returns. */
	enum opd_scan_result result;
	struct opd_row *row;
};

static const struct value unknown;

static bool same(struct value a, struct value b)
{
	return a.base != OPD_OTHER && a.base == b.base &&
	       a.loaded == b.loaded && a.offset == b.offset;
}

static struct value first_value(enum opd_role role)
{
	return (struct value){ .base = role };
}

static struct value load(const struct path *path, struct value address)
{
	for (unsigned role = OPD_ROLE_COUNT; role--;)
		if (same(path->slots[role], address))
			return path->stored[role];
	address.loaded = true;
	return address;
}

static void apply(struct path *path, struct opd_effect effect)
{
	struct value operand = path->registers[effect.base];
	operand.offset += effect.offset;
	if (operand.loaded)
		operand = unknown;
	if (effect.kind == OPD_STORE) {
		if (operand.base == OPD_OTHER)
			return;
		for (unsigned role = 0; role < OPD_ROLE_COUNT; role++)
			if (same(path->slots[role], operand))
				path->slots[role] = unknown;
		/* Keep the caller's value in sight; the rest are spills. */
		if (!same(path->stored[effect.role],
			  first_value(effect.role)) ||
		    path->slots[effect.role].base == OPD_OTHER) {
			path->slots[effect.role] = operand;
			path->stored[effect.role] =
				path->registers[effect.role];
		}
	} else if (effect.role != OPD_OTHER) {
		path->registers[effect.role] =
			effect.kind == OPD_LOAD ? load(path, operand) : operand;
	}
}

static void note_call(struct path *path)
{
	struct value sp = path->registers[OPD_SP];
	if (sp.base != path->call_sp.base || sp.offset > path->call_sp.offset)
		path->call_sp = sp;
	path->called = true;
	path->registers[OPD_LINK] = unknown;
}

static bool describe(const struct path *path, enum opd_role role,
		     struct opd_source *source)
{
	struct value value = path->registers[role];
	struct value cfa = path->registers[OPD_SP];
	int64_t offset = value.offset - cfa.offset;
	*source = (struct opd_source){ .kind = OPD_UNCHANGED };
	if (same(value, first_value(role)))
		return true;
	source->kind = OPD_AT_OFFSET;
	source->offset = (int32_t)offset;
	return value.loaded && value.base == cfa.base && offset < 0 &&
	       offset >= INT32_MIN;
}

/*
 * A call that never returns is followed by some other function, which leaves
 * the stack as it found it. A real caller has a frame to release.
 */
static bool ran_into_next_function(const struct path *path)
{
	struct value link = path->registers[OPD_LINK];
	return link.base == path->call_sp.base &&
	       link.offset <= path->call_sp.offset;
}

static uint8_t column_of(const struct opd_architecture *arch,
			 enum opd_role role)
{
	return role == OPD_SP	? arch->sp
	       : role == OPD_FP ? arch->fp
				: arch->second_fp;
}

/* Where a frame pointer is also an ordinary register, it may well be lost. */
static bool describe_fps(const struct opd_architecture *arch,
			 const struct path *path, struct opd_row *row)
{
	if (opd_has_frame_records(arch))
		return describe(path, OPD_FP, &row->columns[arch->fp]);
	for (unsigned role = OPD_FP; role <= OPD_SECOND_FP; role++) {
		struct opd_source *fp = &row->columns[column_of(arch, role)];
		if (!describe(path, role, fp))
			*fp = (struct opd_source){ .kind = OPD_UNDEFINED };
	}
	return true;
}

/* The row of a path that is about to return. */
static bool make_row(const struct opd_architecture *arch,
		     const struct path *path, struct opd_row *row)
{
	struct value cfa = path->registers[OPD_SP];
	struct value link = path->registers[OPD_LINK];
	/* Under the stack pointer, it is the next function that has saved it.
	 */
	if (link.loaded && link.base == OPD_SP && link.offset < 0)
		return false;
	if (cfa.loaded || cfa.base == OPD_OTHER || cfa.base == OPD_LINK ||
	    cfa.offset < 0 || cfa.offset > INT32_MAX ||
	    (!opd_has_link_register(arch) && ran_into_next_function(path)))
		return false;
	struct opd_row made = { .cfa = { .kind = OPD_IS_REGISTER,
					 .column = column_of(arch, cfa.base),
					 .offset = (int32_t)cfa.offset } };
	for (unsigned column = 0; column < arch->column_count; column++)
		made.columns[column].kind = OPD_UNDEFINED;
	if (!describe_fps(arch, path, &made) ||
	    !describe(path, OPD_LINK, &made.columns[arch->link]))
		return false;
	*row = made;
	return true;
}

static void conclude_at_return(struct search *search, const struct path *path)
{
	struct opd_row row, *first = search->row;
	if (!make_row(search->reader->arch, path, &row))
		return;
	if (!search->returned)
		*first = row;
	search->contradicted |= row.cfa.column == first->cfa.column &&
				row.cfa.offset != first->cfa.offset;
	search->returned = true;
	search->result = OPD_SCAN_ROW;
}

/* Code that is about to build its frame has none yet. */
static void conclude_at_prologue(struct search *search, struct path path)
{
	if (path.called || search->result != OPD_SCAN_NOTHING)
		return;
	apply(&path, (struct opd_effect){ OPD_LOAD, OPD_LINK, OPD_SP, 0 });
	apply(&path, (struct opd_effect){ OPD_SET, OPD_SP, OPD_SP,
					  search->reader->arch->word_size });
	if (make_row(search->reader->arch, &path, search->row))
		search->result = OPD_SCAN_ROW;
}

/* False if the search has been to @target, or has been to too many. */
static bool visit(struct search *search, uint64_t target)
{
	for (unsigned i = 0; i < search->target_count; i++)
		if (search->targets[i] == target)
			return false;
	if (search->target_count == MAX_TARGETS)
		return false;
	search->targets[search->target_count++] = target;
	return true;
}

static void postpone(struct search *search, const struct path *path,
		     uint64_t target)
{
	if (search->pending_count == MAX_PENDING || !visit(search, target))
		return;
	search->pending[search->pending_count] = *path;
	search->pending[search->pending_count++].offset = target;
}

static void execute(struct search *search, struct path *path,
		    const struct opd_instruction *instruction)
{
	if (instruction->flow == OPD_FLOW_PROLOGUE)
		conclude_at_prologue(search, *path);
	for (unsigned i = 0; i < instruction->effect_count; i++)
		apply(path, instruction->effects[i]);
	struct value popped_record = { .base = OPD_FP, .loaded = true };
	if (search->result == OPD_SCAN_NOTHING &&
	    same(path->registers[OPD_FP], popped_record))
		search->result = OPD_SCAN_RECORD;
}

static void follow(struct search *search, struct path path)
{
	while (search->steps++ < MAX_STEPS) {
		struct opd_instruction instruction =
			opd_code_decode(search->reader, &path.offset);
		uint64_t target = path.offset + instruction.distance;
		execute(search, &path, &instruction);
		switch (instruction.flow) {
		case OPD_FLOW_RETURN:
			conclude_at_return(search, &path);
			return;
		case OPD_FLOW_UNKNOWN:
			return;
		case OPD_FLOW_JUMP:
			postpone(search, &path, target);
			return;
		case OPD_FLOW_BRANCH:
			postpone(search, &path, target);
			break;
		case OPD_FLOW_CALL:
			if (!search->through_calls)
				return;
			note_call(&path);
			break;
		default:
			break;
		}
	}
}

/*
 * A path without calls settles the matter. One with calls may have passed one
 * that does not return, so all such paths have to agree.
 */
static void explore(struct search *search, const struct path *start,
		    bool through_calls)
{
	search->through_calls = through_calls;
	search->steps = search->pending_count = search->target_count = 0;
	postpone(search, start, start->offset);
	while (search->pending_count && (through_calls || !search->returned))
		follow(search, search->pending[--search->pending_count]);
}

enum opd_scan_result opd_scan(struct opd_code_reader *reader, uint64_t offset,
			      bool after_call, struct opd_row *row)
{
	struct path start = { .offset = offset };
	for (unsigned role = 0; role < OPD_ROLE_COUNT; role++)
		start.registers[role] = first_value(role);
	if (after_call)
		note_call(&start);
	struct search search = { .reader = reader, .row = row };
	if (!after_call)
		explore(&search, &start, false);
	if (!search.returned)
		explore(&search, &start, true);
	return search.contradicted ? OPD_SCAN_NOTHING : search.result;
}
