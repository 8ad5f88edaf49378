/* Busy functions for the cases. -DHOT=NAME renames hot(). */
#ifndef TESTS_PITFALLS_HOT_H
#define TESTS_PITFALLS_HOT_H

#include <time.h>

#ifndef HOT
#define HOT hot
#endif

static inline long cpu_milliseconds(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/** Define a function that uses so many milliseconds of CPU time itself. */
#define BUSY_FUNCTION(name)                                       \
	void name(long milliseconds);                             \
	__attribute__((noinline)) void name(long milliseconds)    \
	{                                                         \
		long end = cpu_milliseconds() + milliseconds;     \
		while (cpu_milliseconds() < end)                  \
			for (volatile int i = 0; i < 200000; i++) \
				;                                 \
	}

#endif
