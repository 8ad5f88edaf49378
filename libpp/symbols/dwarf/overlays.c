#include "libpp/symbols/dwarf/overlays.h"

#include "libop/cleanup.h"
#include "libpp/symbols/spu.h"
#include "libpp/symbols/workers.h"

#include <dwarf.h>

enum fit {
	MISFIT,
	BY_EXTENT, /* it starts and ends where functions do */
	BY_NAME,   /* and its unit names the first of them */
};

/* The search of a unit for the function that a sequence starts with. */
struct hearing {
	const struct pp_code_owner *owner;
	const struct pp_code_symbol *last; /* of the aliases at the start */
	uint64_t address;
	enum fit fit;
};

/* GCC's clones add ".suffix", and old DWARF has no mangled names. */
static bool spells(const char *symbol, const char *name)
{
	size_t length = strlen(name);
	return (op_starts_with(symbol, name) &&
		(!symbol[length] || symbol[length] == '.')) ||
	       (op_starts_with(symbol, "_Z") &&
		strstr(symbol, name + (*name == '~')));
}

static const char *name_of(Dwarf_Die *function)
{
	static const unsigned kinds[] = { DW_AT_linkage_name,
					  DW_AT_MIPS_linkage_name, DW_AT_name };
	Dwarf_Attribute name;
	for (size_t i = 0; i < OP_COUNT_OF(kinds); i++)
		if (dwarf_attr_integrate(function, kinds[i], &name))
			return dwarf_formstring(&name);
	return NULL;
}

static int hear(Dwarf_Die *function, void *context)
{
	struct hearing *hearing = context;
	const struct pp_code_owner *owner = hearing->owner;
	Dwarf_Addr start;
	const char *name;
	if (dwarf_lowpc(function, &start) != 0 || start != hearing->address ||
	    !(name = name_of(function)))
		return DWARF_CB_OK;
	OP_AUTO_BUFFER struct op_buffer storage = { 0 };
	hearing->fit = MISFIT;
	for (size_t i = (size_t)(hearing->last - owner->symbols->items) + 1;
	     i-- && owner->symbols->items[i].offset == hearing->last->offset;) {
		const char *symbol = pp_symbol_name(
			owner->table, owner->symbols->items[i].name, &storage);
		if (symbol && spells(symbol, name))
			hearing->fit = BY_NAME;
	}
	return hearing->fit == BY_NAME ? DWARF_CB_ABORT : DWARF_CB_OK;
}

static bool is_inside_function(const pp_code_symbols *symbols, uint64_t offset)
{
	const struct pp_code_symbol *symbol =
		OP_FIND_FLOOR(symbols, offset - 1);
	/* A function may have labels in it. */
	while (symbol && !symbol->size && symbol > symbols->items)
		symbol--;
	return symbol && pp_symbol_holds(symbol, offset);
}

static enum fit fit_of(const struct pp_code_owner *owner, Dwarf *entries,
		       const struct pp_sequence *sequence)
{
	const struct op_elf_section *section = owner->section;
	uint64_t start = sequence->start - section->address;
	uint64_t end = sequence->end - section->address;
	if (start >= end || end > section->size)
		return MISFIT;
	if (!owner->is_overlay && sequence->start)
		return BY_NAME;
	struct hearing hearing = {
		owner, OP_FIND_FLOOR(owner->symbols, section->offset + start),
		sequence->start, BY_EXTENT
	};
	if (!hearing.last || hearing.last->offset != section->offset + start ||
	    is_inside_function(owner->symbols, section->offset + end))
		return MISFIT;
	Dwarf_Die root;
	pp_job_progress();
	if (dwarf_offdie(entries, sequence->root, &root))
		dwarf_getfuncs(&root, hear, &hearing, 0);
	return hearing.fit;
}

