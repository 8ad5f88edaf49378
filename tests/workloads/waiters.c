/*
 * Threads that wait in known ways, and print what they measured of themselves
 * as "NAME MILLISECONDS" lines, so that a loaded machine changes no verdict.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t quiet = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t change = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t barrier;
static sem_t held, taken;
static int finished;
static volatile double one = 1; /* against tail calls */
static char **arguments;

static double clock_ms(clockid_t clock)
{
	struct timespec time;
	clock_gettime(clock, &time);
	return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

/* The time that the thread was awake, by the scheduler's own account. */
static double awake_ms(void)
{
	char line[80] = "", *next = line;
	FILE *file = fopen("/proc/thread-self/schedstat", "r");
	if (file) {
		if (!fgets(line, sizeof(line), file))
			line[0] = '\0';
		fclose(file);
	}
	strtod(line, &next);
	return clock_ms(CLOCK_THREAD_CPUTIME_ID) + strtod(next, NULL) / 1e6;
}

static inline __attribute__((always_inline)) void spin(double ms)
{
	double end = clock_ms(CLOCK_THREAD_CPUTIME_ID) + ms;
	while (clock_ms(CLOCK_THREAD_CPUTIME_ID) < end)
		for (volatile int i = 0; i < 100000; i++)
			continue;
}

static APART double doze(unsigned ms)
{
	double start = clock_ms(CLOCK_MONOTONIC);
	usleep(ms * 1000);
	return clock_ms(CLOCK_MONOTONIC) - start;
}

static APART double nap(void)
{
	return doze(20) * one;
}

static APART double rest(void)
{
	return doze(40) / one;
}

static pthread_t start(void *(*body)(void *))
{
	pthread_t thread;
	if (pthread_create(&thread, NULL, body, NULL))
		exit(1);
	return thread;
}

static APART void *sleeper(void *unused)
{
	double born = clock_ms(CLOCK_MONOTONIC) - awake_ms(), slept = 0,
	       napped = 0;
	pthread_setname_np(pthread_self(), "sleeper");
	for (int round = 0; round < 10; round++) {
		napped += nap();
		slept += rest();
		spin(30);
	}
	printf("slept %f\nnapped %f\nran %f\nlived %f\n", slept + napped,
	       napped, clock_ms(CLOCK_THREAD_CPUTIME_ID),
	       clock_ms(CLOCK_MONOTONIC) - born);
	return unused;
}

static APART double take_lock(void)
{
	double start = clock_ms(CLOCK_MONOTONIC);
	pthread_mutex_lock(&lock);
	return clock_ms(CLOCK_MONOTONIC) - start;
}

static APART void *taker(void *unused)
{
	double waited = 0;
	for (int round = 0; round < 10; round++) {
		sem_wait(&held);
		waited += take_lock();
		pthread_mutex_unlock(&lock);
		sem_post(&taken);
	}
	printf("waited %f\nlock %p\n", waited, (void *)&lock);
	return unused;
}

static APART void *idler(void *unused)
{
	pthread_mutex_lock(&quiet);
	while (!finished)
		pthread_cond_wait(&change, &quiet);
	pthread_mutex_unlock(&quiet);
	return unused;
}

static void *holder(void *unused)
{
	for (int round = 0; round < 10; round++) {
		pthread_mutex_lock(&lock);
		sem_post(&held);
		doze(60);
		pthread_mutex_unlock(&lock);
		sem_wait(&taken);
	}
	return unused;
}

static void hand_over(void)
{
	sem_init(&held, 0, 0);
	sem_init(&taken, 0, 0);
	pthread_t threads[] = { start(holder), start(taker), start(idler) };
	pthread_join(threads[0], NULL);
	pthread_mutex_lock(&quiet);
	finished = 1;
	pthread_cond_signal(&change);
	pthread_mutex_unlock(&quiet);
	pthread_join(threads[1], NULL);
	pthread_join(threads[2], NULL);
}

/* They end together, so that no part of this is serial. */
static APART void parallel_part(double end)
{
	while (clock_ms(CLOCK_MONOTONIC) < end)
		for (volatile int i = 0; i < 100000; i++)
			continue;
}

static APART void serial_part(void)
{
	spin(400);
}

static double parallel_end;

static void *worker(void *unused)
{
	pthread_barrier_wait(&barrier);
	parallel_part(parallel_end);
	return unused;
}

static void run_phases(void)
{
	pthread_barrier_init(&barrier, NULL, 3);
	pthread_t threads[] = { start(worker), start(worker) };
	doze(100);
	double begin = clock_ms(CLOCK_MONOTONIC);
	serial_part();
	double middle = clock_ms(CLOCK_MONOTONIC);
	parallel_end = middle + 600;
	worker(NULL);
	pthread_join(threads[0], NULL);
	pthread_join(threads[1], NULL);
	printf("serial %f\nparallel %f\n", middle - begin,
	       clock_ms(CLOCK_MONOTONIC) - middle);
}

static APART void *stuck(void *unused)
{
	pthread_setname_np(pthread_self(), "stuck");
	take_lock();
	return unused;
}

static void *replace_program(void *unused)
{
	execvp(arguments[0], arguments);
	return unused;
}

static void *bounce(void *unused)
{
	for (int round = 0; round < 100000; round++)
		pthread_barrier_wait(&barrier);
	return unused;
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	arguments = argv + 2;
	if (strcmp(mode, "sleeps") == 0) {
		pthread_join(start(sleeper), NULL);
	} else if (strcmp(mode, "locks") == 0) {
		hand_over();
	} else if (strcmp(mode, "phases") == 0) {
		run_phases();
	} else if (strcmp(mode, "deadlock") == 0) {
		pthread_mutex_lock(&lock);
		printf("lock %p\n", (void *)&lock);
		fflush(stdout);
		pthread_join(start(stuck), NULL);
	} else if (strcmp(mode, "exec") == 0) {
		pthread_join(start(replace_program), NULL);
	} else if (strcmp(mode, "bounce") == 0) {
		pthread_barrier_init(&barrier, NULL, 2);
		pthread_t other = start(bounce);
		bounce(NULL);
		pthread_join(other, NULL);
	} else {
		return 2;
	}
	return 0;
}
