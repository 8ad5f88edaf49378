/* opreport: picks a view for its options, and has the profile built for it. */
#include "pp/command.h"
#include "pp/live.h"
#include "pp/views.h"

#include <unistd.h>

#define MAX_VIEWS 32

enum option {
	SYMBOLS = 1,
	DETAILS,
	CALL_GRAPH,
	DEBUG_INFO,
	ADDRESSES,
	ACCUMULATED,
	LONG_NAMES,
	NO_HEADER,
	REVERSE,
	GLOBAL_PERCENT,
	INCLUSIVE,
	NO_CODE,
	XML,
	LIVE,
	SORT,
	OUTPUT,
	FORMAT,
	SPU_IMAGES,
	FIRST_VIEW /* and one for each of pp_views */
};

static const struct poptOption options[] = {
	PP_FLAG("symbols", 'l', SYMBOLS, "list symbols instead of images"),
	PP_FLAG("details", 'd', DETAILS, "also list each sampled address"),
	PP_FLAG("callgraph", 'c', CALL_GRAPH,
		"show each symbol's callers and callees"),
	PP_FLAG("inclusive", 0, INCLUSIVE,
		"add each symbol's share with all that it calls, and sort by "
		"it"),
	PP_FLAG("debug-info", 'g', DEBUG_INFO, "add source files and lines"),
	PP_FLAG("show-address", 'w', ADDRESSES, "add addresses"),
	PP_FLAG("accumulated", 'a', ACCUMULATED, "add running totals"),
	PP_FLAG("long-filenames", 'f', LONG_NAMES, "show whole paths"),
	PP_FLAG("no-header", 'n', NO_HEADER, "leave out the headings"),
	PP_VALUE("sort", 's', SORT,
		 "sort by sample, image, app-name, symbol, debug or vma",
		 "KEYS"),
	PP_FLAG("reverse-sort", 'r', REVERSE, "reverse the order"),
	PP_FLAG("global-percent", '%', GLOBAL_PERCENT,
		"give nested rows as shares of the whole"),
	PP_VALUE(
		"format", 0, FORMAT,
		"text, html, xml, json, folded, pprof or callgrind; by default "
		"as -o's extension says, else text",
		"FORMAT"),
	PP_FLAG("no-code", 0, NO_CODE,
		"leave source and assembly out of an HTML page"),
	PP_FLAG("xml", 'X', XML, "the same as --format=xml"),
	PP_VALUE("output-file", 'o', OUTPUT, "write to this file", "FILE"),
	PP_FLAG("live", 0, LIVE,
		"keep showing the last seconds of a running recording"),
	PP_VALUE("spu-images", 0, SPU_IMAGES,
		 "list the Cell SPU images in this binary", "FILE"),
};

struct choices {
	bool given[FIRST_VIEW];
	const struct pp_view *view; /* NULL until one is chosen */
	struct pp_style style;
	const char *output, *spu_host;
};

static int take_view(struct choices *choices, const struct pp_view *view,
		     struct op_error *err)
{
	if (!view)
		return -1;
	/* Every view that has an option of its own is text. */
	const struct pp_view *other = choices->view;
	if (other && view == pp_views && other->help)
		return 0;
	if (other && other != view && !(other == pp_views && view->help))
		return op_reject(err,
				 "%s does not go with %s: give one of them",
				 other->name, view->name);
	choices->view = view;
	return 0;
}

static int take_option(void *context, int val, const char *value,
		       struct op_error *err)
{
	struct choices *choices = context;
	if (val >= FIRST_VIEW)
		return take_view(choices, &pp_views[val - FIRST_VIEW], err);
	choices->given[val] = true;
	if (val == SORT)
		return pp_order_parse(&choices->style.order, value, err);
	if (val == OUTPUT)
		choices->output = value;
	if (val == SPU_IMAGES)
		choices->spu_host = value;
	if (val == FORMAT || val == XML)
		return take_view(choices,
				 pp_view_named(val == XML ? "xml" : value, err),
				 err);
	return 0;
}

static int check_choices(const struct choices *choices, bool differential,
			 struct op_error *err)
{
	const bool *given = choices->given;
	if (given[LIVE] &&
	    (choices->view != pp_views || choices->output || differential))
		return op_reject(
			err,
			"--live shows one profile, as text, on the screen");
	if (choices->view->binary && !choices->output && isatty(STDOUT_FILENO))
		return op_reject(
			err, "%s is not for a terminal: name a file with -o",
			choices->view->name);
	return pp_view_check(choices->view,
			     PP_WITH_DETAILS * given[DETAILS] |
				     PP_WITH_CALL_GRAPH * given[CALL_GRAPH] |
				     PP_WITH_INCLUSIVE * given[INCLUSIVE] |
				     PP_WITH_ACCUMULATED * given[ACCUMULATED] |
				     PP_WITH_DEBUG_INFO * given[DEBUG_INFO] |
				     PP_WITH_ADDRESSES * given[ADDRESSES] |
				     PP_WITH_GLOBAL_PERCENT *
					     given[GLOBAL_PERCENT] |
				     PP_WITH_NO_CODE * given[NO_CODE] |
				     PP_WITH_BASELINE * differential,
			     err);
}

