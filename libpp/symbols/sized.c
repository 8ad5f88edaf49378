/* Names from symbols that have a size: one pass over the table, and a sweep. */
#include "libpp/symbols/symtab.h"
#include "libpp/symbols/workers.h"

/* Symbols for the same code, whose start the sweep has passed. */
struct open_range {
	const struct pp_code_symbol *aliases;
	size_t count;
	uint32_t function; /* OP_NONE until an offset needs it */
};

/* By start, and the outer of two nested ones first. */
static int compare_ranges(const void *a, const void *b)
{
	const struct pp_code_symbol *left = a, *right = b;
	return left->offset != right->offset
		       ? OP_COMPARE(left->offset, right->offset)
		       : OP_COMPARE(right->size, left->size);
}

static bool gather(const struct pp_lookup *lookup, struct pp_symbol_table table,
		   bool indirect_only, pp_code_symbols *wanted)
{
	PP_AUTO_SYMTAB struct pp_symtab symtab = { 0 };
	pp_symtab_open(&symtab, lookup, table);
	while (pp_symtab_read(&symtab)) {
		OP_EACH(symbol, &symtab.batch) {
			if (indirect_only && symbol->type != STT_GNU_IFUNC)
				continue;
			size_t first = pp_lookup_seek(lookup, symbol->offset);
			if (first < lookup->count &&
			    pp_symbol_holds(symbol, lookup->offsets[first]) &&
			    !OP_APPEND(wanted, *symbol))
				return false;
		}
	}
	return !symtab.failed;
}

static struct open_range take_aliases(const pp_code_symbols *symbols,
				      size_t *next)
{
	struct open_range range = { &symbols->items[*next], 0, OP_NONE };
	for (; *next < symbols->count &&
	       compare_ranges(range.aliases, &symbols->items[*next]) == 0;
	     ++*next)
		range.count++;
	return range;
}

static bool name_range(struct pp_lookup *lookup, struct pp_symbol_table table,
		       struct open_range *range, struct op_buffer *storage)
{
	pp_job_progress();
	const char *name =
		pp_best_alias(table, range->aliases, range->count, storage);
	if (name)
		range->function = pp_lookup_add(lookup, range->aliases->offset,
						range->aliases->size, name);
	return range->function != OP_NONE;
}

bool pp_find_among(struct pp_lookup *lookup, struct pp_symbol_table table,
		   pp_code_symbols *symbols)
{
	OP_AUTO_ARRAY OP_ARRAY(struct open_range) open = { 0 };
	OP_AUTO_BUFFER struct op_buffer storage = { 0 };
	size_t next = 0;
	OP_SORT(symbols, compare_ranges);
	for (size_t i = 0; i < lookup->count; i++) {
		uint64_t offset = lookup->offsets[i];
		while (next < symbols->count &&
		       symbols->items[next].offset <= offset)
			if (!OP_APPEND(&open, take_aliases(symbols, &next)))
				return false;
		while (open.count &&
		       !pp_symbol_holds(open.items[open.count - 1].aliases,
					offset))
			open.count--;
		if (!open.count || lookup->owners[i] != OP_NONE)
			continue;
		struct open_range *inner = &open.items[open.count - 1];
		if (inner->function == OP_NONE &&
		    !name_range(lookup, table, inner, &storage))
			return false;
		lookup->owners[i] = inner->function;
		lookup->unnamed--;
	}
	return true;
}

static bool find(struct pp_lookup *lookup, struct pp_symbol_table table,
		 bool indirect_only)
{
	OP_AUTO_ARRAY pp_code_symbols symbols = { 0 };
	return !lookup->unnamed ||
	       (gather(lookup, table, indirect_only, &symbols) &&
		pp_find_among(lookup, table, &symbols));
}

bool pp_find_sized(struct pp_lookup *lookup, struct pp_symbol_table table)
{
	return find(lookup, table, false);
}

bool pp_find_indirect(struct pp_lookup *lookup, struct pp_symbol_table table)
{
	return find(lookup, table, true);
}
