/*
 * User stacks from a sample's registers and stack copy. Binaries and stacks
 * are untrusted: a bad one costs that stack. A frame is never guessed; a walk
 * that cannot go on says why.
 */
#ifndef OPD_UNWIND_H
#define OPD_UNWIND_H

#include "libop/buffer.h"
#include "libop/elf.h"
#include "libop/store/records.h"

/** One binary's unwind rules, read on first need and cached by address. */
struct opd_unwind_table;

/**
 * Costs no reading. @elf must outlive the table; its descriptor has to be open
 * only while opd_unwind() has the table. NULL when memory runs out.
 */
struct opd_unwind_table *opd_unwind_table_create(struct op_elf *elf);

/** Accepts NULL. */
void opd_unwind_table_destroy(struct opd_unwind_table *table);

/** Bytes that @table holds now. Destroying and creating it again frees them. */
size_t opd_unwind_table_memory(const struct opd_unwind_table *table);

/** What lies at an address of the sampled process. */
struct opd_code {
	struct op_location location;
	struct opd_unwind_table *table; /* NULL without a readable ELF file */
	bool generated; /* JIT code, which has frame pointers or nothing */
};

struct opd_address_space {
	/** False if no executable mapping holds @address. */
	bool (*locate)(void *context, uint64_t address, struct opd_code *code);
	void *context;
};

/** The user side of one sample, as the kernel wrote it. */
struct opd_user_state {
	bool wide; /* PERF_SAMPLE_REGS_ABI_64 */
	/** One u64 for each bit of opd_unwind_register_mask(), lowest first. */
	struct op_cursor registers;
	/** The valid part of the copy, which starts at the stack pointer. */
	struct op_cursor stack;
	/** With --unwind=fp, the kernel's user chain: u64s, the PC first. */
	struct op_cursor chain;
	/** The sample hit kernel code, so the PC is where user code resumes. */
	bool in_kernel;
};

struct opd_frames {
	struct op_location *items; /* innermost first */
	size_t count, limit;
	struct opd_footprint *footprint; /* to fill in, or NULL */
};

/** The sample_regs_user to ask for; 0 if this architecture has no unwinder. */
uint64_t opd_unwind_register_mask(void);

/**
 * Append the user frames of @state to @frames, up to its limit. The first is
 * the PC itself; a caller's is the last byte of its call, or the exact PC if a
 * signal interrupted it. Returns the OP_ACCOUNT_STACK_* that says how the walk
 * ended. Allocates and reads files only for addresses that are new to a table.
 */
enum op_account opd_unwind(const struct opd_user_state *state,
			   const struct opd_address_space *space,
			   struct opd_frames *frames);

#define OPD_CALL_ARGUMENTS 3

/** Read the first @arguments of the system call that @state is in. */
bool opd_unwind_arguments(const struct opd_user_state *state,
			  uint64_t arguments[static OPD_CALL_ARGUMENTS]);

/**
 * Append, as a sample would have them, the registers of a thread of our own
 * width that is in a system call. All that are not given are 0.
 */
void opd_unwind_put_registers(
	struct op_buffer *out,
	const uint64_t arguments[static OPD_CALL_ARGUMENTS], uint64_t sp,
	uint64_t pc);

#endif
