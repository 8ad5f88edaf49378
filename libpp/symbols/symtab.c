#include "libpp/symbols/symtab.h"

#include "libpp/symbols/workers.h"

#define BATCH_SYMBOLS 1024
#define DESCRIPTOR_SIZE 24
#define USUAL_NAME_SIZE 256
#define MAX_NAME_SIZE (UINT64_C(1) << 20)

/* Where a section lies in the image. Its size is 0 unless it has code. */
struct pp_code_section {
	uint64_t address, offset, size;
};

static size_t symbol_size(const struct op_elf *elf)
{
	return elf->wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

static bool place_section(const struct pp_lookup *lookup,
			  const struct op_elf *elf,
			  const struct op_elf_section *section,
			  uint64_t *offset)
{
	if (!(section->flags & SHF_EXECINSTR))
		return false;
	/* A module's other sections lie wherever the kernel put them. */
	if (elf->type == ET_REL && strcmp(section->name, ".text") != 0)
		return false;
	if (elf == lookup->binary && !pp_is_kernel_code(lookup->image)) {
		*offset = section->offset;
		return section->type != SHT_NOBITS;
	}
	/* Overlays share their addresses, but not their names. */
	const struct op_elf_section *twin =
		lookup->image->is_spu
			? op_elf_section(lookup->binary, section->name)
			: NULL;
	if (twin) {
		*offset = twin->offset;
		return true;
	}
	return pp_offset_of(lookup->image, lookup->binary, section->address,
			    offset);
}

/* In the first ABI of 64-bit PowerPC, a function's symbol is in .opd. */
static void load_descriptors(struct pp_symtab *symtab,
			     const struct op_elf *binary)
{
	const struct op_elf *elf = symtab->table.elf;
	const struct op_elf_section *named = op_elf_section(elf, ".opd");
	const struct op_elf_section *filled = op_elf_section(binary, ".opd");
	if (elf->machine != EM_PPC64 || elf->type == ET_REL || !named ||
	    !filled || filled->type == SHT_NOBITS ||
	    filled->size > binary->extent.size)
		return;
	symtab->descriptor_section = (uint32_t)(named - elf->sections.items);
	symtab->failed |= !op_elf_load(binary, filled->offset, filled->size,
				       &symtab->descriptors);
}

/* The symbol for the code that the descriptor @symbol starts with. */
static Elf64_Sym follow_descriptor(const struct pp_symtab *symtab,
				   Elf64_Sym symbol)
{
	struct op_cursor in = op_buffer_cursor(&symtab->descriptors);
	op_cursor_seek(&in,
		       symbol.st_value -
			       symtab->sections.items[symbol.st_shndx].address);
	symbol.st_value = op_read_u64(&in);
	symbol.st_shndx = SHN_ABS;
	OP_EACH(section, &symtab->sections)
		if (!in.failed &&
		    symbol.st_value - section->address < section->size)
			symbol.st_shndx =
				(uint16_t)(section - symtab->sections.items);
	/* Old compilers give the descriptor's size, and the code's to ".name".
	 */
	if (symbol.st_size == DESCRIPTOR_SIZE &&
	    symtab->table.section->type == SHT_SYMTAB)
		symbol.st_size = 0;
	return symbol;
}

void pp_symtab_open(struct pp_symtab *symtab, const struct pp_lookup *lookup,
		    struct pp_symbol_table table)
{
	symtab->table = table;
	if (!table.section)
		return;
	symtab->failed = !OP_RESERVE(&symtab->batch, BATCH_SYMBOLS);
	OP_EACH(section, &table.elf->sections) {
		struct pp_code_section code = { .address = section->address };
		if (place_section(lookup, table.elf, section, &code.offset))
			code.size = OP_MIN(section->size, ~code.offset);
		symtab->failed |= !OP_APPEND(&symtab->sections, code);
	}
	load_descriptors(symtab, lookup->binary);
}

void pp_symtab_close(struct pp_symtab *symtab)
{
	op_array_free(&symtab->batch);
	op_array_free(&symtab->sections);
	op_buffer_free(&symtab->chunk);
	op_buffer_free(&symtab->descriptors);
}

static inline __attribute__((always_inline)) Elf64_Sym
read_symbol(struct op_cursor *in, bool wide)
{
	Elf64_Sym symbol = { .st_name = op_read_u32(in) };
	if (!wide) {
		symbol.st_value = op_read_u32(in);
		symbol.st_size = op_read_u32(in);
	}
	symbol.st_info = op_read_u8(in);
	symbol.st_other = op_read_u8(in);
	symbol.st_shndx = op_read_u16(in);
	if (wide) {
		symbol.st_value = op_read_u64(in);
		symbol.st_size = op_read_u64(in);
	}
	return symbol;
}

static inline void keep_if_code(struct pp_symtab *symtab, Elf64_Sym symbol)
{
	if (symtab->descriptors.size &&
	    symbol.st_shndx == symtab->descriptor_section)
		symbol = follow_descriptor(symtab, symbol);
	uint8_t type = ELF64_ST_TYPE(symbol.st_info);
	if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
	    symbol.st_shndx >= OP_MIN(symtab->sections.count, SHN_LORESERVE) ||
	    !symbol.st_name)
		return;
	if (symtab->table.elf->machine == EM_ARM && type != STT_NOTYPE)
		symbol.st_value &= ~UINT64_C(1); /* marks Thumb code */
	const struct pp_code_section *section =
		&symtab->sections.items[symbol.st_shndx];
	uint64_t inside = symbol.st_value - section->address;
	if (inside >= section->size)
		return;
	symtab->batch.items[symtab->batch.count++] = (struct pp_code_symbol){
		.offset = section->offset + inside,
		.size = OP_MIN(symbol.st_size, section->size - inside),
		.section_end = section->offset + section->size,
		.name = symbol.st_name,
		.type = type,
		.binding = ELF64_ST_BIND(symbol.st_info),
	};
}

