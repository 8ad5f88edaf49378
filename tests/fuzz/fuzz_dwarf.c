/*
 * Our readers of DWARF, with the input's halves as their sections. A line
 * program that was cut down must still give the same addresses their rows.
 */
#include "libpp/symbols/dwarf/rows.h"
#include "libpp/symbols/dwarf/units.h"

static const uint64_t addresses[] = {
	0, 1, 7, 64, 300, 0x1100, 0x1140, 0x1141
};

#define COUNT OP_COUNT_OF(addresses)

static bool filter_rows(struct op_cursor program, bool *has_row,
			struct op_buffer *out)
{
	struct pp_row_filter filter = { .addresses = addresses,
					.count = COUNT,
					.has_row = has_row };
	bool ok = pp_filter_rows(program, &filter, out);
	op_array_free(&filter.found);
	return ok;
}

static void check_rows(struct op_cursor program)
{
	OP_AUTO_BUFFER struct op_buffer once = { 0 };
	OP_AUTO_BUFFER struct op_buffer twice = { 0 };
	bool first[COUNT] = { 0 }, second[COUNT] = { 0 };
	if (!filter_rows(program, first, &once))
		return;
	if (!filter_rows(op_buffer_cursor(&once), second, &twice))
		abort();
	for (size_t i = 0; i < COUNT; i++)
		if (first[i] && !second[i])
			abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	check_rows(op_cursor_over(bytes, size, false));

	struct op_cursor in = op_cursor_over(bytes, size, size % 2);
	struct op_cursor info = op_read_part(&in, size / 2);
	struct op_cursor other = op_read_part(&in, size / 2);
	struct pp_debug_sections sections = {
		.of[PP_DEBUG_INFO] = op_extent_of_memory(info.bytes, info.size),
		.of[PP_DEBUG_ARANGES] =
			op_extent_of_memory(other.bytes, other.size),
		.big_endian = in.big_endian,
	};
	OP_AUTO_ARRAY pp_units units = { 0 };
	struct op_error err;
	if (pp_list_units(&sections, addresses, COUNT, &units, &err) < 0)
		return 0;
	OP_EACH(unit, &units)
		if (unit->offset + unit->size > info.size)
			abort();
	return 0;
}
