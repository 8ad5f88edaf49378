/* Paths as users type them. Results are the caller's to free. */
#ifndef OP_PATH_H
#define OP_PATH_H

/** $HOME, or root's home if that is not set. */
const char *op_home(void);

/**
 * @path from the root, with "~/" expanded and no empty or "." components.
 * Links stay as they are. NULL, with errno set, on failure.
 */
char *op_path_absolute(const char *path);

/**
 * Likewise, with links resolved as far as the path exists, so that it
 * compares equal to what the kernel reports. The rest may be a glob.
 */
char *op_path_canonical(const char *path);

#endif
