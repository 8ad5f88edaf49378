/* perf_events as a source: when to wake, and what to turn on in which order. */
#include "daemon/source.h"

#include "daemon/perf/channel.h"
#include "daemon/perf/merge.h"
#include "daemon/procfs.h"
#include "libop/clock.h"

#include <sys/ioctl.h>

/*
 * Changes are handled at once, so that a short-lived file is opened before it
 * is deleted; but after that they gather for this long, to bound the wake-ups.
 */
#define CHANGES_PAUSE (15 * OP_MILLISECOND)

struct perf_source {
	struct opd_source base;
	struct opd_counter *counter;
	struct opd_target target;
	opd_channels channels;
	OP_ARRAY(struct pollfd) polled;
	uint64_t quiet_until;
	bool enabled;
	struct opd_merge merge;
};

static int control(const struct perf_source *source, bool changes, bool on,
		   struct op_error *err)
{
	unsigned request = on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE;
	OP_EACH(channel, &source->channels) {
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

static int enable(struct opd_source *base, bool on, struct op_error *err)
{
	struct perf_source *source = (struct perf_source *)base;
	struct opd_processes *processes = &source->counter->processes;
	if (on == source->enabled)
		return 0;
	source->enabled = on;
	if (!on)
		return control(source, false, false, err) < 0
			       ? -1
			       : control(source, true, false, err);
	/* Changes first, so that none falls between the reading and them. */
	if (control(source, true, true, err) < 0)
		return -1;
	opd_processes_forget(processes);
	if (source->target.kind == OPD_TARGET_SYSTEM)
		opd_processes_read_all(processes);
	else
		opd_processes_get(processes, source->target.pid);
	return control(source, false, true, err);
}

static void drain(struct opd_source *base)
{
	struct perf_source *source = (struct perf_source *)base;
	uint64_t now = op_clock(CLOCK_MONOTONIC);
	opd_merge_drain(&source->merge, now, source->counter);
	/* The kernel reports a loss with the next record, which may never come.
	 */
	OP_EACH(channel, &source->channels) {
		if (channel->stream.crowded)
			opd_stream_note_lost(&channel->stream,
					     opd_channel_lost(channel),
					     source->counter);
		channel->stream.crowded = false;
	}
	source->quiet_until =
		source->merge.changes_pressing ? 0 : now + CHANGES_PAUSE;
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
	int ready = poll(polled, ours + count, timeout_ms);
	/* A thread that has ended hangs up for good; the next one stands in. */
	for (size_t i = 0; i < ours; i++)
		source->channels.items[i].live_fd +=
			!!(polled[i].revents & POLLHUP);
	for (size_t i = 0; i < count; i++)
		watched[i].revents = polled[ours + i].revents;
	return ready < 0 && errno == EINTR ? 1 : ready;
}

static int wait_for_work(struct opd_source *base, struct pollfd *watched,
			 size_t count, int timeout_ms, struct op_error *err)
{
	struct perf_source *source = (struct perf_source *)base;
	if (!OP_RESERVE(&source->polled, source->channels.count + count))
		return op_out_of_memory(err);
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
	op_array_free(&source->polled);
	free(source);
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

static int open_events(struct perf_source *source, const struct op_log *log,
		       struct op_error *err)
{
	const struct op_settings *settings = source->counter->settings;
	OP_AUTO_ARRAY opd_threads threads = { 0 };
	struct opd_attributes attributes;
	if (list_threads(source->target, &threads, err) < 0)
		return -1;
	/* Any thread may have ended, the main one too. */
	int result = -1;
	OP_EACH(tid, &threads) {
		result = opd_attributes_settle(&attributes, settings,
					       source->target.kind, *tid, err);
		if (result == 0 || err->code != ESRCH)
			break;
	}
	if (result < 0 || opd_channels_open(&source->channels, &attributes,
					    settings, &threads, log, err) < 0)
		return -1;
	OP_EACH(channel, &source->channels)
		if (!opd_merge_add(&source->merge, &channel->stream))
			return op_out_of_memory(err);
	source->base.event_count = attributes.event_count;
	memcpy(source->base.events, attributes.events,
	       attributes.event_count * sizeof(*attributes.events));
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
	source->enabled = source->merge.await_mapping =
		target.kind == OPD_TARGET_COMMAND;
	if (open_events(source, log, err) < 0) {
		destroy(&source->base);
		return NULL;
	}
	return &source->base;
}
