/*
 * The unwinder on hostile binaries and stacks. Two bytes pick the architecture,
 * the PC and the use of the rest: as code, an unwind program, or all .eh_frame.
 * It is the stack copy and the kernel's chain as well.
 */
#include "tests/unit/synthetic.h"

enum use {
	AS_CODE,
	AS_PROGRAM,
	AS_SECTION,
	AS_HEADER_AND_SECTION
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct opd_architecture *const all[] = { &opd_x86_64,
							      &opd_i386,
							      &opd_aarch64 };
	struct op_cursor in = op_cursor_over(data, size, false);
	uint8_t choice = op_read_u8(&in), pc = op_read_u8(&in);
	struct op_cursor rest = op_read_part(&in, op_cursor_left(&in));
	const struct opd_architecture *arch =
		all[choice / 8 % OP_COUNT_OF(all)];
	enum use use = choice % 4;

	struct synthetic image;
	synthetic_begin(&image, arch);
	if (use == AS_CODE)
		memcpy(image.bytes.bytes, rest.bytes,
		       OP_MIN(rest.size, SYNTHETIC_CODE_SIZE));
	else if (use == AS_PROGRAM)
		synthetic_add_function(&image, 0, 256, rest.bytes, rest.size);
	else
		op_put_bytes(&image.bytes, rest.bytes, rest.size);
	synthetic_finish(&image, use == AS_HEADER_AND_SECTION);

	synthetic_walk_anywhere(&image, pc, rest,
				choice & 4 ? rest
					   : op_cursor_over(NULL, 0, false));
	synthetic_free(&image);
	return 0;
}
