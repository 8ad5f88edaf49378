#include "libpp/model/sums.h"

#include "libop/cleanup.h"

struct key {
	uint32_t major, minor, class;
};

struct open_cell {
	struct key key;
	struct op_tally tally;
};

static int compare_class(const void *class, const void *cell)
{
	return OP_COMPARE(*(const uint32_t *)class,
			  ((const struct pp_cell *)cell)->class);
}

struct op_tally pp_counts_in(struct pp_counts counts, uint32_t class)
{
	const struct pp_cell *cell =
		counts.count ? bsearch(&class, counts.items, counts.count,
				       sizeof(*cell), compare_class)
			     : NULL;
	return cell ? cell->tally : (struct op_tally){ 0 };
}

struct op_tally pp_counts_total(struct pp_counts counts)
{
	struct op_tally total = { 0 };
	OP_EACH(cell, &counts)
		op_tally_add(&total, cell->tally);
	return total;
}

static uint64_t first_weight(struct pp_counts counts)
{
	return counts.count && counts.items[0].class == 0
		       ? counts.items[0].tally.weight
		       : 0;
}

int pp_counts_compare(struct pp_counts a, struct pp_counts b)
{
	uint64_t left = first_weight(a), right = first_weight(b);
	if (left == right) {
		left = pp_counts_total(a).count;
		right = pp_counts_total(b).count;
	}
	return OP_COMPARE(right, left);
}

double pp_percent(struct op_tally part, struct op_tally whole)
{
	return whole.weight ? (double)part.weight / (double)whole.weight * 100
			    : 0;
}

bool pp_counts_reach(struct pp_counts part, struct pp_counts whole,
		     double percent)
{
	if (percent <= 0)
		return true;
	OP_EACH(cell, &part)
		if (pp_percent(cell->tally, pp_counts_in(whole, cell->class)) >=
		    percent)
			return true;
	return false;
}

bool pp_sums_add(struct pp_sums *sums, uint32_t major, uint32_t minor,
		 uint32_t class, struct op_tally tally)
{
	if (!sums->open.key_size)
		sums->open = OP_TABLE(struct open_cell, struct key);
	struct open_cell *cell =
		op_table_get(&sums->open, &(struct key){ major, minor, class });
	if (cell)
		op_tally_add(&cell->tally, tally);
	return cell;
}

bool pp_sums_add_counts(struct pp_sums *sums, uint32_t major, uint32_t minor,
			struct pp_counts counts)
{
	OP_EACH(cell, &counts)
		if (!pp_sums_add(sums, major, minor, cell->class, cell->tally))
			return false;
	return true;
}

/* A stable pass over one byte of the keys, which it skips if they all agree. */
static bool sort_by_byte(const struct open_cell *from, struct open_cell *to,
			 size_t count, size_t field, unsigned shift)
{
#define BYTE_OF(cell) \
	(*(const uint32_t *)((const char *)(cell) + field) >> shift & 0xff)
	size_t starts[257] = { 0 };
	for (size_t i = 0; i < count; i++)
		starts[BYTE_OF(&from[i]) + 1]++;
	if (starts[BYTE_OF(from) + 1] == count)
		return false;
	for (size_t i = 1; i < 256; i++)
		starts[i] += starts[i - 1];
	for (size_t i = 0; i < count; i++)
		to[starts[BYTE_OF(&from[i])]++] = from[i];
	return true;
#undef BYTE_OF
}

/* A radix sort, several times faster here than qsort(). Returns the result. */
static struct open_cell *sort_cells(struct open_cell *cells,
				    struct open_cell *spare, size_t count)
{
	static const size_t fields[] = { offsetof(struct key, class),
					 offsetof(struct key, minor),
					 offsetof(struct key, major) };
	for (unsigned pass = 0; pass < 4 * OP_COUNT_OF(fields); pass++) {
		if (sort_by_byte(cells, spare, count, fields[pass / 4],
				 pass % 4 * 8)) {
			struct open_cell *sorted = spare;
			spare = cells;
			cells = sorted;
		}
	}
	return cells;
}

bool pp_sums_finish(struct pp_sums *sums)
{
	size_t count = sums->open.count;
	if (!count)
		return true;
	OP_AUTO_FREE struct open_cell *spare = calloc(count, sizeof(*spare));
	sums->cells = calloc(count, sizeof(*sums->cells));
	if (!spare || !sums->cells || !OP_RESERVE(sums, count))
		return false;
	const struct open_cell *open =
		sort_cells(op_table_at(&sums->open, 0), spare, count);
	struct pp_sum *sum = NULL;
	for (size_t i = 0; i < count; i++) {
		const struct key *key = &open[i].key;
		if (!sum || sum->major != key->major ||
		    sum->minor != key->minor) {
			sum = &sums->items[sums->count++];
			*sum = (struct pp_sum){ key->major,
						key->minor,
						{ &sums->cells[i], 0 } };
		}
		sums->cells[i] = (struct pp_cell){ key->class, open[i].tally };
		sum->counts.count++;
	}
	op_table_free(&sums->open);
	return true;
}

void pp_sums_sort_each(struct pp_sums *sums,
		       int (*compare)(const void *, const void *, void *),
		       void *context)
{
	for (size_t first = 0, after = 0; first < sums->count; first = after) {
		while (after < sums->count &&
		       sums->items[after].major == sums->items[first].major)
			after++;
		if (after - first > 1)
			qsort_r(&sums->items[first], after - first,
				sizeof(*sums->items), compare, context);
	}
}

struct pp_sum_range pp_sums_of(const struct pp_sums *sums, uint32_t major)
{
	size_t first = 0;
	for (size_t end = sums->count; first < end;) {
		size_t middle = first + (end - first) / 2;
		if (sums->items[middle].major < major)
			first = middle + 1;
		else
			end = middle;
	}
	size_t after = first;
	while (after < sums->count && sums->items[after].major == major)
		after++;
	if (after == first)
		return (struct pp_sum_range){ 0 };
	return (struct pp_sum_range){ &sums->items[first], after - first };
}

struct pp_counts pp_sums_counts(const struct pp_sums *sums, uint32_t major)
{
	struct pp_sum_range range = pp_sums_of(sums, major);
	return range.count ? range.items[0].counts : (struct pp_counts){ 0 };
}

void pp_sums_free(struct pp_sums *sums)
{
	free(sums->items);
	free(sums->cells);
	op_table_free(&sums->open);
	*sums = (struct pp_sums){ 0 };
}
