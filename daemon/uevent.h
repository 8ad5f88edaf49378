/* The kernel's announcements of modules, for which perf_events has no record.
 */
#ifndef OPD_UEVENT_H
#define OPD_UEVENT_H

#include <stdbool.h>

/** A descriptor to poll, or -1. In a container it may stay silent. */
int opd_uevent_open(void);

/** Read all that is waiting, and say whether a module may have come or gone. */
bool opd_uevent_modules_changed(int fd);

#endif
