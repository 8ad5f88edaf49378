#include "libpp/archive/directory.h"

#include "libop/cleanup.h"
#include "libop/extent.h"
#include "libop/file.h"

#include <stdio.h>

#define TEMPORARY ".oparchive.tmp"
#define CHUNK_SIZE 65536

static bool climbs(const char *path)
{
	return strstr(path, "/../") || op_starts_with(path, "../");
}

/* -1, with errno set, on failure. */
static int open_parent(int root, const char *path, bool create)
{
	if (climbs(path)) {
		errno = EINVAL;
		return -1;
	}
	OP_AUTO_FREE char *parents = strndup(path, op_base_name(path) - path);
	OP_AUTO_CLOSE int dir = parents ? op_directory_open(root, ".") : -1;
	for (char *rest = parents, *name;
	     dir >= 0 && (name = strsep(&rest, "/"));) {
		if (!*name)
			continue;
		if (create && mkdirat(dir, name, 0700) < 0 && errno != EEXIST)
			return -1;
		int inner =
			openat(dir, name,
			       O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
		op_close_at(&dir);
		dir = inner;
	}
	return op_take_fd(&dir);
}

int pp_archive_open_parent(int root, const char *path, struct op_error *err)
{
	int dir = open_parent(root, path, true);
	if (dir >= 0)
		return dir;
	op_fail(err, errno, "cannot create the directory of %s", path);
	if (err->code == ENOTDIR || err->code == ELOOP)
		op_error_append(err, "A file or a symbolic link is in the way: "
				     "choose another directory.");
	return -1;
}

static bool is_same(int dir, const char *name, const char *file)
{
	struct stat ours, theirs;
	OP_AUTO_CLOSE int copy = op_file_open_regular(dir, name, &ours);
	OP_AUTO_CLOSE int original =
		op_file_open_regular(AT_FDCWD, file, &theirs);
	if (copy < 0 || original < 0 || ours.st_size != theirs.st_size ||
	    ours.st_mtime != theirs.st_mtime)
		return false;
	struct op_extent left = op_extent_of_file(copy, ours.st_size);
	struct op_extent right = op_extent_of_file(original, ours.st_size);
	char a[CHUNK_SIZE], b[CHUNK_SIZE];
	for (uint64_t done = 0; done < left.size; done += CHUNK_SIZE) {
		size_t size = OP_MIN(left.size - done, CHUNK_SIZE);
		if (!op_extent_read(&left, done, a, size) ||
		    !op_extent_read(&right, done, b, size) ||
		    memcmp(a, b, size) != 0)
			return false;
	}
	return true;
}

enum pp_occupant pp_archive_occupant(int root, const char *path,
				     const char *file)
{
	const char *name = op_base_name(path);
	OP_AUTO_CLOSE int dir = open_parent(root, path, false);
	struct stat status;
	if (dir < 0 || fstatat(dir, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT && *name ? PP_OCCUPANT_NONE
						: PP_OCCUPANT_BARRIER;
	if (!S_ISREG(status.st_mode))
		return PP_OCCUPANT_BARRIER;
	return is_same(dir, name, file) ? PP_OCCUPANT_SAME : PP_OCCUPANT_OTHER;
}

int pp_archive_copy(int root, const char *path, const char *file,
		    struct op_error *err)
{
	struct stat status;
	OP_AUTO_CLOSE int from = op_file_open_regular(AT_FDCWD, file, &status);
	if (from < 0)
		return op_fail(err, errno, "cannot read %s", file);
	OP_AUTO_CLOSE int dir = pp_archive_open_parent(root, path, err);
	if (dir < 0)
		return -1;
	unlinkat(dir, TEMPORARY, 0);
	int to = openat(dir, TEMPORARY, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
			0600 | (status.st_mode & S_IXUSR));
	struct op_extent whole = op_extent_of_file(from, status.st_size);
	const struct timespec times[] = { status.st_atim, status.st_mtim };
	bool copied = to >= 0 && op_extent_copy(&whole, to) &&
		      futimens(to, times) == 0;
	if (to >= 0 && close(to) == 0 && copied &&
	    renameat(dir, TEMPORARY, dir, op_base_name(path)) == 0)
		return 0;
	op_fail(err, errno, "cannot copy %s", file);
	unlinkat(dir, TEMPORARY, 0);
	return -1;
}
