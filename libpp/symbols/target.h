/* The resolver's unit of work: one binary, read once for all its images. */
#ifndef PP_TARGET_H
#define PP_TARGET_H

#include "libpp/symbols/locate.h"

struct pp_target {
	const struct pp_request *request;
	/* The one of its images whose files say the most. */
	const struct pp_image *image;
	const struct pp_found *found;

	const uint64_t *offsets; /* ascending and distinct */
	/** One for each offset. `symbol` indexes `functions`, or is OP_NONE. */
	struct pp_place *places;
	size_t count;
	/** Their `image` is unset. */
	OP_ARRAY(struct pp_symbol) functions;
	bool unreadable;
};

/** Set each target's functions and its places' symbols and addresses. */
OP_MUST_CHECK int pp_read_functions(struct pp_target *targets, size_t count,
				    struct pp_names *names,
				    const struct op_log *log,
				    struct op_error *err);

/** Then add the sources and inlined functions that the request asks for. */
OP_MUST_CHECK int pp_read_sources(struct pp_target *targets, size_t count,
				  struct pp_names *names,
				  const struct op_log *log,
				  struct op_error *err);

#endif
