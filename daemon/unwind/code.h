/* A binary's machine code, read through a small window. Places are offsets. */
#ifndef OPD_UNWIND_CODE_H
#define OPD_UNWIND_CODE_H

#include "daemon/unwind/architecture.h"
#include "libop/extent.h"

/** Set the first two fields, and zero the rest. */
struct opd_code_reader {
	const struct opd_architecture *arch;
	const struct op_extent *extent;
	uint64_t bytes_read;
	uint64_t start;
	size_t size;
	uint8_t window[512];
};

/** Decode the instruction at *@offset, and move that past it. */
struct opd_instruction opd_code_decode(struct opd_code_reader *reader,
				       uint64_t *offset);

/** Whether a call could end just before @offset. */
bool opd_code_follows_call(struct opd_code_reader *reader, uint64_t offset);

/** Move *@offset past a call that it leads to with the frame as it is now. */
bool opd_code_find_call(struct opd_code_reader *reader, uint64_t *offset);

/** The signal trampoline that @offset lies in, or NULL. */
const struct opd_trampoline *opd_code_trampoline(struct opd_code_reader *reader,
						 uint64_t offset);

/**
 * Whether @offset lies in start-up code at @entry: a short run that calls
 * something before it decides anything, and never returns.
 */
bool opd_code_is_start_up(struct opd_code_reader *reader, uint64_t entry,
			  uint64_t offset);

#endif
