/*
 * OProfile's kernel driver, which Linux had up to 5.11: a file system of
 * numbers, mounted on /dev/oprofile. It alone samples the Cell's SPUs.
 */
#ifndef OPD_DRIVER_H
#define OPD_DRIVER_H

#include "libop/settings.h"

/** The directory that the driver is, or would be, mounted on. */
const char *opd_driver_path(const struct op_settings *settings);

/** Whether the events or the kernel call for it, and not for perf_events. */
bool opd_driver_is_wanted(const struct op_settings *settings);

/**
 * See that it is mounted. Only on a Cell or without perf_events, and only on
 * /dev/oprofile, is the module loaded and mounted to that end.
 */
OP_MUST_CHECK int opd_driver_load(const struct op_settings *settings,
				  struct op_error *err);

/** Unmount and unload it, if it is mounted on /dev/oprofile. */
OP_MUST_CHECK int opd_driver_unload(struct op_error *err);

#endif
