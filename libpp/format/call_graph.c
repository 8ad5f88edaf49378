/* `opreport -c`: for each function a block of its callers and its callees. */
#include "libop/cleanup.h"
#include "libpp/format/columns.h"
#include "libpp/model/graph.h"

#define RULE_WIDTH 79

struct blocks {
	struct pp_columns columns;
	const struct pp_graph *graph;
	pp_ranking group;
	struct pp_cell *group_total; /* by class */
	struct op_tally *running;    /* by class */
};

static void release(struct blocks *blocks)
{
	op_array_free(&blocks->group);
	free(blocks->group_total);
	free(blocks->running);
}

static void put_rule(FILE *out)
{
	char rule[RULE_WIDTH + 1];
	memset(rule, '-', RULE_WIDTH);
	rule[RULE_WIDTH] = '\n';
	fwrite_unlocked(rule, 1, sizeof(rule), out);
}

static struct pp_counts total_of_group(struct blocks *blocks, uint32_t classes)
{
	for (uint32_t class = 0; class < classes; class ++)
		blocks->group_total[class] = (struct pp_cell){ .class = class };
	OP_EACH(member, &blocks->group)
		OP_EACH(cell, &member->counts)
			op_tally_add(&blocks->group_total[cell->class].tally,
				     cell->tally);
	return (struct pp_counts){ blocks->group_total, classes };
}

/* Callers ascend and callees descend, so the hottest are next to the function.
 */
static bool put_group(struct blocks *blocks, uint32_t function, bool callees)
{
	const struct pp_report *report = blocks->columns.report;
	const struct pp_profile *profile = report->profile;
	struct pp_counts self = pp_function_at(profile, function)->self;
	struct pp_sum_range arcs = pp_sums_of(callees ? &blocks->graph->callees
						      : &blocks->graph->callers,
					      function);
	blocks->group.count = 0;
	OP_EACH(arc, &arcs)
		if (!OP_APPEND(&blocks->group,
			       (struct pp_ranked){ profile, arc->minor,
						   arc->counts }))
			return false;
	if (callees &&
	    !OP_APPEND(&blocks->group,
		       (struct pp_ranked){ profile, function, self }))
		return false;
	pp_ranking_sort(&blocks->group,
			&(struct pp_order){ .reverse = !callees });

	struct pp_table_row row = { .profile = profile, .indented = true };
	row.whole = report->style->global_percent
			    ? profile->total
			    : total_of_group(blocks, profile->classes.count);
	OP_EACH(member, &blocks->group) {
		row.function = member->function;
		row.counts = member->counts;
		/* A recursive call has the same function, but counts of its
		 * own. */
		row.is_self = callees && member->function == function &&
			      member->counts.items == self.items;
		pp_put_row(&blocks->columns, &row);
	}
	return true;
}

int pp_write_call_graph(const struct pp_report *report, struct op_error *err)
{
	const struct pp_style *style = report->style;
	struct pp_profile *profile = report->profile;
	PP_AUTO_GRAPH struct pp_graph graph = { 0 };
	if (pp_graph_build(&graph, profile, err) < 0)
		return -1;
	OP_AUTO(release)
	struct blocks blocks = {
		.columns = pp_columns_for(report),
		.graph = &graph,
		.group_total =
			calloc(profile->classes.count, sizeof(struct pp_cell)),
		.running =
			calloc(profile->classes.count, sizeof(struct op_tally)),
	};
	blocks.columns.inclusive = style->inclusive ? &graph.inclusive : NULL;
	OP_AUTO_ARRAY pp_ranking ranking = { 0 };
	if (!blocks.group_total || !blocks.running ||
	    !pp_rank_functions(&ranking, profile, blocks.columns.inclusive,
			       &style->order))
		return op_out_of_memory(err);

	pp_put_titles(&blocks.columns);
	put_rule(report->out);
	OP_EACH(ranked, &ranking) {
		if (!put_group(&blocks, ranked->function, false))
			return op_out_of_memory(err);
		struct pp_table_row row = {
			.profile = profile,
			.function = ranked->function,
			.counts =
				pp_function_at(profile, ranked->function)->self,
			.whole = profile->total,
			.running = blocks.running,
		};
		pp_put_row(&blocks.columns, &row);
		if (!put_group(&blocks, ranked->function, true))
			return op_out_of_memory(err);
		put_rule(report->out);
	}
	return 0;
}
