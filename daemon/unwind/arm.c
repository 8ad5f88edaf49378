/* 32-bit ARM. DWARF, perf_events and signals all number its registers alike. */
#include "daemon/unwind/arm.h"

/* Telling words of one kind, with none of the other between, that settle it. */
#define WORDS_IN_A_ROW 3
#define MAX_WORDS_AROUND 128

static const struct opd_register registers[] = { OPD_FOUR_ALIKE(0),
						 OPD_FOUR_ALIKE(4),
						 OPD_FOUR_ALIKE(8),
						 OPD_FOUR_ALIKE(12) };

/* `mov r7, #NUMBER; svc #0` in ARM code, and in its two spellings in Thumb. */
#define SYSTEM_CALL(number, ...)                                              \
	{ number "\x70\xa0\xe3\0\0\0\xef", 8,                                 \
	  OPD_BIT(0) | OPD_BIT(4) | OPD_BIT(8), __VA_ARGS__ },                \
		{ "\x4f\xf0" number "\x07\0\xdf", 6,                          \
		  OPD_BIT(0) | OPD_BIT(4) | OPD_BIT(6), __VA_ARGS__ },        \
	{                                                                     \
		number "\x27\0\xdf", 4, OPD_BIT(0) | OPD_BIT(2) | OPD_BIT(4), \
			__VA_ARGS__                                           \
	}

/* The stack pointer is at a ucontext_t, or at a siginfo_t before one. */
static const struct opd_trampoline trampolines[] = {
	SYSTEM_CALL("\x77", 32),       /* sigreturn */
	SYSTEM_CALL("\xad", 128 + 32), /* rt_sigreturn */
	SYSTEM_CALL("\x01", OPD_THREAD_EXIT),
	{ 0 }
};

/*
 * By the top byte of an aligned word. Most ARM instructions are unconditional
 * arithmetic, loads and stores, which in Thumb would be unusually long jumps.
 * Thumb's commonest ones would have ARM's rarest conditions, or be undefined.
 */
static const struct opd_architecture *suggested_by(uint8_t top)
{
	switch (top) {
	case 0xe1 ... 0xe3:
	case 0xe5:
		return &opd_arm;
	case 0x44 ... 0x49:
	case 0x4b ... 0x4f:
	case 0x60 ... 0x7f:
	case 0xf0:
	case 0xf1:
	case 0xf7 ... 0xf9:
		return &opd_thumb;
	default:
		return NULL;
	}
}

/* What the words suggest from number @index on, going by @step. */
static const struct opd_architecture *
look_along(const uint8_t *words, size_t count, size_t index, int step)
{
	const struct opd_architecture *found = NULL;
	for (unsigned run = 0; index < count; index += step) {
		const struct opd_architecture *next =
			suggested_by(words[4 * index + 3]);
		if (!next)
			continue;
		run = next == found ? run + 1 : 1;
		found = next;
		if (run == WORDS_IN_A_ROW)
			return found;
	}
	return NULL;
}

/*
 * A sample lacks the status register, and a stripped file its mapping symbols.
 * The code tells, unless it is of one kind before and of the other after.
 */
static const struct opd_architecture *identify(const struct op_extent *file,
					       uint64_t offset)
{
	uint8_t words[4 * (2 * MAX_WORDS_AROUND + 1)];
	if (offset % 4)
		return &opd_thumb;
	size_t before = OP_MIN(offset / 4, MAX_WORDS_AROUND);
	uint64_t start = offset - 4 * before;
	size_t size = OP_MIN(sizeof(words), file->size - start);
	if (offset >= file->size || !op_extent_read(file, start, words, size))
		return NULL;
	const struct opd_architecture *behind =
		look_along(words, size / 4, before, -1);
	const struct opd_architecture *ahead =
		look_along(words, size / 4, before, 1);
	if (behind && ahead && behind != ahead)
		return NULL;
	return ahead ? ahead : behind;
}

static uint64_t strip(uint64_t address)
{
	return address & ~UINT64_C(1);
}

#define COMMON                                                              \
	.machine = EM_ARM, .word_size = 4,                                  \
	.column_count = OP_COUNT_OF(registers), .sp = ARM_SP, .fp = ARM_FP, \
	.second_fp = ARM_THUMB_FP, .pc = ARM_PC, .link = ARM_LR,            \
	.result = ARM_R0, .arguments = { ARM_R0, ARM_R0 + 1, ARM_R0 + 2 },  \
	.preserved = OPD_BIT(ARM_IP) - OPD_BIT(ARM_R4),                     \
	.registers = registers, .trampolines = trampolines, .strip = strip, \
	.sets = { &opd_arm, &opd_thumb }, .identify = identify,             \
	.row_at_call = opd_exidx_row

const struct opd_architecture opd_arm = { COMMON, .decode = opd_decode_arm };
const struct opd_architecture opd_thumb = { COMMON,
					    .decode = opd_decode_thumb };
