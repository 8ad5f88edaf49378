/*
 * A socket that a command inherits, on which its programs leave their files.
 * That keeps the file of a program that ends before its announcement is read.
 * What comes this way is used only once the kernel has told whose it is.
 */
#ifndef OPD_TASKS_HANDOVER_H
#define OPD_TASKS_HANDOVER_H

#include "daemon/mapped_file.h"
#include "libop/array.h"
#include "libop/error.h"

struct opd_left_file {
	struct opd_inode inode;
	int fd;
};

/** A zeroed one is closed, and has no files. */
struct opd_handover {
	bool is_open;
	int ours, theirs;
	OP_ARRAY(struct opd_left_file) files;
};

/** Children that are forked after this inherit the socket and its variable. */
OP_MUST_CHECK int opd_handover_open(struct opd_handover *handover,
				    struct op_error *err);
void opd_handover_close(struct opd_handover *handover);

/** The file @inode, for the caller to close, if it was left here; else -1. */
int opd_handover_take(struct opd_handover *handover,
		      const struct opd_inode *inode);

#endif
