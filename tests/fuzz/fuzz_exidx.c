/*
 * 32-bit ARM's unwinder on hostile binaries and stacks. After the PC, the input
 * is the code, the stack copy, and .ARM.exidx with .ARM.extab behind it.
 */
#include "daemon/unwind/cfi.h"
#include "tests/unit/synthetic.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct op_cursor in = op_cursor_over(data, size, false);
	uint8_t pc = op_read_u8(&in), entries = op_read_u8(&in);
	struct op_cursor rest = op_read_part(&in, op_cursor_left(&in));
	if (!rest.size)
		return 0;

	struct synthetic image;
	synthetic_begin(&image, &opd_arm);
	memcpy(image.bytes.bytes, rest.bytes,
	       OP_MIN(rest.size, SYNTHETIC_CODE_SIZE));
	op_put_bytes(&image.bytes, rest.bytes, rest.size);
	synthetic_finish(&image, true);
	image.segments[1].type = PT_ARM_EXIDX;
	image.segments[1].file_size = 8 * entries;

	/* Few walks would come as far as a table by chance. */
	struct opd_row row;
	opd_arm.row_at_call(&image.elf, pc, &row);
	opd_arm.row_at_call(&image.elf, SYNTHETIC_CODE_SIZE + pc, &row);
	synthetic_walk_anywhere(&image, pc, rest, rest);
	synthetic_free(&image);
	return 0;
}
