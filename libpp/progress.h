/*
 * How far the work has got. There is one for the process, as a signal handler
 * reads it; showing it, or not, is up to the command.
 */
#ifndef PP_PROGRESS_H
#define PP_PROGRESS_H

#include <stdatomic.h>
#include <stddef.h>

struct pp_progress {
	const char *_Atomic stage; /* NULL before the first */
	atomic_size_t done, total; /* a total of 0 is unknown */
};

extern struct pp_progress pp_progress;

/** @stage is a string constant. */
void pp_progress_begin(const char *stage, size_t total);
void pp_progress_step(void);

#endif
