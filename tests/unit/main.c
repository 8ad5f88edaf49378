#include "libop/file.h"
#include "tests/unit/unit.h"

#include <stdio.h>
#include <unistd.h>

struct op_error err;

_Noreturn void unit_skip_all(const char *reason)
{
	printf("ok 1 - all # SKIP %s\n1..1\n", reason);
	fflush(stdout);
	_exit(0);
}

static void enter_own_directory(void)
{
	char name[] = "test-XXXXXX";
	ck_assert(mkdtemp(name) && chdir(name) == 0);
}

int main(void)
{
	TCase *tests = tcase_create("unit");
	tcase_set_timeout(tests, 120);
	tcase_add_checked_fixture(tests, enter_own_directory, NULL);
	unit_add_tests(tests);

	char scratch[] = "/tmp/opscope-unit-XXXXXX";
	if (!mkdtemp(scratch) || chmod(scratch, 0755) < 0 || chdir(scratch) < 0)
		return 1;
	Suite *suite = suite_create("opscope");
	suite_add_tcase(suite, tests);
	SRunner *runner = srunner_create(suite);
	srunner_set_tap(runner, "-");
	srunner_run_all(runner, CK_SILENT);
	srunner_free(runner);
	return op_remove_tree(AT_FDCWD, scratch, &err) < 0;
}
