/*
 * The files of one session:
 *
 *   session                       format version and UUID
 *   images/IDENTITY               copies of code that would otherwise be gone
 *   00000001/index                an epoch's tables and commits
 *   00000001/7-libc.so.6.samples  the rows of image 7
 *   00000001/closed               exists once the index is complete
 */
#ifndef OP_STORE_LAYOUT_H
#define OP_STORE_LAYOUT_H

#include "libop/error.h"
#include "libop/text.h"

#define OP_SESSION_FILE "session"
#define OP_COPIES_DIRECTORY "images"
#define OP_INDEX_FILE "index"
#define OP_CLOSED_FILE "closed"
#define OP_SAMPLES_SUFFIX ".samples"
#define OP_SAMPLE_FILE_NAME_SIZE 80

/** Write the name of the sample file of image @id at @path. */
void op_sample_file_name(char name[static OP_SAMPLE_FILE_NAME_SIZE],
			 uint32_t id, const char *path);

/** The image ID in the name of a sample file; OP_NONE for any other name. */
uint32_t op_sample_file_image(const char *name);

/** Append the names of the epochs in the open @session, oldest first. */
OP_MUST_CHECK int op_list_epochs(int session, op_list *names,
				 struct op_error *err);

/** The open directories of an epoch that is being written. */
struct op_epoch_directory {
	int session, epoch;
	char *path; /* the epoch's, for messages */
};

#define OP_EPOCH_DIRECTORY_CLOSED \
	((struct op_epoch_directory){ .session = -1, .epoch = -1 })

/**
 * Add an empty epoch to the session at @path, first creating the session if it
 * is absent. The caller is its only writer, and closes @directory in any case.
 */
OP_MUST_CHECK int
op_epoch_directory_create(struct op_epoch_directory *directory,
			  const char *path, struct op_error *err);

void op_epoch_directory_close(struct op_epoch_directory *directory);

#endif
