/*
 * The call graph between the profile's functions. From whole stacks, a sample
 * counts once for each function and each call on its stack, however often
 * recursion repeats them. OProfile's arcs are taken as they were recorded.
 */
#ifndef PP_GRAPH_H
#define PP_GRAPH_H

#include "libpp/model/profile.h"

struct pp_graph {
	struct pp_sums callees; /* by caller and callee */
	struct pp_sums callers; /* by callee and caller */
	/** By function, with what it calls. Without whole stacks, just itself.
	 */
	struct pp_sums inclusive;
};

#define PP_AUTO_GRAPH OP_AUTO(pp_graph_free)

/**
 * Fill the zeroed @graph from a profile with PP_NEED_CALLS, which gains the
 * functions that are only callers. Free @graph after a failure too.
 */
OP_MUST_CHECK int pp_graph_build(struct pp_graph *graph,
				 struct pp_profile *profile,
				 struct op_error *err);

void pp_graph_free(struct pp_graph *graph);

#endif
