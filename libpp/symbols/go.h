/*
 * The table of functions and lines that Go's runtime needs, and that stripping
 * therefore leaves, in the formats of Go 1.16 and later. Addresses are
 * link-time ones.
 */
#ifndef PP_GO_H
#define PP_GO_H

#include "libop/elf.h"
#include "libpp/symbols/resolve.h"

struct pp_go_table {
	/* Private. */
	struct op_buffer bytes;
	struct op_cursor names, units, files, values, functions;
	uint64_t count, text;
	uint8_t instruction_size, entry_size;
};

#define PP_AUTO_GO_TABLE OP_AUTO(pp_go_table_close)

/** A value that changes along a function's code. */
struct pp_go_series {
	struct op_cursor in;
	uint64_t end; /* of the code that has `value` */
	uint32_t value;
};

struct pp_go_function {
	uint64_t start, end;
	const char *name; /* owned by the table */

	/* Private. */
	struct pp_go_series file, line;
	uint32_t first_file;
};

/** Whether Go's linker made @elf, or some of it. */
bool pp_is_go(const struct op_elf *elf);

/**
 * Load @elf's into the zeroed @table, and close that in any case. False if it
 * has none that can be read.
 */
OP_MUST_CHECK bool pp_go_table_open(struct pp_go_table *table,
				    const struct op_elf *elf);

void pp_go_table_close(struct pp_go_table *table);

/**
 * Make @function, which starts zeroed, the one that holds @address; false if
 * none does. With one @function, addresses must ascend.
 */
OP_MUST_CHECK bool pp_go_function_at(const struct pp_go_table *table,
				     uint64_t address,
				     struct pp_go_function *function);

/** The line of the @address that @function was last found for. */
struct pp_source pp_go_source(const struct pp_go_table *table,
			      struct pp_go_function *function,
			      uint64_t address);

#endif
