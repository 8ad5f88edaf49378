/* Unit tests are Check tests; tests/unit/main.c runs them and prints TAP. */
#ifndef OP_TESTS_UNIT_H
#define OP_TESTS_UNIT_H

#include "libop/error.h"
#include "tests/unit/support.h"

#include <check.h>

/** Each test program defines this, and calls tcase_add_test() in it. */
void unit_add_tests(TCase *tests);

/** From unit_add_tests(): report the whole program as skipped, and exit. */
_Noreturn void unit_skip_all(const char *reason);

/** Each test runs in its own process, in an empty directory of its own. */
extern struct op_error err;

/** Require that a call which takes `&err` succeeds. */
#define assert_ok(call) ck_assert_msg((call) >= 0, "%s: %s", #call, err.message)

/** Require that it fails, with @text in the message. */
#define assert_fails(call, text)                                    \
	do {                                                        \
		ck_assert_msg((call) < 0, "%s succeeded", #call);   \
		ck_assert_msg(strstr(err.message, text) != NULL,    \
			      "unexpected error: %s", err.message); \
	} while (0)

#endif
