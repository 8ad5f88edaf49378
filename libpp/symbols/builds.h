/* The ELF files below --image-path and --root, by build ID and not by name. */
#ifndef PP_BUILDS_H
#define PP_BUILDS_H

#include "libpp/symbols/resolve.h"

/** A zeroed one is ready. The directories are read at the first need. */
struct pp_builds {
	OP_ARRAY(struct pp_build) files;
	bool indexed;
};

/**
 * Append the files that have @identity to @paths. @search may be NULL. False
 * when memory runs out.
 */
OP_MUST_CHECK bool pp_builds_list(struct pp_builds *builds,
				  const struct pp_search *search,
				  const struct op_identity *identity,
				  op_list *paths);

void pp_builds_free(struct pp_builds *builds);

#endif
