/*
 * Walks that the host's own programs cannot show: AArch64's, a JIT's, and
 * hostile ones. tests/stepper.c covers real programs.
 */
#include "daemon/unwind/expression.h"
#include "tests/unit/synthetic.h"
#include "tests/unit/unit.h"

#include <inttypes.h>
#include <stdio.h>

#define BYTES(text) text, sizeof(text) - 1
#define STACK(word) (SYNTHETIC_STACK + 8 * (word))
#define JIT SYNTHETIC_JIT

enum {
	RBP = 6
};
enum {
	X0,
	X29 = 29,
	X30,
	SP,
	PC
};

/* Every image has a function that is marked as outermost, and makes a call. */
#define ROOT_RETURN 0x808

static struct synthetic image;
static uint64_t columns[OPD_MAX_COLUMNS], stack[128];

static void put_code(uint32_t address, const char *code, size_t size)
{
	memcpy(image.bytes.bytes + address, code, size);
}

static void put_words(uint32_t address, const uint32_t *words, size_t count)
{
	for (size_t i = 0; i < count * 4; i++)
		image.bytes.bytes[address + i] = words[i / 4] >> i % 4 * 8;
}

#define PUT_WORDS(address, ...)                         \
	put_words(address, (uint32_t[]){ __VA_ARGS__ }, \
		  sizeof((uint32_t[]){ __VA_ARGS__ }) / 4)

static void begin_x86_64(void)
{
	synthetic_begin(&image, &opd_x86_64);
	synthetic_add_function(&image, 0x800, 16, BYTES("\x0c\7\x08\7\x10"));
	put_code(ROOT_RETURN - 2, BYTES("\xff\xd0"));
}

static void begin_aarch64(void)
{
	synthetic_begin(&image, &opd_aarch64);
	synthetic_add_function(&image, 0x800, 16, BYTES("\x0c\x1f\0\7\x1e"));
	PUT_WORDS(ROOT_RETURN - 4, 0xd63f0020); /* blr x1 */
}

/* The frames from @pc, in hexadecimal, and how the walk ended. */
static const char *walk(uint64_t pc)
{
	static const char *const endings[] = { "whole", "deep", "large", "none",
					       "bad" };
	static char text[256];
	if (!image.table)
		synthetic_finish(&image, false);
	struct op_location items[8];
	struct opd_frames frames = { items, 0, OP_COUNT_OF(items), NULL };
	columns[image.arch->pc] = pc;
	enum op_account end = synthetic_walk(
		&image, columns,
		op_cursor_over(stack, sizeof(stack), OP_HOST_BIG_ENDIAN),
		op_cursor_over(NULL, 0, false), &frames);
	int size = 0;
	for (size_t i = 0; i < frames.count; i++)
		size += sprintf(text + size, "%" PRIx64 " ", items[i].offset);
	strcpy(text + size, endings[end - OP_ACCOUNT_STACK_WHOLE]);
	return text;
}

/* A leaf at 0x100, and at 0x200 a function with a 32-byte frame. */
static void add_aarch64_functions(void)
{
	synthetic_add_function(&image, 0x100, 32, BYTES("\x0c\x1f\0"));
	/* paciasp; stp x29, x30, [sp, #-32]!; mov x29, sp; blr x1 */
	PUT_WORDS(0x200, 0xd503233f, 0xa9be7bfd, 0x910003fd, 0xd63f0020);
	synthetic_add_function(
		&image, 0x200, 32,
		BYTES("\x0c\x1f\0\x44\x2d\x44\x0e\x20\x9d\4\x9e\3"));
}

START_TEST(aarch64_leaf_returns_by_the_link_register)
{
	begin_aarch64();
	add_aarch64_functions();
	columns[X30] = 0x210;
	stack[1] = ROOT_RETURN;
	ck_assert_str_eq(walk(0x104), "104 20f 807 whole");
	/* Only the innermost frame still has it. */
	stack[1] = 0x108;
	ck_assert_str_eq(walk(0x104), "104 20f 107 bad");
}
END_TEST

#ifndef __aarch64__ /* where only a CPU that signs removes signatures */
START_TEST(aarch64_signatures_are_removed)
{
	begin_aarch64();
	add_aarch64_functions();
	columns[X30] = stack[1] = UINT64_C(0x0035) << 48 | ROOT_RETURN;
	ck_assert_str_eq(walk(0x204), "204 807 whole");
	ck_assert_str_eq(walk(0x20c), "20c 807 whole");
}
END_TEST
#endif

