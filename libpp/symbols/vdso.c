/*
 * The vDSO is stripped, and a function that it exports is often one jump into
 * a static one that does the work. That one gets the exported name.
 */
#include "libpp/symbols/stubs.h"
#include "libpp/symbols/symtab.h"

/* The exports that jump, each with the range of its target. */
static bool gather(struct pp_lookup *lookup, struct pp_symbol_table exports,
		   pp_code_symbols *targets)
{
	PP_AUTO_SYMTAB struct pp_symtab symtab = { 0 };
	pp_symtab_open(&symtab, lookup, exports);
	while (pp_symtab_read(&symtab)) {
		OP_EACH(symbol, &symtab.batch) {
			uint64_t start;
			struct pp_function target;
			if (!pp_decode_jump(lookup->binary, symbol->offset,
					    symbol->size, &start) ||
			    !pp_unwind_range(lookup, start, &target))
				continue;
			symbol->offset = target.offset;
			symbol->size = target.size;
			if (!OP_APPEND(targets, *symbol))
				return false;
		}
	}
	return !symtab.failed;
}

bool pp_find_jump_targets(struct pp_lookup *lookup,
			  struct pp_symbol_table exports)
{
	OP_AUTO_ARRAY pp_code_symbols targets = { 0 };
	return gather(lookup, exports, &targets) &&
	       pp_find_among(lookup, exports, &targets);
}
