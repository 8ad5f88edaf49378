/* Whatever an objdump prints, the reply has ascending addresses in range. */
#include "libop/cleanup.h"
#include "libpp/symbols/code/objdump_output.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct pp_code_range ranges[] = { { .address = 0x2, .size = 0x40 },
					  { .address = 0x8, .size = 0x4 },
					  { .address = 0x80, .size = 0x70 } };
	const struct pp_disassembly binary = {
		.ranges = { ranges, OP_COUNT_OF(ranges), 0 }
	};
	OP_AUTO(pp_objdump_output_free)
	struct pp_objdump_output output = { .binary = &binary, .stop = 0x100 };
	OP_AUTO_FREE char *text = strndup((const char *)data, size);
	for (char *rest = text; rest;)
		pp_objdump_take_line(&output, strsep(&rest, "\n"));

	OP_AUTO_BUFFER struct op_buffer reply = { 0 };
	pp_objdump_put_reply(&output, &reply);
	struct op_cursor in = op_buffer_cursor(&reply);
	op_read_string(&in);
	while (op_cursor_left(&in)) {
		uint64_t index = op_read_uleb(&in);
		uint64_t address = op_read_uleb(&in);
		op_read_string(&in);
		op_read_string(&in);
		if (in.failed || index >= OP_COUNT_OF(ranges))
			abort();
		struct pp_code_range *left = &ranges[index];
		if (address - left->address >= left->size)
			abort();
		left->size -= address + 1 - left->address;
		left->address = address + 1;
	}
	return 0;
}
