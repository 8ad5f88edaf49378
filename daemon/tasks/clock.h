/* The time that counts for a program: from the start of recording, unpaused. */
#ifndef OPD_TASKS_CLOCK_H
#define OPD_TASKS_CLOCK_H

#include "libop/array.h"

struct opd_task_period {
	uint64_t start;
	uint64_t elapsed; /* of the time that counts, at `start` */
	bool paused;
};

/** Never empty. The first period starts with the recording, until trimmed. */
typedef OP_ARRAY(struct opd_task_period) opd_task_clock;

struct opd_task_moment {
	uint64_t elapsed;
	bool early; /* before the first period */
	bool paused;
};

static inline struct opd_task_moment
opd_task_moment(const opd_task_clock *clock, uint64_t time)
{
	const struct opd_task_period *period = OP_FIND_FLOOR(clock, time);
	if (!period)
		return (struct opd_task_moment){ clock->items[0].elapsed, true,
						 false };
	return (struct opd_task_moment){
		period->elapsed + (period->paused ? 0 : time - period->start),
		false, period->paused
	};
}

/** Drop the items of @array that OP_FIND_FLOOR() needs for no key from @key. */
#define OPD_KEEP_FROM(array, key)                                          \
	do {                                                               \
		__auto_type floor_ = OP_FIND_FLOOR(array, key);            \
		if (floor_ && floor_ != (array)->items) {                  \
			(array)->count -= floor_ - (array)->items;         \
			memmove((array)->items, floor_,                    \
				(array)->count * sizeof(*(array)->items)); \
		}                                                          \
	} while (0)

#endif
