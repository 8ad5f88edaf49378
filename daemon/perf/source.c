/* perf_events as a source: when to wake, and what to turn on in which order. */
#include "daemon/source.h"

#include "daemon/perf/beacon.h"
#include "daemon/perf/hotplug.h"
#include "daemon/perf/merge.h"
#include "daemon/perf/multiplex.h"
#include "daemon/procfs.h"
#include "daemon/uevent.h"
#include "libop/cleanup.h"
#include "libop/clock.h"

#include <sys/ioctl.h>

/*
 * Changes are handled at once, so that a short-lived file is opened before it
 * is deleted; but after that they gather for this long, to bound the wake-ups.
 */
#define CHANGES_PAUSE (15 * OP_MILLISECOND)
/* CPUs are checked this often, but only when there is other work or cause. */
#define CPU_CHECK_INTERVAL OP_SECOND
/* Before Linux 3.2, a shared ring wakes only the writing thread's descriptor.
 */
#define SHARED_RING_TIMEOUT_MS 25
#define LONGEST_WAKE_UP (50 * OP_MILLISECOND)

struct perf_source {
	struct opd_source base;
	struct opd_counter *counter;
	struct opd_target target;
	const struct op_log *log;
	struct opd_attributes attributes;
	opd_channels channels;
	struct opd_beacon beacon; /* open only on an old kernel */
	struct opd_multiplex multiplex;
	int uevents; /* or -1 */
	uint64_t next_cpu_check;
	size_t most_channels; /* while there are fewer, a CPU is awaited */
	OP_ARRAY(struct pollfd) polled;
	uint64_t quiet_until;
	bool enabled;
	struct opd_merge merge;
};

/* Turn the changes or the samples on or off, from channel number @first on. */
static int control(const struct perf_source *source, size_t first, bool changes,
		   bool on, struct op_error *err)
{
	unsigned request = on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE;
	for (size_t i = first; i < source->channels.count; i++) {
		const struct opd_channel *channel = &source->channels.items[i];
		if ((channel->stream.event == OPD_CHANGES) != changes)
			continue;
		OP_EACH(fd, &channel->fds)
			if (ioctl(*fd, request, 0) < 0)
				return op_fail(err, errno,
					       "cannot turn sampling %s",
					       on ? "on" : "off");
	}
	return 0;
}

static int turn_on(struct perf_source *source, size_t first,
		   struct op_error *err)
{
	struct opd_processes *processes = &source->counter->processes;
	/* Changes first, so that none falls between the reading and them. */
	if (control(source, first, true, true, err) < 0)
		return -1;
	opd_processes_forget(processes);
	if (source->target.kind == OPD_TARGET_SYSTEM) {
		opd_hotplug_restart(&source->channels);
		opd_processes_read_all(processes);
	} else {
		opd_processes_get(processes, source->target.pid);
	}
	if (control(source, first, false, true, err) < 0)
		return -1;
	opd_multiplex_restart(&source->multiplex, &source->channels,
			      &source->attributes);
	return 0;
}

static int turn_off(struct perf_source *source, struct op_error *err)
{
	source->multiplex.due = 0;
	opd_multiplex_measure(&source->multiplex, &source->channels,
			      &source->attributes, op_clock(CLOCK_MONOTONIC),
			      &source->counter->recording->accounts);
	opd_multiplex_report(&source->multiplex, &source->attributes,
			     source->log);
	return control(source, 0, false, false, err) < 0
		       ? -1
		       : control(source, 0, true, false, err);
}

static int enable(struct opd_source *base, bool on, struct op_error *err)
{
	struct perf_source *source = (struct perf_source *)base;
	if (on == source->enabled)
		return 0;
	source->enabled = on;
	return on ? turn_on(source, 0, err) : turn_off(source, err);
}

static int list_threads(struct opd_target target, opd_threads *threads,
			struct op_error *err)
{
	if (target.kind != OPD_TARGET_PROCESS)
		return OP_APPEND(threads, target.kind == OPD_TARGET_SYSTEM
						  ? -1
						  : target.pid)
			       ? 0
			       : op_out_of_memory(err);
	OP_AUTO_ARRAY opd_ids tids = { 0 };
	if (opd_procfs_list_threads(target.pid, &tids, err) < 0 || !tids.count)
		return op_reject(err, "process %d does not exist",
				 (int)target.pid);
	OP_EACH(tid, &tids)
		if (!OP_APPEND(threads, (pid_t)*tid))
			return op_out_of_memory(err);
	return 0;
}

