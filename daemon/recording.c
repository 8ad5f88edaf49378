#include "daemon/recording.h"

#include "libop/cleanup.h"
#include "libop/clock.h"

#include <fcntl.h>
#include <signal.h>

/* An epoch ends at the first of these, which bounds the collector's memory. */
#define EPOCH_AGE (3600 * OP_SECOND)
#define EPOCH_MEMORY_FLAT ((size_t)2 << 20)
#define EPOCH_MEMORY_STACKS ((size_t)16 << 20)
/* This many distinct rows are flushed without waiting for the interval. */
#define FLUSH_ROWS 49152
/* How far past those the tables may grow while the disk takes nothing. */
#define OVERDRAFT 4
#define THREAD_STACK_SIZE ((size_t)256 << 10)

static void free_copies(opd_copies *copies)
{
	OP_EACH(copy, copies) {
		free(copy->path);
		op_close_at(&copy->fd);
		op_buffer_free(&copy->bytes);
	}
	op_array_free(copies);
}

bool opd_recording_keep(struct opd_recording *recording,
			const struct op_identity *identity, const char *path,
			const struct op_extent *contents)
{
	struct opd_copy copy = {
		*identity, strdup(path), -1, contents->size, { 0 }
	};
	if (contents->memory)
		op_put_bytes(&copy.bytes, contents->memory, contents->size);
	else
		copy.fd = fcntl(contents->fd, F_DUPFD_CLOEXEC, 0);
	if (copy.path && (copy.bytes.size || copy.fd >= 0) &&
	    OP_APPEND(&recording->copies, copy))
		return true;
	free(copy.path);
	op_close_at(&copy.fd);
	op_buffer_free(&copy.bytes);
	return false;
}

/* A copy that fails costs names, and must not hold up the counts. */
static void write_copies(struct opd_disk_job *job)
{
	OP_EACH(copy, &job->copies) {
		struct op_extent contents = { .fd = copy->fd,
					      .memory = copy->bytes.bytes,
					      .size = copy->size };
		if (op_store_copy_image(job->directory.session, &copy->identity,
					&contents, &job->copy_error) < 0)
			op_wrap(&job->copy_error,
				"%s will have no names, for want of a copy",
				copy->path);
	}
	free_copies(&job->copies);
}

static int open_epoch(struct opd_disk_job *job, struct op_error *err)
{
	if (job->directory.epoch >= 0)
		return 0;
	op_epoch_directory_close(&job->directory);
	return op_epoch_directory_create(&job->directory, job->session_path,
					 err);
}

static void *do_job(void *argument)
{
	struct opd_disk_job *job = argument;
	job->error.code = job->copy_error.code = 0;
	if (open_epoch(job, &job->error) == 0) {
		write_copies(job);
		if (op_flush_write(&job->flush, &job->directory, &job->error) ==
		    0) {
			if (job->flush.closes_epoch)
				op_epoch_directory_close(&job->directory);
			op_flush_free(&job->flush);
		}
	}
	atomic_store(&job->finished, true);
	return NULL;
}

static void start_thread(struct opd_recording *recording)
{
	pthread_attr_t attributes;
	sigset_t all, previous;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, THREAD_STACK_SIZE);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &previous);
	atomic_store(&recording->job.finished, false);
	int code = pthread_create(&recording->thread, &attributes, do_job,
				  &recording->job);
	pthread_sigmask(SIG_SETMASK, &previous, NULL);
	pthread_attr_destroy(&attributes);
	recording->running = code == 0;
	/* At the limit of processes, a stall is better than no flush. */
	if (!recording->running)
		do_job(&recording->job);
}

static void wait_for_job(struct opd_recording *recording)
{
	if (recording->running)
		pthread_join(recording->thread, NULL);
	recording->running = false;
	struct op_error *copy_error = &recording->job.copy_error;
	if (copy_error->code)
		op_warn(recording->log, "%s", copy_error->message);
	copy_error->code = 0;
}

static size_t memory_limit(const struct opd_recording *recording)
{
	return recording->header->stacks ? EPOCH_MEMORY_STACKS
					 : EPOCH_MEMORY_FLAT;
}

static void use_writer(struct opd_recording *recording,
		       struct op_writer *writer)
{
	op_writer_destroy(recording->writer);
	recording->writer = writer;
	recording->epoch_number++;
	recording->epoch_start = op_clock(CLOCK_MONOTONIC);
}

static bool has_news(const struct opd_recording *recording)
{
	static const struct op_accounts none;
	return op_writer_row_count(recording->writer) ||
	       recording->copies.count ||
	       memcmp(&recording->accounts, &none, sizeof(none)) != 0;
}

