/* deep recursion|array|signal|altstack: run hot() on an awkward stack. */
#include "hot.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

BUSY_FUNCTION(HOT)

static volatile sig_atomic_t handled;

// NOLINTNEXTLINE(misc-no-recursion)
static __attribute__((noinline)) void recurse(int depth)
{
	if (depth)
		recurse(depth - 1);
	else
		HOT(50);
	handled = 0;
}

static __attribute__((noinline)) void with_array(void)
{
	volatile char array[65536];
	for (size_t i = 0; i < sizeof(array); i++)
		array[i] = 1;
	HOT(50);
	array[0] = 0;
}

static void handler(int number)
{
	HOT(50);
	handled = number;
}

static __attribute__((noinline)) void interrupted(void)
{
	while (!handled)
		;
}

int main(int argc, char **argv)
{
	static char other_stack[65536];
	const char *way = argc > 1 ? argv[1] : "";
	if (strcmp(way, "altstack") == 0)
		sigaltstack(&(stack_t){ .ss_sp = other_stack,
					.ss_size = sizeof(other_stack) },
			    NULL);
	if (strcmp(way, "recursion") == 0) {
		recurse(1000);
	} else if (strcmp(way, "array") == 0) {
		with_array();
	} else {
		sigaction(SIGVTALRM,
			  &(struct sigaction){ .sa_handler = handler,
					       .sa_flags = SA_ONSTACK },
			  NULL);
		setitimer(ITIMER_VIRTUAL,
			  &(struct itimerval){ .it_value.tv_usec = 1000 },
			  NULL);
		interrupted();
	}
	return 0;
}
