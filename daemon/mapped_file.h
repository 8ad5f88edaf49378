/*
 * Opening the very file that a process mapped. Its path may by now lead to
 * another file, a FIFO or a device, or belong to another mount namespace, so
 * each candidate is identified before it is opened for reading.
 */
#ifndef OPD_MAPPED_FILE_H
#define OPD_MAPPED_FILE_H

#include "libop/compiler.h"

#include <sys/stat.h>

/** A file as the kernel names it in a mapping. A table key. */
struct opd_inode {
	uint64_t device, number, generation;
};

/** Where a file is or was mapped; zeroed, all that is known is its path. */
struct opd_site {
	uint32_t tid;
	uint64_t start, end;
};

/** Open the file read-only and describe it in @status; else -1, as on FUSE. */
int opd_mapped_file_open(const char *path, const struct opd_inode *inode,
			 const struct opd_site *site, struct stat *status);

/** Likewise; @by_path says whether @path led us to it. */
int opd_mapped_file_find(const char *path, const struct opd_inode *inode,
			 const struct opd_site *site, struct stat *status,
			 bool *by_path);

/** Likewise, also on FUSE, so that it may never return. */
int opd_mapped_file_await(const char *path, const struct opd_inode *inode,
			  const struct opd_site *site, struct stat *status);

/** Whether some file is still mapped just there. */
bool opd_site_is_mapped(const struct opd_site *site);

/**
 * For kernels that give a mapping's path alone: the file that was mapped at
 * @time, by CLOCK_MONOTONIC. If that is in doubt, an inode that nothing has.
 */
struct opd_inode opd_mapped_file_inode(const char *path,
				       const struct opd_site *site,
				       uint64_t time);

/** Open the regular file that @path leads to now, whichever it is; else -1. */
int opd_untrusted_open(const char *path, struct stat *status);

#endif
