/* Reading a mapped file whose FUSE server may never answer. */
#ifndef OPD_FETCH_H
#define OPD_FETCH_H

#include "daemon/mapped_file.h"

/**
 * As opd_mapped_file_open(), but the result is a copy in memory. A child
 * process makes it, and is given up once it stalls or after two seconds.
 */
int opd_fetch(const char *path, const struct opd_inode *inode,
	      const struct opd_site *site, struct stat *status);

#endif
