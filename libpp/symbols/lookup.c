#include "libpp/symbols/lookup.h"

bool pp_lookup_start(struct pp_lookup *lookup)
{
	lookup->owners = calloc(lookup->count + 1, sizeof(*lookup->owners));
	if (!lookup->owners)
		return false;
	for (size_t i = 0; i < lookup->count; i++)
		lookup->owners[i] = OP_NONE;
	lookup->unnamed = lookup->count;
	lookup->unwind.elf = lookup->binary;
	return true;
}

void pp_lookup_free(struct pp_lookup *lookup)
{
	free(lookup->owners);
	op_array_free(&lookup->functions);
	op_buffer_free(&lookup->names);
	op_eh_frame_close(&lookup->unwind);
}

uint32_t pp_lookup_add(struct pp_lookup *lookup, uint64_t offset, uint64_t size,
		       const char *name)
{
	struct pp_function function = { offset, size, lookup->names.size };
	op_put_string(&lookup->names, name);
	if (lookup->names.failed || !OP_APPEND(&lookup->functions, function))
		return OP_NONE;
	return lookup->functions.count - 1;
}

bool pp_lookup_claim(struct pp_lookup *lookup, uint64_t offset, uint64_t size,
		     const char *name)
{
	uint32_t function = pp_lookup_add(lookup, offset, size, name);
	if (function == OP_NONE)
		return false;
	for (size_t i = pp_lookup_seek(lookup, offset);
	     i < lookup->count && lookup->offsets[i] - offset < size; i++) {
		if (lookup->owners[i] == OP_NONE) {
			lookup->owners[i] = function;
			lookup->unnamed--;
		}
	}
	return true;
}

bool pp_unwind_range(struct pp_lookup *lookup, uint64_t offset,
		     struct pp_function *range)
{
	uint64_t address;
	struct op_fde fde;
	if (!pp_address_of(lookup->image, lookup->binary, offset, &address) ||
	    op_eh_frame_find(&lookup->unwind, address, &fde) != OP_FDE_FOUND ||
	    address - fde.start > offset)
		return false;
	*range = (struct pp_function){ .offset = offset - (address - fde.start),
				       .size = fde.end - fde.start };
	return true;
}
