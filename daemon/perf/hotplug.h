/*
 * A CPU that goes offline, as all but one do in a suspend, takes its
 * system-wide events with it, and the kernel does not say so.
 */
#ifndef OPD_PERF_HOTPLUG_H
#define OPD_PERF_HOTPLUG_H

#include "daemon/perf/channel.h"

/** Call it after enabling system-wide channels, before the next function. */
void opd_hotplug_restart(opd_channels *channels);

/**
 * Close the channels of the CPUs that have been offline, which must be enabled,
 * system-wide and drained.
 */
void opd_hotplug_close_dead(opd_channels *channels);

/** The first CPU from @cpu on that is online and has no channels, or OP_NONE.
 */
uint32_t opd_hotplug_next_new(const opd_channels *channels, uint32_t cpu);

#endif
