/*
 * Names from assembly labels that have no size, such as a bare _start. One
 * reaches to the next symbol or unwind entry, or to the end of its section.
 */
#include "libop/text.h"
#include "libpp/symbols/symtab.h"
#include "libpp/symbols/workers.h"

static bool gather(const struct pp_lookup *lookup, struct pp_symbol_table table,
		   pp_code_symbols *labels, bool *has_statics)
{
	PP_AUTO_SYMTAB struct pp_symtab symtab = { 0 };
	pp_symtab_open(&symtab, lookup, table);
	while (pp_symtab_read(&symtab)) {
		OP_EACH(symbol, &symtab.batch) {
			*has_statics |= symbol->binding == STB_LOCAL &&
					symbol->type == STT_FUNC;
			if (!symbol->size && !OP_APPEND(labels, *symbol))
				return false;
		}
	}
	return !symtab.failed;
}

/* Drop the assembler's own marks: ARM's and RISC-V's $x and $d, and .L123. */
static bool drop_marks(struct pp_symbol_table table, pp_code_symbols *labels)
{
	OP_AUTO_BUFFER struct op_buffer storage = { 0 };
	size_t kept = 0;
	OP_EACH(label, labels) {
		pp_job_progress();
		const char *name = pp_symbol_name(table, label->name, &storage);
		if (!name)
			return false;
		if (name[0] != '$' && !op_starts_with(name, ".L"))
			labels->items[kept++] = *label;
	}
	labels->count = kept;
	return true;
}

/* End the label that reaches over @boundary there. Aliases end in the last. */
static void cut_at(const pp_code_symbols *labels, uint64_t boundary)
{
	struct pp_code_symbol *label =
		boundary ? OP_FIND_FLOOR(labels, boundary - 1) : NULL;
	if (label)
		label->size = OP_MIN(label->size, boundary - label->offset);
}

/* The last alias of the label that holds unnamed offset number @i, or NULL. */
static struct pp_code_symbol *label_for(const struct pp_lookup *lookup,
					const pp_code_symbols *labels, size_t i)
{
	if (lookup->owners[i] != OP_NONE)
		return NULL;
	struct pp_code_symbol *label =
		OP_FIND_FLOOR(labels, lookup->offsets[i]);
	return label && pp_symbol_holds(label, lookup->offsets[i]) ? label
								   : NULL;
}

static bool any_needed(const struct pp_lookup *lookup,
		       const pp_code_symbols *labels)
{
	for (size_t i = 0; i < lookup->count; i++)
		if (label_for(lookup, labels, i))
			return true;
	return false;
}

static bool measure(const struct pp_lookup *lookup,
		    struct pp_symbol_table table, pp_code_symbols *labels)
{
	OP_SORT(labels, op_compare_leading_u64);
	OP_EACH(label, labels)
		label->size = label->section_end - label->offset;
	OP_EACH(label, labels)
		cut_at(labels, label->offset);
	/* The functions found so far usually spare a second pass. */
	OP_EACH(function, &lookup->functions)
		cut_at(labels, function->offset);
	if (!any_needed(lookup, labels))
		return true;
	PP_AUTO_SYMTAB struct pp_symtab symtab = { 0 };
	pp_symtab_open(&symtab, lookup, table);
	while (pp_symtab_read(&symtab)) {
		OP_EACH(symbol, &symtab.batch) {
			if (!symbol->size)
				continue;
			cut_at(labels, symbol->offset);
			cut_at(labels, symbol->offset + symbol->size);
		}
	}
	return !symtab.failed;
}

/*
 * Unwind entries betray functions whose symbols were stripped. If all static
 * ones were, a function may have started at the label itself.
 */
static void cut_at_hidden(struct pp_lookup *lookup,
			  struct pp_code_symbol *label, uint64_t offset,
			  bool has_statics)
{
	struct pp_function hidden;
	if (!pp_unwind_range(lookup, offset, &hidden))
		return;
	if (!has_statics && hidden.offset <= label->offset)
		label->size = 0;
	else if (hidden.offset > label->offset)
		label->size = hidden.offset - label->offset;
}

bool pp_find_labels(struct pp_lookup *lookup, struct pp_symbol_table table)
{
	OP_AUTO_ARRAY pp_code_symbols labels = { 0 };
	OP_AUTO_BUFFER struct op_buffer storage = { 0 };
	bool has_statics = false;
	if (!lookup->unnamed)
		return true;
	if (!gather(lookup, table, &labels, &has_statics) ||
	    !drop_marks(table, &labels) || !measure(lookup, table, &labels))
		return false;
	for (size_t i = 0; i < lookup->count; i++) {
		struct pp_code_symbol *label = label_for(lookup, &labels, i);
		if (label)
			cut_at_hidden(lookup, label, lookup->offsets[i],
				      has_statics);
	}
	for (size_t i = 0; i < lookup->count; i++) {
		const struct pp_code_symbol *last =
			label_for(lookup, &labels, i);
		if (!last)
			continue;
		const struct pp_code_symbol *first = last;
		while (first > labels.items && first[-1].offset == last->offset)
			first--;
		const char *name =
			pp_best_alias(table, first, last - first + 1, &storage);
		if (!name ||
		    !pp_lookup_claim(lookup, last->offset, last->size, name))
			return false;
	}
	return true;
}
