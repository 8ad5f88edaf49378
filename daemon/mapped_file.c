#include "daemon/mapped_file.h"

#include "libop/cleanup.h"
#include "libop/clock.h"
#include "libop/file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/vfs.h>

#define ROUTE_SIZE (PATH_MAX + 32)
#define BTRFS_MAGIC 0x9123683e
#define OVERLAYFS_MAGIC 0x794c7630

static bool is_inode(const char *link, const struct stat *status,
		     const struct opd_inode *inode)
{
	if (status->st_dev == inode->device && status->st_ino == inode->number)
		return true;
	/* These show stat() another device, and overlayfs other high bits. */
	struct statfs filesystem;
	return (uint32_t)status->st_ino == (uint32_t)inode->number &&
	       statfs(link, &filesystem) == 0 &&
	       ((uint32_t)filesystem.f_type == BTRFS_MAGIC ||
		(uint32_t)filesystem.f_type == OVERLAYFS_MAGIC);
}

/* O_PATH opens nothing, so the file can be vetted and then not be swapped. */
static int open_vetted(const char *path, const struct opd_inode *inode,
		       struct stat *status)
{
	/* Linux 2.6.38 ignores the flag, so it has only this first look. */
	if (stat(path, status) < 0 || !S_ISREG(status->st_mode))
		return -1;
	OP_AUTO_CLOSE int handle = open(path, OP_OPEN_HANDLE);
	char link[32];
	snprintf(link, sizeof(link), "/proc/self/fd/%d", handle);
	if (handle < 0 || op_handle_status(handle, status) < 0 ||
	    !S_ISREG(status->st_mode) ||
	    (inode && !is_inode(link, status, inode)))
		return -1;
	return open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

int opd_untrusted_open(const char *path, struct stat *status)
{
	return open_vetted(path, NULL, status);
}

enum route {
	BY_PATH,
	BY_MAPPING, /* exact, but only for root and while it is mapped */
	BY_ROOT,
	BY_PROGRAM,
};

static const char *spell(char text[ROUTE_SIZE], enum route route,
			 const char *path, const struct opd_site *site)
{
	if (route == BY_PATH)
		return path;
	char *end = text + sprintf(text, "/proc/%" PRIu32 "/", site->tid);
	if (route == BY_MAPPING)
		sprintf(end, "map_files/%" PRIx64 "-%" PRIx64, site->start,
			site->end);
	else if (route == BY_ROOT)
		snprintf(end, PATH_MAX + 4, "root%s", path);
	else
		strcpy(end, "exe");
	return text;
}

int opd_mapped_file_open(const char *path, const struct opd_inode *inode,
			 const struct opd_site *site, struct stat *status)
{
	char text[ROUTE_SIZE];
	int fd = -1;
	for (enum route route = BY_PATH; fd < 0 && route <= BY_PROGRAM; route++)
		fd = open_vetted(spell(text, route, path, site), inode, status);
	return fd;
}

struct opd_inode opd_mapped_file_inode(const char *path,
				       const struct opd_site *site,
				       uint64_t time)
{
	char text[ROUTE_SIZE];
	struct stat status;
	uint64_t now = op_clock(CLOCK_REALTIME);
	uint64_t mapped = now - (op_clock(CLOCK_MONOTONIC) - time);
	/* The process's own view comes first, for as long as it lives. */
	bool alive = stat(spell(text, BY_ROOT, "", site), &status) == 0;
	if (*path != '/' ||
	    stat(spell(text, alive ? BY_ROOT : BY_PATH, path, site), &status) <
		    0)
		return (struct opd_inode){ 0 };
	/* A file renamed over the path since then has a later change time. */
	uint64_t changed = (uint64_t)status.st_ctim.tv_sec * OP_SECOND +
			   (uint64_t)status.st_ctim.tv_nsec;
	if (changed > mapped && changed <= now)
		return (struct opd_inode){ 0 };
	return (struct opd_inode){ status.st_dev, status.st_ino, 0 };
}
