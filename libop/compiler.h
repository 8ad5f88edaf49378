/* Attributes and one-line helpers that every file uses. */
#ifndef OP_COMPILER_H
#define OP_COMPILER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define OP_MUST_CHECK __attribute__((warn_unused_result))
#define OP_PRINTF(text, first) __attribute__((format(printf, text, first)))

/** Call @release with the variable's address when it leaves scope. */
#define OP_AUTO(release) __attribute__((cleanup(release)))

#define OP_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* These three evaluate their arguments twice. */
#define OP_MIN(a, b) ((a) < (b) ? (a) : (b))
#define OP_MAX(a, b) ((a) > (b) ? (a) : (b))
#define OP_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/** An index or ID that refers to nothing. */
#define OP_NONE UINT32_MAX

#endif
