/*
 * Cuts a line program down to the rows of some addresses. Every row of the
 * result names its file, because libbfd 2.40 starts a DWARF 5 sequence in file
 * 0 where the standard says 1, and so gives the wrong file for included code.
 */
#ifndef PP_DWARF_ROWS_H
#define PP_DWARF_ROWS_H

#include "libop/array.h"
#include "libop/buffer.h"

/** Of the addresses in the programs that are written, whatever the machine. */
#define PP_ROW_ADDRESS_SIZE 8

struct pp_line_row {
	uint64_t address, file;
	uint32_t line;
};

/** A run of rows for adjoining code. */
struct pp_sequence {
	uint64_t start, end;
	uint64_t root; /* the offset of its unit's first entry */
	int fit;       /* for whoever judges it */
	bool dropped;
};

typedef OP_ARRAY(struct pp_sequence) pp_sequences;

struct pp_row_filter {
	const uint64_t *addresses; /* ascending */
	size_t count;
	/** Sequences that start below this are of code that was not linked. */
	uint64_t lowest_code;
	/** For each address; one that has its row gets no other. */
	bool *has_row;
	/** Receives the index of each address as it gets its row. */
	OP_ARRAY(size_t) found;
	/**
	 * Unless NULL, it receives each sequence that it lacks. On a second
	 * reading, from `sequences_met` 0, those that were dropped give no
	 * rows.
	 */
	pp_sequences *sequences;
	size_t sequences_met;
};

/**
 * Append @program, from its length on, to @out with only the rows that @filter
 * wants. False if it is damaged.
 */
OP_MUST_CHECK bool pp_filter_rows(struct op_cursor program,
				  struct pp_row_filter *filter,
				  struct op_buffer *out);

/** Add ascending @rows to the program at @start, which ends where @out does. */
void pp_append_rows(struct op_buffer *out, size_t start,
		    const struct pp_line_row *rows, size_t count);

#endif
