/* x86-64, and x32, which has the same registers and frames. */
#include "daemon/unwind/architecture.h"

#include <elf.h>

enum {
	AX,
	DX,
	CX,
	BX,
	SI,
	DI,
	BP,
	SP,
	R8,
	R9,
	R10,
	R11,
	R12,
	R13,
	R14,
	R15,
	IP
};

static const struct opd_register registers[] = {
	[AX] = { 0, 13 },  [DX] = { 3, 12 },  [CX] = { 2, 14 },
	[BX] = { 1, 11 },  [SI] = { 4, 9 },   [DI] = { 5, 8 },
	[BP] = { 6, 10 },  [SP] = { 7, 15 },  [R8] = { 16, 0 },
	[R9] = { 17, 1 },  [R10] = { 18, 2 }, [R11] = { 19, 3 },
	[R12] = { 20, 4 }, [R13] = { 21, 5 }, [R14] = { 22, 6 },
	[R15] = { 23, 7 }, [IP] = { 8, 16 },
};

/* The stack pointer is at a ucontext_t. */
static const struct opd_trampoline trampolines[] = {
	/* mov $SYS_rt_sigreturn, %rax; syscall */
	{ "\x48\xc7\xc0\x0f\0\0\0\x0f\x05", 9,
	  OPD_BIT(0) | OPD_BIT(7) | OPD_BIT(9), 40 },
	{ 0 }
};

static void decode(struct op_cursor *code, struct opd_instruction *instruction)
{
	opd_decode_x86(code, true, instruction);
}

const struct opd_architecture opd_x86_64 = {
	.machine = EM_X86_64,
	.word_size = 8,
	.column_count = OP_COUNT_OF(registers),
	.sp = SP,
	.fp = BP,
	.pc = IP,
	.link = IP,
	.result = AX,
	.arguments = { DI, SI, DX },
	.preserved = OPD_BIT(BX) | OPD_BIT(BP) | OPD_BIT(R12) | OPD_BIT(R13) |
		     OPD_BIT(R14) | OPD_BIT(R15),
	.registers = registers,
	.trampolines = trampolines,
	.decode = decode,
};