START_TEST(aarch64_signal_trampoline_needs_no_fde)
{
	begin_aarch64();
	add_aarch64_functions();
	PUT_WORDS(0x300, 0xd2801168, 0xd4000001);
	columns[X30] = 0x300;
	uint64_t *saved = &stack[312 / 8];
	saved[PC] = 0x100;
	saved[X30] = 0x210;
	saved[SP] = STACK(100);
	stack[101] = ROOT_RETURN;
	ck_assert_str_eq(walk(0x104), "104 300 100 20f 807 whole");
	ck_assert_str_eq(walk(0x308), "308 100 20f 807 whole");
}
END_TEST

START_TEST(aarch64_plt_needs_no_fde)
{
	begin_aarch64();
	add_aarch64_functions();
	/* stp x16, x30, [sp, #-16]!; adrp x16; ldr x17; add x16; br x17 */
	PUT_WORDS(0x400, 0xa9bf7bf0, 0x90000010, 0xf9400211, 0x91000210,
		  0xd61f0220);
	PUT_WORDS(0x420, 0x90000010, 0xf9400211, 0x91000210, 0xd61f0220);
	columns[X30] = 0x210;
	stack[1] = ROOT_RETURN;
	ck_assert_str_eq(walk(0x424), "424 20f 807 whole");
	ck_assert_str_eq(walk(0x400), "400 20f 807 whole");
	stack[1] = 0x210;
	stack[3] = ROOT_RETURN;
	ck_assert_str_eq(walk(0x408), "408 20f 807 whole");
}
END_TEST

START_TEST(aarch64_resolver_releases_what_the_plt_pushed)
{
	begin_aarch64();
	add_aarch64_functions();
	/* As glibc's: the CFA is sp + 32, and x30 is at CFA + 8. */
	synthetic_add_function(&image, 0x400, 32,
			       BYTES("\x0c\x1f\x20\x11\x1e\x7f"));
	stack[5] = 0x210;
	stack[7] = ROOT_RETURN;
	ck_assert_str_eq(walk(0x404), "404 20f 807 whole");
}
END_TEST

START_TEST(function_after_the_entry_point_is_not_outermost)
{
	begin_aarch64();
	add_aarch64_functions();
	/* After the root's call: nop; nop; then a function: b 0x818; ret */
	PUT_WORDS(0x800, 0xd503201f, 0xd63f0020, 0xd503201f, 0xd503201f,
		  0x14000002, 0, 0xd65f03c0);
	synthetic_finish(&image, false);
	image.elf.entry = 0x800;
	columns[X30] = ROOT_RETURN;
	ck_assert_str_eq(walk(0x810), "810 807 whole");
}
END_TEST

START_TEST(aarch64_stack_pointer_is_regained_after_generated_code)
{
	begin_aarch64();
	add_aarch64_functions();
	columns[X30] = JIT + 0x20;
	columns[X29] = STACK(2);
	stack[2] = STACK(10);
	stack[3] = 0x210;
	stack[11] = ROOT_RETURN;
	ck_assert_str_eq(walk(0x104), "104 10001f 20f 807 whole");
	ck_assert_str_eq(walk(JIT), "100000 none");
}
END_TEST

START_TEST(aarch64_clone_child_is_outermost)
{
	begin_aarch64();
	add_aarch64_functions();
	/* svc #0; cmp x0, #0; b.eq 0x800; ret */
	PUT_WORDS(0x100, 0xd4000001, 0xf100001f, 0x540037c0, 0xd65f03c0);
	columns[X30] = ROOT_RETURN;
	ck_assert_str_eq(walk(0x104), "104 whole");
	columns[X0] = 1234;
	ck_assert_str_eq(walk(0x104), "104 807 whole");
}
END_TEST

START_TEST(x86_clone_child_is_outermost)
{
	begin_x86_64();
	/* syscall; test %rax, %rax; jl; jz 0x800; ret */
	put_code(0x7f6, BYTES("\x0f\x05\x48\x85\xc0\x7c\x02\x74\x01\xc3"));
	stack[0] = ROOT_RETURN;
	ck_assert_str_eq(walk(0x7f8), "7f8 whole");
	columns[0] = 1234;
	ck_assert_str_eq(walk(0x7f8), "7f8 807 whole");
}
END_TEST

/* At 0x200, a function whose CFA is in %rbp, with a call that ends at 0x208. */
static void add_x86_caller(void)
{
	synthetic_add_function(&image, 0x200, 16,
			       BYTES("\x0c\6\x10\x90\1\x86\2"));
	put_code(0x206, BYTES("\xff\xd0"));
}

