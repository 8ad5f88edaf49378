/* The units of .debug_info, and which of them to read. */
#ifndef PP_DWARF_UNITS_H
#define PP_DWARF_UNITS_H

#include "libpp/symbols/dwarf/sections.h"

struct pp_unit {
	uint64_t offset, size;
	bool listed; /* in .debug_aranges */
	bool wanted; /* it may hold one of the addresses */
};

typedef OP_ARRAY(struct pp_unit) pp_units;

/** List all units. @addresses ascend. Fails if their lengths are damaged. */
OP_MUST_CHECK int pp_list_units(const struct pp_debug_sections *sections,
				const uint64_t *addresses, size_t count,
				pp_units *units, struct op_error *err);

#endif
