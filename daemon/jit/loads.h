/*
 * What code a JIT has put where, and when. Addresses are reused, so a load is
 * found by address and time. Adding one takes constant time.
 */
#ifndef OPD_JIT_LOADS_H
#define OPD_JIT_LOADS_H

#include "libop/array.h"
#include "libop/table.h"

#define OPD_MAX_LOAD_SIZE (UINT32_C(1) << 30)

struct opd_load {
	uint64_t start;
	/** It was made between these times, by CLOCK_MONOTONIC. */
	uint64_t earliest, latest;
	/** Positions in the file that lists it. */
	uint64_t name_at, lines_at;
	uint32_t size, lines_size;
	uint32_t name_hash;
	uint16_t name_size; /* 0: the code here was unloaded */

	/* For the user; 0 at first. */
	uint16_t generation;
	uint32_t saved_in;

	/* Private. */
	uint32_t older[2];
};

struct opd_loads {
	OP_ARRAY(struct opd_load) all; /* oldest first */

	/* Private. */
	struct op_table cells;
	unsigned levels;
};

void opd_loads_init(struct opd_loads *loads);

/** Leaves it empty and usable. */
void opd_loads_release(struct opd_loads *loads);

/** Add the newest load; ignores a size of 0 or over the limit. False when
 * memory runs out. */
OP_MUST_CHECK bool opd_loads_add(struct opd_loads *loads, struct opd_load load);

/**
 * The load that held @address all the time from @from to @to or, if there was
 * none yet, the only one that came later. NULL if the name is in doubt. Valid
 * until @loads changes.
 */
struct opd_load *opd_loads_find(const struct opd_loads *loads, uint64_t address,
				uint64_t from, uint64_t to);

/** Forget the loads that others had replaced by @time. */
void opd_loads_prune(struct opd_loads *loads, uint64_t time);

#endif
