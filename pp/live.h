/* `opreport --live`: the last seconds of a running recording, as top does it.
 */
#ifndef PP_LIVE_H
#define PP_LIVE_H

#include "libpp/format/format.h"
#include "pp/command.h"

/**
 * Show a text report each second until "q", a signal or the recording's end.
 * On a terminal each replaces the last and is cut to fit; else they follow on.
 */
OP_MUST_CHECK int pp_show_live(const struct pp_command *command,
			       const struct pp_style *style,
			       struct op_error *err);

#endif
