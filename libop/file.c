#include "libop/file.h"

#include "libop/cleanup.h"

#include <dirent.h>
#include <stdio.h>

static bool is_regular(int stat_result, const struct stat *status)
{
	if (stat_result == 0 && !S_ISREG(status->st_mode))
		errno = S_ISDIR(status->st_mode) ? EISDIR : EINVAL;
	return stat_result == 0 && S_ISREG(status->st_mode);
}

int op_file_open_regular(int dir, const char *name, struct stat *status)
{
	if (!is_regular(fstatat(dir, name, status, 0), status))
		return -1;
	/* The flags and the second look cover a swap in between. */
	OP_AUTO_CLOSE int fd =
		openat(dir, name, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0 || !is_regular(fstat(fd, status), status))
		return -1;
	return op_take_fd(&fd);
}

int op_directory_open(int dir, const char *name)
{
	return openat(dir, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

int op_handle_status(int handle, struct stat *status)
{
	return fstat(handle, status) == 0
		       ? 0
		       : fstatat(handle, "", status, AT_EMPTY_PATH);
}

int op_write_all(int fd, const void *bytes, size_t size, int64_t offset)
{
	for (size_t done = 0; done < size;) {
		const char *rest = (const char *)bytes + done;
		ssize_t written = offset < 0 ? write(fd, rest, size - done)
					     : pwrite(fd, rest, size - done,
						      offset + (int64_t)done);
		if (written < 0 && errno != EINTR)
			return -1;
		done += OP_MAX(written, 0);
	}
	return 0;
}

int op_file_read(int dir, const char *name, size_t limit, struct op_buffer *out,
		 struct op_error *err)
{
	struct stat status;
	OP_AUTO_CLOSE int fd = op_file_open_regular(dir, name, &status);
	if (fd < 0)
		return op_fail(err, errno, "cannot read %s", name);
	out->size = 0;
	/* Files in /proc have no size, and others may be growing. */
	uint64_t expected = status.st_size;
	while (expected <= limit && out->size <= limit) {
		size_t room = OP_MAX(expected, out->size) - out->size + 4096;
		uint8_t *end = op_buffer_extend(out, room);
		if (!end)
			return op_out_of_memory(err);
		ssize_t got = read(fd, end, room);
		out->size -= room - OP_MAX(got, 0);
		if (got < 0 && errno != EINTR)
			return op_fail(err, errno, "cannot read %s", name);
		if (got == 0) {
			*end = '\0';
			return 0;
		}
	}
	return op_fail(err, EFBIG, "cannot read %s, as the limit is %zu bytes",
		       name, limit);
}

const char *op_file_read_line(const char *path, char *line, size_t size)
{
	OP_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t got = fd < 0 ? 0 : read(fd, line, size - 1);
	line[OP_MAX(got, 0)] = '\0';
	line[strcspn(line, "\n")] = '\0';
	return op_trim(line);
}

int op_file_replace(int dir, const char *name, const void *bytes, size_t size,
		    mode_t mode, struct op_error *err)
{
	OP_AUTO_FREE char *temporary = op_format("%s.tmp", name);
	if (!temporary)
		return op_out_of_memory(err);
	unlinkat(dir, temporary, 0);
	OP_AUTO_CLOSE int fd = openat(
		dir, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	if (fd < 0)
		return op_fail(err, errno, "cannot create %s", temporary);
	if (op_write_all(fd, bytes, size, 0) < 0 || fsync(fd) < 0)
		return op_fail(err, errno, "cannot write %s", temporary);
	if (renameat(dir, temporary, dir, name) < 0 || fsync(dir) < 0)
		return op_fail(err, errno, "cannot commit %s", name);
	return 0;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

int op_directory_list(int dir, const char *name, op_list *names,
		      struct op_error *err)
{
	OP_AUTO_CLOSE int fd = op_directory_open(dir, name);
	DIR *stream = fd < 0 ? NULL : fdopendir(fd);
	if (!stream)
		return op_fail(err, errno, "cannot list %s", name);
	op_take_fd(&fd);
	const struct dirent *entry;
	do {
		errno = 0;
		entry = readdir(stream);
	} while (entry && (strcmp(entry->d_name, ".") == 0 ||
			   strcmp(entry->d_name, "..") == 0 ||
			   op_list_add(names, entry->d_name)));
	int code = errno;
	closedir(stream);
	OP_SORT(names, compare_names);
	return code ? op_fail(err, code, "cannot list %s", name) : 0;
}

int op_directory_create(const char *path, mode_t mode, struct op_error *err)
{
	OP_AUTO_FREE char *prefix = strdup(path);
	if (!prefix)
		return op_out_of_memory(err);
	for (size_t end = 1, length = strlen(path); end <= length; end++) {
		if (path[end] && path[end] != '/')
			continue;
		prefix[end] = '\0';
		if (mkdir(prefix, mode) < 0 && errno != EEXIST)
			return op_fail(err, errno, "cannot create %s", prefix);
		prefix[end] = path[end];
	}
	return 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as descriptors allow */
int op_remove_tree(int dir, const char *name, struct op_error *err)
{
	OP_AUTO_CLOSE int inner = openat(
		dir, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	OP_AUTO_LIST op_list children = { 0 };
	if (inner >= 0 && op_directory_list(inner, ".", &children, err) < 0)
		return -1;
	OP_EACH(child, &children)
		if (op_remove_tree(inner, *child, err) < 0)
			return -1;
	if (unlinkat(dir, name, inner < 0 ? 0 : AT_REMOVEDIR) < 0 &&
	    errno != ENOENT)
		return op_fail(err, errno, "cannot remove %s", name);
	return 0;
}
