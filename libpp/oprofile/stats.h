/* The loss counters in the stats/ directory of one of OProfile's sessions. */
#ifndef PP_OPROFILE_STATS_H
#define PP_OPROFILE_STATS_H

#include "libop/store/records.h"

/** Add to @accounts what can be read for the open @session. */
void pp_add_oprofile_losses(int session, struct op_accounts *accounts);

#endif
