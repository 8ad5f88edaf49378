/*
 * The session that is being written: the current epoch's writer, and a thread
 * that takes one flush at a time to the disk. A flush that fails is kept and
 * tried again while counting goes on in memory, so a full disk loses nothing
 * until that memory is used up too.
 */
#ifndef OPD_RECORDING_H
#define OPD_RECORDING_H

#include "libop/store/writer.h"

#include <pthread.h>
#include <stdatomic.h>

/** An image to keep in the session. Owns its descriptor or bytes. */
struct opd_copy {
	struct op_identity identity;
	char *path;
	int fd; /* or -1 */
	uint64_t size;
	struct op_buffer bytes;
};

typedef OP_ARRAY(struct opd_copy) opd_copies;

/** Belongs to the thread while that runs. */
struct opd_disk_job {
	char *session_path;
	struct op_epoch_directory directory;
	struct op_flush flush; /* empty once written */
	opd_copies copies;
	struct op_error error, copy_error; /* code 0: none */
	atomic_bool finished;
};

/** Zero it, then set the header and log, which must outlive it. */
struct opd_recording {
	const struct op_epoch_header *header;
	const struct op_log *log;

	struct op_writer *writer; /* NULL between end and begin */
	/** These change when the writer's IDs, or the copies, become void. */
	uint32_t epoch_number, session_number;
	/** Memory is used up, as the disk takes nothing: count no rows. */
	bool full;
	struct op_accounts accounts; /* since the last flush */

	/* Private. */
	struct op_accounts flushed_accounts;
	opd_copies copies;
	uint64_t epoch_start, slice_start;
	struct opd_disk_job job;
	pthread_t thread;
	bool running, failing;
};

OP_MUST_CHECK int opd_recording_begin(struct opd_recording *recording,
				      const char *session_path,
				      struct op_error *err);

/** Hand what is new to the thread, unless that is busy. Failures are logged. */
void opd_recording_flush_soon(struct opd_recording *recording);

/** Flush now and wait until it is durable. */
OP_MUST_CHECK int opd_recording_flush(struct opd_recording *recording,
				      struct op_error *err);

/**
 * The same in two steps, between which counting may go on. The first waits for
 * an earlier flush; the second for this one, and tries it again if it failed.
 */
OP_MUST_CHECK int opd_recording_start_flush(struct opd_recording *recording,
					    struct op_error *err);
OP_MUST_CHECK int opd_recording_finish_flush(struct opd_recording *recording,
					     struct op_error *err);

/** Whether the thread is still taking a flush to the disk. */
bool opd_recording_is_writing(struct opd_recording *recording);

/** Flush, wait, and close the epoch, even if that fails. */
OP_MUST_CHECK int opd_recording_end(struct opd_recording *recording,
				    struct op_error *err);

/** Whether memory calls for a flush ahead of time. Also sets `full`. */
bool opd_recording_check_memory(struct opd_recording *recording);

/** Whether a copy waits for a flush, and one could start now. */
bool opd_recording_has_copies(struct opd_recording *recording);

/** Keep a copy of @contents with the next flush. False: try again later. */
bool opd_recording_keep(struct opd_recording *recording,
			const struct op_identity *identity, const char *path,
			const struct op_extent *contents);

/** The accounts of all flushes and of what is still to be flushed. */
struct op_accounts opd_recording_totals(const struct opd_recording *recording);

/** Wait for the thread and drop whatever is not written. */
void opd_recording_release(struct opd_recording *recording);

#endif
