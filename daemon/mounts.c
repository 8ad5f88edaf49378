#include "daemon/mounts.h"

#include "daemon/procfs.h"
#include "libop/cleanup.h"
#include "libop/file.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

/* From statx(2), which not every C library declares. */
#define STATX_CACHED 0x4000
struct cached_status {
	uint8_t before_mode[28];
	uint16_t mode;
	uint8_t before_device[106];
	uint32_t major, minor;
	uint64_t rest[14];
};

/* The next field of a line of mountinfo, without its octal escapes. */
static const char *take_field(char **line)
{
	char *field = strsep(line, " \n"), *out = field;
	if (!field)
		return "";
	for (const char *in = field; *in; out++) {
		bool escaped = *in == '\\' && strspn(in + 1, "01234567") >= 3;
		*out = (char)(escaped ? (in[1] & 7) << 6 | (in[2] & 7) << 3 |
						(in[3] & 7)
				      : *in);
		in += escaped ? 4 : 1;
	}
	*out = '\0';
	return field;
}

static const char *take_directory(char **line)
{
	const char *path = take_field(line);
	return strcmp(path, "/") == 0 ? "" : path;
}

static struct opd_mount parse_mount(char *line)
{
	take_field(&line);
	take_field(&line);
	char *minor;
	unsigned major = strtoul(take_field(&line), &minor, 10);
	struct opd_mount mount = {
		.device = makedev(major,
				  *minor ? strtoul(minor + 1, NULL, 10) : 0)
	};
	mount.root = take_directory(&line);
	mount.point = take_directory(&line);
	while (line && strcmp(take_field(&line), "-") != 0)
		;
	mount.type = take_field(&line);
	take_field(&line);
	mount.options = take_field(&line);
	return mount;
}

bool opd_mounts_search(uint32_t tid, opd_mount_visitor *visit, void *context)
{
	OP_AUTO_STREAM FILE *mounts = opd_procfs_open(tid, "mountinfo");
	OP_AUTO_FREE char *line = NULL;
	for (size_t size = 0; mounts && getline(&line, &size, mounts) > 0;) {
		struct opd_mount mount = parse_mount(line);
		if (visit(context, &mount))
			return true;
	}
	return false;
}

struct device_type {
	uint64_t device;
	bool is_fuse;
};

static bool note_type(void *context, const struct opd_mount *mount)
{
	struct device_type *type = context;
	type->is_fuse = strcmp(mount->type, "fuse") == 0 ||
			op_starts_with(mount->type, "fuse.");
	return mount->device == type->device;
}

bool opd_device_may_block(uint64_t device, uint32_t tid)
{
	if (major(device))
		return false;
	/* Of the file systems with no disk, FUSE and NFS are listed here. */
	char path[48];
	snprintf(path, sizeof(path), "/sys/class/bdi/0:%u",
		 (unsigned)minor(device));
	bool listed = access(path, F_OK) == 0;
	if (!listed && access("/sys/class/bdi", F_OK) == 0)
		return false;
	struct device_type type = { device, false };
	bool found = (tid && opd_mounts_search(tid, note_type, &type)) ||
		     opd_mounts_search(0, note_type, &type);
	return found ? type.is_fuse : listed;
}

/* The type and device alone. Only Linux 4.11 and later can tell without asking.
 */
static int peek(int dir, const char *name, int flags, struct stat *status)
{
	struct cached_status cached;
	if (syscall(SYS_statx, dir, name,
		    flags | AT_NO_AUTOMOUNT | STATX_CACHED, 0, &cached) < 0)
		return errno == ENOSYS || errno == EPERM
			       ? fstatat(dir, name, status, flags)
			       : -1;
	status->st_mode = cached.mode;
	status->st_dev = makedev(cached.major, cached.minor);
	return 0;
}

int opd_open_entry(int dir, const char *name, int flags, bool patient)
{
	struct stat status;
	if (peek(dir, name, flags, &status) < 0)
		return -1;
	if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
		errno = EINVAL;
	else if (!patient && opd_device_may_block(status.st_dev, 0))
		errno = EWOULDBLOCK;
	else
		return openat(dir, name,
			      OP_OPEN_HANDLE | (flags ? O_NOFOLLOW : 0));
	return -1;
}

int opd_open_beneath(const char *top, const char *path, bool patient)
{
	char copy[PATH_MAX], *rest = copy;
	snprintf(copy, sizeof(copy), "%s", path);
	int handle = opd_open_entry(AT_FDCWD, top, 0, patient);
	for (const char *name; handle >= 0 && (name = strsep(&rest, "/"));) {
		if (!*name)
			continue;
		OP_AUTO_CLOSE int parent = handle;
		handle = opd_open_entry(parent, name, AT_SYMLINK_NOFOLLOW,
					patient);
	}
	return handle;
}

static const char *link_to(int fd, char link[static 32])
{
	snprintf(link, 32, "/proc/self/fd/%d", fd);
	return link;
}

int opd_handle_open(int handle)
{
	char link[32];
	return open(link_to(handle, link), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

void opd_path_of(int fd, char *path, size_t size)
{
	char link[32];
	ssize_t length = readlink(link_to(fd, link), path, size - 1);
	path[OP_MAX(length, 0)] = '\0';
}

bool opd_path_leads_to(const char *path, const struct stat *status)
{
	struct stat found;
	OP_AUTO_CLOSE int handle = opd_open_beneath("/", path, false);
	return handle >= 0 && op_handle_status(handle, &found) == 0 &&
	       opd_is_same_file(&found, status);
}

struct translation {
	const char *path;
	const struct stat *status;
	uint64_t device;
	char *result;
};

/* @path with @to in place of the directory @from that it starts with, or NULL.
 */
static char *rebase(const char *path, const char *from, const char *to)
{
	const char *rest =
		op_starts_with(path, from) ? path + strlen(from) : NULL;
	return rest && (!*rest || *rest == '/') ? op_format("%s%s", to, rest)
						: NULL;
}

static bool try_our_mount(void *context, const struct opd_mount *mount)
{
	struct translation *inner = context;
	OP_AUTO_FREE char *path =
		mount->device == inner->device
			? rebase(inner->path, mount->root, mount->point)
			: NULL;
	if (path && opd_path_leads_to(path, inner->status))
		inner->result = OP_TAKE(path);
	return inner->result;
}

static bool try_their_mount(void *context, const struct opd_mount *mount)
{
	struct translation *theirs = context;
	/* A container's root is mounted for us too, but only while it runs. */
	OP_AUTO_FREE char *path =
		*mount->point ? rebase(theirs->path, mount->point, mount->root)
			      : NULL;
	struct translation inner = { path, theirs->status, mount->device,
				     NULL };
	if (path && opd_mounts_search(0, try_our_mount, &inner))
		theirs->result = inner.result;
	return theirs->result;
}

char *opd_mounts_outer_path(uint32_t tid, const char *path,
			    const struct stat *status)
{
	struct translation theirs = { .path = path, .status = status };
	opd_mounts_search(tid, try_their_mount, &theirs);
	return theirs.result;
}
