/* Scope-bound memory and descriptors. Never `goto` past such a variable. */
#ifndef OP_CLEANUP_H
#define OP_CLEANUP_H

#include "libop/compiler.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define OP_AUTO_FREE OP_AUTO(op_free_at)
#define OP_AUTO_CLOSE OP_AUTO(op_close_at)
#define OP_AUTO_STREAM OP_AUTO(op_close_stream_at)

/** Move a pointer out of its variable, which becomes NULL. */
#define OP_TAKE(pointer)                                \
	({                                              \
		__typeof__(pointer) taken_ = (pointer); \
		(pointer) = NULL;                       \
		taken_;                                 \
	})

static inline void op_free_at(void *variable)
{
	free(*(void **)variable);
}

/** Close *@fd if it is open and set it to -1. Keeps errno. */
static inline void op_close_at(int *fd)
{
	int saved = errno;
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}

/** For a stream that is only read. */
static inline void op_close_stream_at(FILE **stream)
{
	if (*stream)
		fclose(*stream);
}

/** Move a descriptor out of its variable, which becomes -1. */
static inline int op_take_fd(int *fd)
{
	int taken = *fd;
	*fd = -1;
	return taken;
}

#endif
