#include "daemon/mapped_file.h"

#include "daemon/mounts.h"
#include "daemon/procfs.h"
#include "libop/cleanup.h"
#include "libop/clock.h"
#include "libop/file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#define ROUTE_SIZE 80
#define MAX_DESCRIPTORS 4096
#define BTRFS_MAGIC 0x9123683e
#define OVERLAYFS_MAGIC 0x794c7630

/* One search for a mapped file. */
struct hunt {
	const char *path;
	const struct opd_inode *inode; /* NULL: any regular file */
	const struct opd_site *site;
	struct stat *status;
	bool patient; /* FUSE may be asked */
	bool loose;   /* see is_inode() */
};

static bool is_inode(const struct hunt *hunt, int handle)
{
	const struct stat *status = hunt->status;
	const struct opd_inode *inode = hunt->inode;
	if (status->st_dev == inode->device && status->st_ino == inode->number)
		return true;
	/*
	 * These show stat() another device, and overlayfs other high bits.
	 * Their snapshots and layers repeat numbers, so our own path is the
	 * last resort.
	 */
	struct statfs filesystem;
	return hunt->loose &&
	       (uint32_t)status->st_ino == (uint32_t)inode->number &&
	       fstatfs(handle, &filesystem) == 0 &&
	       ((uint32_t)filesystem.f_type == BTRFS_MAGIC ||
		(uint32_t)filesystem.f_type == OVERLAYFS_MAGIC);
}

/* A handle opens nothing, so the file can be vetted and then not be swapped. */
static int open_vetted(const struct hunt *hunt, int taken)
{
	OP_AUTO_CLOSE int handle = taken;
	if (handle < 0 || op_handle_status(handle, hunt->status) < 0 ||
	    !S_ISREG(hunt->status->st_mode) ||
	    (hunt->inode && !is_inode(hunt, handle)))
		return -1;
	return opd_handle_open(handle);
}

/* The kernel's paths have no links, so none is followed. */
static int open_below(const struct hunt *hunt, const char *top)
{
	return open_vetted(hunt,
			   opd_open_beneath(top, hunt->path, hunt->patient));
}

static int open_link(const struct hunt *hunt, const char *link)
{
	return open_vetted(hunt,
			   opd_open_entry(AT_FDCWD, link, 0, hunt->patient));
}

int opd_untrusted_open(const char *path, struct stat *status)
{
	return open_below(&(struct hunt){ .path = path, .status = status },
			  "/");
}

static const char *in_proc(char text[ROUTE_SIZE], const struct opd_site *site,
			   const char *name)
{
	snprintf(text, ROUTE_SIZE, "/proc/%" PRIu32 "/%s", site->tid, name);
	return text;
}

static const char *link_of_mapping(char text[ROUTE_SIZE],
				   const struct opd_site *site)
{
	snprintf(text, ROUTE_SIZE,
		 "/proc/%" PRIu32 "/map_files/%" PRIx64 "-%" PRIx64, site->tid,
		 site->start, site->end);
	return text;
}

/* Without root, this is the only way to a memfd. */
static int open_among_descriptors(const struct hunt *hunt)
{
	OP_AUTO_ARRAY opd_ids fds = { 0 };
	opd_procfs_list_descriptors(hunt->site->tid, &fds);
	int fd = -1;
	for (size_t i = 0; fd < 0 && i < OP_MIN(fds.count, MAX_DESCRIPTORS);
	     i++) {
		char name[16], text[ROUTE_SIZE];
		snprintf(name, sizeof(name), "fd/%" PRIu32, fds.items[i]);
		fd = open_link(hunt, in_proc(text, hunt->site, name));
	}
	return fd;
}

static int find(struct hunt hunt, bool *by_path)
{
	char text[ROUTE_SIZE];
	const struct opd_site *site = hunt.site;
	if (!site->tid)
		return open_link(&hunt, hunt.path);
	int fd = open_below(&hunt, "/");
	*by_path = fd >= 0;
	hunt.loose = true;
	if (fd < 0) /* exact, but only for root and while it is mapped */
		fd = open_link(&hunt, link_of_mapping(text, site));
	if (fd < 0)
		fd = open_below(&hunt, in_proc(text, site, "root"));
	if (fd < 0)
		fd = open_link(&hunt, in_proc(text, site, "exe"));
	if (fd < 0 && !major(hunt.inode->device))
		fd = open_among_descriptors(&hunt);
	return fd < 0 ? open_below(&hunt, "/") : fd;
}

int opd_mapped_file_find(const char *path, const struct opd_inode *inode,
			 const struct opd_site *site, struct stat *status,
			 bool *by_path)
{
	*by_path = false;
	if (site->tid && opd_device_may_block(inode->device, site->tid))
		return -1;
	return find((struct hunt){ path, inode, site, status, false, false },
		    by_path);
}

int opd_mapped_file_open(const char *path, const struct opd_inode *inode,
			 const struct opd_site *site, struct stat *status)
{
	return opd_mapped_file_find(path, inode, site, status,
				    &(bool){ false });
}

int opd_mapped_file_await(const char *path, const struct opd_inode *inode,
			  const struct opd_site *site, struct stat *status)
{
	return find((struct hunt){ path, inode, site, status, true, false },
		    &(bool){ false });
}

bool opd_site_is_mapped(const struct opd_site *site)
{
	char text[ROUTE_SIZE];
	struct stat status;
	return lstat(link_of_mapping(text, site), &status) == 0;
}

struct opd_inode opd_mapped_file_inode(const char *path,
				       const struct opd_site *site,
				       uint64_t time)
{
	char text[ROUTE_SIZE];
	struct stat status;
	/* The process's own view comes first, for as long as it lives. */
	const char *root = in_proc(text, site, "root");
	bool alive = readlink(root, &(char){ 0 }, 1) > 0;
	OP_AUTO_CLOSE int handle =
		*path == '/' ? opd_open_beneath(alive ? root : "/", path, false)
			     : -1;
	if (handle < 0 || op_handle_status(handle, &status) < 0)
		return (struct opd_inode){ 0 };
	/* A file renamed over the path since then has a later change time. */
	if (op_is_stamped_since(status.st_ctim, time))
		return (struct opd_inode){ 0 };
	return (struct opd_inode){ status.st_dev, status.st_ino, 0 };
}
