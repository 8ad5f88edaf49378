/* Picks the instructions of a binary's ranges from what objdump prints. */
#ifndef PP_OBJDUMP_OUTPUT_H
#define PP_OBJDUMP_OUTPUT_H

#include "libpp/symbols/code/disassemble.h"

/** Start as `{ .binary = binary }`. */
struct pp_objdump_output {
	const struct pp_disassembly *binary;
	/**
	 * Set for each run, in ascending order: the addresses that it has yet
	 * to print. They tell instructions from source text.
	 */
	uint64_t next, stop;
	OP_ARRAY(struct pp_objdump_line) lines; /* those kept, by address */

	/* Private. */
	char *format;
	struct op_buffer texts;
	struct op_buffer remarks; /* since the last instruction or label */
	size_t ranges_begun;
	uint64_t wanted_end; /* of those */
};

/** @line has no line end. */
void pp_objdump_take_line(struct pp_objdump_output *output, const char *line);

/** Write a decoder's reply, which fails if memory ran out at any time. */
void pp_objdump_put_reply(const struct pp_objdump_output *output,
			  struct op_buffer *reply);

void pp_objdump_output_free(struct pp_objdump_output *output);

#endif
