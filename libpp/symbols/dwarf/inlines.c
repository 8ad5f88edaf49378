#include "libpp/symbols/dwarf/inlines.h"

#include "libop/cleanup.h"
#include "libpp/symbols/workers.h"

#include <dwarf.h>
#include <sys/stat.h>

#define MAX_DEPTH 1024

/* Where an address is, if not in a call. */
#define ELSEWHERE UINT32_MAX
#define IN_UNIT (UINT32_MAX - 1)
#define IN_FUNCTION (UINT32_MAX - 2)

bool pp_inliner_start(struct pp_inliner *inliner,
		      const struct pp_row_filter *filter)
{
	inliner->filter = filter;
	inliner->innermost = calloc(filter->count + 1, sizeof(uint32_t));
	for (size_t i = 0; inliner->innermost && i < filter->count; i++)
		inliner->innermost[i] = ELSEWHERE;
	return inliner->innermost != NULL;
}

void pp_inliner_free(struct pp_inliner *inliner)
{
	free(inliner->innermost);
	op_array_free(&inliner->calls);
	op_array_free(&inliner->rows);
}

/* Move the addresses that @entry holds from @outer to @inner; count them. */
static size_t claim(struct pp_inliner *inliner, Dwarf_Die *entry,
		    uint32_t outer, uint32_t inner)
{
	const struct pp_row_filter *filter = inliner->filter;
	size_t claimed = 0;
	Dwarf_Addr base, start, end;
	for (ptrdiff_t next = 0;
	     (next = dwarf_ranges(entry, next, &base, &start, &end)) > 0;) {
		if (start < filter->lowest_code)
			continue;
		for (size_t i = op_count_below(filter->addresses, filter->count,
					       start);
		     i < filter->count && filter->addresses[i] < end; i++) {
			if (inliner->innermost[i] == outer) {
				inliner->innermost[i] = inner;
				claimed++;
			}
		}
	}
	return claimed;
}

static const char *text_of(Dwarf_Die *entry, unsigned name)
{
	Dwarf_Attribute attribute;
	return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

static bool number_of(Dwarf_Die *entry, unsigned name, Dwarf_Word *number)
{
	Dwarf_Attribute attribute;
	return dwarf_formudata(dwarf_attr(entry, name, &attribute), number) ==
	       0;
}

static void add_call(struct pp_inliner *inliner, Dwarf_Die *entry,
		     uint32_t outer)
{
	const char *name = text_of(entry, DW_AT_linkage_name);
	if (!name)
		name = text_of(entry, DW_AT_MIPS_linkage_name);
	if (!name)
		name = text_of(entry, DW_AT_name);
	Dwarf_Word file = 0, line = 0;
	number_of(entry, DW_AT_call_line, &line);
	struct pp_inlined_call call = {
		.frame.name = name,
		.outer = outer,
		.has_source = number_of(entry, DW_AT_call_file, &file),
	};
	struct pp_line_row row = {
		pp_call_address(inliner, inliner->calls.count), file, line
	};
	if (!OP_APPEND(&inliner->calls, call) ||
	    (call.has_source && !OP_APPEND(&inliner->rows, row)))
		inliner->out_of_memory = true;
}

/* Whether to look inside @entry, which is in *@scope; that becomes its own. */
static bool enter(struct pp_inliner *inliner, Dwarf_Die *entry, uint32_t *scope)
{
	uint32_t call = inliner->calls.count;
	switch (dwarf_tag(entry)) {
	case DW_TAG_subprogram: {
		size_t claimed = claim(inliner, entry, IN_UNIT, IN_FUNCTION);
		inliner->unplaced -= claimed;
		*scope = claimed ? IN_FUNCTION : IN_UNIT;
		return claimed || inliner->thorough;
	}
	case DW_TAG_inlined_subroutine:
		if (*scope == IN_UNIT || !claim(inliner, entry, *scope, call))
			return false;
		add_call(inliner, entry, *scope);
		*scope = call;
		return true;
	case DW_TAG_lexical_block:
	case DW_TAG_try_block:
	case DW_TAG_catch_block:
	case DW_TAG_namespace:
	case DW_TAG_module:
		return true;
	default:
		return inliner->thorough;
	}
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it */
static void walk(struct pp_inliner *inliner, Dwarf_Die *parent, uint32_t scope,
		 unsigned depth)
{
	Dwarf_Die entry;
	if (depth == MAX_DEPTH || dwarf_child(parent, &entry) != 0)
		return;
	do {
		uint32_t inner = scope;
		if (!depth)
			pp_job_progress();
		if (enter(inliner, &entry, &inner))
			walk(inliner, &entry, inner, depth + 1);
	} while ((scope != IN_UNIT || inliner->unplaced) &&
		 !inliner->out_of_memory &&
		 dwarf_siblingof(&entry, &entry) == 0);
}

/* libdw would wait for ever to open a FIFO. */
static bool has_split_file(Dwarf_Die *root)
{
	Dwarf_Attribute attribute;
	/* dwarf_attr_integrate() would open it already. */
	if (!dwarf_attr(root, DW_AT_dwo_name, &attribute) &&
	    !dwarf_attr(root, DW_AT_GNU_dwo_name, &attribute))
		return false;
	const char *name = dwarf_formstring(&attribute);
	const char *directory =
		dwarf_formstring(dwarf_attr(root, DW_AT_comp_dir, &attribute));
	if (name && name[0] == '/')
		directory = "";
	OP_AUTO_FREE char *path =
		name && directory ? op_format("%s/%s", directory, name) : NULL;
	struct stat status;
	return path && stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool pp_find_inlined_calls(struct pp_inliner *inliner, Dwarf_Die *root,
			   size_t first)
{
	const size_t *found = inliner->filter->found.items;
	size_t count = inliner->filter->found.count;
	Dwarf_Die split;
	if (has_split_file(root) &&
	    dwarf_cu_info(root->cu, NULL, NULL, NULL, &split, NULL, NULL,
			  NULL) == 0 &&
	    split.addr)
		root = &split;
	for (size_t i = first; i < count; i++)
		inliner->innermost[found[i]] = IN_UNIT;
	inliner->rows.count = 0;
	inliner->unplaced = count - first;
	/* Few functions are inside types or other functions: look there last.
	 */
	for (int pass = 0; pass < 2 && inliner->unplaced; pass++) {
		inliner->thorough = pass;
		walk(inliner, root, IN_UNIT, 0);
	}
	for (size_t i = first; i < count; i++)
		if (inliner->innermost[found[i]] >= IN_FUNCTION)
			inliner->innermost[found[i]] = ELSEWHERE;
	return !inliner->out_of_memory;
}
