#include "daemon/collector.h"

#include "daemon/machine.h"
#include "daemon/oprofilefs/driver.h"
#include "daemon/perf/open.h"
#include "daemon/source.h"
#include "daemon/waits/waits.h"
#include "libop/clock.h"

#include <unistd.h>

#define DEFAULT_FLUSH_INTERVAL 10
/* This many ended processes are freed without waiting for a flush. */
#define SWEEP_EXITS 1024
#define AFTER_MAPPING (25 * OP_MILLISECOND)
#define WHILE_BUSY (100 * OP_MILLISECOND)
#define BUSY_SAMPLES 2
#define DISK_POLL_MS 2

struct opd_collector {
	struct op_settings settings; /* borrows the strings */
	struct opd_machine_text machine_text;
	struct op_epoch_header header;
	struct opd_recording recording;
	struct opd_counter counter;
	struct opd_source *source;
	uint64_t flush_interval, next_flush;
	uint64_t counted; /* samples, at the last wake-up */
};

static void load_kernel_names(struct opd_collector *collector)
{
	uint32_t flags = 0;
	for (uint32_t i = 0; i < collector->header.event_count; i++)
		flags |= collector->header.events[i].flags;
	if (!(flags & OP_EVENT_KERNEL))
		return;
	opd_kernel_load(&collector->counter.kernel);
	if (!collector->counter.kernel.core.start)
		op_warn(collector->recording.log,
			"kernel code will have no names, as /proc/kallsyms "
			"hides "
			"its addresses; run as root with kernel.kptr_restrict "
			"below 2");
}

static int follow_waits(struct opd_collector *collector,
			struct opd_target target, struct op_error *err)
{
	uint32_t last = collector->source->event_count - 1;
	struct op_event *event = &collector->source->events[last];
	if (!(event->flags & OP_EVENT_OFF_CPU))
		return op_reject(err, "--waits needs perf_events");
	collector->counter.waits =
		opd_waits_create(&collector->counter, target, event, last);
	return collector->counter.waits ? 0 : op_out_of_memory(err);
}

static struct opd_source *create_source(struct opd_counter *counter,
					struct opd_target target,
					const struct op_log *log,
					struct op_error *err)
{
	if (target.kind == OPD_TARGET_CAPTURE)
		return opd_capture_source_create(counter, target.capture, err);
	if (!opd_driver_is_wanted(counter->settings))
		return opd_perf_source_create(counter, target, log, err);
	if (target.kind == OPD_TARGET_SYSTEM)
		return opd_driver_source_create(counter, log, err);
	op_error_set(err, 0,
		     "this event or kernel needs OProfile's driver, "
		     "which cannot sample one process alone");
	op_error_append(err,
			"Use `opcontrol --start` or `operf --system-wide`.");
	return NULL;
}

struct opd_collector *opd_collector_create(const struct op_settings *settings,
					   struct opd_target target,
					   const struct op_log *log,
					   struct op_error *err)
{
	struct opd_collector *collector = calloc(1, sizeof(*collector));
	if (!collector) {
		op_out_of_memory(err);
		return NULL;
	}
	collector->settings = *settings;
	if (settings->waits && !settings->depth)
		collector->settings.depth = OP_MAX_STACK_DEPTH;
	/* Or else selecting a program would drop the calls that it makes. */
	if (collector->settings.depth)
		collector->settings.separate |=
			OP_SEPARATE_LIBRARY | OP_SEPARATE_KERNEL;
	settings = &collector->settings;
	collector->recording.header = &collector->header;
	collector->recording.log = log;
	opd_counter_init(&collector->counter, settings, &collector->recording);
	/* Only root can get at a file once it has been deleted. */
	collector->counter.processes.eager =
		target.kind != OPD_TARGET_SYSTEM || geteuid() != 0;
	opd_allow_many_descriptors();
	collector->source =
		create_source(&collector->counter, target, log, err);
	if (!collector->source) {
		opd_collector_destroy(collector);
		return NULL;
	}
	const struct op_machine *elsewhere = collector->source->machine;
	settings = collector->counter.settings;
	collector->header = (struct op_epoch_header){
		.machine = elsewhere ? *elsewhere
				     : opd_machine_describe(
					       &collector->machine_text),
		.separate = settings->separate,
		.stacks = settings->depth ? OP_STACKS_WHOLE : OP_STACKS_NONE,
		.events = collector->source->events,
		.event_count = collector->source->event_count,
	};
	collector->flush_interval =
		OP_SECOND * (settings->flush_interval ? settings->flush_interval
						      : DEFAULT_FLUSH_INTERVAL);
	if (!elsewhere)
		load_kernel_names(collector);
	if (settings->waits && follow_waits(collector, target, err) < 0) {
		opd_collector_destroy(collector);
		return NULL;
	}
	return collector;
}

void opd_collector_destroy(struct opd_collector *collector)
{
	if (!collector)
		return;
	if (collector->source)
		collector->source->destroy(collector->source);
	opd_waits_destroy(collector->counter.waits);
	opd_recording_release(&collector->recording);
	opd_counter_release(&collector->counter);
	free(collector);
}

int opd_collector_begin(struct opd_collector *collector, const char *path,
			struct op_error *err)
{
	collector->next_flush =
		op_clock(CLOCK_MONOTONIC) + collector->flush_interval;
	return opd_recording_begin(&collector->recording, path, err);
}

void opd_collector_follow_tasks(struct opd_collector *collector,
				struct opd_task_options options)
{
	collector->counter.tasks.options = options;
	opd_tasks_start(&collector->counter.tasks);
}

