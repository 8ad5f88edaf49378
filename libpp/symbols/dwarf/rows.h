/*
 * Cuts a line program down to the rows of some addresses. Every row of the
 * result names its file, because libbfd 2.40 starts a DWARF 5 sequence in file
 * 0 where the standard says 1, and so gives the wrong file for included code.
 */
#ifndef PP_DWARF_ROWS_H
#define PP_DWARF_ROWS_H

#include "libop/array.h"
#include "libop/buffer.h"

struct pp_row_filter {
	const uint64_t *addresses; /* ascending */
	size_t count;
	/** Sequences that start below this are of code that was not linked. */
	uint64_t lowest_code;
	/** For each address; one that has its row gets no other. */
	bool *has_row;
	/** Receives the index of each address as it gets its row. */
	OP_ARRAY(size_t) found;
};

/**
 * Append @program, from its length on, to @out with only the rows that @filter
 * wants; with none if that is NULL. False if it is damaged.
 */
OP_MUST_CHECK bool pp_filter_rows(struct op_cursor program,
				  uint8_t address_size,
				  struct pp_row_filter *filter,
				  struct op_buffer *out);

#endif
