/* renamed: take a new name, load a library, and use 0.1 s of CPU time. */
#include <dlfcn.h>
#include <sys/prctl.h>
#include <time.h>

int main(void)
{
	if (prctl(PR_SET_NAME, "worker") < 0 || !dlopen("libm.so.6", RTLD_NOW))
		return 1;
	while (clock() < CLOCKS_PER_SEC / 10)
		for (volatile int i = 0; i < 200000; i++)
			;
	return 0;
}
