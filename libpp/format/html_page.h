/*
 * Private to the HTML report: the data of its page. Stacks are reduced to
 * functions, and keep lines and addresses only where code is annotated, which
 * makes them several times smaller than the JSON export's. The two profiles of
 * a differential share them. libpp/viewer/types.js describes what is written.
 */
#ifndef PP_HTML_PAGE_H
#define PP_HTML_PAGE_H

#include "libpp/annotate/assembly.h"
#include "libpp/format/format.h"
#include "libpp/format/json_writer.h"
#include "libpp/model/difference.h"

/** In the order of KINDS in libpp/viewer/profile.js. */
enum pp_page_kind {
	PP_PAGE_GROUP, /* no function: an application, an image, a truncation */
	PP_PAGE_PROGRAM,
	PP_PAGE_LIBRARY,
	PP_PAGE_KERNEL,
	PP_PAGE_JIT,
	PP_PAGE_INLINED,
};

/** A table key. Its strings are the page's. */
struct pp_page_frame {
	const char *name; /* NULL for nameless code */
	const char *image;
	uint32_t kind; /* enum pp_page_kind */
	/** If inlined, its function's frame; else what tells namesakes apart.
	 */
	uint32_t host;
};

/** Where in its function a frame is. A table key. Site 0 is all zeros. */
struct pp_page_site {
	uint64_t address; /* or 0 */
	uint32_t file;	  /* from 1, or 0 */
	uint32_t line;
};

/** A source file as one image names it. A table key. */
struct pp_page_file {
	const char *name;
	uintptr_t image;
};

/** A table key. Stack 0 is the root, and a parent precedes its children. */
struct pp_page_stack {
	uint32_t parent, frame, site;
};

struct pp_page_context {
	uint32_t side; /* enum pp_side */
	uint32_t id;   /* in that side's dataset */
};

struct pp_page_row_key {
	uint32_t context, slice, stack;
};

struct pp_page_row {
	struct pp_page_row_key key;
	struct op_tally tally;
};

/** One of OProfile's pairs. */
struct pp_page_arc {
	uint32_t context;
	uint32_t caller, callee; /* frames */
	struct op_tally tally;
};

/** A function whose code is shown. */
struct pp_page_hot {
	uint32_t symbol;
	uint32_t start; /* the site of its first line */
};

struct pp_page {
	const struct pp_profile *profiles[PP_SIDES]; /* NULL for no baseline */
	struct pp_assembly assembly;
	struct op_table frames, sites, files, stacks, contexts, rows;
	OP_ARRAY(struct pp_page_arc) arcs;
	OP_ARRAY(struct pp_page_hot) hot;
	/** For each side, by symbol; OP_NONE for one that is in no stack. */
	uint32_t *frame_of_symbol[PP_SIDES];
	struct op_pool strings;

	/* Private. The baseline's program, if it goes by the other one's name.
	 */
	const char *renamed, *new_name;
};

#define PP_AUTO_PAGE OP_AUTO(pp_page_free)

/** Fill the zeroed @page, and free it after a failure too. */
OP_MUST_CHECK int pp_page_build(struct pp_page *page,
				const struct pp_report *report,
				struct op_error *err);

void pp_page_free(struct pp_page *page);

/** What the page calls an @image of @side: the same for all its builds. */
const char *pp_page_image_name(const struct pp_page *page, enum pp_side side,
			       uint32_t image);

/** Write the members "sites", "files" and "hot". */
void pp_page_put_code(struct pp_json *json, const struct pp_page *page);

/** Refuse a profile that has no samples, threads or tasks to show. */
OP_MUST_CHECK int pp_page_check_content(const struct pp_profile *profile,
					struct op_error *err);

/** Write the member "waits", if any were recorded. */
void pp_page_put_threads(struct pp_json *json, const struct pp_page *page);

/** Write the member "tasks". */
void pp_page_put_tasks(struct pp_json *json, const struct pp_page *page);

/** Write what @write, which leaves @profile as it is, prints, as @key. */
void pp_page_put_text(struct pp_json *json, const char *key, pp_format *write,
		      const struct pp_profile *profile);

#endif
