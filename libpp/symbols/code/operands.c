#include "libpp/symbols/code/operands.h"

#include "libop/text.h"
#include "libpp/symbols/workers.h"

typedef OP_ARRAY(struct pp_placed_symbol) placed_symbols;

/* The number of symbols that it puts in *@table; 0 if there is any trouble. */
static long read_table(bfd *file, bool dynamic, asymbol ***table)
{
	long size = dynamic ? bfd_get_dynamic_symtab_upper_bound(file)
			    : bfd_get_symtab_upper_bound(file);
	*table = size > 0 ? malloc(size) : NULL;
	if (!*table)
		return 0;
	long count = dynamic ? bfd_canonicalize_dynamic_symtab(file, *table)
			     : bfd_canonicalize_symtab(file, *table);
	pp_job_progress();
	return OP_MAX(count, 0);
}

static bool is_a_name(const bfd *file, const asymbol *symbol)
{
	const asection *section = symbol->section;
	if (!symbol->name || !*symbol->name || bfd_is_und_section(section) ||
	    bfd_is_com_section(section))
		return false;
	/* All of a module's sections start at 0, and only its text is shown. */
	if (!(file->flags & (EXEC_P | DYNAMIC)) &&
	    strcmp(section->name, ".text") != 0)
		return false;
	return !(symbol->flags & (BSF_DEBUGGING | BSF_SECTION_SYM)) ||
	       op_starts_with(symbol->name, ".plt") ||
	       op_starts_with(symbol->name, ".got");
}

static bool place(placed_symbols *placed, const bfd *file, asymbol *symbol)
{
	return !is_a_name(file, symbol) ||
	       OP_APPEND(placed, (struct pp_placed_symbol){
					 bfd_asymbol_value(symbol), symbol });
}

static bool place_own(struct pp_operand_names *names, placed_symbols *placed)
{
	bfd *file = names->file;
	long all = read_table(file, false, &names->all);
	long exported = read_table(file, true, &names->exported);
	long stubs = bfd_get_synthetic_symtab(file, all, names->all, exported,
					      names->exported, &names->stubs);
	asymbol **table = all ? names->all : names->exported;
	for (long i = 0; i < (all ? all : exported); i++)
		if (!place(placed, file, table[i]))
			return false;
	for (long i = 0; i < stubs; i++)
		if (!place(placed, file, &names->stubs[i]))
			return false;
	return true;
}

static bool place_separate(struct pp_operand_names *names, bfd *debug,
			   placed_symbols *placed)
{
	long count = read_table(debug, false, &names->separate);
	for (long i = 0; i < count; i++) {
		asymbol *symbol = names->separate[i];
		/* ARM's decoders heed only the symbols of the code's section.
		 */
		asection *twin = bfd_get_section_by_name(names->file,
							 symbol->section->name);
		if (twin && twin->vma == symbol->section->vma)
			symbol->section = twin;
		if (!place(placed, names->file, symbol))
			return false;
	}
	return true;
}

/* Lower is better; the first test counts most. */
static unsigned rank_of(const asymbol *symbol)
{
	unsigned rank = (symbol->flags & BSF_SECTION_SYM) != 0;
	rank = rank << 1 | !(symbol->flags & BSF_FUNCTION);
	rank = rank << 1 | !(symbol->flags & BSF_OBJECT);
	rank = rank << 1 | ((symbol->flags & BSF_LOCAL) != 0);
	rank = rank << 1 | !(symbol->flags & BSF_GLOBAL);
	/* One that marks a section's end says nothing of what follows. */
	rank = rank << 1 | (symbol->value >= symbol->section->size);
	return rank << 1 | (symbol->name[0] == '.');
}

static int compare_placed(const void *left, const void *right)
{
	const struct pp_placed_symbol *a = left, *b = right;
	if (a->address != b->address)
		return OP_COMPARE(a->address, b->address);
	int order = (int)rank_of(a->symbol) - (int)rank_of(b->symbol);
	return order ? order : strcmp(a->symbol->name, b->symbol->name);
}

static int compare_relocations(const void *left, const void *right)
{
	const arelent *const *a = left, *const *b = right;
	return OP_COMPARE((*a)->address, (*b)->address);
}

