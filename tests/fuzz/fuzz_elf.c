/* ELF headers, notes and identities. */
#include "libop/elf.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	OP_AUTO_ELF struct op_elf elf = { 0 };
	struct op_error err;
	if (op_elf_open(&elf, op_extent_of_memory(bytes, size), &err) < 0)
		return 0;
	if (op_elf_identity(&elf).size > OP_IDENTITY_MAX)
		abort();
	if (op_elf_load_sections(&elf, &err) < 0)
		return 0;
	if (elf.sections.count &&
	    !op_elf_section(&elf,
			    elf.sections.items[elf.sections.count - 1].name))
		abort();
	uint64_t offset, address;
	if (op_elf_offset_of(&elf, elf.entry, &offset) &&
	    !op_elf_address_of(&elf, offset, &address))
		abort();
	return 0;
}
