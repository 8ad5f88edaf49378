/* `opreport -l`: one row for each function, and with -d for each address. */
#include "libop/cleanup.h"
#include "libpp/format/columns.h"
#include "libpp/model/graph.h"

static struct pp_counts counts_of_pair(const struct pp_difference *difference,
				       enum pp_side side, uint32_t pair)
{
	return pp_sums_counts(&difference->counts[side], pair);
}

/*
 * A function that reaches the threshold on either side has a row. One that has
 * vanished comes from the first profile, with no counts.
 */
static bool rank_changes(pp_ranking *ranking,
			 const struct pp_difference *difference,
			 const struct pp_order *order)
{
	for (enum pp_side side = 0; side < PP_SIDES; side++) {
		const struct pp_profile *profile = difference->profiles[side];
		for (uint32_t id = 0; id < profile->functions.count; id++) {
			const struct pp_function *function =
				pp_function_at(profile, id);
			uint32_t pair = difference->pairs[side][id];
			struct pp_ranked ranked = { profile, id, { 0 } };
			if (side == PP_AFTER)
				ranked.counts = function->self;
			else if (counts_of_pair(difference, PP_AFTER, pair)
					 .count)
				continue;
			bool reaches =
				pp_counts_reach(ranked.counts, profile->total,
						order->threshold) ||
				pp_counts_reach(
					counts_of_pair(difference, PP_BEFORE,
						       pair),
					difference->profiles[PP_BEFORE]->total,
					order->threshold);
			if (!function->hidden && reaches &&
			    !OP_APPEND(ranking, ranked))
				return false;
		}
	}
	pp_ranking_sort(ranking, order);
	return true;
}

static void put_details(const struct pp_columns *columns,
			struct pp_table_row row, struct op_tally *running)
{
	const struct pp_profile *profile = row.profile;
	struct pp_sum_range details =
		pp_sums_of(&profile->details, row.function);
	if (!columns->report->style->global_percent)
		row.whole = row.counts;
	if (row.running)
		row.running = memset(running, 0,
				     profile->classes.count * sizeof(*running));
	row.indented = true;
	OP_EACH(detail, &details) {
		row.place = pp_place_at(profile, detail->minor);
		row.counts = detail->counts;
		pp_put_row(columns, &row);
	}
}

int pp_write_symbols(const struct pp_report *report, struct op_error *err)
{
	const struct pp_style *style = report->style;
	struct pp_profile *profile = report->profile;
	PP_AUTO_GRAPH struct pp_graph graph = { 0 };
	PP_AUTO_DIFFERENCE struct pp_difference difference = { 0 };
	if ((style->inclusive && pp_graph_build(&graph, profile, err) < 0) ||
	    (report->baseline &&
	     pp_difference_build(&difference, report->baseline, profile, err) <
		     0))
		return -1;
	struct pp_columns columns = pp_columns_for(report);
	columns.inclusive = style->inclusive ? &graph.inclusive : NULL;
	columns.difference = report->baseline ? &difference : NULL;

	size_t classes = profile->classes.count;
	OP_AUTO_FREE struct op_tally *running =
		calloc(2 * classes, sizeof(*running));
	OP_AUTO_ARRAY pp_ranking ranking = { 0 };
	if (!running ||
	    !(report->baseline
		      ? rank_changes(&ranking, &difference, &style->order)
		      : pp_rank_functions(&ranking, profile, columns.inclusive,
					  &style->order)))
		return op_out_of_memory(err);

	pp_put_titles(&columns);
	OP_EACH(ranked, &ranking) {
		struct pp_table_row row = {
			.profile = ranked->profile,
			.function = ranked->function,
			.whole = profile->total,
			.running = style->accumulated ? running : NULL,
		};
		if (ranked->profile == profile)
			row.counts =
				pp_function_at(profile, ranked->function)->self;
		pp_put_row(&columns, &row);
		if (style->details)
			put_details(&columns, row, running + classes);
	}
	return 0;
}

int pp_write_text(const struct pp_report *report, struct op_error *err)
{
	if (report->style->call_graph)
		return pp_write_call_graph(report, err);
	return report->profile->query->needs ? pp_write_symbols(report, err)
					     : pp_write_summary(report, err);
}
