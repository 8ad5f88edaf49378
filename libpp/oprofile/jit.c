#include "libpp/oprofile/jit.h"

#include "libpp/symbols/symtab.h"

/*
 * The file is an object whose sections have the addresses that the code ran at.
 * Present it as an executable with offsets equal to those addresses, which are
 * then what the symbol table's reader gives.
 */
static void place_at_run_time_addresses(struct op_elf *elf)
{
	OP_EACH(section, &elf->sections) {
		if (!(section->flags & SHF_EXECINSTR))
			continue;
		section->type = SHT_PROGBITS;
		section->offset = section->address;
		if (elf->type == ET_REL) /* symbols count from their section */
			section->address = 0;
	}
	elf->type = ET_EXEC;
}

static bool add_batch(struct pp_symtab *symtab, pp_jit_symbols *symbols,
		      struct op_pool *strings)
{
	OP_AUTO_BUFFER struct op_buffer storage = { 0 };
	OP_EACH(code, &symtab->batch) {
		const char *name =
			pp_symbol_name(symtab->table, code->name, &storage);
		if (!name)
			return false;
		struct op_symbol symbol = { code->offset,
					    code->size ? code->size
						       : code->section_end -
								 code->offset,
					    op_pool_add(strings, name) };
		if (!symbol.name || !OP_APPEND(symbols, symbol))
			return false;
	}
	return true;
}

int pp_jit_read(const char *path, pp_jit_symbols *symbols,
		struct op_pool *strings, struct op_error *err)
{
	PP_AUTO_ELF_FILE struct pp_elf_file file = { 0 };
	if (pp_elf_file_open(&file, path, 0, err) < 0)
		return -1;
	place_at_run_time_addresses(&file.elf);
	const struct op_image image = { .kind = OP_IMAGE_ANONYMOUS };
	const struct pp_lookup lookup = { .image = &image,
					  .binary = &file.elf };
	PP_AUTO_SYMTAB struct pp_symtab symtab = { 0 };
	pp_symtab_open(&symtab, &lookup, pp_table_of(&file.elf, SHT_SYMTAB));
	while (pp_symtab_read(&symtab))
		symtab.failed = !add_batch(&symtab, symbols, strings);
	if (symtab.failed)
		return op_reject(err, "its symbol table is damaged");
	/* One without a size ends where the next begins. */
	OP_SORT(symbols, op_compare_leading_u64);
	for (size_t i = 1; i < symbols->count; i++) {
		struct op_symbol *symbol = &symbols->items[i - 1];
		symbol->size =
			OP_MIN(symbol->size, symbol[1].offset - symbol->offset);
	}
	return 0;
}
