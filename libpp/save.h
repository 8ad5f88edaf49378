/* Writing a dataset, or a part of one, as a session in opscope's own format. */
#ifndef PP_SAVE_H
#define PP_SAVE_H

#include "libpp/dataset.h"

/** Picks rows by their context and image, and arcs by their caller's. */
struct pp_save_filter {
	bool (*keeps)(const void *data, uint32_t context, uint32_t image);
	const void *data;
};

/**
 * Create the session @path, whose parent exists, with what @filter keeps of
 * @dataset; a NULL @filter keeps all. The stacks, slices, saved names and
 * copies of images that it needs go with it, and the accounts are carried over
 * whole. Fails if @path exists, and leaves nothing there after any other
 * failure.
 */
OP_MUST_CHECK int pp_save(const struct pp_dataset *dataset,
			  const struct pp_save_filter *filter, const char *path,
			  struct op_error *err);

#endif
