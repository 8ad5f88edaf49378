/* Tracepoints: tracefs has the number of each in events/SYSTEM/EVENT/id. */
#include "libop/events/providers.h"

#include "libop/events/sysfs.h"

/* Before Linux 4.1 there is only the second. */
static const char roots[][32] = { "kernel/tracing/events",
				  "kernel/debug/tracing/events" };

bool op_tracepoint_find(const char *name, uint64_t *id)
{
	const char *colon = strchr(name, ':');
	char line[OP_SYSFS_LINE_SIZE];
	if (!colon || strpbrk(name, "/."))
		return false;
	for (size_t i = 0; i < OP_COUNT_OF(roots); i++)
		if (op_parse_number(op_sysfs_read(line, "%s/%.*s/%s/id",
						  roots[i], (int)(colon - name),
						  name, colon + 1),
				    UINT64_MAX, id))
			return true;
	return false;
}

/* The root that can be read, with its names in @systems; else NULL. */
static const char *list_systems(op_list *systems, bool *denied)
{
	for (size_t i = 0; i < OP_COUNT_OF(roots); i++) {
		int code = op_sysfs_list(systems, "%s", roots[i]);
		if (!code)
			return roots[i];
		*denied |= code == EACCES;
	}
	return NULL;
}

const char *op_tracepoints_obstacle(void)
{
	OP_AUTO_LIST op_list systems = { 0 };
	bool denied = false;
	if (list_systems(&systems, &denied))
		return NULL;
	return denied ? "Only root can look up tracepoints here: use sudo."
		      : "Tracepoints need `mount -t tracefs none "
			"/sys/kernel/tracing`, or debugfs.";
}

bool op_tracepoints_each(const struct op_event_walk *walk)
{
	OP_AUTO_LIST op_list systems = { 0 };
	bool denied = false;
	const char *root = list_systems(&systems, &denied);
	OP_EACH(system, &systems) {
		OP_AUTO_LIST op_list events = { 0 };
		op_sysfs_list(&events, "%s/%s", root, *system);
		OP_EACH(event, &events) {
			char name[OP_EVENT_NAME_SIZE];
			snprintf(name, sizeof(name), "%s:%s", *system, *event);
			struct op_event_type type = { .name = name };
			if (op_tracepoint_find(name, &type.number) &&
			    walk->visit(walk->context, &type))
				return true;
		}
	}
	return false;
}
