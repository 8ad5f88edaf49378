#include "daemon/unwind/table.h"

#include "daemon/unwind/scan.h"
#include "libop/pool.h"

/* Past this, the cache starts afresh. */
#define MAX_CACHE_SIZE ((size_t)16 << 20)

/*
 * A file's reading and interpreting, in bytes, is rationed, so that a hostile
 * one cannot take the collector's time. Each new address earns several times
 * what it costs in real programs.
 */
#define MAX_CREDIT (INT64_C(256) << 20)
#define CREDIT_PER_ADDRESS 16384

/* The tests of clone()'s result are this close to the system call. */
#define CLONE_TAIL_LENGTH 8

enum call_check {
	CALL_UNCHECKED,
	CALL_FOUND,
	CALL_ABSENT
};

struct entry {
	uint64_t key; /* see key_of() */
	const struct opd_rule *rule;
};

struct call_entry {
	uint64_t key;
	enum call_check check;
};

struct opd_unwind_table {
	struct op_table entries;
	struct op_table calls;
	struct op_pool rules;
	size_t rules_size;
	struct op_eh_frame frames;
	int64_t credit;
};

/* The making of one rule. */
struct request {
	struct opd_unwind_table *table;
	struct op_elf *elf;
	const struct opd_architecture *arch;
	uint64_t pc; /* the offset of the next instruction to run */
	bool in_call;
	struct opd_code_reader code;
	struct opd_rule_draft *draft;
};

static const struct opd_rule no_rule = { .kind = OPD_RULE_NONE };
static const struct opd_rule damaged_rule = { .kind = OPD_RULE_DAMAGED };

struct opd_unwind_table *opd_unwind_table_create(struct op_elf *elf)
{
	struct opd_unwind_table *table = malloc(sizeof(*table));
	if (table)
		*table = (struct opd_unwind_table){
			.entries = OP_TABLE(struct entry, uint64_t),
			.calls = OP_TABLE(struct call_entry, uint64_t),
			.frames = { .elf = elf },
			.credit = MAX_CREDIT,
		};
	return table;
}

static void empty_cache(struct opd_unwind_table *table)
{
	op_table_free(&table->entries);
	op_table_free(&table->calls);
	op_pool_free(&table->rules);
	table->rules_size = 0;
}

static size_t cache_size(const struct opd_unwind_table *table)
{
	return op_table_memory(&table->entries) +
	       op_table_memory(&table->calls) +
	       op_table_memory(&table->rules.table) + table->rules_size;
}

void opd_unwind_table_destroy(struct opd_unwind_table *table)
{
	if (!table)
		return;
	empty_cache(table);
	op_eh_frame_close(&table->frames);
	free(table);
}

size_t opd_unwind_table_memory(const struct opd_unwind_table *table)
{
	return sizeof(*table) + cache_size(table) +
	       op_eh_frame_memory(&table->frames);
}

static enum op_fde_search find_row(struct request *request, uint64_t offset,
				   struct op_fde *fde, struct opd_row *row)
{
	uint64_t address;
	if (!op_elf_address_of(request->elf, offset, &address))
		return OP_FDE_ABSENT;
	struct op_eh_frame *frames = &request->table->frames;
	enum op_fde_search result = op_eh_frame_find(frames, address, fde);
	request->table->credit -= (int64_t)frames->last_size;
	if (result == OP_FDE_FOUND &&
	    !opd_cfi_row(fde, address, request->arch, row))
		return OP_FDE_DAMAGED;
	return result;
}

static bool draft_trampoline_rule(struct request *request)
{
	const struct opd_architecture *arch = request->arch;
	const struct opd_trampoline *trampoline =
		opd_code_trampoline(&request->code, request->pc);
	if (!trampoline)
		return false;
	if (trampoline->context_offset == OPD_THREAD_EXIT) {
		opd_rule_begin(request->draft, OPD_RULE_OUTERMOST, 0);
		return request->in_call;
	}
	struct opd_row row = { .cfa = { .kind = OPD_IS_REGISTER,
					.column = arch->sp,
					.offset =
						trampoline->context_offset } };
	for (unsigned column = 0; column < arch->column_count; column++)
		row.columns[column] = (struct opd_source){
			.kind = OPD_AT_OFFSET,
			.offset = arch->registers[column].context_slot *
				  arch->word_size
		};
	opd_rule_pack(request->draft, &row, arch->pc, OPD_SIGNAL, arch);
	return true;
}

