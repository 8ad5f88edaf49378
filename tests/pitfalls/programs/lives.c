/* lives HOW [ARGUMENT...]: spend CPU time in one of the ways listed below. */
#include "hot.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define MILLISECONDS 100

BUSY_FUNCTION(HOT)

static void require(int condition)
{
	if (!condition)
		exit(1);
}

static void reap(void)
{
	int status;
	require(wait(&status) > 0 && status == 0);
}

/* Say that the file "ready" may be looked at, and wait for the file "go". */
static void pause_for_test(void)
{
	close(creat("ready", 0666));
	while (access("go", F_OK) < 0)
		usleep(5000);
}

static void when_told(char **arguments)
{
	(void)arguments;
	pause_for_test();
	HOT(MILLISECONDS);
}

static void and_stay(char **arguments)
{
	when_told(arguments);
	close(creat("again", 0666));
	pause();
}

static void *load(const char *path, void (**function)(long))
{
	void *library = dlopen(path, RTLD_NOW);
	require(library != NULL);
	*(void **)function = dlsym(library, "entry");
	return library;
}

static void plugins(char **paths)
{
	for (void (*function)(long); *paths; paths++) {
		void *library = load(*paths, &function);
		function(MILLISECONDS);
		dlclose(library);
	}
}

/* Load the plugin and, with a second argument, use it before the pause too. */
static void idle_plugin(char **arguments)
{
	void (*function)(long);
	load(arguments[0], &function);
	if (arguments[1])
		function(MILLISECONDS);
	pause_for_test();
	if (!arguments[1])
		function(MILLISECONDS);
}

static void from_memfd(char **command)
{
	int copy = memfd_create("program", 0);
	require(sendfile(copy, open(command[0], O_RDONLY), NULL, INT32_MAX) >
		0);
	fexecve(copy, command, environ);
	exit(1);
}

/* As libraries do that move their text to huge pages. */
static void remapped(char **arguments)
{
	(void)arguments;
	size_t size = sysconf(_SC_PAGESIZE);
	char *text = (char *)HOT - (uintptr_t)HOT % size;
	void *copy = mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(copy, text, size);
	require(mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, text) ==
		text);
	HOT(MILLISECONDS);
}

static void forked(char **arguments)
{
	(void)arguments;
	if (fork() == 0)
		HOT(MILLISECONDS);
	else
		reap();
}

static void visit_each_cpu(void)
{
	cpu_set_t allowed;
	sched_getaffinity(0, sizeof(allowed), &allowed);
	for (int cpu = 0, visits = 0; cpu < CPU_SETSIZE && visits < 4; cpu++) {
		cpu_set_t one = { 0 };
		CPU_SET(cpu, &one);
		if (CPU_ISSET(cpu, &allowed) &&
		    sched_setaffinity(0, sizeof(one), &one) == 0)
			HOT(MILLISECONDS / 2 >> visits++);
	}
	sched_setaffinity(0, sizeof(allowed), &allowed);
}

static void then_exec(char **command)
{
	visit_each_cpu();
	if (*command)
		require(execv(command[0], command) == 0);
}

/* Run each program under one and the same PID. */
static void same_pid(char **programs)
{
	for (pid_t pid = 77; *programs; programs++) {
		struct clone_args args = { .exit_signal = SIGCHLD,
					   .set_tid = (uintptr_t)&pid,
					   .set_tid_size = 1 };
		if (syscall(SYS_clone3, &args, sizeof(args)) == 0)
			require(execl(*programs, *programs, NULL) == 0);
		reap();
	}
}

static void *outlive(void *main_thread)
{
	pthread_join(*(pthread_t *)main_thread, NULL);
	when_told(NULL);
	return NULL;
}

static void without_main(char **arguments)
{
	(void)arguments;
	static pthread_t self, worker;
	self = pthread_self();
	pthread_create(&worker, NULL, outlive, &self);
	pthread_exit(NULL);
}

static void repeatedly(char **arguments)
{
	for (long left = strtol(arguments[0], NULL, 10); left; left--) {
		if (fork() == 0)
			require(execv(arguments[1], arguments + 1) == 0);
		reap();
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(char **arguments);
	} ways[] = {
		{ "when-told", when_told },   { "and-stay", and_stay },
		{ "plugins", plugins },	      { "idle-plugin", idle_plugin },
		{ "from-memfd", from_memfd }, { "remapped", remapped },
		{ "forked", forked },	      { "then-exec", then_exec },
		{ "same-pid", same_pid },     { "without-main", without_main },
		{ "repeatedly", repeatedly },
	};
	for (size_t i = 0; argc > 1 && i < sizeof(ways) / sizeof(*ways); i++) {
		if (strcmp(argv[1], ways[i].name) == 0) {
			ways[i].run(argv + 2);
			return 0;
		}
	}
	return 2;
}
