#include "libpp/symbols/dwarf/units.h"

#include "libpp/symbols/workers.h"

#define MIN_UNIT_SIZE 11 /* its header */

static void read_ranges(struct op_cursor set, size_t length_size, bool wide,
			const uint64_t *addresses, size_t count,
			pp_units *units)
{
	op_read_u16(&set); /* version */
	uint64_t offset = op_read_word(&set, wide);
	uint8_t address_size = op_read_u8(&set);
	uint8_t segment_size = op_read_u8(&set);
	struct pp_unit *unit = OP_FIND_FLOOR(units, offset);
	if (!unit || unit->offset != offset || segment_size ||
	    (address_size != 4 && address_size != 8))
		return;
	op_read_bytes(&set,
		      -(length_size + set.position) & (2 * address_size - 1));
	unit->listed = !set.failed;
	while (op_cursor_left(&set)) {
		uint64_t start = op_read_word(&set, address_size == 8);
		uint64_t size = op_read_word(&set, address_size == 8);
		const uint64_t *last = op_find_floor(
			addresses, count, sizeof(*addresses), start + size - 1);
		unit->wanted |= size && last && *last >= start;
	}
}

int pp_list_units(const struct pp_debug_sections *sections,
		  const uint64_t *addresses, size_t count, pp_units *units,
		  struct op_error *err)
{
	for (struct pp_unit unit = { 0 };
	     unit.offset < sections->of[PP_DEBUG_INFO].size;
	     unit.offset += unit.size) {
		pp_job_progress();
		unit.size = pp_unit_size(sections, PP_DEBUG_INFO, unit.offset);
		if (unit.size < MIN_UNIT_SIZE)
			return op_reject(err, ".debug_info is damaged");
		if (!OP_APPEND(units, unit))
			return op_out_of_memory(err);
	}
	const struct op_extent *aranges = &sections->of[PP_DEBUG_ARANGES];
	OP_AUTO_BUFFER struct op_buffer sets = { .big_endian =
							 sections->big_endian };
	if (aranges->size && !op_extent_load(aranges, 0, aranges->size, &sets))
		return op_fail(err, errno, "cannot load .debug_aranges");
	for (struct op_cursor in = op_buffer_cursor(&sets);
	     op_cursor_left(&in);) {
		bool wide;
		uint64_t length = pp_read_unit_length(&in, &wide);
		read_ranges(op_read_part(&in, length), wide ? 12 : 4, wide,
			    addresses, count, units);
	}
	/* clang lists no ranges unless it is asked to. */
	OP_EACH(unit, units)
		unit->wanted |= !unit->listed;
	return 0;
}