/* Tell the merge where the streams are, whenever the channels have moved. */
static int register_streams(struct perf_source *source, struct op_error *err)
{
	source->merge.streams.count = 0;
	source->most_channels =
		OP_MAX(source->most_channels, source->channels.count);
	OP_EACH(channel, &source->channels)
		if (!opd_merge_add(&source->merge, &channel->stream))
			return op_out_of_memory(err);
	return 0;
}

/* Open and enable the channels of the CPUs that have come online. */
static int add_cpus(struct perf_source *source, struct op_error *err)
{
	opd_channels *channels = &source->channels;
	size_t first = channels->count;
	OP_AUTO_ARRAY opd_threads threads = { 0 };
	struct opd_target target = source->target;
	if (target.kind == OPD_TARGET_COMMAND)
		target.kind = OPD_TARGET_PROCESS; /* it has threads by now */
	int result = 0;
	for (uint32_t cpu = 0;
	     !result && (cpu = opd_hotplug_next_new(channels, cpu)) != OP_NONE;
	     cpu++) {
		if (!threads.count && list_threads(target, &threads, err) < 0)
			break; /* it has ended */
		result = opd_channels_open_cpu(channels, &source->attributes,
					       source->counter->settings,
					       &threads, cpu, err);
	}
	if (channels->count > first && turn_on(source, first, err) < 0)
		result = -1;
	return register_streams(source, err) < 0 ? -1 : result;
}

static void check_cpus(struct perf_source *source, uint64_t now)
{
	struct op_error err;
	source->next_cpu_check = now + CPU_CHECK_INTERVAL;
	if (source->target.kind == OPD_TARGET_SYSTEM)
		opd_hotplug_close_dead(&source->channels);
	if (add_cpus(source, &err) == 0)
		return;
	op_warn(source->log, "a CPU that came online is not sampled: %s",
		err.message);
	source->next_cpu_check = now + 60 * CPU_CHECK_INTERVAL;
}

/* Returns the time now, to which the records' times are made comparable. */
static uint64_t read_clock(struct perf_source *source)
{
	uint64_t theirs = source->beacon.ring.control
				  ? opd_beacon_read(&source->beacon)
				  : 0;
	uint64_t now = op_clock(CLOCK_MONOTONIC);
	if (theirs)
		OP_EACH(channel, &source->channels)
			channel->stream.clock_offset = now - theirs;
	return now;
}

static void drain(struct opd_source *base)
{
	struct perf_source *source = (struct perf_source *)base;
	uint64_t now = read_clock(source);
	if (source->enabled)
		opd_multiplex_measure(&source->multiplex, &source->channels,
				      &source->attributes, now,
				      &source->counter->recording->accounts);
	opd_merge_drain(&source->merge, now, source->counter);
	/* The kernel reports a loss with the next record, which may never come.
	 */
	OP_EACH(channel, &source->channels) {
		if (channel->stream.crowded)
			opd_stream_note_lost(&channel->stream,
					     opd_channel_read(channel).lost,
					     source->counter);
		channel->stream.crowded = false;
	}
	source->quiet_until =
		source->merge.changes_pressing ? 0 : now + CHANGES_PAUSE;
	if (source->enabled && now >= source->next_cpu_check)
		check_cpus(source, now);
}

/*
 * One module may have replaced another by now. If it was the news of that which
 * ended a sleep from @asleep, all but the latest samples are the old one's.
 */
static void follow_modules(struct perf_source *source, uint64_t asleep)
{
	uint64_t before = read_clock(source) - LONGEST_WAKE_UP;
	if (before > asleep) {
		opd_counter_trust_modules(source->counter, before);
		opd_merge_drain(&source->merge, before, source->counter);
	}
	opd_counter_check_modules(source->counter);
}

/* Returns the number of ready descriptors, ours and @watched together. */
static int poll_once(struct perf_source *source, struct pollfd *watched,
		     size_t count, bool with_changes, int timeout_ms)
{
	struct pollfd *polled = source->polled.items;
	size_t ours = source->channels.count;
	for (size_t i = 0; i < ours; i++) {
		const struct opd_channel *channel = &source->channels.items[i];
		bool listen =
			channel->live_fd < channel->fds.count &&
			(with_changes || channel->stream.event != OPD_CHANGES);
		polled[i] = (struct pollfd){
			listen ? channel->fds.items[channel->live_fd] : -1,
			POLLIN, 0
		};
	}
	for (size_t i = 0; i < count; i++)
		polled[ours + i] =
			(struct pollfd){ watched[i].fd, watched[i].events, 0 };
	polled[ours + count] = (struct pollfd){ source->uevents, POLLIN, 0 };
	uint64_t asleep = op_clock(CLOCK_MONOTONIC);
	int ready = poll(polled, ours + count + 1, timeout_ms);
	if (polled[ours + count].revents &&
	    opd_uevent_modules_changed(source->uevents))
		follow_modules(source, asleep);
	/* A thread that has ended hangs up for good; the next one stands in. */
	for (size_t i = 0; i < ours; i++)
		source->channels.items[i].live_fd +=
			!!(polled[i].revents & POLLHUP);
	for (size_t i = 0; i < count; i++)
		watched[i].revents = polled[ours + i].revents;
	return ready < 0 && errno == EINTR ? 1 : ready;
}

