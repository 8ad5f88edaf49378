#include "daemon/mapped_file.h"

#include "libop/cleanup.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/vfs.h>

#define BTRFS_MAGIC 0x9123683e
#define OVERLAYFS_MAGIC 0x794c7630

static bool is_inode(int handle, const struct stat *status,
		     const struct opd_inode *inode)
{
	if (status->st_dev == inode->device && status->st_ino == inode->number)
		return true;
	/* These show stat() another device, and overlayfs other high bits. */
	struct statfs filesystem;
	return (uint32_t)status->st_ino == (uint32_t)inode->number &&
	       fstatfs(handle, &filesystem) == 0 &&
	       ((uint32_t)filesystem.f_type == BTRFS_MAGIC ||
		(uint32_t)filesystem.f_type == OVERLAYFS_MAGIC);
}

/* O_PATH opens nothing, so the file can be vetted and then not be swapped. */
static int open_vetted(const char *path, const struct opd_inode *inode,
		       struct stat *status)
{
	OP_AUTO_CLOSE int handle = open(path, O_PATH | O_CLOEXEC);
	if (handle < 0 || fstat(handle, status) < 0 ||
	    !S_ISREG(status->st_mode) ||
	    (inode && !is_inode(handle, status, inode)))
		return -1;
	char link[32];
	snprintf(link, sizeof(link), "/proc/self/fd/%d", handle);
	return open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

int opd_untrusted_open(const char *path, struct stat *status)
{
	return open_vetted(path, NULL, status);
}

int opd_mapped_file_open(const char *path, const struct opd_inode *inode,
			 const struct opd_site *site, struct stat *status)
{
	int fd = open_vetted(path, inode, status);
	char route[PATH_MAX + 32];
	if (fd < 0) { /* exact, but only for root and while it is mapped */
		snprintf(route, sizeof(route),
			 "/proc/%" PRIu32 "/map_files/%" PRIx64 "-%" PRIx64,
			 site->tid, site->start, site->end);
		fd = open_vetted(route, inode, status);
	}
	if (fd < 0) {
		snprintf(route, sizeof(route), "/proc/%" PRIu32 "/root%s",
			 site->tid, path);
		fd = open_vetted(route, inode, status);
	}
	if (fd < 0) {
		snprintf(route, sizeof(route), "/proc/%" PRIu32 "/exe",
			 site->tid);
		fd = open_vetted(route, inode, status);
	}
	return fd;
}
