/*
 * Paths and mounts that others control. A FUSE server may never answer, and not
 * even a signal ends the wait, so nothing here asks one anything.
 */
#ifndef OPD_MOUNTS_H
#define OPD_MOUNTS_H

#include "libop/compiler.h"

#include <sys/stat.h>

struct opd_mount {
	uint64_t device;
	const char *root;  /* what it shows of its file system; "" for all */
	const char *point; /* "" for "/" */
	const char *type, *options;
};

/** Returns true to end the search. The strings last for the call. */
typedef bool opd_mount_visitor(void *context, const struct opd_mount *mount);

/** Visit the mounts of the thread @tid, or with 0 ours; true if @visit was. */
bool opd_mounts_search(uint32_t tid, opd_mount_visitor *visit, void *context);

/** Whether @device, which @tid may be alone in seeing, has a FUSE server. */
bool opd_device_may_block(uint64_t device, uint32_t tid);

/**
 * A handle (OP_OPEN_HANDLE) on the directory or regular file @name in @dir.
 * Else -1: a link or special file gives EINVAL, and FUSE gives EWOULDBLOCK
 * unless @patient. @flags is AT_SYMLINK_NOFOLLOW, or 0 for a link in /proc.
 */
int opd_open_entry(int dir, const char *name, int flags, bool patient);

/** Likewise for each component of @path below the link or directory @top. */
int opd_open_beneath(const char *top, const char *path, bool patient);

/** Open for reading what @handle is on. */
int opd_handle_open(int handle);

/** Write where the file open as @fd is now, as seen from our root; else "". */
void opd_path_of(int fd, char *path, size_t size);

/**
 * Our path, for the caller to free, of the file @status that @tid has at @path
 * through a bind mount. NULL if there is none, or only one that lasts no longer
 * than a container does.
 */
char *opd_mounts_outer_path(uint32_t tid, const char *path,
			    const struct stat *status);

/** Whether @path leads to the file @status. */
bool opd_path_leads_to(const char *path, const struct stat *status);

static inline bool opd_is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

#endif
