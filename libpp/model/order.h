/* Which functions a report lists, and in what order. */
#ifndef PP_ORDER_H
#define PP_ORDER_H

#include "libpp/model/profile.h"

/* In the order in which they break ties. */
enum pp_sort_key {
	PP_SORT_SAMPLE,
	PP_SORT_IMAGE,
	PP_SORT_APP_NAME,
	PP_SORT_SYMBOL,
	PP_SORT_DEBUG,
	PP_SORT_VMA,
	PP_SORT_KEYS
};

/** A zeroed one lists everything, hottest first. */
struct pp_order {
	enum pp_sort_key keys[PP_SORT_KEYS]; /* before the usual ones */
	size_t key_count;
	bool reverse;
	bool long_names;  /* compare paths as they will be printed */
	double threshold; /* percent */
};

/** A function, and the counts that it is ranked by. */
struct pp_ranked {
	const struct pp_profile *profile;
	uint32_t function;
	struct pp_counts counts;
};

typedef OP_ARRAY(struct pp_ranked) pp_ranking;

/** Add the sort keys in the comma list @text. */
OP_MUST_CHECK int pp_order_parse(struct pp_order *order, const char *text,
				 struct op_error *err);

/** Compare two functions, perhaps of two profiles, leaving `reverse` aside. */
int pp_order_compare(const struct pp_order *order, const struct pp_ranked *a,
		     const struct pp_ranked *b);

void pp_ranking_sort(pp_ranking *ranking, const struct pp_order *order);

/**
 * Append the functions that are not hidden and reach the threshold, and sort.
 * They are ranked by @counts, a table by function, or if that is NULL by their
 * own samples. False when memory runs out.
 */
OP_MUST_CHECK bool pp_rank_functions(pp_ranking *ranking,
				     const struct pp_profile *profile,
				     const struct pp_sums *counts,
				     const struct pp_order *order);

#endif
