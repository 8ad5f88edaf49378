/* The pieces that annotated source and annotated assembly share. */
#ifndef PP_LAYOUT_H
#define PP_LAYOUT_H

#include "libpp/annotate/print.h"

#define PP_NO_COUNTS ((struct pp_counts){ 0 })

void pp_put_banner(const struct pp_printer *printer);

/**
 * Start a row: the @counts of each class, and a colon. It is coloured by its
 * share of @whole, a file's or function's; returns that, for pp_end_row().
 */
bool pp_begin_row(const struct pp_printer *printer, struct pp_counts counts,
		  struct pp_counts whole);
void pp_end_row(const struct pp_printer *printer, bool coloured);

/** The comment that follows the first line of @function. */
void pp_put_function_total(const struct pp_printer *printer, uint32_t function,
			   struct pp_counts counts);

/** Open a comment with the total of a "file" or an "image". */
void pp_begin_total(const struct pp_printer *printer, const char *kind,
		    const char *name, struct pp_counts counts);

/** Add a paragraph to it. Control characters are left out. */
OP_PRINTF(2, 3)
void pp_put_note(const struct pp_printer *printer, const char *format, ...);
void pp_end_total(const struct pp_printer *printer);

/** Gathers what is amiss with source files, to warn once of each kind. */
struct pp_file_troubles {
	const struct pp_source_file *first_missing, *first_newer;
	size_t missing, newer;
};

void pp_note_file(struct pp_file_troubles *troubles,
		  const struct pp_source_file *file);
void pp_warn_of_files(const struct pp_file_troubles *troubles,
		      const struct op_log *log);

/** Fill the zeroed @text. A file that cannot be read gets a warning. */
void pp_read_source(const struct pp_printer *printer,
		    const struct pp_source_file *file,
		    struct pp_source_text *text);

#define PP_SOURCE_REMEDY                                                  \
	"name the directory of the sources with --search-dirs, and what " \
	"it replaces with --base-dirs"

#endif
