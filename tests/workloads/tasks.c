/* usage: tasks MODE [NUMBER]. Marks known work with ITT; see `modes`. */
#ifdef INTEL_CLIENT
#include <ittnotify.h>
#else
#include "small_itt.h"
#endif

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static __itt_domain *app, *other;
static __itt_string_handle *first, *second;
static long number;
static char *program;

static uint64_t read_clock(clockid_t clock)
{
	struct timespec time;
	clock_gettime(clock, &time);
	return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

#define now() read_clock(CLOCK_MONOTONIC)

/* Each spins in code of its own, so that a sample tells where it belongs. */
#define WORKER(name, step)                                              \
	static __attribute__((noinline)) void name(long microseconds)   \
	{                                                               \
		uint64_t end = now() + microseconds * 1000;             \
		while (now() < end)                                     \
			for (int i = 0; i < 1000 * (step); i += (step)) \
				__asm__ volatile("");                   \
	}
WORKER(in_first, 1)
WORKER(in_second, 2)
WORKER(in_none, 3)

static void begin(__itt_domain *domain, __itt_string_handle *name)
{
	__itt_task_begin(domain, __itt_null, __itt_null, name);
}

static void empty_tasks(__itt_string_handle *name, long count)
{
	while (count--) {
		begin(app, name);
		__itt_task_end(app);
	}
}

static void run_thread(void *(*function)(void *))
{
	pthread_t thread;
	if (pthread_create(&thread, NULL, function, NULL) != 0)
		abort();
	pthread_join(thread, NULL);
}

static void *poll_loop(void *name)
{
	__itt_thread_set_name(name);
	for (long i = 0; i < number; i++) {
		begin(app, first);
		in_first(20);
		__itt_task_end(app);
		begin(other, second);
		in_second(40);
		__itt_task_end(other);
		in_none(20);
	}
	return NULL;
}

static void loop(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, poll_loop, "the second poller");
	poll_loop("the first poller");
	pthread_join(thread, NULL);
}

static void few(void)
{
	empty_tasks(first, number);
}

static const __itt_id ids[] = { { 1, 0, 0 }, { 2, 0, 0 }, { 3, 0, 0 } };

static void *end_elsewhere(void *unused)
{
	__itt_task_end_overlapped(app, ids[2]);
	__itt_frame_end_v3(other, NULL);
	return unused;
}

/* Prints the least and the most that "app/outer" can have taken. */
static void shapes(void)
{
	__itt_task_end(app);
	__itt_frame_end_v3(other, NULL);
	begin(app, __itt_string_handle_create("never ended"));

	uint64_t before = now();
	begin(app, __itt_string_handle_create("outer"));
	uint64_t inside = now();
	begin(other, __itt_string_handle_create("crossing"));
	begin(app, NULL);
	__itt_task_end(app);
	__itt_task_begin_fn(app, __itt_null, __itt_null, (void *)in_none);
	usleep(20000);
	__itt_task_end(app);
	inside = now() - inside;
	__itt_task_end(app);
	printf("%ju %ju\n", (uintmax_t)inside, (uintmax_t)(now() - before));
	in_second(30000);
	__itt_task_end(other);

	__itt_task_begin_overlapped(app, ids[0], __itt_null, first);
	__itt_task_begin_overlapped(app, ids[1], __itt_null, second);
	__itt_task_end_overlapped(app, ids[0]);
	in_second(30000);
	__itt_task_end_overlapped(app, ids[1]);

	__itt_frame_begin_v3(other, NULL);
	__itt_frame_begin_v3(other, NULL);
	__itt_task_begin_overlapped(app, ids[2], __itt_null,
				    __itt_string_handle_create("handed on"));
	run_thread(end_elsewhere);
	__itt_frame_submit_v3(app, NULL, 1000, 3001000);
	in_none(30000);
}

static void *be_ignored(void *unused)
{
	__itt_thread_ignore();
	empty_tasks(second, 1);
	in_second(50000);
	return unused;
}

static void pauses(void)
{
	__itt_pause();
	empty_tasks(second, 1);
	in_second(50000);
	__itt_resume();
	begin(app, first);
	in_first(50000);
	__itt_task_end(app);
	run_thread(be_ignored);
	__itt_detach();
	__itt_resume();
	in_second(50000);
}

static void *short_thread(void *unused)
{
	empty_tasks(first, 2);
	return unused;
}

static void threads(void)
{
	for (long i = 0; i < number; i++)
		run_thread(short_thread);
}

static void *mark_always(void *unused)
{
	__itt_string_handle *name = __itt_string_handle_create("beside");
	for (;; usleep(100))
		empty_tasks(name, 10);
	return unused;
}

static void forks(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, mark_always, NULL);
	begin(other, second);
	for (long i = 0; i < number; i++) {
		int status;
		if (fork() == 0) {
			empty_tasks(first, 3);
			__itt_task_end(other);
			if (i % 2)
				execl(program, program, "few", "1", NULL);
			_exit(0);
		}
		if (wait(&status) < 0 || status != 0)
			abort();
	}
	execl(program, program, "unmarked", NULL);
}