/*
 * Parent and child both come back from clone(), the child on a new stack.
 * It shows by a branch to code that is marked as a thread's outermost frame.
 */
static bool is_after_clone(struct request *request)
{
	uint64_t next = request->pc;
	for (int i = 0; i < CLONE_TAIL_LENGTH && !request->in_call; i++) {
		struct opd_instruction instruction =
			opd_code_decode(&request->code, &next);
		if (instruction.flow == OPD_FLOW_NEXT)
			continue;
		if (instruction.flow != OPD_FLOW_BRANCH)
			return false;
		struct op_fde fde;
		struct opd_row row;
		if (find_row(request, next + instruction.distance, &fde,
			     &row) == OP_FDE_FOUND &&
		    row.columns[fde.cie.return_column].kind == OPD_UNDEFINED)
			return true;
	}
	return false;
}

/* Some linkers give a library an entry point too, at its first function. */
static bool is_entry_function(const struct op_elf *elf,
			      const struct op_fde *fde)
{
	return fde->start == elf->entry &&
	       (elf->type == ET_EXEC || op_elf_segment(elf, PT_INTERP));
}

static void draft_from_fde(struct request *request, const struct op_fde *fde,
			   const struct opd_row *row)
{
	struct opd_rule *rule = &request->draft->rule;
	bool signal = fde->cie.signal_frame;
	if (is_entry_function(request->elf, fde)) {
		opd_rule_begin(request->draft, OPD_RULE_OUTERMOST, 0);
		return;
	}
	/* Some AArch64 kernels describe theirs, but leave out the PC. */
	if (signal && draft_trampoline_rule(request))
		return;
	opd_rule_pack(request->draft, row, fde->cie.return_column,
		      signal ? OPD_SIGNAL : 0, request->arch);
	/* On x86, clone()'s FDE ends before the system call. */
	if (opd_has_link_register(request->arch) && rule->action_count == 1 &&
	    is_after_clone(request))
		rule->flags |= OPD_AFTER_CLONE;
}

static bool is_go(struct op_elf *elf)
{
	struct op_error ignored;
	return op_elf_load_sections(elf, &ignored) == 0 &&
	       op_elf_section(elf, ".go.buildinfo");
}

/* An entry point that has an FDE says by itself where it ends. */
static bool is_start_up(struct request *request)
{
	uint64_t entry, address = request->elf->entry;
	if (request->arch->sets[0])
		address &= ~UINT64_C(1);
	struct op_fde fde;
	struct opd_row row;
	return address && op_elf_offset_of(request->elf, address, &entry) &&
	       opd_code_is_start_up(&request->code, entry,
				    request->pc - request->in_call) &&
	       find_row(request, entry, &fde, &row) == OP_FDE_ABSENT;
}

/* Where a function has an entry that holds only while it is in a call. */
static bool draft_from_call(struct request *request)
{
	const struct opd_architecture *arch = request->arch;
	uint64_t end = request->pc;
	struct opd_row row;
	if (!arch->row_at_call ||
	    (!request->in_call && !opd_code_find_call(&request->code, &end)) ||
	    !arch->row_at_call(request->elf, end - 1, &row))
		return false;
	/* An entry has no end, so it is checked as a scan is. */
	opd_rule_pack(request->draft, &row, arch->link, OPD_SCANNED, arch);
	return true;
}

static bool identify_set(struct request *request)
{
	const struct opd_architecture *arch = request->arch;
	if (arch->identify && !request->in_call)
		arch = arch->identify(request->code.extent, request->pc);
	request->arch = request->code.arch = arch;
	return arch;
}

static void draft_from_code(struct request *request)
{
	struct opd_rule_draft *draft = request->draft;
	if (draft_trampoline_rule(request))
		return;
	if (is_start_up(request)) {
		opd_rule_begin(draft, OPD_RULE_OUTERMOST, 0);
		return;
	}
	if (request->in_call && draft_from_call(request))
		return;
	uint8_t flags = OPD_SCANNED | (is_go(request->elf) ? OPD_GO : 0) |
			(is_after_clone(request) ? OPD_AFTER_CLONE : 0);
	struct opd_row row;
	enum opd_scan_result result =
		opd_scan(&request->code, request->pc, request->in_call, &row);
	/* Every Go function that makes calls keeps a frame pointer. */
	bool go_caller = (flags & OPD_GO) && request->in_call;
	if (result == OPD_SCAN_ROW)
		opd_rule_pack(draft, &row, request->arch->link, flags,
			      request->arch);
	else if (!request->in_call && draft_from_call(request))
		return;
	else if (result == OPD_SCAN_RECORD || go_caller)
		opd_rule_begin(draft, OPD_RULE_RECORD, flags);
	else
		opd_rule_begin(draft, OPD_RULE_NONE, flags);
}

