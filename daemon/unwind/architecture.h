/*
 * What the unwinder has to know about an instruction set. Registers go by
 * their DWARF numbers, called columns. Every description builds on every host.
 */
#ifndef OPD_UNWIND_ARCHITECTURE_H
#define OPD_UNWIND_ARCHITECTURE_H

#include "daemon/unwind/instruction.h"
#include "daemon/unwind/unwind.h"
#include "libop/elf.h"

#define OPD_MAX_COLUMNS 33
#define OPD_BIT(number) (UINT64_C(1) << (number))

struct opd_register {
	uint8_t perf_number;  /* its bit in sample_regs_user */
	uint8_t context_slot; /* its word among those that a signal saves */
};

/** Registers from @n on, whose three numbers are all the same. */
#define OPD_FOUR_ALIKE(n)                                     \
	{ n, n }, { (n) + 1, (n) + 1 }, { (n) + 2, (n) + 2 }, \
	{                                                     \
		(n) + 3, (n) + 3                              \
	}

/** As a context_offset: it is a thread's function that returns there. */
#define OPD_THREAD_EXIT UINT16_MAX

/** The code that a signal handler returns to, which often has no FDE. */
struct opd_trampoline {
	const char *code;
	uint8_t size;
	uint16_t stops; /* a bit for each offset that the PC may have */
	uint16_t context_offset; /* from the stack pointer to slot 0 */
};

struct opd_row;

struct opd_architecture {
	uint16_t machine; /* EM_* */
	uint8_t word_size;
	uint8_t column_count;
	uint8_t sp, fp, pc;
	uint8_t link;	/* where a call leaves its return address; else `pc` */
	uint8_t result; /* of a system call */
	uint8_t arguments[OPD_CALL_ARGUMENTS]; /* the first of a system call */
	uint64_t preserved; /* a bit for each column that survives a call */
	const struct opd_register *registers;	  /* by column */
	const struct opd_trampoline *trampolines; /* ends in a zeroed one */
	/** Step over one instruction, and fill in a zeroed @instruction. */
	void (*decode)(struct op_cursor *code,
		       struct opd_instruction *instruction);
	/** Remove a return address's signature. May be NULL. */
	uint64_t (*strip)(uint64_t address);

	/* The rest is for 32-bit ARM, and otherwise zero. */
	uint8_t second_fp;
	/** The instruction sets, by the lowest bit of a return address. */
	const struct opd_architecture *sets[2];
	/** The set of the code at @offset, or NULL if that is not plain. */
	const struct opd_architecture *(*identify)(const struct op_extent *file,
						   uint64_t offset);
	/** The row for the call at @offset, by tables that only hold in calls.
	 */
	bool (*row_at_call)(const struct op_elf *elf, uint64_t offset,
			    struct opd_row *row);
};

extern const struct opd_architecture opd_x86_64, opd_i386, opd_aarch64, opd_arm,
	opd_thumb;

static inline bool opd_has_link_register(const struct opd_architecture *arch)
{
	return arch->link != arch->pc;
}

/** With two frame pointers, neither has a set place in the frame. */
static inline bool opd_has_frame_records(const struct opd_architecture *arch)
{
	return !arch->second_fp;
}

#endif