static void unmarked(void)
{
	in_none(50000);
}

static void on_alarm(int signal)
{
	(void)signal;
	empty_tasks(second, 1);
}

/* What programs do that could trip a library: it must change nothing. */
static void careless(void)
{
	errno = EDOM;
	empty_tasks(first, 1);
	empty_tasks(second, 1);
	if (errno != EDOM)
		abort();
	signal(SIGALRM, on_alarm);
	ualarm(100, 100);
	empty_tasks(first, 300000);
	ualarm(0, 0);
	for (int i = 0; i < 1000; i++)
		begin(other, second);

	for (int fd = 3; fd < 256; fd++)
		close(fd);
	struct stat status;
	int fd = open("own-file", O_RDWR | O_CREAT, 0600);
	run_thread(short_thread);
	if (fork() == 0)
		_exit(fstat(fd, &status) < 0);
	int ending;
	if (wait(&ending) < 0 || ending || fstat(fd, &status) < 0 ||
	    status.st_size)
		abort();
}

static void names(void)
{
	static char texts[17000][8];
	for (int i = 0; i < 17000; i++) {
		snprintf(texts[i], sizeof(texts[i]), "%d", i);
		empty_tasks(__itt_string_handle_create(texts[i]), 1);
	}
}

/* With its recorder stopped meanwhile, which is its parent. */
static void flood(void)
{
	empty_tasks(second, 1);
	begin(other, second);
	usleep(100000);
	kill(getppid(), SIGSTOP);
	empty_tasks(first, number);
	kill(getppid(), SIGCONT);
	__itt_task_end(other);
}

/* It makes no call after its first, like a queue that stays empty. */
static void idle(void)
{
	begin(other, second);
	run_thread(short_thread);
	close(open("ready", O_WRONLY | O_CREAT, 0600));
	for (;; usleep(1000))
		in_second(1000);
}

static void sleeps(void)
{
	__itt_thread_set_name("the sleeper of the first pool");
	begin(app, first);
	usleep(100000);
	__itt_task_end(app);
	usleep(100000);
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t started;

static void *take_lock(void *unused)
{
	begin(app, first);
	pthread_barrier_wait(&started);
	pthread_mutex_lock(&lock);
	__itt_task_end(app);
	return unused;
}

/*
 * One wait that spans a pause and ends in another. Prints the microseconds
 * outside them, at the most, and those of the first, at the least.
 */
static void paused_wait(void)
{
	pthread_t thread;
	uint64_t start = now();
	pthread_barrier_init(&started, NULL, 2);
	pthread_mutex_lock(&lock);
	if (pthread_create(&thread, NULL, take_lock, NULL) != 0)
		abort();
	pthread_barrier_wait(&started);
	usleep(100000);
	__itt_pause();
	uint64_t pause = now();
	usleep(300000);
	pause = now() - pause;
	__itt_resume();
	usleep(100000);
	__itt_pause();
	printf("%ld %ld\n", (long)((now() - start - pause) / 1000),
	       (long)(pause / 1000));
	pthread_mutex_unlock(&lock);
	pthread_join(thread, NULL);
}

/* Prints the nanoseconds of CPU time for a begin and an end. */
static void cost(void)
{
	uint64_t start = read_clock(CLOCK_THREAD_CPUTIME_ID);
	empty_tasks(first, number);
	printf("%f\n", (double)(read_clock(CLOCK_THREAD_CPUTIME_ID) - start) /
			       (double)number);
}

/* NUMBER tasks a second, for five seconds. */
static void paced(void)
{
	uint64_t start = now();
	for (uint64_t step = 1; step <= 50000; step++) {
		empty_tasks(first, number / 10000);
		while (now() < start + step * 100000)
			continue;
	}
}

#define MODE(function)              \
	{                           \
#function, function \
	}
static const struct {
	const char *name;
	void (*run)(void);
} modes[] = { MODE(careless), MODE(cost),	 MODE(few),	MODE(flood),
	      MODE(forks),    MODE(idle),	 MODE(loop),	MODE(names),
	      MODE(paced),    MODE(paused_wait), MODE(pauses),	MODE(shapes),
	      MODE(sleeps),   MODE(threads),	 MODE(unmarked) };

int main(int argc, char **argv)
{
	program = argv[0];
	number = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	app = __itt_domain_create("app");
	other = __itt_domain_create("other");
	first = __itt_string_handle_create("first");
	second = __itt_string_handle_create("second");
	for (size_t i = 0; argc > 1 && i < sizeof(modes) / sizeof(*modes);
	     i++) {
		if (strcmp(argv[1], modes[i].name) == 0) {
			modes[i].run();
			return 0;
		}
	}
	return 2;
}
