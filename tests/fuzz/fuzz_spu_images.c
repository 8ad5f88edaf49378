/* The search for SPU images in a host, and their names. */
#include "libop/spu.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct op_extent extent = op_extent_of_memory(bytes, size);
	OP_AUTO_ARRAY op_spu_spans spans = { 0 };
	OP_AUTO_ELF struct op_elf host = { 0 };
	struct op_error err;
	if (op_spu_scan(&extent, &spans, &err) < 0)
		return 0;
	bool is_elf = op_elf_open(&host, extent, &err) == 0;
	uint64_t end = 0;
	OP_EACH(span, &spans) {
		OP_AUTO_ELF struct op_elf image = { 0 };
		OP_AUTO_ELF struct op_elf traced = { 0 };
		char name[OP_SPU_NAME_SIZE];
		uint64_t offset;
		if (span->offset < end || span->size > size - span->offset ||
		    !op_spu_open(&image, &extent, span->offset) ||
		    strlen(op_spu_name(&image, name)) > span->size)
			abort();
		if (is_elf &&
		    op_spu_trace(&host, span->offset % 4096, &offset, &err) ==
			    0 &&
		    !op_spu_open(&traced, &extent, offset))
			abort();
		end = span->offset + span->size;
	}
	return 0;
}
