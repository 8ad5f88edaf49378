/* Go's table of functions, as the one section of a file. */
#include "libpp/symbols/go.h"

#define TEXT 0x1000
#define TEXT_SIZE 256

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct op_elf_section section = { .name = ".gopclntab", .size = size };
	struct op_elf_segment segment = { .type = PT_LOAD, .file_size = size };
	struct op_elf elf = { .extent = op_extent_of_memory(bytes, size),
			      .wide = size % 2,
			      .segments = { &segment, 1, 1 },
			      .sections = { &section, 1, 1 } };
	PP_AUTO_GO_TABLE struct pp_go_table table = { 0 };
	struct pp_go_function function = { 0 };
	if (!pp_go_table_open(&table, &elf))
		return 0;
	for (uint64_t address = TEXT; address < TEXT + TEXT_SIZE; address++) {
		if (!pp_go_function_at(&table, address, &function))
			continue;
		const char *file =
			pp_go_source(&table, &function, address).file;
		if (!*function.name || (file && strlen(file) >= size))
			abort();
	}
	return 0;
}
