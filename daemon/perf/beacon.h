/*
 * Before Linux 4.1, records carry the scheduler's clock, which no system call
 * reads. A beacon reads it by having the kernel write a record.
 */
#ifndef OPD_PERF_BEACON_H
#define OPD_PERF_BEACON_H

#include "daemon/perf/ring.h"
#include "libop/error.h"

/** A zeroed one is closed. It serves the thread that opened it. */
struct opd_beacon {
	struct opd_ring ring;
};

OP_MUST_CHECK int opd_beacon_open(struct opd_beacon *beacon,
				  struct op_error *err);
void opd_beacon_close(struct opd_beacon *beacon);

/** The time that a record made now would have; 0 if it cannot be had. */
uint64_t opd_beacon_read(struct opd_beacon *beacon);

#endif
