/* The lines of `opcontrol --status` that follow the daemon's state. */
#ifndef OPD_STATUS_H
#define OPD_STATUS_H

#include "libop/settings.h"

#include <stdio.h>

/** Print @settings, which name a session_dir: OProfile's lines, then ours. */
void opd_status_print(FILE *out, const struct op_settings *settings);

#endif
