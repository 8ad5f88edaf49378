/* opreport: picks a format for its options, and has the profile built for it.
 */
#include "libpp/format/format.h"
#include "libpp/select/load.h"
#include "pp/command.h"

#include <strings.h>

/* Without it a tree of a real program runs to many thousands of lines. */
#define TREE_THRESHOLD 0.5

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
	TOP_DOWN,
	BOTTOM_UP,
	STATS,
	FOLDED,
	XML,
	SORT,
	OUTPUT,
	FORMAT,
	OPTIONS
};

static const struct poptOption options[] = {
	PP_FLAG("symbols", 'l', SYMBOLS, "list symbols instead of images"),
	PP_FLAG("details", 'd', DETAILS, "also list each sampled address"),
	PP_FLAG("callgraph", 'c', CALL_GRAPH,
		"show each symbol's callers and callees"),
	PP_FLAG("inclusive", 0, INCLUSIVE,
		"add each symbol's share with all that it calls, and sort by "
		"it"),
	PP_FLAG("top-down", 0, TOP_DOWN,
		"show the stacks as a tree from their roots"),
	PP_FLAG("bottom-up", 0, BOTTOM_UP,
		"show the stacks as a tree from the sampled functions"),
	PP_FLAG("stats", 0, STATS, "account for every sample of the session"),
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
	PP_VALUE("format", 0, FORMAT, "text (default), xml or folded",
		 "FORMAT"),
	PP_FLAG("xml", 'X', XML, "the same as --format=xml"),
	PP_VALUE("output-file", 'o', OUTPUT, "write to this file", "FILE"),
	POPT_TABLEEND
};

struct choices {
	bool given[OPTIONS];
	struct pp_style style;
	const char *output;
};

/* The choices of --format, and the option that each amounts to. */
static const struct {
	const char *name;
	enum option option;
} formats[] = {
	{ "text", FORMAT },
	{ "xml", XML },
	{ "folded", FOLDED },
};

static int take_format(bool *given, const char *name, struct op_error *err)
{
	bool known = false;
	for (size_t i = 0; i < OP_COUNT_OF(formats); i++) {
		given[formats[i].option] =
			strcasecmp(name, formats[i].name) == 0;
		known |= given[formats[i].option];
	}
	if (known)
		return 0;
	return op_reject(err, "--format takes text, xml or folded, not \"%s\"",
			 name);
}

static int take_option(void *context, int val, const char *value,
		       struct op_error *err)
{
	struct choices *choices = context;
	choices->given[val] = true;
	if (val == SORT)
		return pp_order_parse(&choices->style.order, value, err);
	if (val == OUTPUT)
		choices->output = value;
	return val == FORMAT ? take_format(choices->given, value, err) : 0;
}

static const char *name_of(enum option val)
{
	for (const struct poptOption *option = options; option->longName;
	     option++)
		if (option->val == (int)val)
			return option->longName;
	return "format=folded";
}

#define BIT(val) (1U << (val))
#define TREES (BIT(TOP_DOWN) | BIT(BOTTOM_UP))
#define TABLES                                                                \
	(BIT(DETAILS) | BIT(CALL_GRAPH) | BIT(INCLUSIVE) | BIT(ACCUMULATED) | \
	 BIT(DEBUG_INFO) | BIT(ADDRESSES))

static int check_combination(const bool *given, bool differential,
			     struct op_error *err)
{
	const unsigned excludes[OPTIONS] = {
		[CALL_GRAPH] = given[XML] ? 0 : BIT(DETAILS),
		[TOP_DOWN] = TABLES | BIT(BOTTOM_UP),
		[BOTTOM_UP] = TABLES,
		[FOLDED] = (TABLES & ~BIT(CALL_GRAPH)) | TREES,
		[XML] = BIT(ACCUMULATED) | BIT(GLOBAL_PERCENT) |
			BIT(INCLUSIVE) | TREES | BIT(FOLDED) | BIT(STATS),
		[STATS] = TABLES | TREES | BIT(SYMBOLS) | BIT(FOLDED),
	};
	static const unsigned not_differential =
		BIT(CALL_GRAPH) | BIT(DETAILS) | BIT(INCLUSIVE) | TREES |
		BIT(FOLDED) | BIT(XML) | BIT(STATS);
	for (enum option a = SYMBOLS; a < OPTIONS; a++) {
		if (given[a] && differential && not_differential & BIT(a))
			return op_reject(err,
					 "--%s does not go with a differential "
					 "specification",
					 name_of(a));
		for (enum option b = SYMBOLS; b < OPTIONS; b++)
			if (given[a] && given[b] && excludes[a] & BIT(b))
				return op_reject(err,
						 "--%s does not go with --%s: "
						 "give one of them",
						 name_of(a), name_of(b));
	}
	return 0;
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
	style->bottom_up = given[BOTTOM_UP];
	style->order.reverse = given[REVERSE];
	style->order.long_names = given[LONG_NAMES];
	style->order.threshold = command->threshold;
	if (command->threshold < 0)
		style->order.threshold = given[TOP_DOWN] || given[BOTTOM_UP]
						 ? TREE_THRESHOLD
						 : 0;
}

