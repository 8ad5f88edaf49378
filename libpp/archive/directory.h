/*
 * The directory of an archive, as a root for absolute paths. Those come from
 * samples and debug information, so none is trusted: nothing is written through
 * ".." or a symbolic link, and all that is created is for its owner alone.
 */
#ifndef PP_ARCHIVE_DIRECTORY_H
#define PP_ARCHIVE_DIRECTORY_H

#include "libop/error.h"

/** What an archive has at a path, compared with a file to be put there. */
enum pp_occupant {
	PP_OCCUPANT_NONE,
	PP_OCCUPANT_SAME, /* in its bytes and its modification time */
	PP_OCCUPANT_OTHER,
	PP_OCCUPANT_BARRIER, /* no file can go there */
};

enum pp_occupant pp_archive_occupant(int root, const char *path,
				     const char *file);

/** Open the directory that holds @path, creating it. -1 on failure. */
int pp_archive_open_parent(int root, const char *path, struct op_error *err);

/** Put a copy of @file at @path, whole or not at all, with its times. */
OP_MUST_CHECK int pp_archive_copy(int root, const char *path, const char *file,
				  struct op_error *err);

#endif
