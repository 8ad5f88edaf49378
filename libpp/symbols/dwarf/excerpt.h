/* Shows libbfd an ELF file that has nothing but chosen DWARF sections. */
#ifndef PP_DWARF_EXCERPT_H
#define PP_DWARF_EXCERPT_H

#include "libpp/symbols/dwarf/frames.h"
#include "libpp/symbols/dwarf/sections.h"

/** Memory for libbfd's objects, which each excerpt uses anew. */
struct pp_arena {
	char *bytes;
	size_t size;
};

/** Reserve enough for @info_size bytes of entries. Unused pages cost nothing.
 */
OP_MUST_CHECK int pp_arena_open(struct pp_arena *arena, uint64_t info_size,
				struct op_error *err);

/** A zeroed one may be closed. */
void pp_arena_close(struct pp_arena *arena);

/**
 * Return the descriptor of a file in memory with all of @elf's DWARF. libbfd
 * opens dwz's common file by name, and cannot read it if it is compressed.
 */
int pp_unpack_dwarf(const struct op_elf *elf, struct op_error *err);

/** Answer @query for its addresses number @indexes, from @sections. */
OP_MUST_CHECK int pp_read_excerpt(const struct pp_dwarf_query *query,
				  const struct pp_debug_sections *sections,
				  struct pp_arena arena, const size_t *indexes,
				  size_t count, struct op_error *err);

#endif
