/* This process's descriptors and signals, and the end of another process. */
#ifndef OP_PROCESS_H
#define OP_PROCESS_H

#include "libop/error.h"

#include <signal.h>

/**
 * Fill closed standard descriptors, so that no message lands in a file opened
 * later. A program that this one executes finds them closed again.
 */
void op_reserve_standard_fds(void);

/**
 * Block INT, TERM, HUP (unless it is ignored, as under nohup) and @also, if
 * not 0, and return a signalfd for them. A broken pipe or a file size limit
 * fails the write and no more. @before, unless NULL, receives the old mask.
 */
int op_catch_signals(int also, sigset_t *before, struct op_error *err);

bool op_signal_is_ignored(int number);

/** Tells when a process that is not our child has ended, threads and all. */
struct op_process_watch {
	int fd;	  /* call op_process_has_ended() whenever this is readable */
	int stat; /* in /proc; open only if the kernel has no pidfd */
};

#define OP_NO_PROCESS_WATCH \
	{                   \
		-1, -1      \
	}
#define OP_AUTO_PROCESS_WATCH OP_AUTO(op_process_unwatch)

OP_MUST_CHECK int op_process_watch(struct op_process_watch *watch, pid_t pid,
				   struct op_error *err);
void op_process_unwatch(struct op_process_watch *watch);
bool op_process_has_ended(const struct op_process_watch *watch);

#endif