static void drain(struct opd_collector *collector)
{
	opd_tasks_before_drain(&collector->counter.tasks);
	collector->source->drain(collector->source);
	opd_tasks_after_drain(&collector->counter.tasks);
}

/* Count all that is waiting, and let go of what is no longer needed. */
static void prepare_flush(struct opd_collector *collector)
{
	struct opd_processes *processes = &collector->counter.processes;
	uint64_t now = op_clock(CLOCK_MONOTONIC);
	collector->next_flush = now + collector->flush_interval;
	drain(collector);
	if (collector->counter.waits)
		opd_waits_settle(collector->counter.waits, now);
	opd_tasks_save(&collector->counter.tasks);
	opd_processes_sweep(processes);
	opd_binaries_sweep(&processes->binaries, &collector->recording);
}

static int need_session(const struct opd_collector *collector,
			struct op_error *err)
{
	return collector->recording.writer
		       ? 0
		       : op_reject(err, "no session is open");
}

/* The rings would overflow in the time that a slow disk takes. */
static int count_while_writing(struct opd_collector *collector,
			       struct op_error *err)
{
	struct opd_source *source = collector->source;
	struct pollfd none = { .fd = -1 };
	while (source->wait &&
	       opd_recording_is_writing(&collector->recording)) {
		if (source->wait(source, &none, 0, DISK_POLL_MS, err) < 0)
			return -1;
		drain(collector);
		opd_recording_check_memory(&collector->recording);
	}
	return 0;
}

int opd_collector_flush(struct opd_collector *collector, struct op_error *err)
{
	if (need_session(collector, err) < 0 ||
	    count_while_writing(collector, err) < 0)
		return -1;
	prepare_flush(collector);
	if (opd_recording_start_flush(&collector->recording, err) < 0 ||
	    count_while_writing(collector, err) < 0)
		return -1;
	return opd_recording_finish_flush(&collector->recording, err);
}

int opd_collector_end(struct opd_collector *collector, struct op_error *err)
{
	if (collector->recording.writer)
		prepare_flush(collector);
	return opd_recording_end(&collector->recording, err);
}

int opd_collector_enable(struct opd_collector *collector, bool on,
			 struct op_error *err)
{
	if (!collector->source->enable)
		return 0;
	/* What is left from before a pause belongs to the old mappings. */
	if (on && collector->recording.writer)
		drain(collector);
	struct opd_waits *waits = collector->counter.waits;
	uint64_t now = op_clock(CLOCK_MONOTONIC);
	if (on)
		opd_tasks_start(&collector->counter.tasks);
	int result = collector->source->enable(collector->source, on, err);
	if (on) {
		if (waits)
			opd_waits_resume(waits);
		return result;
	}
	if (collector->recording.writer)
		drain(collector);
	if (waits)
		opd_waits_pause(waits, now);
	opd_tasks_stop(&collector->counter.tasks);
	return result;
}

/*
 * A few records do not wake us, but they may be of a process that is about to
 * end, taking its files, its namespace and its cgroup along.
 */
static uint64_t patience(struct opd_collector *collector, uint64_t now)
{
	uint64_t counted = opd_recording_totals(&collector->recording)
				   .of[OP_ACCOUNT_ATTRIBUTED];
	bool busy = counted > collector->counted + BUSY_SAMPLES;
	collector->counted = counted;
	if (collector->counter.processes.changed + AFTER_MAPPING > now)
		return AFTER_MAPPING;
	return busy ? WHILE_BUSY : UINT64_MAX;
}

int opd_collector_run(struct opd_collector *collector, struct pollfd *watched,
		      size_t count, struct op_error *err)
{
	struct opd_source *source = collector->source;
	struct opd_processes *processes = &collector->counter.processes;
	if (need_session(collector, err) < 0)
		return -1;
	for (int ready = 0; !ready;) {
		uint64_t now = op_clock(CLOCK_MONOTONIC);
		if (opd_recording_check_memory(&collector->recording) ||
		    now >= collector->next_flush) {
			prepare_flush(collector);
			opd_recording_flush_soon(&collector->recording);
		} else if (opd_recording_has_copies(&collector->recording)) {
			/* Open waits have to be ready for the epoch's end. */
			if (collector->counter.waits)
				prepare_flush(collector);
			opd_recording_flush_soon(&collector->recording);
		} else if (processes->exits > SWEEP_EXITS) {
			opd_processes_sweep(processes);
		}
		uint64_t limit = opd_tasks_patience(&collector->counter.tasks);
		limit = OP_MIN(limit, patience(collector, now));
		uint64_t timeout = OP_MIN(collector->next_flush - now, limit) /
					   OP_MILLISECOND +
				   1;
		ready = source->wait(source, watched, count,
				     (int)OP_MIN(timeout, INT32_MAX), err);
		if (ready < 0)
			return -1;
		drain(collector);
	}
	return 0;
}

int opd_collector_replay(struct opd_collector *collector, struct op_error *err)
{
	if (need_session(collector, err) < 0)
		return -1;
	while (!collector->source->exhausted) {
		collector->source->drain(collector->source);
		if (opd_recording_check_memory(&collector->recording) &&
		    opd_recording_flush(&collector->recording, err) < 0)
			return -1;
	}
	return 0;
}

const struct op_epoch_header *
opd_collector_header(const struct opd_collector *collector)
{
	return &collector->header;
}

struct op_accounts opd_collector_accounts(const struct opd_collector *collector)
{
	return opd_recording_totals(&collector->recording);
}
