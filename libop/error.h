/*
 * Errors and warnings. A function that takes a `struct op_error *` returns -1
 * (or NULL) with it filled in; the caller owns it. Trouble that does not stop
 * the work goes to a `struct op_log`. Only main() prints errors and exits.
 */
#ifndef OP_ERROR_H
#define OP_ERROR_H

#include "libop/compiler.h"

#include <errno.h>

#define OP_MESSAGE_SIZE 2048

struct op_error {
	int code; /* an errno value */
	char message[OP_MESSAGE_SIZE];
};

struct op_log {
	/** Receives one warning, without a final newline. */
	void (*write)(void *context, const char *text);
	void *context;
};

/** Prints "warning: TEXT" on stderr. */
extern const struct op_log op_stderr_log;

/** Set @err; with @code 0 it is EINVAL, and strerror() is not appended. */
OP_PRINTF(3, 4)
void op_error_set(struct op_error *err, int code, const char *format, ...);

/** Add a line to the message, saying what the user can do about it. */
OP_PRINTF(2, 3)
void op_error_append(struct op_error *err, const char *format, ...);

/** Put "TEXT: " in front of the message, keeping the code. */
OP_PRINTF(2, 3)
void op_error_prefix(struct op_error *err, const char *format, ...);

/** Pass a warning to @log. A NULL @log drops it. */
OP_PRINTF(2, 3)
void op_warn(const struct op_log *log, const char *format, ...);

/* Each is -1, for `return op_fail(...)`; as macros, compilers can see that. */
#define op_fail(err, code, ...)                       \
	({                                            \
		op_error_set(err, code, __VA_ARGS__); \
		-1;                                   \
	})
#define op_reject(err, ...) op_fail(err, 0, __VA_ARGS__)
#define op_out_of_memory(err) op_fail(err, ENOMEM, "cannot continue")
#define op_wrap(err, ...)                          \
	({                                         \
		op_error_prefix(err, __VA_ARGS__); \
		-1;                                \
	})
#define op_advise(err, ...)                        \
	({                                         \
		op_error_append(err, __VA_ARGS__); \
		-1;                                \
	})

#endif
