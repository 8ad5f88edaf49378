/* AArch64. DWARF, perf_events and signals all number its registers alike. */
#include "daemon/unwind/architecture.h"

#include <elf.h>

enum {
	X0,
	X19 = 19,
	FP = 29,
	LR,
	SP,
	PC
};

static const struct opd_register registers[] = {
	OPD_FOUR_ALIKE(0),  OPD_FOUR_ALIKE(4),	OPD_FOUR_ALIKE(8),
	OPD_FOUR_ALIKE(12), OPD_FOUR_ALIKE(16), OPD_FOUR_ALIKE(20),
	OPD_FOUR_ALIKE(24), OPD_FOUR_ALIKE(28), { PC, PC },
};

/* The stack pointer is at a siginfo_t, which a ucontext_t follows. */
static const struct opd_trampoline trampolines[] = {
	/* mov x8, #SYS_rt_sigreturn; svc #0 */
	{ "\x68\x11\x80\xd2\x01\0\0\xd4", 8,
	  OPD_BIT(0) | OPD_BIT(4) | OPD_BIT(8), 128 + 184 },
	{ 0 }
};

static uint64_t strip(uint64_t address)
{
#ifdef __aarch64__
	/*
	 * Which bits hold the signature depends on the kernel's address size.
	 * XPACLRI knows, and does nothing on a CPU that does not sign.
	 */
	register uint64_t link __asm__("x30") = address;
	__asm__("hint #7" : "+r"(link));
	return link;
#else
	return address & (OPD_BIT(48) - 1);
#endif
}

const struct opd_architecture opd_aarch64 = {
	.machine = EM_AARCH64,
	.word_size = 8,
	.column_count = OP_COUNT_OF(registers),
	.sp = SP,
	.fp = FP,
	.pc = PC,
	.link = LR,
	.result = X0,
	.arguments = { X0, X0 + 1, X0 + 2 },
	.preserved = OPD_BIT(LR) - OPD_BIT(X19),
	.registers = registers,
	.trampolines = trampolines,
	.decode = opd_decode_aarch64,
	.strip = strip,
};
