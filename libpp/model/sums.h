/*
 * Totals by a pair of IDs and by class. Every report is some such table, and
 * only cells with samples exist, so thousands of classes cost no more than one.
 */
#ifndef PP_SUMS_H
#define PP_SUMS_H

#include "libop/array.h"
#include "libop/store/records.h"
#include "libop/table.h"

struct pp_cell {
	uint32_t class;
	struct op_tally tally;
};

/** Borrowed cells, in order of class. A zeroed one has no samples. */
struct pp_counts {
	const struct pp_cell *items;
	size_t count;
};

/** Zero if @counts has no cell for @class. */
struct op_tally pp_counts_in(struct pp_counts counts, uint32_t class);

struct op_tally pp_counts_total(struct pp_counts counts);

/** For sorting, largest first: by the first class, as OProfile, then by all. */
int pp_counts_compare(struct pp_counts a, struct pp_counts b);

/** @part as a percentage of @whole, by weight; 0 of nothing. */
double pp_percent(struct op_tally part, struct op_tally whole);

/** Whether in some class @part is at least @percent of @whole. */
bool pp_counts_reach(struct pp_counts part, struct pp_counts whole,
		     double percent);

struct pp_sum {
	uint32_t major, minor;
	struct pp_counts counts;
};

struct pp_sum_range {
	const struct pp_sum *items;
	size_t count;
};

/** A zeroed one is empty. Add to it, finish it, and then read it. */
struct pp_sums {
	struct pp_sum *items; /* in order of major, then minor */
	size_t count, capacity;

	/* Private. */
	struct op_table open;
	struct pp_cell *cells;
};

#define PP_AUTO_SUMS OP_AUTO(pp_sums_free)

/* These are false when memory runs out. */
OP_MUST_CHECK bool pp_sums_add(struct pp_sums *sums, uint32_t major,
			       uint32_t minor, uint32_t class,
			       struct op_tally tally);
OP_MUST_CHECK bool pp_sums_add_counts(struct pp_sums *sums, uint32_t major,
				      uint32_t minor, struct pp_counts counts);
OP_MUST_CHECK bool pp_sums_finish(struct pp_sums *sums);

/** Reorder the sums of each major among themselves, as qsort_r() would. */
void pp_sums_sort_each(struct pp_sums *sums,
		       int (*compare)(const void *, const void *, void *),
		       void *context);

/** The sums with @major. */
struct pp_sum_range pp_sums_of(const struct pp_sums *sums, uint32_t major);

/** The counts of the first sum with @major, for tables that need no minor. */
struct pp_counts pp_sums_counts(const struct pp_sums *sums, uint32_t major);

void pp_sums_free(struct pp_sums *sums);

#endif