static void read_relocations(struct pp_operand_names *names)
{
	long size = bfd_get_dynamic_reloc_upper_bound(names->file);
	if (size <= 0 || !names->exported ||
	    !OP_RESERVE(&names->relocations, size / sizeof(arelent *)))
		return;
	arelent **items = names->relocations.items;
	long count = bfd_canonicalize_dynamic_reloc(names->file, items,
						    names->exported);
	for (long i = 0; i < count; i++)
		if (items[i]->sym_ptr_ptr &&
		    !bfd_is_abs_section((*items[i]->sym_ptr_ptr)->section))
			items[names->relocations.count++] = items[i];
	OP_SORT(&names->relocations, compare_relocations);
}

bool pp_operand_names_load(struct pp_operand_names *names, bfd *debug,
			   disassemble_info *decoder)
{
	OP_AUTO_ARRAY placed_symbols placed = { 0 };
	if (!place_own(names, &placed) ||
	    (debug && !place_separate(names, debug, &placed)) ||
	    !OP_RESERVE(&names->symbols, placed.count) ||
	    !OP_RESERVE(&names->names, placed.count))
		return false;
	OP_SORT(&placed, compare_placed);
	const struct pp_placed_symbol *named = NULL;
	OP_EACH(next, &placed) {
		names->symbols.items[names->symbols.count++] = next->symbol;
		if ((named && named->address == next->address) ||
		    !decoder->symbol_is_valid(next->symbol, decoder))
			continue;
		names->names.items[names->names.count++] = *next;
		named = next;
	}
	read_relocations(names);
	return true;
}

void pp_operand_names_free(struct pp_operand_names *names)
{
	op_array_free(&names->symbols);
	op_array_free(&names->relocations);
	op_array_free(&names->names);
	free(names->all);
	free(names->exported);
	free(names->separate);
	free(names->stubs);
}

asymbol *pp_symbol_at(const struct pp_operand_names *names, uint64_t address)
{
	const struct pp_placed_symbol *below =
		OP_FIND_FLOOR(&names->names, address);
	return below && below->address == address ? below->symbol : NULL;
}

int pp_symbol_index_below(const struct pp_operand_names *names,
			  uint64_t address)
{
	size_t low = 0;
	for (size_t high = names->symbols.count; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (bfd_asymbol_value(names->symbols.items[middle]) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return (int)low - 1;
}

/* What the dynamic linker stores at @address, or NULL. */
static asymbol *slot_at(const struct pp_operand_names *names, uint64_t address)
{
	const arelent wanted = { .address = address }, *key = &wanted;
	arelent **found = names->relocations.count
				  ? bsearch(&key, names->relocations.items,
					    names->relocations.count,
					    sizeof(key), compare_relocations)
				  : NULL;
	return found ? *(*found)->sym_ptr_ptr : NULL;
}

static void put_text(struct op_buffer *out, const char *text)
{
	op_put_bytes(out, text, strlen(text));
}

static void put_hex(struct op_buffer *out, const char *prefix, uint64_t value)
{
	char text[16];
	size_t start = sizeof(text);
	do
		text[--start] = "0123456789abcdef"[value % 16];
	while (value /= 16);
	put_text(out, prefix);
	op_put_bytes(out, text + start, sizeof(text) - start);
}

static void put_symbol(struct op_buffer *out, asymbol *symbol)
{
	put_text(out, symbol->name);
	if (symbol->flags & (BSF_SECTION_SYM | BSF_SYNTHETIC))
		return;
	bool hidden = false;
	const char *version = bfd_get_symbol_version_string(
		bfd_asymbol_bfd(symbol), symbol, true, &hidden);
	if (!version || !*version)
		return;
	put_text(out,
		 hidden || bfd_is_und_section(symbol->section) ? "@" : "@@");
	put_text(out, version);
}

void pp_put_operand(const struct pp_operand_names *names, uint64_t address,
		    struct op_buffer *out)
{
	if (bfd_get_arch_size(names->file) == 32)
		address &= UINT32_MAX;
	if (!names->names.count) {
		put_hex(out, "0x", address);
		return;
	}
	const struct pp_placed_symbol *below =
		OP_FIND_FLOOR(&names->names, address);
	asymbol *symbol = (below ? below : names->names.items)->symbol;
	if (bfd_asymbol_value(symbol) != address &&
	    !(symbol->flags & BSF_SYNTHETIC)) {
		asymbol *slot = slot_at(names, address);
		symbol = slot ? slot : symbol;
	}
	put_hex(out, "", address);
	put_text(out, " <");
	put_symbol(out, symbol);
	uint64_t start = bfd_is_und_section(symbol->section)
				 ? address
				 : bfd_asymbol_value(symbol);
	if (start < address)
		put_hex(out, "+0x", address - start);
	else if (start > address)
		put_hex(out, "-0x", start - address);
	put_text(out, ">");
}
