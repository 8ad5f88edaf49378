/* A command that is forked first and executed once its events are ready. */
#ifndef OP_UTILS_CHILD_H
#define OP_UTILS_CHILD_H

#include "libop/error.h"

#include <signal.h>

struct child {
	const char *name;
	pid_t pid;		 /* 0 before the fork and after the end */
	int gate;		 /* open until the release */
	int status;		 /* after the end, as a shell would give it */
	uint64_t interrupted_at; /* 0 until a signal asks for the end */
};

#define NO_CHILD           \
	{                  \
		.gate = -1 \
	}

/**
 * Fork a process for @argv. Do it before changing limits or the directory:
 * the command is to start as this process did, with the signal mask @mask.
 */
OP_MUST_CHECK int child_fork(struct child *child, char **argv,
			     const sigset_t *mask, struct op_error *err);

/** Return once it has executed. If it cannot, its status is 126 or 127. */
OP_MUST_CHECK int child_release(struct child *child, struct op_error *err);

/**
 * Read the signalfd @signals; returns whether the work is over. It is when the
 * command has ended or, if there is none, at any signal. A command decides for
 * itself what a signal means, but a second one is not kept waiting for it.
 */
bool child_take_signals(struct child *child, int signals);

/** Its status. With @wait, wait for it unless a signal came; else warn. */
int child_finish(struct child *child, bool wait);

/** End a child that was never released; any other is left to run. */
void child_cancel(struct child *child);

#endif
