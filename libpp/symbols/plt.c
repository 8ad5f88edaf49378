/*
 * Names for PLT entries. An entry jumps through a slot, whose relocation names
 * the function. libbfd's synthetic symbols would cost a load of the whole
 * dynamic symbol table, cover the host's architecture alone, and leave
 * indirect functions such as libc's memcpy without a name.
 */
#include "libop/cleanup.h"
#include "libop/text.h"
#include "libpp/symbols/stubs.h"
#include "libpp/symbols/symtab.h"
#include "libpp/symbols/workers.h"

#define BATCH_RELOCATIONS 2048

struct entry {
	uint64_t slot, offset, size;
	bool named;
};

struct plt {
	struct pp_lookup *lookup;
	struct pp_symbol_table symbols;
	OP_ARRAY(struct entry) entries; /* by slot */
	size_t unnamed;
	OP_ARRAY(struct indirect_entry) indirect;
};

/* An entry whose function is chosen at run time, by the code at `resolver`. */
struct indirect_entry {
	uint64_t resolver;
	const struct entry *entry;
};

static bool find_entries(struct plt *plt, const struct op_elf_section *section)
{
	const struct pp_lookup *lookup = plt->lookup;
	uint64_t next = section->offset;
	for (size_t i = pp_lookup_seek(lookup, next);
	     i < lookup->count &&
	     lookup->offsets[i] - section->offset < section->size;
	     i++) {
		uint64_t offset = lookup->offsets[i];
		struct pp_stub stub;
		if (offset < next || lookup->owners[i] != OP_NONE ||
		    !pp_decode_plt_entry(lookup->binary, section,
					 offset - section->offset, &stub))
			continue;
		struct entry entry = { stub.slot, section->offset + stub.start,
				       stub.size, false };
		next = entry.offset + entry.size;
		if (!OP_APPEND(&plt->entries, entry))
			return false;
	}
	return true;
}

static bool claim(struct plt *plt, const struct entry *entry, const char *name)
{
	OP_AUTO_FREE char *full = op_format("%s@plt", name);
	return full &&
	       pp_lookup_claim(plt->lookup, entry->offset, entry->size, full);
}

static bool read_relocation(struct plt *plt, struct op_cursor *in,
			    bool has_addend)
{
	const struct op_elf *elf = plt->lookup->binary;
	uint64_t slot = op_read_word(in, elf->wide);
	uint64_t symbol = op_read_word(in, elf->wide) >> (elf->wide ? 32 : 8);
	uint64_t addend = has_addend ? op_read_word(in, elf->wide) : 0;
	struct entry *entry = OP_FIND_FLOOR(&plt->entries, slot);
	if (!entry || entry->slot != slot || entry->named)
		return true;
	entry->named = true;
	plt->unnamed--;
	if (!symbol) {
		struct indirect_entry indirect = { .entry = entry };
		/* Without addends, the slot starts with the resolver. */
		uint64_t address = has_addend ? addend : pp_word_at(elf, slot);
		return !op_elf_offset_of(elf, address, &indirect.resolver) ||
		       OP_APPEND(&plt->indirect, indirect);
	}
	OP_AUTO_BUFFER struct op_buffer storage = { 0 };
	const char *name = pp_symbol_name_at(pp_table_of(elf, SHT_DYNSYM),
					     symbol, &storage);
	return !name || claim(plt, entry, name);
}

static bool read_relocations(struct plt *plt,
			     const struct op_elf_section *section)
{
	const struct op_elf *elf = plt->lookup->binary;
	OP_AUTO_BUFFER struct op_buffer batch = { 0 };
	bool has_addend = section->type == SHT_RELA;
	uint64_t size = (2 + has_addend) * (elf->wide ? 8 : 4);
	for (uint64_t done = 0; plt->unnamed && done < section->size;
	     done += batch.size) {
		pp_job_progress();
		if (!op_elf_load(elf, section->offset + done,
				 OP_MIN(section->size - done,
					BATCH_RELOCATIONS * size),
				 &batch))
			return false;
		struct op_cursor in = op_buffer_cursor(&batch);
		while (op_cursor_left(&in) >= size)
			if (!read_relocation(plt, &in, has_addend))
				return false;
	}
	return true;
}

static bool name_indirect_entries(struct plt *plt)
{
	OP_AUTO_ARRAY OP_ARRAY(uint64_t) offsets = { 0 };
	OP_SORT(&plt->indirect, op_compare_leading_u64);
	if (!plt->indirect.items)
		return true;
	OP_EACH(indirect, &plt->indirect)
		if (!OP_APPEND(&offsets, indirect->resolver))
			return false;
	PP_AUTO_LOOKUP struct pp_lookup resolvers = {
		.image = plt->lookup->image,
		.binary = plt->lookup->binary,
		.offsets = offsets.items,
		.count = offsets.count,
	};
	if (!pp_lookup_start(&resolvers) ||
	    !pp_find_indirect(&resolvers, plt->symbols))
		return false;
	for (size_t i = 0; i < resolvers.count; i++)
		if (resolvers.owners[i] != OP_NONE &&
		    !claim(plt, plt->indirect.items[i].entry,
			   pp_function_name(&resolvers, resolvers.owners[i])))
			return false;
	return true;
}

static bool name_entries(struct plt *plt)
{
	const struct op_elf *elf = plt->lookup->binary;
	OP_EACH(section, &elf->sections)
		if ((op_starts_with(section->name, ".plt") ||
		     strcmp(section->name, ".iplt") == 0) &&
		    !find_entries(plt, section))
			return false;
	OP_SORT(&plt->entries, op_compare_leading_u64);
	plt->unnamed = plt->entries.count;
	/* Backwards, as the PLT's short table follows the long general one. */
	for (size_t i = elf->sections.count; i--;) {
		const struct op_elf_section *section = &elf->sections.items[i];
		if ((section->type == SHT_RELA || section->type == SHT_REL) &&
		    (section->flags & SHF_ALLOC) &&
		    !read_relocations(plt, section))
			return false;
	}
	return name_indirect_entries(plt);
}

bool pp_find_plt_entries(struct pp_lookup *lookup,
			 struct pp_symbol_table symbols)
{
	struct plt plt = { .lookup = lookup, .symbols = symbols };
	bool ok = name_entries(&plt);
	op_array_free(&plt.entries);
	op_array_free(&plt.indirect);
	return ok;
}
