#include "libop/path.h"

#include "libop/cleanup.h"
#include "libop/text.h"

#include <limits.h>

const char *op_home(void)
{
	const char *home = getenv("HOME");
	return home && *home ? home : "/root";
}

static void drop_idle_components(char *path)
{
	char *out = path;
	for (const char *in = path; *in;) {
		size_t length = 1 + strcspn(in + 1, "/");
		if (length > 2 || (length == 2 && in[1] != '.')) {
			memmove(out, in, length);
			out += length;
		}
		in += length;
	}
	out[out == path] = '\0';
}

char *op_path_absolute(const char *path)
{
	OP_AUTO_FREE char *expanded =
		op_starts_with(path, "~/")
			? op_format("%s%s", op_home(), path + 1)
			: strdup(path);
	if (!expanded)
		return NULL;
	OP_AUTO_FREE char *base =
		*expanded == '/' ? strdup("") : getcwd(NULL, 0);
	OP_AUTO_FREE char *full =
		base ? op_format("%s/%s", base, expanded) : NULL;
	if (!full)
		return NULL;
	drop_idle_components(full);
	if (strlen(full) < PATH_MAX)
		return OP_TAKE(full);
	errno = ENAMETOOLONG;
	return NULL;
}

char *op_path_canonical(const char *path)
{
	OP_AUTO_FREE char *full = op_path_absolute(path);
	if (!full)
		return NULL;
	for (size_t end = strlen(full); end; end--) {
		char cut = full[end];
		if (cut && cut != '/')
			continue;
		full[end] = '\0';
		OP_AUTO_FREE char *real = realpath(full, NULL);
		full[end] = cut;
		if (real)
			return op_format("%s%s", real[1] || !cut ? real : "",
					 full + end);
	}
	return OP_TAKE(full);
}
