/*
 * Whole-file and directory operations. @dir is a directory descriptor or
 * AT_FDCWD. Functions without a `struct op_error` return -1 and set errno.
 */
#ifndef OP_FILE_H
#define OP_FILE_H

#include "libop/buffer.h"
#include "libop/error.h"
#include "libop/text.h"

#include <fcntl.h>
#include <sys/stat.h>

/**
 * Open a regular file for reading and describe it in @status. Anything else
 * fails with EINVAL, and a FIFO or device is not opened on the way.
 */
int op_file_open_regular(int dir, const char *name, struct stat *status);

int op_directory_open(int dir, const char *name);

/* O_PATH; Linux 2.6.38 ignores it and opens the file, which must not block. */
#define OP_OPEN_HANDLE (O_PATH | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)

/** fstat() for such a handle, which fstat() refuses before Linux 3.6. */
int op_handle_status(int handle, struct stat *status);

/** Write all of @bytes at @offset, or at the file position if that is -1. */
OP_MUST_CHECK int op_write_all(int fd, const void *bytes, size_t size,
			       int64_t offset);

/**
 * Replace the contents of @out by those of the regular file @name, followed
 * by a NUL that `size` does not count. Over @limit bytes fails with EFBIG.
 */
OP_MUST_CHECK int op_file_read(int dir, const char *name, size_t limit,
			       struct op_buffer *out, struct op_error *err);

/** Read the first line of a small file, as in /proc, trimmed; else "". */
const char *op_file_read_line(const char *path, char *line, size_t size);

/**
 * Replace @name in the open directory @dir, giving it @mode. The caller must
 * be the only writer. A crash leaves the old file or the new, and perhaps a
 * NAME.tmp, which the next call overwrites. Returns 0 once durable.
 */
OP_MUST_CHECK int op_file_replace(int dir, const char *name, const void *bytes,
				  size_t size, mode_t mode,
				  struct op_error *err);

/** Append the names in directory @name, sorted, without "." and "..". */
OP_MUST_CHECK int op_directory_list(int dir, const char *name, op_list *names,
				    struct op_error *err);

/** Create @path and its missing parents. It may exist already. */
OP_MUST_CHECK int op_directory_create(const char *path, mode_t mode,
				      struct op_error *err);

/** Remove @name and all below it, following no link. It may be absent. */
OP_MUST_CHECK int op_remove_tree(int dir, const char *name,
				 struct op_error *err);

#endif
