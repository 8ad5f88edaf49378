/* Time, in nanoseconds. */
#ifndef OP_CLOCK_H
#define OP_CLOCK_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define OP_MICROSECOND UINT64_C(1000)
#define OP_MILLISECOND UINT64_C(1000000)
#define OP_SECOND UINT64_C(1000000000)

static inline uint64_t op_nanoseconds(struct timespec time)
{
	return (uint64_t)time.tv_sec * OP_SECOND + (uint64_t)time.tv_nsec;
}

static inline uint64_t op_clock(clockid_t clock)
{
	struct timespec now = { 0 };
	clock_gettime(clock, &now);
	return op_nanoseconds(now);
}

/** A @time of @clock by CLOCK_MONOTONIC; 0 if it is before that began. */
static inline uint64_t op_monotonic_of(clockid_t clock, uint64_t time)
{
	uint64_t shifted = time + op_clock(CLOCK_MONOTONIC),
		 now = op_clock(clock);
	return shifted > now ? shifted - now : 0;
}

/**
 * Whether a file's @stamp is after @time, which is by CLOCK_MONOTONIC. One in
 * the future comes from another machine's clock, and is not.
 */
static inline bool op_is_stamped_since(struct timespec stamp, uint64_t time)
{
	uint64_t stamped = op_nanoseconds(stamp);
	return op_monotonic_of(CLOCK_REALTIME, stamped) > time &&
	       stamped <= op_clock(CLOCK_REALTIME);
}

#endif