/* How long to sleep at most, given that some work does not wake us. */
static int limit_timeout(const struct perf_source *source, int timeout_ms)
{
	if (!source->enabled)
		return timeout_ms;
	if (!(source->attributes.features & OPD_HAS_CHAIN_CHOICE) &&
	    source->channels.count && source->channels.items[0].fds.count > 1)
		return OP_MIN(timeout_ms, SHARED_RING_TIMEOUT_MS);
	if (source->channels.count < source->most_channels)
		return OP_MIN(timeout_ms,
			      (int)(CPU_CHECK_INTERVAL / OP_MILLISECOND));
	return timeout_ms;
}

static int wait_for_work(struct opd_source *base, struct pollfd *watched,
			 size_t count, int timeout_ms, struct op_error *err)
{
	struct perf_source *source = (struct perf_source *)base;
	if (!OP_RESERVE(&source->polled, source->channels.count + count + 1))
		return op_out_of_memory(err);
	timeout_ms = limit_timeout(source, timeout_ms);
	uint64_t now = op_clock(CLOCK_MONOTONIC);
	int pause_ms =
		now < source->quiet_until
			? (int)((source->quiet_until - now) / OP_MILLISECOND)
			: 0;
	pause_ms = OP_MIN(pause_ms, timeout_ms);
	int ready = pause_ms
			    ? poll_once(source, watched, count, false, pause_ms)
			    : 0;
	if (!ready)
		ready = poll_once(source, watched, count, true,
				  timeout_ms - pause_ms);
	if (ready < 0)
		return op_fail(err, errno, "cannot wait for samples");
	ready = 0;
	for (size_t i = 0; i < count; i++)
		ready += watched[i].revents != 0;
	return ready;
}

static void destroy(struct opd_source *base)
{
	struct perf_source *source = (struct perf_source *)base;
	opd_merge_release(&source->merge);
	opd_channels_close(&source->channels);
	opd_beacon_close(&source->beacon);
	op_close_at(&source->uevents);
	op_array_free(&source->polled);
	free(source);
}

static int open_events(struct perf_source *source, const struct op_log *log,
		       struct op_error *err)
{
	const struct op_settings *settings = source->counter->settings;
	OP_AUTO_ARRAY opd_threads threads = { 0 };
	struct opd_attributes *attributes = &source->attributes;
	if (list_threads(source->target, &threads, err) < 0)
		return -1;
	/* Any thread may have ended, the main one too. */
	int result = -1;
	OP_EACH(tid, &threads) {
		result = opd_attributes_settle(attributes, settings,
					       source->target.kind, *tid, err);
		if (result == 0 || err->code != ESRCH)
			break;
	}
	if (result < 0 || (!(attributes->features & OPD_HAS_CLOCK) &&
			   opd_beacon_open(&source->beacon, err) < 0))
		return -1;
	if (opd_channels_open(&source->channels, attributes, settings, &threads,
			      log, err) < 0 ||
	    register_streams(source, err) < 0)
		return -1;
	if (settings->depth && settings->unwind == OP_UNWIND_CFI &&
	    !(attributes->features & OPD_HAS_USER_STACK))
		op_warn(log,
			"user stacks cannot be copied here, so they follow "
			"frame pointers, and miss the caller of a function "
			"that has none; build with -fno-omit-frame-pointer");
	source->base.event_count = attributes->event_count;
	memcpy(source->base.events, attributes->events,
	       attributes->event_count * sizeof(*attributes->events));
	return 0;
}

struct opd_source *opd_perf_source_create(struct opd_counter *counter,
					  struct opd_target target,
					  const struct op_log *log,
					  struct op_error *err)
{
	struct perf_source *source = calloc(1, sizeof(*source));
	if (!source) {
		op_out_of_memory(err);
		return NULL;
	}
	source->base = (struct opd_source){ .enable = enable,
					    .wait = wait_for_work,
					    .drain = drain,
					    .destroy = destroy };
	source->counter = counter;
	source->target = target;
	source->log = log;
	source->uevents = opd_uevent_open();
	source->enabled = source->merge.await_mapping =
		target.kind == OPD_TARGET_COMMAND;
	if (open_events(source, log, err) < 0) {
		destroy(&source->base);
		return NULL;
	}
	return &source->base;
}
