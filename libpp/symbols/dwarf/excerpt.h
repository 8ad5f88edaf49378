/*
 * Shows libbfd an ELF file that has nothing but line programs, cut down to the
 * wanted rows, each under a unit with no entries.
 */
#ifndef PP_DWARF_EXCERPT_H
#define PP_DWARF_EXCERPT_H

#include "libpp/symbols/dwarf/sections.h"
#include "libpp/symbols/resolve.h"
#include "libpp/symbols/stream.h"

/** Start zeroed. It must not move once it is open. */
struct pp_excerpt {
	struct op_buffer lines; /* the caller appends the programs */

	/* Private. */
	struct op_buffer headers, units;
	struct op_extent parts[1 + PP_DEBUG_SECTIONS];
	struct pp_stream stream;
	bfd *file;
	asection *code;
};

/** Add the unit of the program at @start, compiled in @directory or NULL. */
void pp_excerpt_add_unit(struct pp_excerpt *excerpt, size_t start,
			 const char *directory);

/** Hand it to libbfd. Rows lie below @code_size; @original has the strings. */
OP_MUST_CHECK int pp_excerpt_open(struct pp_excerpt *excerpt,
				  const struct op_elf *elf, uint64_t code_size,
				  const struct pp_debug_sections *original,
				  struct op_error *err);

/** The row at @address. Its file lasts until the excerpt is closed. */
struct pp_source pp_excerpt_source(struct pp_excerpt *excerpt,
				   uint64_t address);

void pp_excerpt_close(struct pp_excerpt *excerpt);

#endif
