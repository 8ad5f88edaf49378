/*
 * The open events behind the streams. A channel is one stream's ring with the
 * descriptors that feed it: one for each thread of the target.
 */
#ifndef OPD_PERF_CHANNEL_H
#define OPD_PERF_CHANNEL_H

#include "daemon/perf/attributes.h"
#include "daemon/perf/stream.h"

struct opd_channel {
	struct opd_stream stream;
	OP_ARRAY(int) fds;
	size_t live_fd; /* those before it have hung up */
	/* For hotplug.c and multiplex.c: as they last saw the channel. */
	uint64_t seen_head, seen_idle;
	uint64_t seen_wanted, seen_running;
};

typedef OP_ARRAY(struct opd_channel) opd_channels;
typedef OP_ARRAY(pid_t) opd_threads;

/**
 * Open a channel for changes and one for each event, on each online CPU, for
 * @threads, or a lone -1 for the whole system. Rings are sized for the rate,
 * and shrink to fit the limit on locked memory. Close them after a failure too.
 */
OP_MUST_CHECK int opd_channels_open(opd_channels *channels,
				    const struct opd_attributes *attributes,
				    const struct op_settings *settings,
				    const opd_threads *threads,
				    const struct op_log *log,
				    struct op_error *err);

void opd_channels_close(opd_channels *channels);

/**
 * Append the channels of one more @cpu, its changes first; none if it is
 * offline, or after a failure. Both functions move the other channels.
 */
OP_MUST_CHECK int opd_channels_open_cpu(opd_channels *channels,
					const struct opd_attributes *attributes,
					const struct op_settings *settings,
					const opd_threads *threads,
					uint32_t cpu, struct op_error *err);
void opd_channels_close_cpu(opd_channels *channels, uint32_t cpu);

struct opd_reading {
	uint64_t running; /* nanoseconds that its events were counting */
	uint64_t lost;	  /* records dropped; 0 if the kernel will not say */
};

/** Costs a system call for each thread, and may interrupt the channel's CPU. */
struct opd_reading opd_channel_read(const struct opd_channel *channel);

#endif
