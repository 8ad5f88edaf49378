#include "libpp/model/graph.h"

#include "libop/cleanup.h"
#include "libpp/model/tree.h"

/* A function's call from another, or with caller OP_NONE the function itself.
 */
struct call_key {
	uint32_t caller, callee;
};

struct call {
	struct call_key key;
	uint32_t on_stack; /* how often, at this point of the walk */
	struct op_tally tally;
};

static bool add_arc(struct pp_graph *graph, struct call_key key, uint32_t class,
		    struct op_tally tally)
{
	if (key.caller == OP_NONE)
		return pp_sums_add(&graph->inclusive, key.callee, 0, class,
				   tally);
	return pp_sums_add(&graph->callees, key.caller, key.callee, class,
			   tally) &&
	       pp_sums_add(&graph->callers, key.callee, key.caller, class,
			   tally);
}

/* Only the outermost of a call's repeats counts: it has all their samples. */
static bool step(struct op_table *calls, struct call_key key, bool leaving,
		 struct op_tally total)
{
	struct call *call = op_table_get(calls, &key);
	if (!call)
		return false;
	if (leaving)
		call->on_stack--;
	else if (!call->on_stack++)
		op_tally_add(&call->tally, total);
	return true;
}

static bool add_class(struct pp_graph *graph, const struct pp_tree *tree,
		      uint32_t class)
{
	OP_AUTO_TABLE struct op_table calls =
		OP_TABLE(struct call, struct call_key);
	for (struct pp_walk walk = { .node = class };
	     pp_walk_next(tree, &walk);) {
		const struct pp_tree_node *node = pp_tree_node(tree, walk.node);
		const struct pp_frame *callee = pp_tree_frame(tree, walk.node);
		const struct pp_frame *caller =
			pp_tree_frame(tree, node->parent);
		if (callee->kind != PP_FRAME_FUNCTION)
			continue;
		if (!step(&calls, (struct call_key){ OP_NONE, callee->id },
			  walk.leaving, node->total) ||
		    (caller->kind == PP_FRAME_FUNCTION &&
		     !step(&calls, (struct call_key){ caller->id, callee->id },
			   walk.leaving, node->total)))
			return false;
	}
	OP_TABLE_EACH(const struct call, call, &calls)
		if (!add_arc(graph, call->key, class, call->tally))
			return false;
	return true;
}

static bool add_recorded_arcs(struct pp_graph *graph,
			      struct pp_profile *profile)
{
	OP_EACH(arc, &profile->arcs) {
		struct call_key key = {
			pp_profile_function(profile, arc->context, arc->caller),
			pp_profile_function(profile, arc->context, arc->callee)
		};

		if (key.caller == OP_NONE || key.callee == OP_NONE ||
		    !add_arc(graph, key,
			     pp_profile_class(profile, arc->context),
			     pp_arc_tally(profile, arc)))
			return false;
	}
	return true;
}

int pp_graph_build(struct pp_graph *graph, struct pp_profile *profile,
		   struct op_error *err)
{
	PP_AUTO_TREE struct pp_tree tree = { 0 };
	if (pp_tree_build(&tree, profile, PP_TREE_OF_FUNCTIONS, err) < 0)
		return -1;
	for (uint32_t class = 0; class < profile->classes.count; class ++)
		if (!add_class(graph, &tree, class))
			return op_out_of_memory(err);
	if (!add_recorded_arcs(graph, profile) ||
	    !pp_sums_finish(&graph->callees) ||
	    !pp_sums_finish(&graph->callers) ||
	    !pp_sums_finish(&graph->inclusive))
		return op_out_of_memory(err);
	return 0;
}

void pp_graph_free(struct pp_graph *graph)
{
	pp_sums_free(&graph->callees);
	pp_sums_free(&graph->callers);
	pp_sums_free(&graph->inclusive);
}
