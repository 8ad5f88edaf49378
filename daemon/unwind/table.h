/* The walk's side of struct opd_unwind_table. Places are file offsets. */
#ifndef OPD_UNWIND_TABLE_H
#define OPD_UNWIND_TABLE_H

#include "daemon/unwind/rule.h"
#include "daemon/unwind/unwind.h"

/**
 * The rule at @offset: of a PC, or with @in_call, of a call's last byte.
 * Never NULL, and valid until the next call.
 */
const struct opd_rule *opd_table_rule(struct opd_unwind_table *table,
				      const struct opd_architecture *arch,
				      uint64_t offset, bool in_call);

/** Whether a call can end with the byte at @offset. Keeps rules valid. */
bool opd_table_is_call(struct opd_unwind_table *table,
		       const struct opd_architecture *arch, uint64_t offset);

#endif
