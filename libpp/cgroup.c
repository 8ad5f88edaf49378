#include "libpp/cgroup.h"

#include <limits.h>
#include <stdio.h>

#define ID_DIGITS 64
/* As `docker ps` shows them. */
#define SHORT_ID_DIGITS 12

/* Runtimes name a cgroup ID or, under systemd, RUNTIME-ID.scope. */
static const char *container_id(const char *name)
{
	const char *dash = strrchr(name, '-');
	const char *id = dash ? dash + 1 : name;
	return strspn(id, "0123456789abcdef") == ID_DIGITS ? id : NULL;
}

static bool is_unit(const char *name)
{
	static const char *const suffixes[] = { ".service", ".scope", ".slice",
						".socket",  ".mount", ".swap" };
	for (size_t i = 0; i < OP_COUNT_OF(suffixes); i++)
		if (op_ends_with(name, suffixes[i]))
			return true;
	return false;
}

/* Cut the last component off @path. */
static void go_up(char *path)
{
	char *slash = strrchr(path, '/');
	*(slash ? slash : path) = '\0';
}

static bool has_id(const op_list *prefixes, const char *name)
{
	const char *id = container_id(name);
	OP_EACH(prefix, prefixes)
		if (id && strlen(*prefix) >= SHORT_ID_DIGITS &&
		    op_starts_with(id, *prefix))
			return true;
	return false;
}

bool pp_cgroup_matches(const op_list *patterns, const char *path)
{
	if (!*path)
		return op_list_matches(patterns, "/");
	char above[PATH_MAX];
	snprintf(above, sizeof(above), "%s", path);
	for (; *above; go_up(above)) {
		const char *name = op_base_name(above);
		if (op_list_matches(patterns, above) ||
		    op_list_matches(patterns, name) || has_id(patterns, name))
			return true;
	}
	return false;
}

const char *pp_cgroup_title(char title[static PP_CGROUP_TITLE_SIZE],
			    const char *path)
{
	char above[PATH_MAX];
	snprintf(above, sizeof(above), "%s", path);
	for (*title = '\0'; *above; go_up(above)) {
		const char *name = op_base_name(above),
			   *id = container_id(name);
		if (id) {
			const char *runtime = id != name ? name
					      : op_starts_with(path, "/docker/")
						      ? "docker"
						      : "container";
			snprintf(title, PP_CGROUP_TITLE_SIZE, "%.*s %.*s",
				 id != name ? (int)(id - name - 1) : NAME_MAX,
				 runtime, SHORT_ID_DIGITS, id);
			break;
		}
		if (!*title && is_unit(name))
			snprintf(title, PP_CGROUP_TITLE_SIZE, "%.*s", NAME_MAX,
				 name);
	}
	return title;
}
