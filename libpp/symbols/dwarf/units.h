/* The units of .debug_info, and as much of each as it takes to move it. */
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

/** A unit's first entry, which describes the unit. Positions are in it. */
struct pp_unit_root {
	bool wide; /* 64-bit DWARF */
	uint8_t address_size;
	uint64_t abbreviations; /* offset of its table */
	size_t end;
	uint64_t lines; /* offset of its line program */
	/** Where that offset is stored; the size is 0 if there is none. */
	size_t lines_position, lines_size;
};

/** Read the root of @unit, given .debug_abbrev. False if it is damaged. */
OP_MUST_CHECK bool pp_read_unit_root(struct op_cursor unit,
				     struct op_cursor abbreviations,
				     struct pp_unit_root *root);

/** Whether the unit may refer to others, which then must stay in place. */
bool pp_unit_refers_out(const struct pp_unit_root *root,
			struct op_cursor abbreviations);

#endif
