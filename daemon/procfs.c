#include "daemon/procfs.h"

#include "libop/cleanup.h"
#include "libop/clock.h"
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

void opd_procfs_list_descriptors(uint32_t tid, opd_ids *fds)
{
	char path[32];
	struct op_error ignored;
	snprintf(path, sizeof(path), "/proc/%" PRIu32 "/fd", tid);
	if (list_numbers(path, fds, &ignored) < 0)
		fds->count = 0;
}

FILE *opd_procfs_open(uint32_t tid, const char *name)
{
	char path[64];
	if (tid)
		snprintf(path, sizeof(path), "/proc/%" PRIu32 "/%s", tid, name);
	else
		snprintf(path, sizeof(path), "/proc/self/%s", name);
	return fopen(path, "re");
}

static void read_birth(uint32_t pid, uint64_t *born)
{
	enum {
		FIELDS_FROM_NAME_TO_START = 20
	};
	char text[1024] = "";
	OP_AUTO_STREAM FILE *file = opd_procfs_open(pid, "stat");
	const char *field = file && fread(text, 1, sizeof(text) - 1, file)
				    ? strrchr(text, ')')
				    : NULL;
	for (int i = 0; field && i < FIELDS_FROM_NAME_TO_START; i++)
		field = strchr(field + 1, ' ');
	if (field)
		*born = op_monotonic_of(
			CLOCK_BOOTTIME,
			strtoull(field, NULL, 10) *
				(OP_SECOND / sysconf(_SC_CLK_TCK)));
}

void opd_procfs_read_facts(uint32_t pid, uint32_t tid,
			   struct opd_process_facts *facts)
{
	OP_AUTO_STREAM FILE *status = opd_procfs_open(tid, "status");
	OP_AUTO_FREE char *line = NULL;
	for (size_t size = 0; status && getline(&line, &size, status) > 0;) {
		/* Both lines end with what we want. */
		const char *last = strrchr(line, '\t');
		uint32_t number = last ? strtoul(last, NULL, 10) : 0;
		if (op_starts_with(line, "Uid:")) {
			facts->real_uid =
				strtoul(line + strlen("Uid:"), NULL, 10);
			facts->file_uid = number;
		} else if (op_starts_with(line, "NStgid:") && number) {
			facts->inner_pid = number;
		} else if (op_starts_with(line, "NSpid:") && number) {
			facts->inner_tid = number;
		}
	}
	read_birth(pid, &facts->born);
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
	OP_AUTO_STREAM FILE *maps = opd_procfs_open(tid, "maps");
	if (!maps)
		return false;
	OP_AUTO_FREE char *line = NULL;
	size_t size = 0;
	struct opd_mapping_record record = { .pid = pid, .site.tid = tid };
	while (getline(&line, &size, maps) > 0)
		if (parse_executable(line, &record))
			visit(context, &record,
			      strcmp(record.name, program) == 0);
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
