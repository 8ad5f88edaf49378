/*
 * The inlined calls that hold some addresses, from one walk over each unit's
 * entries with libdw. A call names its file by a number in the line program,
 * which libdw would run whole to tell the name. So each call becomes one more
 * row for libbfd, at an address of its own above the wanted ones.
 */
#ifndef PP_DWARF_INLINES_H
#define PP_DWARF_INLINES_H

#include "libpp/symbols/dwarf/rows.h"
#include "libpp/symbols/resolve.h"

#include <elfutils/libdw.h>

struct pp_inlined_call {
	struct pp_inline frame; /* libdw owns the raw name; `call` is unset */
	uint32_t outer; /* the call that it is in, if that is an index */
	bool has_source;
};

struct pp_inliner {
	const struct pp_row_filter *filter;
	uint32_t
		*innermost; /* for each address, its call if that is an index */
	OP_ARRAY(struct pp_inlined_call) calls;
	OP_ARRAY(struct pp_line_row) rows; /* of the last unit's calls */
	bool out_of_memory;

	/* Private. */
	size_t unplaced; /* addresses of the unit in no function so far */
	bool thorough;
};

/** Start the zeroed @inliner for @filter's addresses. It borrows @filter. */
OP_MUST_CHECK bool pp_inliner_start(struct pp_inliner *inliner,
				    const struct pp_row_filter *filter);

void pp_inliner_free(struct pp_inliner *inliner);

/**
 * Find the calls in the unit of @root, whose addresses are those that the
 * filter has found from number @first on. False when memory runs out.
 */
OP_MUST_CHECK bool pp_find_inlined_calls(struct pp_inliner *inliner,
					 Dwarf_Die *root, size_t first);

/** The address of the row of call number @call. */
static inline uint64_t pp_call_address(const struct pp_inliner *inliner,
				       size_t call)
{
	const struct pp_row_filter *filter = inliner->filter;
	return filter->addresses[filter->count - 1] + 1 + call;
}

#endif
