/*
 * Unwind rules for code that has no FDE: PLT stubs, .init, Go, assembly. The
 * code is followed from an address to a return, which shows where the return
 * address and the caller's frame pointer are now.
 */
#ifndef OPD_UNWIND_SCAN_H
#define OPD_UNWIND_SCAN_H

#include "daemon/unwind/cfi.h"
#include "daemon/unwind/code.h"

enum opd_scan_result {
	OPD_SCAN_NOTHING,
	OPD_SCAN_RECORD, /* only that it will pop the frame pointer's record */
	OPD_SCAN_ROW,	 /* the return address is in the link column */
};

/** @after_call says that @offset is a return address. */
enum opd_scan_result opd_scan(struct opd_code_reader *reader, uint64_t offset,
			      bool after_call, struct opd_row *row);

#endif
