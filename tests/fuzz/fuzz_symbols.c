/* Symbol tables, PLTs and jumps of an ELF file. No name may miss its offset. */
#include "libpp/symbols/lookup.h"

#define OFFSETS 256

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	OP_AUTO_ELF struct op_elf elf = { 0 };
	struct op_error err;
	if (op_elf_open(&elf, op_extent_of_memory(bytes, size), &err) < 0 ||
	    op_elf_load_sections(&elf, &err) < 0)
		return 0;
	uint64_t offsets[OFFSETS];
	for (size_t i = 0; i < OFFSETS; i++)
		offsets[i] = i * (size / OFFSETS + 1);
	struct op_image image = { .kind = size % 8 ? OP_IMAGE_FILE
						   : OP_IMAGE_KERNEL };
	PP_AUTO_LOOKUP struct pp_lookup lookup = { .image = &image,
						   .binary = &elf,
						   .offsets = offsets,
						   .count = OFFSETS };
	struct pp_symbol_table all = pp_table_of(&elf, SHT_SYMTAB);
	if (!pp_lookup_start(&lookup) || !pp_find_plt_entries(&lookup, all) ||
	    !pp_find_jump_targets(&lookup, all) ||
	    !pp_find_sized(&lookup, all) || !pp_find_go_functions(&lookup) ||
	    !pp_find_labels(&lookup, all) || !pp_find_unwind_ranges(&lookup))
		return 0;
	for (size_t i = 0; i < OFFSETS; i++) {
		if (lookup.owners[i] == OP_NONE)
			continue;
		struct pp_function owner =
			lookup.functions.items[lookup.owners[i]];
		if (offsets[i] - owner.offset >= owner.size)
			abort();
	}
	return 0;
}
