#include "libpp/symbols/mini.h"

#include "libop/cleanup.h"
#include "libpp/symbols/workers.h"

#include <lzma.h>

/* Of the section, of what it holds, and of the decoder's memory. */
#define MAX_SIZE (UINT64_C(256) << 20)
#define CHUNK (256 << 10)

static bool unpack(const struct op_buffer *packed, struct op_buffer *out)
{
	OP_AUTO(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret status = lzma_stream_decoder(&stream, MAX_SIZE, 0);
	stream.next_in = packed->bytes;
	stream.avail_in = packed->size;
	while (status == LZMA_OK && out->size < MAX_SIZE) {
		pp_job_progress();
		stream.next_out = op_buffer_extend(out, CHUNK);
		stream.avail_out = CHUNK;
		if (!stream.next_out)
			return false;
		status = lzma_code(&stream, LZMA_FINISH);
		out->size -= stream.avail_out;
	}
	return status == LZMA_STREAM_END;
}

bool pp_mini_debug_open(struct pp_mini_debug *mini, const struct op_elf *binary)
{
	const struct op_elf_section *section =
		op_elf_section(binary, ".gnu_debugdata");
	OP_AUTO_BUFFER struct op_buffer packed = { 0 };
	struct op_buffer *out = &mini->bytes;
	struct op_error ignored;
	return section && section->size <= MAX_SIZE &&
	       op_elf_load(binary, section->offset, section->size, &packed) &&
	       unpack(&packed, out) &&
	       op_elf_open(&mini->elf,
			   op_extent_of_memory(out->bytes, out->size),
			   &ignored) == 0 &&
	       op_elf_load_sections(&mini->elf, &ignored) == 0;
}

void pp_mini_debug_close(struct pp_mini_debug *mini)
{
	op_elf_close(&mini->elf);
	op_buffer_free(&mini->bytes);
}
