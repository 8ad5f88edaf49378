/*
 * Lines of SPU code. DWARF knows addresses alone, and several sequences of rows
 * may claim one: those of the overlays that take turns there, and at 0 those of
 * code that the linker dropped. The symbol table, which knows sections, tells
 * which sequence is whose.
 */
#ifndef PP_DWARF_OVERLAYS_H
#define PP_DWARF_OVERLAYS_H

#include "libpp/symbols/dwarf/frames.h"
#include "libpp/symbols/dwarf/rows.h"
#include "libpp/symbols/symtab.h"

#include <elfutils/libdw.h>

/** The section of code that a query's addresses are in. */
struct pp_code_owner {
	const struct op_elf_section *section; /* of the binary */
	bool is_overlay;
	struct pp_symbol_table table;
	const pp_code_symbols *symbols; /* of the whole image, by offset */
};

/** Drop those of @sequences that are not surely @owner's. */
void pp_judge_sequences(const struct pp_code_owner *owner, Dwarf *entries,
			pp_sequences *sequences);

/** pp_dwarf_read(), where the query's addresses are offsets in @binary. */
OP_MUST_CHECK int pp_dwarf_read_spu(const struct pp_dwarf_query *query,
				    struct op_elf *binary,
				    struct op_error *err);

#endif
