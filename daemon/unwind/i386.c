/* 32-bit x86, under a 32-bit or a 64-bit kernel. */
#include "daemon/unwind/architecture.h"

#include <elf.h>

enum {
	AX,
	CX,
	DX,
	BX,
	SP,
	BP,
	SI,
	DI,
	IP
};

static const struct opd_register registers[] = {
	[AX] = { 0, 11 }, [CX] = { 2, 10 }, [DX] = { 3, 9 },
	[BX] = { 1, 8 },  [SP] = { 7, 7 },  [BP] = { 6, 6 },
	[SI] = { 4, 5 },  [DI] = { 5, 4 },  [IP] = { 8, 14 },
};

/* pop %eax; mov $SYS_sigreturn, %eax; int $0x80 */
#define SIGRETURN "\x58\xb8\x77\0\0\0\xcd\x80"
/* mov $SYS_rt_sigreturn, %eax; int $0x80 */
#define RT_SIGRETURN "\xb8\xad\0\0\0\xcd\x80"

static const struct opd_trampoline trampolines[] = {
	/* The signal number, until it is popped, and a struct sigcontext. */
	{ SIGRETURN, 8, OPD_BIT(0), 4 },
	{ SIGRETURN, 8, OPD_BIT(1) | OPD_BIT(6) | OPD_BIT(8), 0 },
	/* Three arguments, a siginfo_t and a ucontext_t. */
	{ RT_SIGRETURN, 7, OPD_BIT(0) | OPD_BIT(5) | OPD_BIT(7),
	  12 + 128 + 20 },
	{ 0 }
};

static void decode(struct op_cursor *code, struct opd_instruction *instruction)
{
	opd_decode_x86(code, false, instruction);
}

const struct opd_architecture opd_i386 = {
	.machine = EM_386,
	.word_size = 4,
	.column_count = OP_COUNT_OF(registers),
	.sp = SP,
	.fp = BP,
	.pc = IP,
	.link = IP,
	.result = AX,
	.arguments = { BX, CX, DX },
	.preserved = OPD_BIT(BX) | OPD_BIT(BP) | OPD_BIT(SI) | OPD_BIT(DI),
	.registers = registers,
	.trampolines = trampolines,
	.decode = decode,
};
