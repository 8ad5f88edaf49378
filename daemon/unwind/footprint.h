/*
 * The words of a stack that a walk depended on. A later sample with the same
 * PC, stack pointer, chain and mappings, and with those words, has the same
 * frames: checking that costs a tenth of walking again.
 */
#ifndef OPD_UNWIND_FOOTPRINT_H
#define OPD_UNWIND_FOOTPRINT_H

#include "daemon/unwind/unwind.h"

#define OPD_FOOTPRINT_WORDS 64

struct opd_footprint {
	/** False if the walk depended on more, or took any unusual step. */
	bool complete;
	uint8_t count;
	uint64_t sp, fp;	     /* the registers */
	uint64_t are_frame_pointers; /* a bit for each word */
	uint16_t offsets[OPD_FOOTPRINT_WORDS];
	uint64_t words[OPD_FOOTPRINT_WORDS];
};

/** A hash of all that a walk of @state depends on besides its footprint. */
uint64_t opd_footprint_key(const struct opd_user_state *state);

/** Whether @state, which has the key of the walk, fits its @footprint. */
bool opd_footprint_fits(const struct opd_footprint *footprint,
			const struct opd_user_state *state);

#endif
