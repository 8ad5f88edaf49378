/* Annotated source and assembly as text, in OProfile's layout. */
#ifndef PP_PRINT_H
#define PP_PRINT_H

#include "libpp/annotate/assembly.h"
#include "libpp/annotate/lines.h"

#include <stdio.h>

struct pp_printer {
	FILE *out;
	const struct pp_profile *profile;
	const struct op_log *log;
	const char *command_line;
	const char *subject; /* for the banner: what is annotated */
	double threshold;    /* percent */
	bool colour;
};

/** Every selected file, and with @unplaced the images that have no lines. */
void pp_print_source(const struct pp_printer *printer,
		     const struct pp_lines *lines, bool unplaced);

/**
 * Likewise, but each file that was found goes to its own path below @directory.
 * Fails before it writes any if one would replace a file that is no annotation.
 */
OP_MUST_CHECK int pp_print_source_tree(const struct pp_printer *printer,
				       const struct pp_lines *lines,
				       bool unplaced, const char *directory,
				       struct op_error *err);

/** With source lines among the instructions, if @assembly has them. */
OP_MUST_CHECK int pp_print_assembly(const struct pp_printer *printer,
				    const struct pp_assembly *assembly,
				    struct op_error *err);

#endif
