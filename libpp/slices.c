/* The dataset's slices of time: a bounded number, for any length of data. */
#include "libpp/dataset.h"

typedef OP_ARRAY(struct pp_slice) slice_list;

static void join_neighbours(struct pp_dataset *dataset)
{
	unsigned bits = dataset->slice_bits;
	size_t kept = 0;
	OP_EACH(slice, &dataset->slices) {
		struct pp_slice *last =
			kept ? &dataset->slices.items[kept - 1] : NULL;
		if (last && last->end >> bits == slice->end >> bits)
			*last = (struct pp_slice){
				slice->end, OP_MIN(last->start, slice->start)
			};
		else
			dataset->slices.items[kept++] = *slice;
	}
	dataset->slices.count = kept;
}

/* Put the rows, which count in the @former slices, in today's. */
static bool move_rows(struct pp_dataset *dataset, const slice_list *former)
{
	uint32_t targets[PP_MAX_SLICES + 1] = { 0 };
	bool moved = false;
	for (uint32_t i = 1; i <= former->count; i++) {
		targets[i] =
			pp_dataset_slice(dataset, former->items[i - 1].end);
		moved |= targets[i] != i;
	}
	if (!moved)
		return true;
	OP_AUTO_TABLE struct op_table rows = dataset->rows;
	dataset->rows = OP_TABLE(struct pp_row, struct pp_row_key);
	OP_TABLE_EACH(struct pp_row, row, &rows) {
		row->key.slice = targets[row->key.slice];
		if (!pp_dataset_count(dataset, row->key, row->tally))
			return false;
	}
	return true;
}

bool pp_dataset_add_slices(struct pp_dataset *dataset,
			   const struct op_slice *flushes, size_t count)
{
	OP_AUTO_ARRAY slice_list former = { 0 };
	OP_EACH(slice, &dataset->slices)
		if (!OP_APPEND(&former, *slice))
			return false;
	for (size_t i = 0; i < count; i++) {
		uint64_t end = flushes[i].wall_end;
		uint64_t length = flushes[i].end - flushes[i].start;
		struct pp_slice slice = { end, end - OP_MIN(length, end) };
		if (end && !OP_APPEND(&dataset->slices, slice))
			return false;
	}
	OP_SORT(&dataset->slices, op_compare_leading_u64);
	join_neighbours(dataset);
	while (dataset->slices.count > PP_MAX_SLICES) {
		dataset->slice_bits++;
		join_neighbours(dataset);
	}
	return move_rows(dataset, &former);
}

uint32_t pp_dataset_slice(const struct pp_dataset *dataset, uint64_t wall_end)
{
	if (!wall_end || !dataset->slices.count)
		return 0;
	const struct pp_slice *before =
		OP_FIND_FLOOR(&dataset->slices, wall_end - 1);
	size_t index = before ? before - dataset->slices.items + 1 : 0;
	return OP_MIN(index + 1, dataset->slices.count);
}
