// An ordinary TBB program: the library marks its tasks by itself.
#include <tbb/parallel_for.h>

static __attribute__((noinline)) void crunch(int)
{
	for (int i = 0; i < 1000000; i++)
		__asm__ volatile("");
}

int main()
{
	for (int round = 0; round < 5; round++)
		tbb::parallel_for(0, 100, crunch);
}
