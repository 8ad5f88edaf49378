/* The DWARF sections of a file, decompressed and relocated where need be. */
#ifndef PP_DWARF_SECTIONS_H
#define PP_DWARF_SECTIONS_H

#include "libop/elf.h"

#include <elfutils/libdw.h>

enum pp_debug_section {
	PP_DEBUG_INFO,
	PP_DEBUG_LINE,
	PP_DEBUG_ARANGES,
	PP_DEBUG_ABBREV,
	PP_DEBUG_STR,
	PP_DEBUG_STR_OFFSETS,
	PP_DEBUG_LINE_STR,
	PP_DEBUG_ADDR,
	PP_DEBUG_RANGES,
	PP_DEBUG_RNGLISTS,
	PP_DEBUG_SECTIONS
};

extern const char *const pp_debug_section_names[PP_DEBUG_SECTIONS];

struct pp_debug_sections {
	struct op_extent of[PP_DEBUG_SECTIONS]; /* empty if absent */
	bool big_endian;
};

/** One file's DWARF. The sections and libdw share what had to be unpacked. */
struct pp_dwarf {
	struct pp_debug_sections sections;
	Dwarf *entries;

	/* Private: libdw reads a file in memory, or else the mapped original.
	 */
	struct op_buffer unpacked;
	void *map;
	size_t map_size;
	Elf *elf;
};

/**
 * Open the zeroed @dwarf, and close it after a failure too. In a kernel module,
 * .text is at address 0 and all other code is far from it. For workers only:
 * reading the entries of a file that has shrunk is fatal.
 */
OP_MUST_CHECK int pp_dwarf_open(struct pp_dwarf *dwarf,
				const struct op_elf *elf, struct op_error *err);

void pp_dwarf_close(struct pp_dwarf *dwarf);

/**
 * Append the start of a file like @elf, with @code_size bytes of .text at
 * address 0, that goes on with @sections in order. Its size is fixed.
 */
void pp_put_elf_headers(struct op_buffer *out, const struct op_elf *elf,
			uint64_t code_size,
			const struct pp_debug_sections *sections);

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

/** Whether the unit that was written at @start is in 64-bit DWARF. */
bool pp_unit_is_wide(const struct op_buffer *out, size_t start);

/** Set the length of the unit at @start, which ends where @out does. */
void pp_end_unit(struct op_buffer *out, size_t start);

#endif
