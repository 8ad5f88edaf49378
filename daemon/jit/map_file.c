#include "daemon/jit/map_file.h"

#include "daemon/mounts.h"
#include "libop/cleanup.h"
#include "libop/clock.h"
#include "libop/file.h"

#include <inttypes.h>
#include <stdio.h>

#define NOT_PLAIN "it is a link or a special file"
/* Both a file's time and a process's are rounded down to a tick. */
#define TIME_SLACK (20 * OP_MILLISECOND)

static bool is_ours(int directory, const char *path)
{
	struct stat theirs, ours;
	return op_handle_status(directory, &theirs) == 0 &&
	       stat(path, &ours) == 0 && opd_is_same_file(&theirs, &ours);
}

void opd_map_finder_init(struct opd_map_finder *finder, uint32_t pid,
			 uint32_t tid, uint64_t born)
{
	/* Of a process that is gone, assume only that it was like us. */
	*finder = (struct opd_map_finder){
		pid, tid, { pid, tid, geteuid(), geteuid(), born }, -1, true
	};
	char root[32];
	snprintf(root, sizeof(root), "/proc/%" PRIu32 "/root", tid);
	finder->directory = opd_open_beneath(root, "tmp", false);
	opd_procfs_read_facts(pid, tid, &finder->facts);
	if (finder->directory >= 0) {
		if (is_ours(finder->directory, "/tmp"))
			op_close_at(&finder->directory);
		return;
	}
	/* If /tmp is a link, we follow our own and no other. */
	OP_AUTO_CLOSE int top = opd_open_entry(AT_FDCWD, root, 0, false);
	finder->usable =
		top < 0 ? finder->facts.inner_pid == pid : is_ours(top, "/");
}

void opd_map_finder_release(struct opd_map_finder *finder)
{
	op_close_at(&finder->directory);
}

static bool is_its_own(const struct opd_process_facts *facts,
		       const struct stat *status)
{
	/* A process may have begun its map before it gave up being root. */
	return status->st_uid == facts->real_uid ||
	       status->st_uid == facts->file_uid ||
	       (status->st_uid == 0 && status->st_mode & S_IROTH);
}

static const char *judge(struct opd_map_finder *finder,
			 const struct stat *status)
{
	if (!S_ISREG(status->st_mode) || status->st_nlink > 1)
		return NOT_PLAIN;
	if (!is_its_own(&finder->facts, status))
		opd_procfs_read_facts(finder->pid, finder->tid, &finder->facts);
	return is_its_own(&finder->facts, status)
		       ? NULL
		       : "it belongs to another user";
}

int opd_map_finder_open(struct opd_map_finder *finder, const char **refusal)
{
	char name[32];
	bool ours = finder->directory < 0;
	snprintf(name, sizeof(name), "%sperf-%" PRIu32 ".map",
		 ours ? "/tmp/" : "", finder->facts.inner_pid);
	if (!finder->usable)
		return -1;
	OP_AUTO_CLOSE int handle =
		opd_open_entry(ours ? AT_FDCWD : finder->directory, name,
			       AT_SYMLINK_NOFOLLOW, false);
	if (handle < 0 && errno == EINVAL)
		*refusal = NOT_PLAIN;
	struct stat status;
	if (handle < 0 || op_handle_status(handle, &status) < 0)
		return -1;
	/* An earlier process of that number left it; this one may yet write it.
	 */
	if (op_monotonic_of(CLOCK_REALTIME, op_nanoseconds(status.st_mtim)) +
		    TIME_SLACK <
	    finder->facts.born)
		return -1;
	*refusal = judge(finder, &status);
	return *refusal ? -1 : opd_handle_open(handle);
}
