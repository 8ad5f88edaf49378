/*
 * From ranges of a binary's code to the text of `objdump -d
 * --no-show-raw-insn`. The work is done in worker processes, so that a binary
 * that crashes or hangs libbfd or libopcodes costs its own listing and no more.
 */
#ifndef PP_DISASSEMBLE_H
#define PP_DISASSEMBLE_H

#include "libop/buffer.h"
#include "libop/error.h"
#include "libop/text.h"

#define PP_MAX_INSTRUCTION_SIZE 16

struct pp_code_range {
	uint64_t address, size;
	uint64_t position; /* of `address` in the ELF image */
	/**
	 * If `address` may lie inside an instruction: how many bytes earlier to
	 * begin, for the decoder to fall into step.
	 */
	uint64_t lead;
};

struct pp_decoded {
	uint64_t address;
	uint32_t range;
	const char *text;
	/** Whole lines that an objdump printed before it; mostly "". */
	const char *remarks;
};

/** The code that is wanted from one binary, and the answer. */
struct pp_disassembly {
	const char *path;
	uint64_t embedded_offset;
	const char *debug_path;		       /* or NULL */
	OP_ARRAY(struct pp_code_range) ranges; /* by address; may overlap */
	/** Ascending addresses at which an instruction is known to start. */
	OP_ARRAY(uint64_t) anchors;

	/* Set by pp_disassemble(). The strings lie in `reply`. */
	const char *failure;			  /* the reason, or NULL */
	const char *format;			  /* as "elf64-x86-64" */
	OP_ARRAY(struct pp_decoded) instructions; /* by range, then address */
	struct op_buffer reply;
};

/**
 * Answer all @binaries. With @objdump_arguments, or for an architecture that
 * libopcodes lacks, $OBJDUMP or the matching cross objdump is run. Fails only
 * when processes or memory run out. Forks, as pp_resolve() does.
 */
OP_MUST_CHECK int pp_disassemble(struct pp_disassembly *binaries, size_t count,
				 const op_list *objdump_arguments,
				 struct op_error *err);

/** Release the arrays and the reply. */
void pp_disassembly_free(struct pp_disassembly *binary);

#endif