START_TEST(slot_under_the_stack_pointer_is_popped_or_in_the_red_zone)
{
	begin_x86_64();
	add_x86_caller();
	synthetic_add_function(&image, 0x100, 16,
			       BYTES("\x0c\7\x10\x90\1\x86\2\x41\x0e\x08"));
	synthetic_add_function(&image, 0x110, 16,
			       BYTES("\x0c\7\x08\x90\1\x86\2"));
	stack[0] = 0x208;
	columns[RBP] = STACK(4);
	stack[5] = ROOT_RETURN;
	ck_assert_str_eq(walk(0x101), "101 207 807 whole");
	ck_assert_str_eq(walk(0x111), "111 207 bad");
}
END_TEST

START_TEST(an_outer_frame_pointer_is_not_followed)
{
	begin_x86_64();
	add_x86_caller();
	put_code(0x300, BYTES("\xff\xe0")); /* jmp *%rax */
	columns[RBP] = STACK(6);
	stack[7] = ROOT_RETURN;
	ck_assert_str_eq(walk(0x300), "300 807 whole");
	ck_assert_str_eq(walk(JIT), "100000 807 whole");

	stack[0] = 0x208; /* no frame yet, or none any more */
	ck_assert_str_eq(walk(0x300), "300 none");
	ck_assert_str_eq(walk(JIT), "100000 none");

	stack[0] = 0; /* a frame that saved it and did not set it */
	stack[3] = STACK(6);
	stack[4] = 0x208;
	ck_assert_str_eq(walk(0x300), "300 none");
	ck_assert_str_eq(walk(JIT), "100000 none");
}
END_TEST

/* OpenJDK's smallest frames have two words that nothing writes. */
START_TEST(a_dead_record_in_a_generated_frame_is_passed)
{
	begin_x86_64();
	add_x86_caller();
	columns[RBP] = STACK(2);
	stack[0] = stack[2] = STACK(10);
	stack[1] = 0x208;
	stack[3] = ROOT_RETURN;
	ck_assert_str_eq(walk(JIT), "100000 807 whole");

	stack[0] = STACK(2); /* it has just pushed its caller's */
	ck_assert_str_eq(walk(JIT), "100000 none");
}
END_TEST

START_TEST(code_after_a_call_that_never_returns_is_not_trusted)
{
	begin_x86_64();
	/* push %rax; call *%rax; then the next function, which just returns */
	put_code(0x300, BYTES("\x50\xff\xd0\x31\xc0\xc3"));
	stack[0] = ROOT_RETURN; /* stale */
	ck_assert_str_eq(walk(0x301), "301 none");
}
END_TEST

static const struct {
	const char *program;
	size_t size;
	const char *expected;
} hostile[] = {
	{ BYTES(""), "100 bad" },
	{ BYTES("\x0c\7\x08"), "100 bad" },	      /* no return address */
	{ BYTES("\x0c\x7f\x08\x90\1"), "100 bad" },   /* no such register */
	{ BYTES("\x0c\7\x08\x90\1\x0b"), "100 bad" }, /* nothing remembered */
	{ BYTES("\x0c\7\x08\x90\1\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n"),
	  "100 bad" },
	{ BYTES("\x0c\7\x08\x90\1\x3f"), "100 bad" }, /* no such opcode */
	{ BYTES("\x0c\7\xff\xff\xff\xff\x7f\x90\1"), "100 bad" },
	{ BYTES("\x0c\7\xff\xff\x7f\x90\1"), "100 large" },
	{ BYTES("\x0f\3\x2f\xfd\xff\x90\1"), "100 bad" },     /* a loop */
	{ BYTES("\x0f\4\x30\x2f\xfc\xff\x90\1"), "100 bad" }, /* that pushes */
	{ BYTES("\x0f\3\x31\x30\x1b\x90\1"), "100 bad" },     /* 1 / 0 */
	{ BYTES("\x0f\x7f\x30"), "100 bad" },		      /* cut short */
	/* Returns to itself: in place, and then up the stack for ever. */
	{ BYTES("\x0c\7\0\x09\x10\x10"), "100 ff bad" },
	{ BYTES("\x0c\7\x08\x09\x10\x10"), "100 ff ff ff ff ff ff ff deep" },
};

