/* The names in a .jo file, the ELF object that OProfile makes of JIT code. */
#ifndef PP_OPROFILE_JIT_H
#define PP_OPROFILE_JIT_H

#include "libop/array.h"
#include "libop/error.h"
#include "libop/pool.h"
#include "libop/store/records.h"

/** Their offsets are run-time addresses, and ascend. */
typedef OP_ARRAY(struct op_symbol) pp_jit_symbols;

/**
 * Fill the empty @symbols, with their names in @strings, and free it after a
 * failure too. @err's message is a reason, without the path.
 */
OP_MUST_CHECK int pp_jit_read(const char *path, pp_jit_symbols *symbols,
			      struct op_pool *strings, struct op_error *err);

#endif
