/*
 * /dev/oprofile as a source. Its buffer cannot be polled, and a read blocks
 * unless `dump` was written. So while sampling is on, do both at intervals.
 */
#include "daemon/oprofilefs/driver.h"
#include "daemon/oprofilefs/intake.h"
#include "daemon/oprofilefs/program.h"
#include "libop/cleanup.h"
#include "libop/file.h"
#include "libop/losses.h"

#include <limits.h>
#include <sys/syscall.h>

/* The kernel empties each CPU's and SPU's own buffer this often. */
#define KERNEL_PERIOD_MS 100
#define MIN_INTERVAL_MS 5
/* Several times what sixteen SPUs can deliver. */
#define WORDS_PER_MS 4096

struct driver_source {
	struct opd_intake intake;
	struct opd_program program;
	int buffer;
	uint8_t *bytes;
	size_t size;
	uint64_t lost; /* what the driver's counters last added up to */
	bool enabled;
	bool routine; /* the next drain follows a wait, and is for no flush */
	bool failing;
};

static char *read_cookie(void *context, uint64_t cookie)
{
	(void)context;
	char path[PATH_MAX] = "";
#if ULONG_MAX > UINT32_MAX
	long length =
		syscall(SYS_lookup_dcookie, cookie, path, sizeof(path) - 1);
#else
	/* The halves go in the order that they have in memory. */
	uint32_t halves[2];
	memcpy(halves, &cookie, sizeof(halves));
	long length = syscall(SYS_lookup_dcookie, halves[0], halves[1], path,
			      sizeof(path) - 1);
#endif
	return length < 0 ? NULL : strdup(path);
}

static void take_losses(struct driver_source *source)
{
	struct op_accounts now = { 0 };
	op_add_oprofile_losses(source->program.dir, &now);
	uint64_t lost = now.of[OP_ACCOUNT_LOST];
	/* Each start sets the counters back to 0. */
	source->intake.counter->recording->accounts.of[OP_ACCOUNT_LOST] +=
		lost < source->lost ? lost : lost - source->lost;
	source->lost = lost;
}

/* Returns the number of bytes that were waiting. */
static ssize_t read_once(struct driver_source *source, struct op_error *err)
{
	if (opd_program_set(&source->program, "dump", 1, err) < 0)
		return -1;
	ssize_t got = read(source->buffer, source->bytes, source->size);
	if (got < 0)
		return op_fail(err, errno, "cannot read %s/buffer",
			       source->program.path);
	opd_intake_feed(&source->intake, source->bytes, (size_t)got);
	/* A full buffer has been dropping words, switches among them. */
	if ((size_t)got == source->size)
		opd_intake_break(&source->intake, true);
	return got;
}

static void drain(struct opd_source *base)
{
	struct driver_source *source = (struct driver_source *)base;
	struct op_error err;
	ssize_t got = read_once(source, &err);
	/* Only an empty read shows that the last call chain is whole. */
	if (got > 0 && !source->routine)
		got = read_once(source, &err);
	if (got < 0 && !source->failing)
		op_warn(source->intake.counter->recording->log, "%s",
			err.message);
	source->failing = got < 0;
	if (!source->routine)
		take_losses(source);
	source->routine = false;
}

static int enable(struct opd_source *base, bool on, struct op_error *err)
{
	struct driver_source *source = (struct driver_source *)base;
	if (on == source->enabled)
		return 0;
	if (opd_program_set(&source->program, "enable", on, err) < 0)
		return on && source->program.spu_events
			       ? op_advise(err,
					   "SPUs cannot be sampled under a "
					   "hypervisor, as on a PlayStation 3.")
			       : -1;
	source->enabled = on;
	if (on)
		take_losses(source);
	else /* for the last samples to reach the buffer */
		poll(NULL, 0, KERNEL_PERIOD_MS * 3 / 2);
	return 0;
}

static int wait_for_work(struct opd_source *base, struct pollfd *watched,
			 size_t count, int timeout_ms, struct op_error *err)
{
	struct driver_source *source = (struct driver_source *)base;
	int interval = (int)OP_MIN(source->program.buffer_words / WORDS_PER_MS,
				   KERNEL_PERIOD_MS);
	if (source->enabled)
		timeout_ms =
			OP_MIN(timeout_ms, OP_MAX(interval, MIN_INTERVAL_MS));
	int ready = poll(watched, count, timeout_ms);
	if (ready < 0 && errno != EINTR)
		return op_fail(err, errno, "cannot wait for samples");
	source->routine = true;
	return OP_MAX(ready, 0);
}

/* Closing the buffer stops the driver. */
static void destroy(struct opd_source *base)
{
	struct driver_source *source = (struct driver_source *)base;
	opd_intake_release(&source->intake);
	op_close_at(&source->buffer);
	op_close_at(&source->program.dir);
	free(source->bytes);
	free(source);
}

static int open_buffer(const struct opd_program *program, struct op_error *err)
{
	int fd = openat(program->dir, "buffer", O_RDONLY | O_CLOEXEC);
	if (fd >= 0)
		return fd;
	op_error_set(err, errno, "cannot open %s/buffer", program->path);
	return op_advise(
		err,
		err->code == EBUSY
			? "Another profiler is using the driver; end it first."
			: "The driver needs root, and an event that it knows.");
}

static int open_driver(struct driver_source *source,
		       const struct op_settings *settings,
		       const struct op_log *log, struct op_error *err)
{
	struct opd_program *program = &source->program;
	if (opd_driver_load(settings, err) < 0)
		return -1;
	program->path = opd_driver_path(settings);
	program->dir = op_directory_open(AT_FDCWD, program->path);
	if (program->dir < 0)
		return op_fail(err, errno, "cannot open %s", program->path);
	if (opd_program_settle(program, settings, log, err) < 0)
		return -1;
	if (opd_program_write(program, settings, err) < 0 ||
	    (source->buffer = open_buffer(program, err)) < 0)
		return -1;
	/* The driver refuses a read of any other size. */
	source->size = (size_t)program->buffer_words * program->word_size;
	source->bytes = malloc(source->size);
	return source->bytes ? 0 : op_out_of_memory(err);
}

struct opd_source *opd_driver_source_create(struct opd_counter *counter,
					    const struct op_log *log,
					    struct op_error *err)
{
	struct driver_source *source = calloc(1, sizeof(*source));
	if (!source) {
		op_out_of_memory(err);
		return NULL;
	}
	struct opd_source *base = &source->intake.base;
	const struct opd_program *program = &source->program;
	*base = (struct opd_source){ .enable = enable,
				     .wait = wait_for_work,
				     .drain = drain,
				     .destroy = destroy };
	source->buffer = source->program.dir = -1;
	if (open_driver(source, counter->settings, log, err) < 0) {
		destroy(base);
		return NULL;
	}
	base->event_count = program->event_count;
	memcpy(base->events, program->events, sizeof(base->events));
	struct opd_intake_plan plan = {
		.format = { program->word_size == 8, OP_HOST_BIG_ENDIAN,
			    program->event_count },
		.spu_events = program->spu_events,
		.depth = counter->settings->depth,
		.read_cookie = read_cookie,
	};
	opd_intake_init(&source->intake, counter, &plan);
	/* What an earlier run has left in the counters is not ours. */
	struct op_accounts before = { 0 };
	op_add_oprofile_losses(program->dir, &before);
	source->lost = before.of[OP_ACCOUNT_LOST];
	return base;
}
