/* The walk from frame to frame, for any architecture on any host. */
#ifndef OPD_UNWIND_WALK_H
#define OPD_UNWIND_WALK_H

#include "daemon/unwind/architecture.h"
#include "daemon/unwind/unwind.h"

/** The sample_regs_user bits of all of @arch's columns. */
uint64_t opd_walk_register_mask(const struct opd_architecture *arch);

/** opd_unwind() of an @arch thread whose registers were asked for by @mask. */
enum op_account opd_walk(const struct opd_architecture *arch, uint64_t mask,
			 const struct opd_user_state *state,
			 const struct opd_address_space *space,
			 struct opd_frames *frames);

#endif
