/* Use 60 ms of CPU time in inner(), which is inlined into hot(). */
#include "hot.h"

static inline __attribute__((always_inline)) void inner(void)
{
	for (volatile int i = 0; i < 200000; i++)
		;
}

static __attribute__((noinline)) void hot(void)
{
	for (long end = cpu_milliseconds() + 60; cpu_milliseconds() < end;)
		inner();
}

int main(void)
{
	hot();
	return 0;
}