static bool sorts_by(const struct pp_order *order, enum pp_sort_key key)
{
	for (size_t i = 0; i < order->key_count; i++)
		if (order->keys[i] == key)
			return true;
	return false;
}

/* Any option that concerns symbols asks for them, with or without -l. */
static pp_format *choose_format(const struct choices *choices,
				struct pp_command *command)
{
	const bool *given = choices->given;
	const struct pp_style *style = &choices->style;
	struct pp_query *query = &command->query;
	if (given[FOLDED] || given[TOP_DOWN] || given[BOTTOM_UP]) {
		query->needs = PP_NEED_CALLS | PP_NEED_INLINES;
		query->merge |=
			given[FOLDED] ? PP_MERGE_TGID | PP_MERGE_CPU : 0;
		return given[FOLDED] ? pp_write_folded : pp_write_tree;
	}
	if (style->debug_info || sorts_by(&style->order, PP_SORT_DEBUG))
		query->needs |= PP_NEED_SYMBOL_LINES;
	if (style->details)
		query->needs |= PP_NEED_DETAILS |
				(style->debug_info ? PP_NEED_LINES : 0);
	if (style->call_graph || style->inclusive)
		query->needs |= PP_NEED_CALLS;
	if (given[SYMBOLS] || given[XML] || style->addresses ||
	    style->accumulated || command->specs.differential ||
	    query->include_symbols.count || query->exclude_symbols.count ||
	    sorts_by(&style->order, PP_SORT_SYMBOL) ||
	    sorts_by(&style->order, PP_SORT_VMA))
		query->needs |= PP_NEED_FUNCTIONS;
	if (given[XML])
		return pp_write_xml;
	if (style->call_graph)
		return pp_write_call_graph;
	return query->needs ? pp_write_symbols : pp_write_summary;
}

static int check_stacks(const bool *given, const struct pp_profile *profile,
			struct op_error *err)
{
	if (profile->stacks == OP_STACKS_WHOLE ||
	    !(given[INCLUSIVE] || given[TOP_DOWN] || given[BOTTOM_UP]))
		return 0;
	op_reject(err, "this report needs whole stacks, and the session has %s",
		  profile->stacks == OP_STACKS_PAIRS
			  ? "only OProfile's pairs, which -c shows"
			  : "none");
	return op_advise(err, "Record them with `operf -g` or `opcontrol "
			      "--callgraph=DEPTH`.");
}

static int write_stats(const struct choices *choices,
		       const struct pp_command *command, struct op_error *err)
{
	PP_AUTO_DATASET struct pp_dataset dataset;
	pp_dataset_init(&dataset);
	if (pp_load(&dataset, &command->specs.profile,
		    command->query.session_dir, false, &op_stderr_log, err) < 0)
		return -1;
	FILE *out = pp_output_open(choices->output, err);
	if (!out)
		return -1;
	pp_write_accounts(out, &dataset);
	return pp_output_close(out, choices->output, 0, err);
}

static int run(void *context, struct pp_command *command, struct op_error *err)
{
	struct choices *choices = context;
	const struct pp_specs *specs = &command->specs;
	if (check_combination(choices->given, specs->differential, err) < 0)
		return -1;
	if (choices->given[STATS])
		return write_stats(choices, command, err);
	settle_style(choices, command);
	pp_format *format = choose_format(choices, command);

	PP_AUTO_PROFILE struct pp_profile profile = { 0 };
	PP_AUTO_PROFILE struct pp_profile baseline = { 0 };
	if ((specs->differential &&
	     pp_command_profile(command, &specs->baseline, &baseline, err) <
		     0) ||
	    pp_command_profile(command, &specs->profile, &profile, err) < 0 ||
	    check_stacks(choices->given, &profile, err) < 0)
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
			       format(&report, err), err);
}

int main(int argc, const char **argv)
{
	struct choices choices = { 0 };
	const struct pp_program program = {
		.name = "opreport",
		.operands = "[OPTION...] [PROFILE-SPECIFICATION]",
		.shared = PP_OPTIONS_SESSION | PP_OPTIONS_THRESHOLD |
			  PP_OPTIONS_DEPENDENT | PP_OPTIONS_SYMBOLS,
		.differential = true,
		.options = options,
		.option = take_option,
		.run = run,
		.context = &choices,
	};
	return pp_main(&program, argc, argv);
}
