#include "daemon/procfs.h"

#include "libop/cleanup.h"
#include "libop/file.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/sysmacros.h>

static int list_numbers(const char *directory, opd_ids *ids,
			struct op_error *err)
{
	OP_AUTO_LIST op_list names = { 0 };
	if (op_directory_list(AT_FDCWD, directory, &names, err) < 0)
		return -1;
	OP_EACH(name, &names) {
		uint64_t id;
		if (op_parse_number(*name, INT32_MAX, &id) &&
		    !OP_APPEND(ids, (uint32_t)id))
			return op_out_of_memory(err);
	}
	return 0;
}

int opd_procfs_list_processes(opd_ids *pids, struct op_error *err)
{
	return list_numbers("/proc", pids, err);
}

int opd_procfs_list_threads(uint32_t pid, opd_ids *tids, struct op_error *err)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/%" PRIu32 "/task", pid);
	return list_numbers(path, tids, err);
}

/* The maps file spells a newline in a name as \012. */
static void unescape(char *name)
{
	name[strcspn(name, "\n")] = '\0';
	for (char *escape; (escape = strstr(name, "\\012")); name = escape) {
		*escape = '\n';
		memmove(escape + 1, escape + 4, strlen(escape + 4) + 1);
	}
}

static bool parse_executable(char *line, struct opd_mapping_record *record)
{
	const char *permissions = strchr(line, ' ');
	if (!permissions || strnlen(permissions, 4) < 4 ||
	    permissions[3] != 'x')
		return false;
	unsigned major, minor;
	int name = 0;
	if (sscanf(line,
		   "%" SCNx64 "-%" SCNx64 " %*s %" SCNx64 " %x:%x %" SCNu64
		   " %n",
		   &record->site.start, &record->site.end, &record->offset,
		   &major, &minor, &record->inode.number, &name) != 6)
		return false;
	record->inode.device = makedev(major, minor);
	unescape(line + name);
	record->name = line + name;
	return true;
}

static bool read_thread(uint32_t pid, uint32_t tid, opd_mapping_visitor *visit,
			void *context)
{
	char path[32], program[PATH_MAX] = "";
	snprintf(path, sizeof(path), "/proc/%" PRIu32 "/exe", tid);
	if (readlink(path, program, sizeof(program) - 1) < 0)
		return false;
	snprintf(path, sizeof(path), "/proc/%" PRIu32 "/maps", tid);
	FILE *maps = fopen(path, "re");
	if (!maps)
		return false;
	OP_AUTO_FREE char *line = NULL;
	size_t size = 0;
	struct opd_mapping_record record = { .pid = pid, .site.tid = tid };
	while (getline(&line, &size, maps) > 0)
		if (parse_executable(line, &record))
			visit(context, &record,
			      strcmp(record.name, program) == 0);
	fclose(maps);
	return record.name;
}

bool opd_procfs_read_mappings(uint32_t pid, opd_mapping_visitor *visit,
			      void *context)
{
	if (read_thread(pid, pid, visit, context))
		return true;
	/* Once the main thread has exited, only the others show the mappings.
	 */
	OP_AUTO_ARRAY opd_ids tids = { 0 };
	struct op_error ignored;
	if (opd_procfs_list_threads(pid, &tids, &ignored) == 0)
		OP_EACH(tid, &tids)
			if (*tid != pid &&
			    read_thread(pid, *tid, visit, context))
				break;
	return false;
}
