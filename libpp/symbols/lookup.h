/*
 * The search for the functions that hold some offsets of one image. Each
 * source of names adds the functions of the offsets that still have none.
 * Everything is in image offsets, which overlays do not share as they do
 * addresses. The sources are false when a table is damaged or memory runs out.
 */
#ifndef PP_LOOKUP_H
#define PP_LOOKUP_H

#include "libop/eh_frame.h"
#include "libpp/symbols/binary.h"

struct pp_function {
	uint64_t offset, size;
	size_t name; /* position in pp_lookup.names */
};

struct pp_lookup {
	const struct op_image *image;
	struct op_elf *binary;	 /* NULL if there is no file */
	const uint64_t *offsets; /* ascending */
	size_t count;

	uint32_t *owners; /* for each offset, its function or OP_NONE */
	size_t unnamed;	  /* offsets that have none */
	OP_ARRAY(struct pp_function) functions;
	struct op_buffer names;
	struct op_eh_frame unwind;
};

#define PP_AUTO_LOOKUP OP_AUTO(pp_lookup_free)

/** Begin, once the first four fields are set and the rest zeroed. */
OP_MUST_CHECK bool pp_lookup_start(struct pp_lookup *lookup);

void pp_lookup_free(struct pp_lookup *lookup);

/** Add a function that no offset has yet; OP_NONE if memory runs out. */
uint32_t pp_lookup_add(struct pp_lookup *lookup, uint64_t offset, uint64_t size,
		       const char *name);

/** Add a function, and give it the unnamed offsets that it holds. */
OP_MUST_CHECK bool pp_lookup_claim(struct pp_lookup *lookup, uint64_t offset,
				   uint64_t size, const char *name);

/** The index of the first offset that is at least @offset, or `count`. */
static inline size_t pp_lookup_seek(const struct pp_lookup *lookup,
				    uint64_t offset)
{
	return op_count_below(lookup->offsets, lookup->count, offset);
}

static inline const char *pp_function_name(const struct pp_lookup *lookup,
					   uint32_t function)
{
	return (const char *)lookup->names.bytes +
	       lookup->functions.items[function].name;
}

/** The range of the unwind entry that holds @offset, if there is one. */
OP_MUST_CHECK bool pp_unwind_range(struct pp_lookup *lookup, uint64_t offset,
				   struct pp_function *range);

/** A symbol table of the binary or of its debug file. */
struct pp_symbol_table {
	const struct op_elf *elf;
	const struct op_elf_section *section; /* NULL for an empty table */
};

static inline struct pp_symbol_table pp_table_of(const struct op_elf *elf,
						 uint32_t type)
{
	return (struct pp_symbol_table){ elf, pp_section_of_type(elf, type) };
}

/** Functions with a size; of nested ones, the innermost. */
OP_MUST_CHECK bool pp_find_sized(struct pp_lookup *lookup,
				 struct pp_symbol_table table);

/** Likewise, but the resolvers of indirect functions alone. */
OP_MUST_CHECK bool pp_find_indirect(struct pp_lookup *lookup,
				    struct pp_symbol_table table);

/** Assembly labels without a size. @table must list static functions too. */
OP_MUST_CHECK bool pp_find_labels(struct pp_lookup *lookup,
				  struct pp_symbol_table table);

/** Functions in the table of a Go program. */
OP_MUST_CHECK bool pp_find_go_functions(struct pp_lookup *lookup);

/** The ranges of unwind entries, as functions whose name is "". */
OP_MUST_CHECK bool pp_find_unwind_ranges(struct pp_lookup *lookup);

/** PLT entries, as "name@plt". @symbols names the indirect functions. */
OP_MUST_CHECK bool pp_find_plt_entries(struct pp_lookup *lookup,
				       struct pp_symbol_table symbols);

/** The unnamed functions that the vDSO's exported ones jump to. */
OP_MUST_CHECK bool pp_find_jump_targets(struct pp_lookup *lookup,
					struct pp_symbol_table exports);

/** The bucket for code that an SPU ran from its stack. */
OP_MUST_CHECK bool pp_find_spu_stack(struct pp_lookup *lookup);

#endif
