/* A program whose profile is known: it burns set shares of CPU time in named
 * functions and prints what its own thread clock measured for each.
 *
 *   cc -O2 -g -fomit-frame-pointer truth.c -o truth && ./truth [SECONDS]
 *
 * Each output line is "function<TAB>percent<TAB>callers, outermost first".
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#ifdef __clang__
#define KEEP __attribute__((noinline))
#else
#define KEEP __attribute__((noinline, noclone))
#endif
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")
#define BURNER(name, step)                                      \
	KEEP static void name(unsigned long n)                  \
	{                                                       \
		for (unsigned long x = 1; n; n--) {             \
			x = x * 6364136223846793005UL + (step); \
			__asm__ volatile("" : "+r"(x));         \
		}                                               \
	}

BURNER(hot_half, 1)
BURNER(warm_third, 3)
BURNER(deep_leaf, 5)
BURNER(sort_leaf, 7)

static double cpu_seconds(void)
{
	struct timespec t;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
	return t.tv_sec + t.tv_nsec * 1e-9;
}

KEEP static void call_hot(unsigned long n)
{
	hot_half(n);
	NO_TAIL_CALL();
}
KEEP static void call_warm(unsigned long n)
{
	warm_third(n);
	NO_TAIL_CALL();
}

/* 41 frames of about 500 bytes: deeper than an 8 KiB stack copy reaches. */
/* NOLINTNEXTLINE(misc-no-recursion) */
KEEP static void descend(int depth, unsigned long n)
{
	volatile char pad[480];
	pad[0] = (char)depth;
	if (depth)
		descend(depth - 1, n);
	else
		deep_leaf(n);
	pad[1] = pad[0];
}
KEEP static void call_deep(unsigned long n)
{
	descend(40, n);
	NO_TAIL_CALL();
}

/* Reached through the C library's qsort, which keeps no frame pointer. */
static unsigned long sort_work;
static int compare(const void *a, const void *b)
{
	sort_leaf(sort_work);
	NO_TAIL_CALL();
	return *(const int *)a - *(const int *)b;
}
KEEP static void call_sort(unsigned long n)
{
	int pair[2] = { 2, 1 };
	sort_work = n;
	qsort(pair, 2, sizeof *pair, compare);
	NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
	struct {
		void (*run)(unsigned long);
		unsigned share;
		const char *leaf, *callers;
		double spent;
	} part[] = {
		{ call_hot, 50, "hot_half", "main;call_hot", 0 },
		{ call_warm, 30, "warm_third", "main;call_warm", 0 },
		{ call_deep, 15, "deep_leaf", "main;call_deep;descend x41", 0 },
		{ call_sort, 5, "sort_leaf", "main;call_sort;(libc);compare",
		  0 },
	};
	double seconds = argc > 1 ? atof(argv[1]) : 3, total = 0;

	while (total < seconds)
		for (int i = 0; i < 4; i++) {
			double start = cpu_seconds();
			part[i].run(part[i].share *
				    (300000UL + rand() % 100000));
			double spent = cpu_seconds() - start;
			part[i].spent += spent;
			total += spent;
		}
	for (int i = 0; i < 4; i++)
		printf("%s\t%.2f\t%s\n", part[i].leaf,
		       100 * part[i].spent / total, part[i].callers);
	return 0;
}
