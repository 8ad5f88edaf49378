/* Spends its time in the vDSO. */
#include <time.h>

int main(void)
{
	struct timespec now;
	for (long i = 0; i < 30000000; i++)
		clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return 0;
}
