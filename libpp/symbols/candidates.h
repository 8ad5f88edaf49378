/* The paths where an image's files may lie, the likeliest first. */
#ifndef PP_CANDIDATES_H
#define PP_CANDIDATES_H

#include "libpp/symbols/locate.h"

/* Each appends to @paths, and is false when memory runs out. */

/** In the archive, under --root, where it was recorded, and its copy. */
OP_MUST_CHECK bool pp_list_direct_paths(const struct pp_locator *locator,
					const struct pp_image *image,
					op_list *paths);

/** Under --image-path; for kernel code, in the debug directories too. */
OP_MUST_CHECK bool pp_list_searched_paths(struct pp_locator *locator,
					  const struct pp_image *image,
					  op_list *paths);

/** For the debug file of @binary, whose debug link names @link, or "". */
OP_MUST_CHECK bool pp_list_debug_paths(struct pp_locator *locator,
				       const struct pp_image *image,
				       const char *binary,
				       const struct op_identity *identity,
				       const char *link, op_list *paths);

/** For dwz's common file, which the DWARF in the file @owner names as @link. */
OP_MUST_CHECK bool pp_list_common_paths(struct pp_locator *locator,
					const struct pp_image *image,
					const char *owner,
					const struct op_identity *identity,
					const char *link, op_list *paths);

/** The last resort: this downloads the file, unless @image is archived. */
OP_MUST_CHECK bool pp_list_served_paths(struct pp_locator *locator,
					const struct pp_image *image,
					enum pp_served_file file,
					const struct op_identity *identity,
					op_list *paths);

#endif
