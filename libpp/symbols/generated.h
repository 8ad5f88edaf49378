/* What sets a JIT's code apart from a file's, once its saved names are found.
 */
#ifndef PP_GENERATED_H
#define PP_GENERATED_H

#include "libpp/symbols/target.h"

/**
 * In each target that is a process's anonymous code, make one function of all
 * that have the same name, and add the saved lines that the request asks for.
 * False when memory runs out.
 */
OP_MUST_CHECK bool pp_finish_generated(struct pp_target *targets, size_t count,
				       struct op_pool *strings);

#endif
