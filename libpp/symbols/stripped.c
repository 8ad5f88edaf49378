/* Functions that have no symbols, from tables that a program needs to run. */
#include "libpp/symbols/go.h"
#include "libpp/symbols/lookup.h"
#include "libpp/symbols/workers.h"

bool pp_find_go_functions(struct pp_lookup *lookup)
{
	PP_AUTO_GO_TABLE struct pp_go_table table = { 0 };
	struct pp_go_function function = { 0 };
	if (!lookup->unnamed || !pp_go_table_open(&table, lookup->binary))
		return true;
	for (size_t i = 0; i < lookup->count; i++) {
		uint64_t offset = lookup->offsets[i], address;
		if (lookup->owners[i] == OP_NONE &&
		    pp_address_of(lookup->image, lookup->binary, offset,
				  &address) &&
		    pp_go_function_at(&table, address, &function) &&
		    address - function.start <= offset &&
		    !pp_lookup_claim(
			    lookup, offset - (address - function.start),
			    function.end - function.start, function.name))
			return false;
	}
	return true;
}

bool pp_find_unwind_ranges(struct pp_lookup *lookup)
{
	for (size_t i = 0; i < lookup->count; i++) {
		struct pp_function range;
		pp_job_progress();
		if (lookup->owners[i] == OP_NONE &&
		    pp_unwind_range(lookup, lookup->offsets[i], &range) &&
		    !pp_lookup_claim(lookup, range.offset, range.size, ""))
			return false;
	}
	return true;
}
