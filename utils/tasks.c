#include "utils/tasks.h"

#include "libop/cleanup.h"
#include "libop/text.h"

#define LIBRARY "libopitt.so"

static char *find_near_program(void)
{
	/* As copied to a board, as installed anywhere, and as it is built. */
	static const char *const places[] = { "", "../lib/" PACKAGE "/",
					      "../agents/.libs/" };
	OP_AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
	for (size_t i = 0; self && i < OP_COUNT_OF(places); i++) {
		OP_AUTO_FREE char *path = op_format(
			"%.*s%s" LIBRARY, (int)(op_base_name(self) - self),
			self, places[i]);
		if (path && access(path, R_OK) == 0)
			return OP_TAKE(path);
	}
	return NULL;
}

int tasks_set_library(struct op_error *err)
{
	OP_AUTO_FREE char *near = find_near_program();
	const char *path = near ? near : PKGLIBDIR "/" LIBRARY;
	/* Intel's client corrupts its program's memory if the path is wrong. */
	if (access(path, R_OK) < 0) {
		op_fail(err, errno, "--tasks needs %s", path);
		return op_advise(err, "Install it, or put it beside operf. A "
				      "static build has none.");
	}
	const char *variable = sizeof(void *) == 8 ? "INTEL_LIBITTNOTIFY64"
						   : "INTEL_LIBITTNOTIFY32";
	return setenv(variable, path, 1) < 0 ? op_out_of_memory(err) : 0;
}