/* Give the idle job what is new, if anything is. */
static int cut(struct opd_recording *recording, bool ending,
	       struct op_error *err)
{
	struct op_slice slice = { .start = recording->slice_start,
				  .end = op_clock(CLOCK_MONOTONIC),
				  .wall_end = op_clock(CLOCK_REALTIME) };
	if (!ending && !has_news(recording)) {
		recording->slice_start = slice.end;
		return 0;
	}
	bool spent =
		slice.end - recording->epoch_start > EPOCH_AGE ||
		op_writer_memory(recording->writer) > memory_limit(recording);
	struct op_writer *next =
		spent && !ending ? op_writer_create(recording->header) : NULL;
	if (op_writer_cut(recording->writer, slice, &recording->accounts,
			  ending || next, &recording->job.flush, err) < 0) {
		op_writer_destroy(next);
		return -1;
	}
	if (next)
		use_writer(recording, next);
	recording->job.copies = recording->copies;
	recording->copies = (opd_copies){ 0 };
	op_accounts_add(&recording->flushed_accounts, &recording->accounts);
	recording->accounts = (struct op_accounts){ 0 };
	recording->slice_start = slice.end;
	recording->full = false;
	return 0;
}

static bool job_is_pending(const struct opd_recording *recording)
{
	return recording->job.flush.pieces.count;
}

bool opd_recording_is_writing(struct opd_recording *recording)
{
	return recording->running && !atomic_load(&recording->job.finished);
}

void opd_recording_flush_soon(struct opd_recording *recording)
{
	if (opd_recording_is_writing(recording))
		return;
	wait_for_job(recording);
	bool failing = job_is_pending(recording) ||
		       cut(recording, false, &recording->job.error) < 0;
	if (failing && !recording->failing)
		op_warn(recording->log, "%s; keeping the samples and retrying",
			recording->job.error.message);
	recording->failing = failing;
	if (job_is_pending(recording))
		start_thread(recording);
}

int opd_recording_finish_flush(struct opd_recording *recording,
			       struct op_error *err)
{
	wait_for_job(recording);
	if (!job_is_pending(recording))
		return 0;
	start_thread(recording);
	wait_for_job(recording);
	if (!job_is_pending(recording))
		return 0;
	*err = recording->job.error;
	if (err->code == ENOSPC || err->code == EDQUOT)
		op_advise(err, "Free some space there; what was flushed "
			       "before is intact.");
	return -1;
}

static int flush_and_wait(struct opd_recording *recording, bool ending,
			  struct op_error *err)
{
	if (opd_recording_finish_flush(recording, err) < 0 ||
	    cut(recording, ending, err) < 0)
		return -1;
	return opd_recording_finish_flush(recording, err);
}

int opd_recording_flush(struct opd_recording *recording, struct op_error *err)
{
	return flush_and_wait(recording, false, err);
}

int opd_recording_start_flush(struct opd_recording *recording,
			      struct op_error *err)
{
	if (opd_recording_finish_flush(recording, err) < 0 ||
	    cut(recording, false, err) < 0)
		return -1;
	if (job_is_pending(recording))
		start_thread(recording);
	return 0;
}

int opd_recording_end(struct opd_recording *recording, struct op_error *err)
{
	int result =
		recording->writer ? flush_and_wait(recording, true, err) : 0;
	opd_recording_release(recording);
	return result;
}

int opd_recording_begin(struct opd_recording *recording,
			const char *session_path, struct op_error *err)
{
	opd_recording_release(recording);
	recording->job.directory = OP_EPOCH_DIRECTORY_CLOSED;
	recording->job.session_path = strdup(session_path);
	use_writer(recording, op_writer_create(recording->header));
	recording->session_number++;
	recording->slice_start = recording->epoch_start;
	int result = recording->writer && recording->job.session_path
			     ? open_epoch(&recording->job, err)
			     : op_out_of_memory(err);
	if (result < 0)
		opd_recording_release(recording);
	return result;
}

bool opd_recording_check_memory(struct opd_recording *recording)
{
	size_t memory = op_writer_memory(recording->writer);
	size_t rows = op_writer_row_count(recording->writer);
	recording->full = memory / OVERDRAFT > memory_limit(recording) ||
			  rows / OVERDRAFT > FLUSH_ROWS;
	return !recording->failing && !opd_recording_is_writing(recording) &&
	       (memory > memory_limit(recording) || rows > FLUSH_ROWS);
}

bool opd_recording_has_copies(struct opd_recording *recording)
{
	return recording->copies.count && !recording->failing &&
	       !opd_recording_is_writing(recording);
}

struct op_accounts opd_recording_totals(const struct opd_recording *recording)
{
	struct op_accounts totals = recording->flushed_accounts;
	op_accounts_add(&totals, &recording->accounts);
	return totals;
}

void opd_recording_release(struct opd_recording *recording)
{
	struct opd_disk_job *job = &recording->job;
	wait_for_job(recording);
	if (job->session_path)
		op_epoch_directory_close(&job->directory);
	free(OP_TAKE(job->session_path));
	op_flush_free(&job->flush);
	free_copies(&job->copies);
	free_copies(&recording->copies);
	op_writer_destroy(OP_TAKE(recording->writer));
	op_accounts_add(&recording->flushed_accounts, &recording->accounts);
	recording->accounts = (struct op_accounts){ 0 };
	recording->full = recording->failing = false;
}
