#include "utils/child.h"

#include "libop/cleanup.h"
#include "libop/clock.h"
#include "libop/process.h"

#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum {
	STATUS_CANNOT_RUN = 126,
	STATUS_NOT_FOUND = 127,
	STATUS_SIGNAL = 128
};

static _Noreturn void wait_and_execute(int gate, char **argv,
				       const sigset_t *mask)
{
	char go;
	if (read(gate, &go, 1) != 1)
		_exit(STATUS_CANNOT_RUN);
	sigprocmask(SIG_SETMASK, mask, NULL);
	execvp(argv[0], argv);
	int code = errno;
	send(gate, &code, sizeof(code), MSG_NOSIGNAL);
	_exit(code == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

int child_fork(struct child *child, char **argv, const sigset_t *mask,
	       struct op_error *err)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return op_fail(err, errno, "cannot start %s", argv[0]);
	OP_AUTO_CLOSE int ours = ends[0];
	OP_AUTO_CLOSE int theirs = ends[1];
	/* While SIGCHLD is ignored, the kernel throws exit statuses away. */
	void (*given)(int) = signal(SIGCHLD, SIG_DFL);
	pid_t pid = fork();
	if (pid < 0)
		return op_fail(err, errno, "cannot start %s", argv[0]);
	if (pid == 0) {
		close(ours);
		signal(SIGCHLD, given);
		wait_and_execute(theirs, argv, mask);
	}
	*child = (struct child){ .name = argv[0],
				 .pid = pid,
				 .gate = op_take_fd(&ours) };
	return 0;
}

/* Whether it has ended, after waiting for that if @block. */
static bool reap(struct child *child, bool block)
{
	int status;
	if (child->pid &&
	    waitpid(child->pid, &status, block ? 0 : WNOHANG) > 0) {
		child->pid = 0;
		child->status = WIFSIGNALED(status)
					? STATUS_SIGNAL + WTERMSIG(status)
					: WEXITSTATUS(status);
	}
	return !child->pid;
}

int child_release(struct child *child, struct op_error *err)
{
	OP_AUTO_CLOSE int gate = op_take_fd(&child->gate);
	int code;
	send(gate, "", 1, MSG_NOSIGNAL);
	/* A successful exec closes the other end. */
	if (read(gate, &code, sizeof(code)) != sizeof(code))
		return 0;
	reap(child, true);
	return op_fail(err, code, "cannot run %s", child->name);
}

/* Returns whether to stop without waiting for it. */
static bool interrupt(struct child *child, const struct signalfd_siginfo *info)
{
	int number = (int)info->ssi_signo;
	uint64_t now = op_clock(CLOCK_MONOTONIC);
	/* timeout(1) and others signal both the process and its group. */
	if (child->interrupted_at) {
		child->status = STATUS_SIGNAL + number;
		return now - child->interrupted_at > OP_SECOND;
	}
	child->interrupted_at = now;
	bool from_keyboard = number == SIGINT && info->ssi_code == SI_KERNEL;
	/* Shells start background jobs deaf to INT. */
	if (op_signal_is_ignored(number))
		kill(child->pid, SIGTERM);
	else if (!from_keyboard)
		kill(child->pid, number);
	return false;
}

bool child_take_signals(struct child *child, int signals)
{
	struct signalfd_siginfo info;
	while (read(signals, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGCHLD) {
			if (child->pid && reap(child, false))
				return true;
		} else if (!child->pid || interrupt(child, &info)) {
			return true;
		}
	}
	return false;
}

int child_finish(struct child *child, bool wait)
{
	if (!reap(child, wait && !child->interrupted_at))
		op_warn(&op_stderr_log, "%s (pid %d) is still running",
			child->name, (int)child->pid);
	return child->status;
}

void child_cancel(struct child *child)
{
	if (child->gate < 0)
		return;
	op_close_at(&child->gate);
	reap(child, true);
	child->status = 0;
}
