/* The DWARF sections of a file, decompressed and relocated where need be. */
#ifndef PP_DWARF_SECTIONS_H
#define PP_DWARF_SECTIONS_H

#include "libop/elf.h"

enum pp_debug_section {
	PP_DEBUG_INFO,
	PP_DEBUG_LINE,
	PP_DEBUG_ARANGES,
	/* Excerpts have all of each from here on. */
	PP_DEBUG_ABBREV,
	PP_DEBUG_STR,
	PP_DEBUG_STR_OFFSETS,
	PP_DEBUG_LINE_STR,
	PP_DEBUG_ADDR,
	PP_DEBUG_RANGES,
	PP_DEBUG_RNGLISTS,
	PP_DEBUG_ALTLINK, /* never loaded: libbfd would follow it unchecked */
	PP_DEBUG_SECTIONS
};

extern const char *const pp_debug_section_names[PP_DEBUG_SECTIONS];

struct pp_debug_sections {
	/** Empty if absent. Those in memory are owned. */
	struct op_extent of[PP_DEBUG_SECTIONS];
	bool big_endian;
};

#define PP_AUTO_DEBUG_SECTIONS OP_AUTO(pp_debug_sections_free)

/**
 * Fill the zeroed @sections, and free them after a failure too. In a kernel
 * module, .text is at address 0 and all other code is far from it.
 */
OP_MUST_CHECK int pp_debug_sections_load(struct pp_debug_sections *sections,
					 const struct op_elf *elf,

					 struct op_error *err);

void pp_debug_sections_free(struct pp_debug_sections *sections);

/** Read the length that a unit starts with; *@wide tells 64-bit DWARF. */
static inline uint64_t pp_read_unit_length(struct op_cursor *in, bool *wide)
{
	uint32_t length = op_read_u32(in);
	*wide = length == UINT32_MAX;
	return *wide ? op_read_u64(in) : length;
}

/** The size of the unit at @offset with its length; 0 if it does not fit. */
uint64_t pp_unit_size(const struct pp_debug_sections *sections,
		      enum pp_debug_section section, uint64_t offset);

/** Overwrite the @size bytes at @position in @out with @value. */
void pp_patch_number(struct op_buffer *out, size_t position, uint64_t value,
		     size_t size);

/** Set the length of the unit at @start, which ends where @out does. */
void pp_end_unit(struct op_buffer *out, size_t start, bool wide);

#endif
