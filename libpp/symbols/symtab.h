/*
 * Streams the code symbols of an ELF symbol table. libbfd would build an
 * object for each of them first, and it does not tell their sizes.
 */
#ifndef PP_SYMTAB_H
#define PP_SYMTAB_H

#include "libpp/symbols/lookup.h"

struct pp_code_symbol {
	uint64_t offset, size; /* in the image */
	uint64_t section_end;  /* likewise */
	uint32_t name;	       /* for pp_symbol_name() */
	uint8_t type, binding;
};

typedef OP_ARRAY(struct pp_code_symbol) pp_code_symbols;

static inline bool pp_symbol_holds(const struct pp_code_symbol *symbol,
				   uint64_t offset)
{
	return offset - symbol->offset < symbol->size;
}

struct pp_symtab {
	struct pp_symbol_table table;
	pp_code_symbols batch;
	bool failed;

	/* Private. */
	OP_ARRAY(struct pp_code_section) sections;
	struct op_buffer chunk;
	uint64_t position;
	struct op_buffer descriptors;
	uint32_t descriptor_section;
};

#define PP_AUTO_SYMTAB OP_AUTO(pp_symtab_close)

/** Open the zeroed @symtab. Trouble here and later sets `failed`. */
void pp_symtab_open(struct pp_symtab *symtab, const struct pp_lookup *lookup,
		    struct pp_symbol_table table);

/** Replace `batch` by the next symbols. False at the end of the table. */
bool pp_symtab_read(struct pp_symtab *symtab);

void pp_symtab_close(struct pp_symtab *symtab);

/** The string at @name, held in @storage; NULL if it cannot be read. */
char *pp_symbol_name(struct pp_symbol_table table, uint32_t name,
		     struct op_buffer *storage);

/** Likewise, the name of the table's symbol number @index. */
char *pp_symbol_name_at(struct pp_symbol_table table, uint64_t index,
			struct op_buffer *storage);

/**
 * Of @count names for the same code, the one that a user would expect, without
 * its version. It is held in @storage; NULL if one cannot be read.
 */
const char *pp_best_alias(struct pp_symbol_table table,
			  const struct pp_code_symbol *aliases, size_t count,
			  struct op_buffer *storage);

/** As pp_find_sized(), among just @symbols of @table, which are reordered. */
OP_MUST_CHECK bool pp_find_among(struct pp_lookup *lookup,
				 struct pp_symbol_table table,
				 pp_code_symbols *symbols);

#endif
