/*
 * The output formats, each a small file over the profile. They write to a
 * stream, whose errors the caller checks once, when it closes it.
 */
#ifndef PP_FORMAT_H
#define PP_FORMAT_H

#include "libpp/model/order.h"

#include <stdio.h>

/** opreport's display options. A zeroed one is the default. */
struct pp_style {
	struct pp_order order; /* its long_names applies to printing too */
	bool details;	       /* -d */
	bool call_graph;       /* -c */
	bool debug_info;       /* -g */
	bool addresses;	       /* -w */
	bool accumulated;      /* -a */
	bool global_percent;   /* -% */
	bool no_header;	       /* -n */
	bool inclusive;	       /* --inclusive */
	bool abridged;	       /* no threshold was given */
	bool no_code;	       /* --no-code */
	bool bottom_up;	       /* of a tree */
};

/** Whether row @index, with @share percent, is in a list of @usual rows. */
static inline bool pp_style_shows(const struct pp_style *style, size_t index,
				  size_t usual, double share)
{
	return style->abridged ? index < usual
			       : share >= style->order.threshold;
}

struct pp_report {
	struct pp_profile *profile; /* formats that show calls add functions */
	const struct pp_profile
		*baseline; /* of a differential report, or NULL */
	const struct pp_style *style;
	const char *command_line; /* as it was typed */
	const char *spec_text;	  /* the profile specification, likewise */
	FILE *out;
};

typedef int pp_format(const struct pp_report *report, struct op_error *err);

/* Each with the PP_NEED_* that it takes, besides those of its style. */

/** By application and image; none. */
pp_format pp_write_summary;
/** By cgroup and application; none. */
pp_format pp_write_cgroups;
/** By function, perhaps differential; FUNCTIONS. */
pp_format pp_write_symbols;
/** OProfile's blocks of callers and callees; CALLS. */
pp_format pp_write_call_graph;
/** Whichever of those three the style and the profile call for. */
pp_format pp_write_text;
/** An indented tree; CALLS and INLINES. */
pp_format pp_write_tree;
/** One line for each stack, for flame graphs; CALLS and INLINES. */
pp_format pp_write_folded;
/** Threads, their waits and their locks; CALLS and WAITS. */
pp_format pp_write_threads;
/** Tasks and frames, with their hottest functions; TASKS. */
pp_format pp_write_tasks;
/** OProfile's XML; FUNCTIONS. */
pp_format pp_write_xml;
/** All of the model, as in doc/exports.md; CALLS, INLINES and both LINES. */
pp_format pp_write_json;
/** Likewise, as a gzipped profile.proto. */
pp_format pp_write_pprof;
/** For KCachegrind, with a class for each event; CALLS and both LINES. */
pp_format pp_write_callgrind;
/**
 * One page with all the views; CALLS, INLINES, both LINES, DETAILS, SLICES,
 * WAITS and TASKS, with a class for each event and PP_MERGE_LIB.
 */
pp_format pp_write_html;

struct pp_json;

/** The members of the JSON export that tell of the machine, times and losses.
 */
void pp_put_json_recording(struct pp_json *json,
			   const struct pp_dataset *dataset);

/** A paragraph for each part of the waits that could not be recorded. */
pp_format pp_write_wait_gaps;

/** What became of every sample of @dataset. */
pp_format pp_write_accounts;

/** Its last part: the images whose selected samples lack symbols. */
pp_format pp_write_unnamed;

/** List the SPU images in the file @path, with or without a @header. */
OP_MUST_CHECK int pp_write_spu_images(FILE *out, const char *path, bool header,
				      struct op_error *err);

#endif
