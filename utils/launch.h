/* Starting oprofiled. */
#ifndef OP_UTILS_LAUNCH_H
#define OP_UTILS_LAUNCH_H

#include "libop/settings.h"

/**
 * Run oprofiled with @settings, and return once it is up: sampling, unless
 * @paused. Its warnings go to stderr, and its error to @err.
 */
OP_MUST_CHECK int launch_daemon(const struct op_settings *settings, bool paused,
				struct op_error *err);

#endif
