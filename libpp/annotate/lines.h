/* A profile's samples by source file and line. */
#ifndef PP_LINES_H
#define PP_LINES_H

#include "libpp/annotate/files.h"

/** What the profile must have been built with. */
#define PP_LINES_NEED (PP_NEED_LINES | PP_NEED_SYMBOL_LINES)

struct pp_lines_query {
	const struct pp_source_search *search;
	/** Globs for a recorded path or any one of its components. */
	op_list include_files, exclude_files;
	double threshold; /* percent that a file must reach */
};

/** Owns all that it points to but the profile. Inlined code counts where it was
 * written. */
struct pp_lines {
	const struct pp_profile *profile;
	struct pp_source_files files;
	/** The files that the query selects, hottest first. */
	OP_ARRAY(struct pp_sum) ranking; /* the major is the file */
	/** By file and line. Line 0 is code that belongs to no one line. */
	struct pp_sums counts;
	/** By file and function: those that start in it, in order of line. */
	struct pp_sums functions;
	/** The samples with no known file, by image (the minor), hottest first.
	 */
	struct pp_sums unplaced;

	/* Private. */
	struct pp_sums totals;
};

#define PP_AUTO_LINES OP_AUTO(pp_lines_free)

/** Fill the zeroed @lines, and free it after a failure too. */
OP_MUST_CHECK int pp_lines_build(struct pp_lines *lines,
				 const struct pp_profile *profile,
				 const struct pp_lines_query *query,
				 struct op_error *err);

void pp_lines_free(struct pp_lines *lines);

/** For sorting, hottest first, with all classes taken together. */
int pp_compare_heat(const struct pp_profile *profile, struct pp_counts a,
		    struct pp_counts b);

#endif
