/* The interpreter of DWARF call frame instructions (DWARF 5, section 6.4). */
#ifndef OPD_UNWIND_CFI_H
#define OPD_UNWIND_CFI_H

#include "daemon/unwind/architecture.h"
#include "libop/eh_frame.h"

/** How to get a value. The CFA is the caller's stack pointer before its call.
 */
enum opd_source_kind {
	OPD_UNCHANGED,
	OPD_UNDEFINED,
	OPD_AT_OFFSET,	   /* memory[CFA + offset] */
	OPD_IS_OFFSET,	   /* CFA + offset */
	OPD_IS_REGISTER,   /* column + offset */
	OPD_AT_EXPRESSION, /* memory[expression] */
	OPD_IS_EXPRESSION,
};

struct opd_source {
	uint8_t kind;
	uint8_t column; /* OPD_MAX_COLUMNS for one that samples lack */
	uint8_t expression_size;
	int32_t offset;
	const uint8_t *expression; /* borrowed from the FDE */
};

/** Where the caller's registers are, at one address of a function. */
struct opd_row {
	struct opd_source cfa;
	struct opd_source columns[OPD_MAX_COLUMNS];
	/** The frame has been this large; any slot beyond is in the red zone.
	 */
	int32_t largest_frame;
};

/** Run @fde's program up to @address. False if it is damaged. */
OP_MUST_CHECK bool opd_cfi_row(const struct op_fde *fde, uint64_t address,
			       const struct opd_architecture *arch,
			       struct opd_row *row);

#endif
