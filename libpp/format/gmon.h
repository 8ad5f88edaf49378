/* gprof's gmon.out, for one binary and one event. */
#ifndef PP_GMON_H
#define PP_GMON_H

#include "libop/buffer.h"
#include "libpp/model/profile.h"

/**
 * Fill the zeroed @out from @profile, which has PP_NEED_DETAILS and
 * PP_NEED_CALLS and all its threads and CPUs merged. It is about the only image
 * with samples, else the only application. Functions below @threshold percent
 * of that are left out. The caller frees @out after a failure too.
 */
OP_MUST_CHECK int pp_make_gmon(struct op_buffer *out,
			       struct pp_profile *profile, double threshold,
			       struct op_error *err);

#endif
