/* The DWARF expressions that unwind rules may hold (DWARF 5, section 2.5). */
#ifndef OPD_UNWIND_EXPRESSION_H
#define OPD_UNWIND_EXPRESSION_H

#include "daemon/unwind/frame.h"

/**
 * Evaluate @program in @frame, with *@cfa pushed first unless it is NULL.
 * False if it is damaged, needs what @frame lacks, or uses up @frame's steps.
 */
OP_MUST_CHECK bool opd_evaluate(struct op_cursor program,
				struct opd_frame *frame, const uint64_t *cfa,
				uint64_t *result);

#endif
