#include "libpp/symbols/dwarf/units.h"

#include "libpp/symbols/workers.h"

#include <dwarf.h>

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
		if (!unit.size)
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

struct attribute {
	uint64_t name, form;
};

/* False after the last of an abbreviation. */
static bool read_attribute(struct op_cursor *in, struct attribute *attribute)
{
	attribute->name = op_read_uleb(in);
	attribute->form = op_read_uleb(in);
	if (attribute->form == DW_FORM_implicit_const)
		op_read_sleb(in);
	return attribute->name || attribute->form;
}

/* Step to an abbreviation's attributes and return its code; 0 at the end. */
static uint64_t read_abbreviation(struct op_cursor *in)
{
	uint64_t code = op_read_uleb(in);
	op_read_uleb(in); /* tag */
	op_read_u8(in);	  /* whether it has children */
	return code;
}

/* The bytes left of a value, once any length before it is read. */
static uint64_t value_size(struct op_cursor *in, uint64_t form,
			   const struct pp_unit_root *root)
{
	switch (form) {
	case DW_FORM_flag_present:
	case DW_FORM_implicit_const:
		return 0;
	case DW_FORM_data1:
	case DW_FORM_flag:
	case DW_FORM_ref1:
	case DW_FORM_strx1:
	case DW_FORM_addrx1:
		return 1;
	case DW_FORM_data2:
	case DW_FORM_ref2:
	case DW_FORM_strx2:
	case DW_FORM_addrx2:
		return 2;
	case DW_FORM_strx3:
	case DW_FORM_addrx3:
		return 3;
	case DW_FORM_data4:
	case DW_FORM_ref4:
	case DW_FORM_ref_sup4:
	case DW_FORM_strx4:
	case DW_FORM_addrx4:
		return 4;
	case DW_FORM_data8:
	case DW_FORM_ref8:
	case DW_FORM_ref_sup8:
	case DW_FORM_ref_sig8:
		return 8;
	case DW_FORM_data16:
		return 16;
	case DW_FORM_addr:
		return root->address_size;
	case DW_FORM_strp:
	case DW_FORM_line_strp:
	case DW_FORM_strp_sup:
	case DW_FORM_sec_offset:
	case DW_FORM_ref_addr:
	case DW_FORM_GNU_ref_alt:
	case DW_FORM_GNU_strp_alt:
		return root->wide ? 8 : 4;
	case DW_FORM_block1:
		return op_read_u8(in);
	case DW_FORM_block2:
		return op_read_u16(in);
	case DW_FORM_block4:
		return op_read_u32(in);
	case DW_FORM_block:
	case DW_FORM_exprloc:
		return op_read_uleb(in);
	case DW_FORM_string:
		op_read_string(in);
		return 0;
	case DW_FORM_sdata:
	case DW_FORM_udata:
	case DW_FORM_ref_udata:
	case DW_FORM_strx:
	case DW_FORM_addrx:
	case DW_FORM_loclistx:
	case DW_FORM_rnglistx:
	case DW_FORM_GNU_addr_index:
	case DW_FORM_GNU_str_index:
		op_read_uleb(in);
		return 0;
	default:
		return UINT64_MAX;
	}
}

static void read_unit_header(struct op_cursor *in, struct pp_unit_root *root)
{
	pp_read_unit_length(in, &root->wide);
	if (op_read_u16(in) < 5) {
		root->abbreviations = op_read_word(in, root->wide);
		root->address_size = op_read_u8(in);
		return;
	}
	uint8_t type = op_read_u8(in);
	root->address_size = op_read_u8(in);
	root->abbreviations = op_read_word(in, root->wide);
	if (type != DW_UT_compile && type != DW_UT_partial)
		op_read_u64(in); /* a signature */
	if (type == DW_UT_type || type == DW_UT_split_type)
		op_read_word(in, root->wide);
}

bool pp_read_unit_root(struct op_cursor unit, struct op_cursor abbreviations,
		       struct pp_unit_root *root)
{
	*root = (struct pp_unit_root){ 0 };
	read_unit_header(&unit, root);
	uint64_t code = op_read_uleb(&unit);
	struct attribute attribute;
	op_cursor_seek(&abbreviations, root->abbreviations);
	for (uint64_t at;
	     code && (at = read_abbreviation(&abbreviations)) != code;) {
		if (!at)
			return false;
		while (read_attribute(&abbreviations, &attribute))
			;
	}
	while (code && read_attribute(&abbreviations, &attribute)) {
		if (attribute.form == DW_FORM_indirect)
			attribute.form = op_read_uleb(&unit);
		struct op_cursor value = op_read_part(
			&unit, value_size(&unit, attribute.form, root));
		if (attribute.name == DW_AT_stmt_list &&
		    (value.size == 4 || value.size == 8)) {
			root->lines = op_read_word(&value, value.size == 8);
			root->lines_position = unit.position - value.size;
			root->lines_size = value.size;
		}
	}
	root->end = unit.position;
	return !unit.failed && !abbreviations.failed;
}

bool pp_unit_refers_out(const struct pp_unit_root *root,
			struct op_cursor abbreviations)
{
	struct attribute attribute;
	op_cursor_seek(&abbreviations, root->abbreviations);
	while (read_abbreviation(&abbreviations))
		while (read_attribute(&abbreviations, &attribute))
			if (attribute.form == DW_FORM_ref_addr ||
			    attribute.form == DW_FORM_indirect)
				return true;
	return false;
}