/* Of two that overlap, the better fit wins, then the longer; a tie, neither. */
static bool yields_to(const struct pp_sequence *one,
		      const struct pp_sequence *other)
{
	if (one == other || one->start >= other->end ||
	    other->start >= one->end)
		return false;
	return one->fit != other->fit
		       ? one->fit < other->fit
		       : one->end - one->start <= other->end - other->start;
}

void pp_judge_sequences(const struct pp_code_owner *owner, Dwarf *entries,
			pp_sequences *sequences)
{
	OP_EACH(sequence, sequences)
		sequence->fit = fit_of(owner, entries, sequence);
	OP_EACH(sequence, sequences) {
		sequence->dropped = sequence->fit == MISFIT;
		/* Only those that had to prove themselves can have rivals. */
		if (sequence->dropped ||
		    (!owner->is_overlay && sequence->start))
			continue;
		OP_EACH(other, sequences)
			sequence->dropped |= yields_to(sequence, other);
	}
}

/* The part of a query that lies in one section. */
struct part {
	const struct pp_dwarf_query *whole;
	const pp_code_symbols *symbols;
	size_t first;
};

static void pass_on(void *context, const struct pp_frames *frames)
{
	const struct part *part = context;
	struct pp_frames renumbered = *frames;
	renumbered.index += part->first;
	/* A function's last row also covers the padding after it. */
	uint64_t offset = part->whole->addresses[renumbered.index];
	const struct pp_code_symbol *before =
		OP_FIND_FLOOR(part->symbols, offset);
	if (!before || !before->size || pp_symbol_holds(before, offset))
		part->whole->receive(part->whole->context, &renumbered);
}

static int read_section(const struct pp_dwarf_query *query,
			const struct pp_code_owner *owner, struct op_error *err)
{
	const struct op_elf_section *section = owner->section;
	struct part part = { query, owner->symbols,
			     op_count_below(query->addresses, query->count,
					    section->offset) };
	OP_AUTO_ARRAY OP_ARRAY(uint64_t) addresses = { 0 };
	for (size_t i = part.first;
	     i < query->count &&
	     query->addresses[i] - section->offset < section->size;
	     i++)
		if (!OP_APPEND(&addresses, query->addresses[i] -
						   section->offset +
						   section->address))
			return op_out_of_memory(err);
	struct pp_dwarf_query own = *query;
	own.addresses = addresses.items;
	own.count = addresses.count;
	own.owner = owner;
	/* A unit's inlined calls may be those of another overlay. */
	own.inlines &= !owner->is_overlay;
	own.receive = pass_on;
	own.context = &part;
	return own.count ? pp_dwarf_read(&own, err) : 0;
}

static bool list_symbols(struct op_elf *binary, struct pp_symbol_table table,
			 pp_code_symbols *symbols)
{
	const struct pp_lookup lookup = {
		.image = &(struct op_image){ .is_spu = true }, .binary = binary
	};
	PP_AUTO_SYMTAB struct pp_symtab symtab = { 0 };
	pp_symtab_open(&symtab, &lookup, table);
	while (pp_symtab_read(&symtab))
		OP_EACH(symbol, &symtab.batch)
			if (!OP_APPEND(symbols, *symbol))
				return false;
	OP_SORT(symbols, op_compare_leading_u64);
	return !symtab.failed;
}

int pp_dwarf_read_spu(const struct pp_dwarf_query *query, struct op_elf *binary,
		      struct op_error *err)
{
	OP_AUTO_ARRAY pp_code_symbols symbols = { 0 };
	struct pp_code_owner owner = { .table = pp_table_of(query->elf,
							    SHT_SYMTAB),
				       .symbols = &symbols };
	if (!list_symbols(binary, owner.table, &symbols))
		return op_reject(err, "its symbol table is damaged");
	OP_EACH(section, &binary->sections) {
		if (!(section->flags & SHF_EXECINSTR) ||
		    section->type == SHT_NOBITS)
			continue;
		owner.section = section;
		owner.is_overlay = pp_is_in_overlay(binary, section->address);
		if (read_section(query, &owner, err) < 0)
			return -1;
	}
	return 0;
}
