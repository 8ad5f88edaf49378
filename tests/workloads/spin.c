/* spin MILLISECONDS: use that much CPU time, nearly all of it in spin(). */
#include <stdlib.h>
#include <time.h>

__attribute__((noinline)) static void spin(void)
{
	for (volatile int i = 0; i < 200000; i++)
		;
}

int main(int argc, char **argv)
{
	long milliseconds = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	while (clock() / (CLOCKS_PER_SEC / 1000) < milliseconds)
		spin();
	return 0;
}
