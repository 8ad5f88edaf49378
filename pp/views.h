/* What opreport can show: one row for each view, and the rules of combining. */
#ifndef PP_VIEWS_H
#define PP_VIEWS_H

#include "libpp/format/format.h"

/** The options that some views take and others do not, as bits. */
enum pp_extra {
	PP_WITH_DETAILS = 1 << 0,
	PP_WITH_CALL_GRAPH = 1 << 1,
	PP_WITH_INCLUSIVE = 1 << 2,
	PP_WITH_ACCUMULATED = 1 << 3,
	PP_WITH_DEBUG_INFO = 1 << 4,
	PP_WITH_ADDRESSES = 1 << 5,
	PP_WITH_GLOBAL_PERCENT = 1 << 6,
	PP_WITH_BASELINE = 1 << 7, /* a differential specification */
	PP_WITH_NO_CODE = 1 << 8,
};

struct pp_view {
	/** It is asked for by --format=NAME, or if it has `help` by --NAME. */
	const char *name;
	const char *help;
	/** Globs for the base names of output files that ask for it. */
	const char *files[3];
	pp_format *write;
	unsigned needs;	   /* enum pp_need bits */
	unsigned merge;	   /* enum pp_merge bits that it implies */
	unsigned takes;	   /* enum pp_extra bits */
	double threshold;  /* unless one is given */
	bool whole_stacks; /* it makes no sense without */
	bool one_event;	   /* it has no room for more */
	bool bottom_up;
	bool binary; /* not for a terminal */
};

/** Ends with a zeroed one. The first is OProfile's text, in all its layouts. */
extern const struct pp_view pp_views[];

/** The view for --format=@name. */
const struct pp_view *pp_view_named(const char *name, struct op_error *err);

/** The view that the name of the output file @path asks for; else text. */
const struct pp_view *pp_view_for_file(const char *path);

/** Refuse @extras that do not go with @view, or with each other. */
OP_MUST_CHECK int pp_view_check(const struct pp_view *view, unsigned extras,
				struct op_error *err);

/** Refuse a @profile that @view cannot show, before any output is opened. */
OP_MUST_CHECK int pp_view_check_profile(const struct pp_view *view,
					const struct pp_style *style,
					const struct pp_profile *profile,
					struct op_error *err);

#endif
