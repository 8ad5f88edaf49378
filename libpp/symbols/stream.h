/* Opening libbfd on extents rather than on a path. */
#ifndef PP_STREAM_H
#define PP_STREAM_H

#include "libop/error.h"
#include "libop/extent.h"

#include <bfd.h>

/** A file that consists of these extents, one after another. */
struct pp_stream {
	const struct op_extent *parts;
	size_t count;
};

/**
 * Open the object in @stream, which must outlive it, for bfd_close(). A NULL
 * @target is detected. It has no directory to find linked files in.
 */
bfd *pp_bfd_open(struct pp_stream *stream, const char *target,
		 struct op_error *err);

#endif
