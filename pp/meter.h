/* A line of progress on a terminal's stderr, once work has taken a second. */
#ifndef PP_METER_H
#define PP_METER_H

#include <stdbool.h>

/** Uses SIGALRM. Does nothing unless stderr is a terminal. */
void pp_meter_start(void);

/** Erase the line; while @hidden, it stays away. */
void pp_meter_hide(bool hidden);

void pp_meter_stop(void);

#endif