static void draft_rule(struct request *request)
{
	struct op_fde fde;
	struct opd_row row;
	if (!identify_set(request)) {
		opd_rule_begin(request->draft, OPD_RULE_NONE, 0);
		return;
	}
	enum op_fde_search result =
		find_row(request, request->pc - request->in_call, &fde, &row);
	if (result == OP_FDE_FOUND)
		draft_from_fde(request, &fde, &row);
	else if (result == OP_FDE_ABSENT)
		draft_from_code(request);
	else
		opd_rule_begin(request->draft, OPD_RULE_DAMAGED, 0);
}

/* NULL when memory runs out. */
static const struct opd_rule *make_rule(struct opd_unwind_table *table,
					const struct opd_architecture *arch,
					uint64_t offset, bool in_call)
{
	struct op_elf *elf = table->frames.elf;
	struct opd_rule_draft draft;
	struct request request = {
		.table = table,
		.elf = elf,
		.arch = arch,
		.pc = offset + in_call,
		.in_call = in_call,
		.code = { .arch = arch, .extent = &elf->extent },
		.draft = &draft,
	};
	draft_rule(&request);
	table->credit -= (int64_t)request.code.bytes_read;

	uint32_t count = table->rules.table.count;
	uint32_t id = op_pool_intern(&table->rules, draft.bytes, draft.size);
	if (id == OP_NONE)
		return NULL;
	if (id == count)
		table->rules_size += draft.size;
	return (const struct opd_rule *)op_pool_text(&table->rules, id);
}

static uint64_t key_of(const struct opd_architecture *arch, uint64_t offset,
		       bool in_call)
{
	return offset << 2 | (in_call && arch == arch->sets[1]) << 1 | in_call;
}

/* Out of line, to keep its large frame off the path of cached addresses. */
__attribute__((noinline)) static const struct opd_rule *
add_rule(struct opd_unwind_table *table, const struct opd_architecture *arch,
	 uint64_t offset, bool in_call)
{
	table->credit = OP_MIN(table->credit + CREDIT_PER_ADDRESS, MAX_CREDIT);
	if (table->credit < 0)
		return &damaged_rule;
	if (cache_size(table) > MAX_CACHE_SIZE)
		empty_cache(table);
	const struct opd_rule *rule = make_rule(table, arch, offset, in_call);
	uint64_t key = key_of(arch, offset, in_call);
	struct entry *entry = rule ? op_table_get(&table->entries, &key) : NULL;
	if (!entry)
		return &damaged_rule;
	return entry->rule = rule;
}

const struct opd_rule *opd_table_rule(struct opd_unwind_table *table,
				      const struct opd_architecture *arch,
				      uint64_t offset, bool in_call)
{
	if (table->frames.elf->machine != arch->machine)
		return &no_rule;
	uint64_t key = key_of(arch, offset, in_call);
	const struct entry *entry = op_table_find(&table->entries, &key);
	return entry ? entry->rule : add_rule(table, arch, offset, in_call);
}

bool opd_table_is_call(struct opd_unwind_table *table,
		       const struct opd_architecture *arch, uint64_t offset)
{
	if (op_table_memory(&table->calls) > MAX_CACHE_SIZE / 4)
		op_table_free(&table->calls);
	uint64_t key = key_of(arch, offset, true);
	struct call_entry *entry = op_table_get(&table->calls, &key);
	if (entry && entry->check == CALL_UNCHECKED) {
		struct opd_code_reader code = {
			.arch = arch, .extent = &table->frames.elf->extent
		};
		entry->check = opd_code_follows_call(&code, offset + 1)
				       ? CALL_FOUND
				       : CALL_ABSENT;
	}
	return entry && entry->check == CALL_FOUND;
}