static void settle_style(struct choices *choices,
			 const struct pp_command *command)
{
	const bool *given = choices->given;
	struct pp_style *style = &choices->style;
	style->details = given[DETAILS];
	style->call_graph = given[CALL_GRAPH];
	style->debug_info = given[DEBUG_INFO];
	style->addresses = given[ADDRESSES] || given[DETAILS];
	style->accumulated = given[ACCUMULATED];
	style->global_percent = given[GLOBAL_PERCENT];
	style->no_header = given[NO_HEADER];
	style->inclusive = given[INCLUSIVE];
	style->abridged = command->threshold < 0;
	style->no_code = given[NO_CODE];
	style->bottom_up = choices->view->bottom_up;
	style->order.reverse = given[REVERSE];
	style->order.long_names = given[LONG_NAMES];
	style->order.threshold = command->threshold < 0
					 ? choices->view->threshold
					 : command->threshold;
}

static bool sorts_by(const struct pp_order *order, enum pp_sort_key key)
{
	for (size_t i = 0; i < order->key_count; i++)
		if (order->keys[i] == key)
			return true;
	return false;
}

/* Any option that concerns symbols asks for them, with or without -l. */
static void settle_query(const struct choices *choices,
			 struct pp_command *command)
{
	const struct pp_style *style = &choices->style;
	struct pp_query *query = &command->query;
	query->needs = choices->view->needs;
	query->merge |= choices->view->merge;
	query->shows_losses = choices->view->write == pp_write_accounts;
	query->counts_hidden = style->inclusive ||
			       (style->call_graph && style->global_percent);
	if (style->debug_info || sorts_by(&style->order, PP_SORT_DEBUG))
		query->needs |= PP_NEED_SYMBOL_LINES;
	if (style->details)
		query->needs |= PP_NEED_DETAILS |
				(style->debug_info ? PP_NEED_LINES : 0);
	if (style->call_graph || style->inclusive)
		query->needs |= PP_NEED_CALLS;
	if (choices->given[SYMBOLS] || choices->given[LIVE] ||
	    style->addresses || style->accumulated ||
	    command->specs.differential || query->include_symbols.count ||
	    query->exclude_symbols.count ||
	    sorts_by(&style->order, PP_SORT_SYMBOL) ||
	    sorts_by(&style->order, PP_SORT_VMA))
		query->needs |= PP_NEED_FUNCTIONS;
}

static int write_spu_images(const struct choices *choices, struct op_error *err)
{
	FILE *out = pp_output_open(choices->output, err);
	if (!out)
		return -1;
	return pp_output_close(out, choices->output,
			       pp_write_spu_images(out, choices->spu_host,
						   !choices->given[NO_HEADER],
						   err),
			       err);
}

static int write_report(const struct choices *choices,
			const struct pp_command *command, struct op_error *err)
{
	const struct pp_specs *specs = &command->specs;
	PP_AUTO_PROFILE struct pp_profile profile = { 0 };
	PP_AUTO_PROFILE struct pp_profile baseline = { 0 };
	if ((specs->differential &&
	     pp_command_profile(command, &specs->baseline, &baseline, err) <
		     0) ||
	    pp_command_profile(command, &specs->profile, &profile, err) < 0 ||
	    pp_view_check_profile(choices->view, &choices->style, &profile,
				  err) < 0)
		return -1;
	struct pp_report report = {
		.profile = &profile,
		.baseline = specs->differential ? &baseline : NULL,
		.style = &choices->style,
		.command_line = command->command_line,
		.spec_text = command->spec_text,
		.out = pp_output_open(choices->output, err),
	};
	if (!report.out)
		return -1;
	return pp_output_close(report.out, choices->output,
			       choices->view->write(&report, err), err);
}

static int run(void *context, struct pp_command *command, struct op_error *err)
{
	struct choices *choices = context;
	if (choices->spu_host)
		return write_spu_images(choices, err);
	if (!choices->view)
		choices->view = pp_view_for_file(choices->output);
	if (check_choices(choices, command->specs.differential, err) < 0)
		return -1;
	settle_style(choices, command);
	settle_query(choices, command);
	return choices->given[LIVE]
		       ? pp_show_live(command, &choices->style, err)
		       : write_report(choices, command, err);
}

int main(int argc, const char **argv)
{
	struct poptOption table[OP_COUNT_OF(options) + MAX_VIEWS + 1] = {
		{ 0 }
	};
	size_t count = OP_COUNT_OF(options);
	memcpy(table, options, sizeof(options));
	for (int i = 0; i < MAX_VIEWS && pp_views[i].name; i++)
		if (pp_views[i].help)
			table[count++] = (struct poptOption)PP_FLAG(
				pp_views[i].name, 0, FIRST_VIEW + i,
				pp_views[i].help);

	struct choices choices = { 0 };
	const struct pp_program program = {
		.name = "opreport",
		.operands = "[OPTION...] [PROFILE-SPECIFICATION]",
		.shared = PP_OPTIONS_SESSION | PP_OPTIONS_THRESHOLD |
			  PP_OPTIONS_DEPENDENT | PP_OPTIONS_SYMBOLS,
		.differential = true,
		.options = table,
		.option = take_option,
		.run = run,
		.context = &choices,
	};
	return pp_main(&program, argc, argv);
}
