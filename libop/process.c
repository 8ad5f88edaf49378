#include "libop/process.h"

#include "libop/cleanup.h"
#include "libop/clock.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>

/* In /proc/PID/stat, the number of threads is this far after the state. */
#define FIELDS_FROM_STATE_TO_THREADS 17

void op_reserve_standard_fds(void)
{
	int fd;
	do
		fd = open("/dev/null", O_RDWR | O_CLOEXEC);
	while (fd >= 0 && fd <= STDERR_FILENO);
	op_close_at(&fd);
}

bool op_signal_is_ignored(int number)
{
	struct sigaction action;
	return sigaction(number, NULL, &action) == 0 &&
	       action.sa_handler == SIG_IGN;
}

int op_catch_signals(int also, sigset_t *before, struct op_error *err)
{
	sigset_t caught;
	sigemptyset(&caught);
	/* Even if ignored: scripts end a background recording with INT. */
	sigaddset(&caught, SIGINT);
	sigaddset(&caught, SIGTERM);
	if (!op_signal_is_ignored(SIGHUP))
		sigaddset(&caught, SIGHUP);
	if (also)
		sigaddset(&caught, also);
	sigset_t blocked = caught;
	sigaddset(&blocked, SIGPIPE);
	sigaddset(&blocked, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &blocked, before);
	int fd = signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK);
	return fd < 0 ? op_fail(err, errno, "cannot catch signals") : fd;
}

int op_process_watch(struct op_process_watch *watch, pid_t pid,
		     struct op_error *err)
{
#ifdef SYS_pidfd_open
	watch->fd = syscall(SYS_pidfd_open, pid, 0);
	if (watch->fd >= 0)
		return 0;
#endif
	/* The open file stays with this process if its pid is used again. */
	char path[32];
	snprintf(path, sizeof(path), "/proc/%d/stat", (int)pid);
	watch->stat = open(path, O_RDONLY | O_CLOEXEC);
	if (watch->stat < 0)
		return op_fail(err, errno == ENOENT ? ESRCH : errno,
			       "cannot watch process %d", (int)pid);
	struct timespec period = { .tv_nsec = 100 * OP_MILLISECOND };
	struct itimerspec ticks = { period, period };
	watch->fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	if (watch->fd < 0 || timerfd_settime(watch->fd, 0, &ticks, NULL) < 0)
		return op_fail(err, errno, "cannot create a timer");
	return 0;
}

void op_process_unwatch(struct op_process_watch *watch)
{
	op_close_at(&watch->fd);
	op_close_at(&watch->stat);
}

bool op_process_has_ended(const struct op_process_watch *watch)
{
	uint64_t ticks;
	char line[1024] = "";
	if (watch->stat < 0 || read(watch->fd, &ticks, sizeof(ticks)) < 0 ||
	    pread(watch->stat, line, sizeof(line) - 1, 0) <= 0)
		return true;
	const char *field = strrchr(line, ')');
	if (!field || strncmp(field, ") Z", 3) != 0)
		return false;
	/* A zombie's other threads may still run. */
	for (int i = 0; field && i <= FIELDS_FROM_STATE_TO_THREADS; i++)
		field = strchr(field + 1, ' ');
	return !field || strtol(field, NULL, 10) <= 1;
}
