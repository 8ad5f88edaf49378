/* Small files in sysfs, which is at $SYSFS_PATH if that is set. */
#ifndef OP_EVENTS_SYSFS_H
#define OP_EVENTS_SYSFS_H

#include "libop/text.h"

#define OP_SYSFS_LINE_SIZE 512

/** The first line of a file, trimmed, in @line; "" if it cannot be read. */
OP_PRINTF(2, 3)
const char *op_sysfs_read(char line[OP_SYSFS_LINE_SIZE], const char *format,
			  ...);

/** Append a directory's names, sorted. Returns 0, or an errno value. */
OP_PRINTF(2, 3) int op_sysfs_list(op_list *names, const char *format, ...);

/**
 * Take the next range off a list such as "0-3,8", of CPUs or bits. False at
 * its end, or with *@list left at what is not a range.
 */
bool op_range_next(const char **list, uint32_t *first, uint32_t *last);

bool op_ranges_have(const char *list, uint32_t number);

#endif
