/*
 * From the driver's cookies to images: the files that they stand for, and the
 * SPU programs inside those. What cannot be traced becomes a bucket, with one
 * warning. Spots are valid until the next opd_files_age().
 */
#ifndef OPD_OPROFILEFS_FILES_H
#define OPD_OPROFILEFS_FILES_H

#include "daemon/counter.h"

/** The path of @cookie, for the caller to free; else NULL with errno set. */
typedef char *opd_cookie_reader(void *context, uint64_t cookie);

struct opd_files {
	struct opd_counter *counter;
	opd_cookie_reader *read_cookie;
	void *context;

	/* Private. */
	struct op_table cookies, programs;
	uint64_t generation;
	unsigned warnings;
};

/** @counter must outlive @files. */
void opd_files_init(struct opd_files *files, struct opd_counter *counter,
		    opd_cookie_reader *read_cookie, void *context);
void opd_files_release(struct opd_files *files);

/** Time has passed, and perhaps a flush: look at each file afresh. */
static inline void opd_files_age(struct opd_files *files)
{
	files->generation++;
}

/** The start of the file of @cookie. Its image is NULL if it has none. */
struct opd_spot opd_files_find(struct opd_files *files, uint64_t cookie);

/** Likewise for the SPU image at @distance in a mapping of that file. */
struct opd_spot opd_files_find_spu(struct opd_files *files, uint64_t cookie,
				   uint64_t distance);

#endif
