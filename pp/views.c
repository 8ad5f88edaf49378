#include "pp/views.h"

#include "libop/cleanup.h"

#include <fnmatch.h>
#include <strings.h>

#define STACKS (PP_NEED_CALLS | PP_NEED_INLINES)
#define LINES (PP_NEED_SYMBOL_LINES | PP_NEED_LINES)
#define ONE_COLUMN_EACH_EVENT (PP_MERGE_TGID | PP_MERGE_CPU)
/* Options that ask for what an export has anyway. */
#define IMPLIED                                                      \
	(PP_WITH_DETAILS | PP_WITH_CALL_GRAPH | PP_WITH_DEBUG_INFO | \
	 PP_WITH_ADDRESSES)
/* Without it a tree of a real program runs to many thousands of lines. */
#define TREE_THRESHOLD 0.5
/* A page holds the source and assembly of functions with this share. */
#define CODE_THRESHOLD 0.2

const struct pp_view pp_views[] = {
	{ .name = "text", .write = pp_write_text, .takes = ~0U },
	{ .name = "xml",
	  .files = { "*.xml" },
	  .write = pp_write_xml,
	  .needs = PP_NEED_FUNCTIONS,
	  .takes = IMPLIED },
	{ .name = "json",
	  .files = { "*.json" },
	  .write = pp_write_json,
	  .needs = STACKS | LINES,
	  .takes = IMPLIED },
	{ .name = "folded",
	  .files = { "*.folded" },
	  .write = pp_write_folded,
	  .needs = STACKS,
	  .merge = ONE_COLUMN_EACH_EVENT,
	  .takes = PP_WITH_CALL_GRAPH,
	  .one_event = true },
	{ .name = "pprof",
	  .files = { "*.pprof", "*.pb.gz" },
	  .write = pp_write_pprof,
	  .needs = STACKS | LINES,
	  .takes = IMPLIED,
	  .binary = true },
	{ .name = "callgrind",
	  .files = { "*.callgrind", "callgrind.out", "callgrind.out.*" },
	  .write = pp_write_callgrind,
	  .needs = PP_NEED_CALLS | LINES,
	  .merge = ONE_COLUMN_EACH_EVENT | PP_MERGE_LIB,
	  .takes = IMPLIED },
	{ .name = "html",
	  .files = { "*.html", "*.htm" },
	  .write = pp_write_html,
	  .needs = STACKS | LINES | PP_NEED_DETAILS | PP_NEED_SLICES |
		   PP_NEED_WAITS | PP_NEED_TASKS,
	  .merge = ONE_COLUMN_EACH_EVENT | PP_MERGE_LIB,
	  .takes = IMPLIED | PP_WITH_BASELINE | PP_WITH_NO_CODE,
	  .threshold = CODE_THRESHOLD,
	  .binary = true },
	{ .name = "top-down",
	  .help = "show the stacks as a tree from their roots",
	  .write = pp_write_tree,
	  .needs = STACKS,
	  .threshold = TREE_THRESHOLD,
	  .whole_stacks = true },
	{ .name = "bottom-up",
	  .help = "show the stacks as a tree from the sampled functions",
	  .write = pp_write_tree,
	  .needs = STACKS,
	  .threshold = TREE_THRESHOLD,
	  .whole_stacks = true,
	  .bottom_up = true },
	{ .name = "threads",
	  .help = "show how threads ran and waited, and on which locks",
	  .write = pp_write_threads,
	  .needs = PP_NEED_CALLS | PP_NEED_WAITS,
	  .merge = ONE_COLUMN_EACH_EVENT },
	{ .name = "cgroups",
	  .help = "show each service, container or other cgroup, and its "
		  "programs",
	  .write = pp_write_cgroups,
	  .merge = ONE_COLUMN_EACH_EVENT,
	  .takes = PP_WITH_GLOBAL_PERCENT },
	{ .name = "tasks",
	  .help = "show the durations and hottest functions of ITT tasks",
	  .write = pp_write_tasks,
	  .needs = PP_NEED_FUNCTIONS | PP_NEED_TASKS,
	  .merge = ONE_COLUMN_EACH_EVENT | PP_MERGE_LIB },
	{ .name = "stats",
	  .help = "account for every sample, and list images without symbols",
	  .write = pp_write_accounts,
	  .needs = PP_NEED_FUNCTIONS },
	{ 0 }
};

const struct pp_view *pp_view_named(const char *name, struct op_error *err)
{
	OP_AUTO_LIST op_list names = { 0 };
	for (const struct pp_view *view = pp_views; view->name; view++) {
		if (view->help)
			continue;
		if (strcasecmp(view->name, name) == 0)
			return view;
		if (!op_list_add(&names, view->name))
			break;
	}
	OP_AUTO_FREE char *list = op_list_join(&names);
	op_reject(err, "unknown format \"%s\"; --format takes one of %s", name,
		  list ? list : "text");
	return NULL;
}

const struct pp_view *pp_view_for_file(const char *path)
{
	for (const struct pp_view *view = pp_views; path && view->name; view++)
		for (size_t i = 0;
		     i < OP_COUNT_OF(view->files) && view->files[i]; i++)
			if (fnmatch(view->files[i], op_base_name(path),
				    FNM_CASEFOLD) == 0)
				return view;
	return pp_views;
}

static const char *name_of(unsigned extras)
{
	static const char *const names[] = {
		"--details",	    "--callgraph",
		"--inclusive",	    "--accumulated",
		"--debug-info",	    "--show-address",
		"--global-percent", "a differential specification",
		"--no-code"
	};
	return names[__builtin_ctz(extras)];
}

static int refuse(const char *what, unsigned extras, struct op_error *err)
{
	return op_reject(err, "%s does not go with %s: give one of them", what,
			 name_of(extras));
}

int pp_view_check(const struct pp_view *view, unsigned extras,
		  struct op_error *err)
{
	char option[32];
	snprintf(option, sizeof(option), "--%s%s",
		 view->help ? "" : "format=", view->name);
	if (extras & ~view->takes)
		return refuse(option, extras & ~view->takes, err);
	if (view != pp_views)
		return 0;
	/* The text layouts have room for one of these at a time. */
	unsigned layouts = extras & (PP_WITH_DETAILS | PP_WITH_CALL_GRAPH |
				     PP_WITH_BASELINE);
	if (extras & PP_WITH_BASELINE)
		layouts |= extras & PP_WITH_INCLUSIVE;
	unsigned further = layouts & (layouts - 1);
	return further ? refuse(name_of(layouts), further, err) : 0;
}

int pp_view_check_profile(const struct pp_view *view,
			  const struct pp_style *style,
			  const struct pp_profile *profile,
			  struct op_error *err)
{
	if (view->one_event && profile->axes & PP_AXIS_EVENT) {
		op_reject(err,
			  "--format=%s has one count, and this profile "
			  "has several events",
			  view->name);
		return op_advise(err, "Pick one with event:NAME or count:N; "
				      "--merge=unitmask sums those that differ "
				      "only in mask, mode or frequency.");
	}
	if (profile->stacks == OP_STACKS_WHOLE ||
	    !(style->inclusive || view->whole_stacks))
		return 0;
	op_reject(err, "this report needs whole stacks, and the session has %s",
		  profile->stacks == OP_STACKS_PAIRS
			  ? "only OProfile's pairs, which -c shows"
			  : "none");
	return op_advise(err, "Record them with `operf -g` or `opcontrol "
			      "--callgraph=DEPTH`.");
}
