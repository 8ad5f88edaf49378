#include "daemon/perf/multiplex.h"

#include "libop/clock.h"

/* Turns last a tick, so a shorter time says little. */
#define SHORTEST_MEASURE (20 * OP_MILLISECOND)
#define LONGEST_MEASURE OP_SECOND
/* A gap of less than one part in this many is not taken for waiting. */
#define TOLERANCE 32

/*
 * An event's own time enabled includes what its task spent on other CPUs. The
 * channel of changes, which comes first on each CPU, never has to wait: its
 * time running is what the others should have had.
 */
struct pass {
	const struct opd_channel *reference;
	uint64_t wanted;
	bool read;
};

/* Whether @channel may have to wait; pass->wanted is then its CPU's time. */
static bool advance(struct pass *pass, const struct opd_channel *channel,
		    const struct opd_attributes *attributes)
{
	if (channel->stream.event == OPD_CHANGES) {
		*pass = (struct pass){ .reference = channel };
		return false;
	}
	if (!pass->reference ||
	    !op_event_is_hardware(&attributes->specs[channel->stream.event]))
		return false;
	if (!pass->read)
		pass->wanted = opd_channel_read(pass->reference).running;
	pass->read = true;
	return true;
}

void opd_multiplex_restart(struct opd_multiplex *multiplex,
			   opd_channels *channels,
			   const struct opd_attributes *attributes)
{
	struct pass pass = { 0 };
	multiplex->started = multiplex->due = 0;
	OP_EACH(channel, channels) {
		if (!advance(&pass, channel, attributes))
			continue;
		/* In this order, a delay in between cannot pass for waiting. */
		channel->seen_running = opd_channel_read(channel).running;
		channel->seen_wanted = opd_channel_read(pass.reference).running;
	}
}

void opd_multiplex_measure(struct opd_multiplex *multiplex,
			   opd_channels *channels,
			   const struct opd_attributes *attributes,
			   uint64_t now, struct op_accounts *accounts)
{
	if (now < multiplex->due)
		return;
	if (!multiplex->started)
		multiplex->started = now;
	/* Often at first, so that a short run is scaled too. */
	multiplex->due =
		now + OP_MIN((now - multiplex->started) / 2, LONGEST_MEASURE);
	struct pass pass = { 0 };
	OP_EACH(channel, channels) {
		if (!advance(&pass, channel, attributes) ||
		    pass.wanted < channel->seen_wanted + SHORTEST_MEASURE)
			continue;
		uint64_t wanted = pass.wanted - channel->seen_wanted;
		uint64_t running = opd_channel_read(channel).running -
				   channel->seen_running;
		/* What it gained by being read later belongs to the next time.
		 */
		running = OP_MIN(running, wanted);
		uint64_t waited = running + wanted / TOLERANCE < wanted
					  ? wanted - running
					  : 0;
		channel->seen_wanted += wanted;
		channel->seen_running += running;
		multiplex->counted[channel->stream.event] += running;
		multiplex->waited[channel->stream.event] += waited;
		accounts->of[OP_ACCOUNT_MULTIPLEXED_NS] += waited;
		if (running)
			channel->stream.unseen = (uint32_t)OP_MIN(
				waited * OPD_UNSEEN_UNIT / running, UINT16_MAX);
	}
}

void opd_multiplex_report(struct opd_multiplex *multiplex,
			  const struct opd_attributes *attributes,
			  const struct op_log *log)
{
	for (uint32_t i = 0; i < attributes->event_count; i++) {
		uint64_t counted = multiplex->counted[i];
		uint64_t all = counted + multiplex->waited[i];
		if (all - counted > all / TOLERANCE)
			op_warn(log,
				"%s had a hardware counter for %u%% of the "
				"time; %s",
				attributes->events[i].name,
				(unsigned)((counted + all / 200) / (all / 100)),
				counted ? "its weights are scaled to make up "
					  "for it"
					: "another program holds them all");
	}
	*multiplex = (struct opd_multiplex){ 0 };
}