START_TEST(hostile_program_costs_only_its_stack)
{
	begin_x86_64();
	synthetic_add_function(&image, 0xf0, 32, hostile[_i].program,
			       hostile[_i].size);
	stack[0] = ROOT_RETURN;
	ck_assert_str_eq(walk(0x100), hostile[_i].expected);
	ck_assert_str_eq(walk(0x800), "800 whole");
}
END_TEST

START_TEST(huge_programs_are_rationed)
{
	static const char program[250000] =
		"\x0c\7\x08\x90\1\x02\xff\x03\xff\xff";
	begin_x86_64();
	synthetic_add_function(&image, 0, 0x800, program, sizeof(program));
	stack[0] = ROOT_RETURN;
	unsigned refused = 0;
	for (uint64_t pc = 0; pc < 0x800; pc++)
		refused += strstr(walk(pc), "bad") != NULL;
	ck_assert_uint_gt(refused, 0x200);
	ck_assert_str_eq(walk(0), "0 807 whole");
}
END_TEST

static const struct {
	const char *program;
	size_t size;
	int64_t expected;
} expressions[] = {
	{ BYTES("\x35\x33\x1c"), 2 },		       /* 5 3 minus */
	{ BYTES("\x09\xf9\x32\x1b"), -3 },	       /* -7 2 div */
	{ BYTES("\x37\x34\x1d"), 3 },		       /* 7 4 mod */
	{ BYTES("\x09\xf8\x31\x26"), -4 },	       /* -8 1 shra */
	{ BYTES("\x09\xff\x30\x2d"), 1 },	       /* -1 0 lt */
	{ BYTES("\x0b\x00\x80\x19"), 32768 },	       /* -32768 abs */
	{ BYTES("\x31\x32\x33\x17\x13\x13"), 3 },      /* rot drop drop */
	{ BYTES("\x31\x32\x16\x1c"), 1 },	       /* swap minus */
	{ BYTES("\x34\x35\x36\x15\2\x23\x0a"), 14 },   /* pick 2, plus 10 */
	{ BYTES("\x37\x31\x28\1\0\x38"), 7 },	       /* bra, taken */
	{ BYTES("\x37\x30\x28\1\0\x38"), 8 },	       /* and not */
	{ BYTES("\x77\x08\x06"), 0x1122334455667788 }, /* breg7 8, deref */
	{ BYTES("\x92\7\x08\x94\2"), 0x7788 },	       /* deref_size 2 */
};

START_TEST(expression_has_its_value)
{
	struct opd_frame frame = {
		.arch = &opd_x86_64,
		.word_mask = UINT64_MAX,
		.stack = op_cursor_over(BYTES("\0\0\0\0\0\0\0\0\x88\x77\x66\x55"
					      "\x44\x33\x22\x11"),
					false),
		.expression_steps = 16,
	};
	opd_frame_set(&frame, opd_x86_64.sp, 0);
	uint64_t value;
	ck_assert(opd_evaluate(op_cursor_over(expressions[_i].program,
					      expressions[_i].size, false),
			       &frame, NULL, &value));
	ck_assert_int_eq((int64_t)value, expressions[_i].expected);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests, aarch64_leaf_returns_by_the_link_register);
#ifndef __aarch64__
	tcase_add_test(tests, aarch64_signatures_are_removed);
#endif
	tcase_add_test(tests, aarch64_signal_trampoline_needs_no_fde);
	tcase_add_test(tests, aarch64_plt_needs_no_fde);
	tcase_add_test(tests, aarch64_resolver_releases_what_the_plt_pushed);
	tcase_add_test(tests, function_after_the_entry_point_is_not_outermost);
	tcase_add_test(tests,
		       aarch64_stack_pointer_is_regained_after_generated_code);
	tcase_add_test(tests, aarch64_clone_child_is_outermost);
	tcase_add_test(tests, x86_clone_child_is_outermost);
	tcase_add_test(
		tests,
		slot_under_the_stack_pointer_is_popped_or_in_the_red_zone);
	tcase_add_test(tests, an_outer_frame_pointer_is_not_followed);
	tcase_add_test(tests, a_dead_record_in_a_generated_frame_is_passed);
	tcase_add_test(tests,
		       code_after_a_call_that_never_returns_is_not_trusted);
	tcase_add_loop_test(tests, hostile_program_costs_only_its_stack, 0,
			    OP_COUNT_OF(hostile));
	tcase_add_test(tests, huge_programs_are_rationed);
	tcase_add_loop_test(tests, expression_has_its_value, 0,
			    OP_COUNT_OF(expressions));
}
