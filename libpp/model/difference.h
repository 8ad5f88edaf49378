/*
 * Pairing the functions of two profiles. They pair by name, and their images
 * by base name, so that two builds of a program compare, wherever each lies.
 */
#ifndef PP_DIFFERENCE_H
#define PP_DIFFERENCE_H

#include "libpp/model/profile.h"

enum pp_side {
	PP_BEFORE,
	PP_AFTER,
	PP_SIDES
};

struct pp_difference {
	const struct pp_profile *profiles[PP_SIDES];
	/** For each side, each function's pair. Namesakes share one. */
	uint32_t *pairs[PP_SIDES];
	/** For each side, the samples of each pair. */
	struct pp_sums counts[PP_SIDES];
	/** For each class of the second profile, that of the first. */
	uint32_t *earlier_class;
};

#define PP_AUTO_DIFFERENCE OP_AUTO(pp_difference_free)

/**
 * Fill the zeroed @difference, and free it after a failure too. The profiles
 * must outlive it, and need as many classes as each other. Events pair by name,
 * and threads and CPUs in order.
 */
OP_MUST_CHECK int pp_difference_build(struct pp_difference *difference,
				      const struct pp_profile *before,
				      const struct pp_profile *after,
				      struct op_error *err);

/** The share of @pair on @side, in percent; @class is the second profile's. */
double pp_difference_share(const struct pp_difference *difference,
			   enum pp_side side, uint32_t pair, uint32_t class);

void pp_difference_free(struct pp_difference *difference);

#endif
