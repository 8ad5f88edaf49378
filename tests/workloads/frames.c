/*
 * Awkward frames, each with spin() on top.   usage: frames ROUNDS CASE...
 * Build it with -pthread.
 */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline, used))
/* Keeps a value alive, and the call before it from becoming a jump. */
#define USE(value) __asm__ volatile("" : : "r"(value) : "memory")

static long rounds;

KEEP void spin(void)
{
	for (long i = 0; i < rounds; i++)
		USE(i);
}

KEEP void handler(int number)
{
	spin();
	USE(number);
}

KEEP void informed_handler(int number, siginfo_t *info, void *context)
{
	(void)info;
	(void)context;
	spin();
	USE(number);
}

KEEP void in_signal(void)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler }, NULL);
	USE(raise(SIGUSR1));
}

static void raise_informed(int flags)
{
	struct sigaction action = { .sa_sigaction = informed_handler,
				    .sa_flags = SA_SIGINFO | flags };
	sigaction(SIGUSR1, &action, NULL);
	USE(raise(SIGUSR1));
}

KEEP void in_siginfo(void)
{
	raise_informed(0);
	USE(0);
}

KEEP void in_altstack(void)
{
	static char stack[65536];
	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) },
		    NULL);
	raise_informed(SA_ONSTACK);
	USE(0);
}

KEEP void exiting_handler(int number)
{
	(void)number;
	spin();
	_exit(0);
}

/* The byte before the signal's PC belongs to another function. */
KEEP void trap_at_entry(void)
{
	__builtin_trap();
}

KEEP void in_trap(void)
{
	void (*volatile trap)(void) = trap_at_entry;
	signal(SIGILL, exiting_handler);
	signal(SIGTRAP, exiting_handler);
	trap();
	USE(0);
}

KEEP void in_alloca(void)
{
	char *room = alloca(100 + rounds % 64);
	USE(room);
	spin();
	USE(room);
}

KEEP void realigned(long a, long b, long c, long d, long e, long f, long g)
{
	char aligned[64] __attribute__((aligned(128)));
	char *room = alloca(a + b + c + d + e + f);
	USE(aligned);
	USE(room);
	spin();
	USE(g);
}

KEEP void in_realigned(void)
{
	char *room = alloca(16 + rounds % 8); /* needs its frame pointer back */
	realigned(rounds % 8, 2, 3, 4, 5, 6, 7);
	USE(room);
}

KEEP _Noreturn void finish(void)
{
	spin();
	exit(0);
}

KEEP void in_noreturn(void)
{
	finish();
}

KEEP void *thread_main(void *argument)
{
	spin();
	USE(0);
	return argument;
}

KEEP void in_thread(void)
{
	pthread_t thread;
	if (pthread_create(&thread, NULL, thread_main, NULL) == 0)
		pthread_join(thread, NULL);
}

KEEP void in_vfork(void)
{
	/* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork) */
	if (vfork() == 0)
		_exit(0);
	wait(NULL);
	USE(0);
}

KEEP void in_vdso(void)
{
	struct timespec now;
	for (long i = 0; i <= rounds / 64; i++)
		clock_gettime(CLOCK_MONOTONIC, &now);
}

KEEP void in_plt(void)
{
	static const char *volatile empty = "";
	for (long i = 0; i <= rounds / 8; i++)
		USE(strlen(empty));
}

KEEP void recurse(int depth) /* NOLINT(misc-no-recursion) */
{
	if (depth > 1)
		recurse(depth - 1);
	else
		spin();
	USE(0);
}

KEEP void in_deep(void)
{
	recurse(1000);
	USE(0);
}

KEEP void in_too_deep(void)
{
	recurse(1100);
	USE(0);
}

KEEP void in_large(void)
{
	char array[65536];
	memset(array, 0, sizeof(array));
	USE(array);
	spin();
	USE(array);
}

#define CASE(name)               \
	{                        \
#name, in_##name \
	}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {
		CASE(signal),	CASE(siginfo),	 CASE(altstack), CASE(trap),
		CASE(alloca),	CASE(realigned), CASE(noreturn), CASE(thread),
		CASE(vfork),	CASE(vdso),	 CASE(plt),	 CASE(deep),
		CASE(too_deep), CASE(large),
	};
	rounds = argc > 1 ? atol(argv[1]) : 0;
	for (int i = 2; i < argc; i++)
		for (size_t j = 0; j < sizeof(cases) / sizeof(*cases); j++)
			if (strcmp(argv[i], cases[j].name) == 0)
				cases[j].run();
	return 0;
}
