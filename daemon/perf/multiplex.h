/*
 * With more events than counters, the kernel lets them take turns. A sample
 * then also stands for the time that its event was waiting.
 */
#ifndef OPD_PERF_MULTIPLEX_H
#define OPD_PERF_MULTIPLEX_H

#include "daemon/perf/channel.h"

/** A zeroed one is ready. Times are nanoseconds, summed over the CPUs. */
struct opd_multiplex {
	uint64_t started, due; /* by CLOCK_MONOTONIC */
	uint64_t counted[OP_MAX_EVENTS], waited[OP_MAX_EVENTS];
};

/** Leave the time so far out of the measure, once all channels are enabled. */
void opd_multiplex_restart(struct opd_multiplex *multiplex,
			   opd_channels *channels,
			   const struct opd_attributes *attributes);

/**
 * If it is due at @now, scale each stream by the time since the last measure,
 * for the samples now in its ring and the next. Adds to @accounts.
 */
void opd_multiplex_measure(struct opd_multiplex *multiplex,
			   opd_channels *channels,
			   const struct opd_attributes *attributes,
			   uint64_t now, struct op_accounts *accounts);

/** Warn of each event that had to wait since the last report. */
void opd_multiplex_report(struct opd_multiplex *multiplex,
			  const struct opd_attributes *attributes,
			  const struct op_log *log);

#endif