bool pp_symtab_read(struct pp_symtab *symtab)
{
	const struct op_elf *elf = symtab->table.elf;
	const struct op_elf_section *table = symtab->table.section;
	if (!table || symtab->failed)
		return false;
	uint64_t left = (table->size - symtab->position) / symbol_size(elf);
	size_t count = OP_MIN(left, BATCH_SYMBOLS);
	if (!count)
		return false;
	if (!op_elf_load(elf, table->offset + symtab->position,
			 count * symbol_size(elf), &symtab->chunk)) {
		symtab->failed = true;
		return false;
	}
	pp_job_progress();
	symtab->position += symtab->chunk.size;
	symtab->batch.count = 0;
	struct op_cursor in = op_buffer_cursor(&symtab->chunk);
	while (count--)
		keep_if_code(symtab, read_symbol(&in, elf->wide));
	return true;
}

char *pp_symbol_name(struct pp_symbol_table table, uint32_t name,
		     struct op_buffer *storage)
{
	if (table.section->link >= table.elf->sections.count)
		return NULL;
	const struct op_elf_section *strings =
		&table.elf->sections.items[table.section->link];
	if (name >= strings->size)
		return NULL;
	for (uint64_t size = USUAL_NAME_SIZE;; size *= 8) {
		if (!op_elf_load(table.elf, strings->offset + name,
				 OP_MIN(size, strings->size - name), storage))
			return NULL;
		if (size >= MAX_NAME_SIZE)
			storage->bytes[storage->size - 1] = '\0';
		if (memchr(storage->bytes, '\0', storage->size))
			return (char *)storage->bytes;
		if (storage->size < size)
			return NULL;
	}
}

char *pp_symbol_name_at(struct pp_symbol_table table, uint64_t index,
			struct op_buffer *storage)
{
	size_t size = symbol_size(table.elf);
	if (!table.section || index >= table.section->size / size ||
	    !op_elf_load(table.elf, table.section->offset + index * size, size,
			 storage))
		return NULL;
	struct op_cursor in = op_buffer_cursor(storage);
	return pp_symbol_name(table, read_symbol(&in, table.elf->wide).st_name,
			      storage);
}

/* Cuts the version off @name. Lower is better; the first test counts most. */
static uint64_t rank_alias(const struct pp_code_symbol *symbol, char *name)
{
	char *version = strchr(name + (*name != '\0'), '@');
	bool obsolete = version && version[1] != '@';
	if (version)
		*version = '\0';
	size_t underscores = strspn(name, "_");
	/* An indirect function's own code only picks the one that is meant. */
	uint64_t rank = symbol->type != STT_FUNC;
	rank = rank << 1 | (symbol->binding == STB_LOCAL);
	rank = rank << 2 | OP_MIN(underscores, 3);
	rank = rank << 1 | obsolete;
	rank = rank << 1 | (symbol->binding == STB_WEAK);
	return rank << 32 | strlen(name);
}

const char *pp_best_alias(struct pp_symbol_table table,
			  const struct pp_code_symbol *aliases, size_t count,
			  struct op_buffer *storage)
{
	OP_AUTO_BUFFER struct op_buffer other = { 0 };
	char *best = pp_symbol_name(table, aliases->name, storage);
	if (!best)
		return NULL;
	uint64_t best_rank = rank_alias(aliases, best);
	for (size_t i = 1; i < count; i++) {
		char *name = pp_symbol_name(table, aliases[i].name, &other);
		if (!name)
			return NULL;
		uint64_t rank = rank_alias(&aliases[i], name);
		if (rank > best_rank ||
		    (rank == best_rank && strcmp(name, best) >= 0))
			continue;
		struct op_buffer beaten = *storage;
		*storage = other;
		other = beaten;
		best = name;
		best_rank = rank;
	}
	return best;
}
