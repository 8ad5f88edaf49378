/* What is known of a thread in one frame: some registers, and its stack. */
#ifndef OPD_UNWIND_FRAME_H
#define OPD_UNWIND_FRAME_H

#include "daemon/unwind/architecture.h"

struct opd_frame {
	const struct opd_architecture *arch;
	uint64_t word_mask;
	uint64_t known; /* a bit for each column in `values` */
	uint64_t values[OPD_MAX_COLUMNS + 1];
	struct op_cursor stack;
	uint64_t stack_address;
	bool left_copy;		   /* a read fell outside the stack copy */
	unsigned expression_steps; /* that the rest of the walk may take */
};

static inline bool opd_frame_knows(const struct opd_frame *frame,
				   unsigned column)
{
	return frame->known >> column & 1;
}

static inline void opd_frame_set(struct opd_frame *frame, unsigned column,
				 uint64_t value)
{
	frame->values[column] = value;
	frame->known |= OPD_BIT(column);
}

/** Read a word of the stack. False if it was not copied. */
static inline bool opd_frame_read(struct opd_frame *frame, uint64_t address,
				  uint64_t *word)
{
	struct op_cursor in = frame->stack;
	op_cursor_seek(&in, address - frame->stack_address);
	*word = op_read_word(&in, frame->arch->word_size == 8);
	if (in.failed)
		frame->left_copy = true;
	return !in.failed;
}

#endif
