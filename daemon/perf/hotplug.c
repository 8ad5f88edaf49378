#include "daemon/perf/hotplug.h"

#include "libop/clock.h"
#include "libop/events/sysfs.h"

/* Some boards' perf clocks move only with the tick. */
#define CLOCK_GRAIN (20 * OP_MILLISECOND)

void opd_hotplug_restart(opd_channels *channels)
{
	OP_EACH(channel, channels)
		if (channel->stream.event == OPD_CHANGES)
			channel->seen_idle = op_clock(CLOCK_MONOTONIC) -
					     opd_channel_read(channel).running;
}

/* A live event runs all the time; a dead one's time stands still. */
static bool is_dead(struct opd_channel *changes)
{
	uint64_t running = opd_channel_read(changes).running;
	uint64_t idle = op_clock(CLOCK_MONOTONIC) - running;
	if (opd_channel_read(changes).running != running) {
		changes->seen_idle = idle;
		return false;
	}
	return (int64_t)(idle - changes->seen_idle) > (int64_t)CLOCK_GRAIN;
}

void opd_hotplug_close_dead(opd_channels *channels)
{
	bool heard = false; /* then the CPU need not be interrupted */
	for (size_t i = channels->count; i--;) {
		struct opd_channel *channel = &channels->items[i];
		heard |= channel->stream.ring.head != channel->seen_head;
		channel->seen_head = channel->stream.ring.head;
		if (channel->stream.event != OPD_CHANGES)
			continue;
		if (!heard && is_dead(channel))
			opd_channels_close_cpu(channels, channel->stream.cpu);
		heard = false;
	}
}

static bool has_cpu(const opd_channels *channels, uint32_t cpu, size_t *hint)
{
	/* They are mostly in order, so going on from the last find is quick. */
	for (size_t left = channels->count; left--; ++*hint)
		if (channels->items[*hint % channels->count].stream.cpu == cpu)
			return true;
	return false;
}

uint32_t opd_hotplug_next_new(const opd_channels *channels, uint32_t cpu)
{
	char line[OP_SYSFS_LINE_SIZE];
	const char *online = op_sysfs_read(line, "devices/system/cpu/online");
	size_t hint = 0;
	for (uint32_t first, last; op_range_next(&online, &first, &last);)
		for (cpu = OP_MAX(cpu, first); cpu <= last; cpu++)
			if (!has_cpu(channels, cpu, &hint))
				return cpu;
	return OP_NONE;
}
