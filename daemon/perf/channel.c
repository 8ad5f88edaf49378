#include "daemon/perf/channel.h"

#include "daemon/machine.h"
#include "libop/cleanup.h"
#include "libop/clock.h"

#include <inttypes.h>
#include <sys/ioctl.h>

#define KIB(n) ((uint64_t)(n) << 10)
#define MIB(n) ((uint64_t)(n) << 20)

/* A ring holds a tenth of a second, within these bounds. */
#define RINGS_PER_SECOND 10
#define SMALLEST_USUAL_RING KIB(128)
#define LARGEST_USUAL_RING MIB(16)
#define USUAL_TOTAL MIB(512)
#define USUAL_PART_OF_MEMORY 64
#define LARGEST_RING MIB(1024)
/* Assumed for an event that is sampled by count. */
#define UNKNOWN_RATE 50000

#define CHANGES_RING KIB(256)
/* About one exec's worth: a wake-up for each record would slow the program. */
#define CHANGES_WATERMARK 384
/* With switches in it: above those of our own waking, which would never end. */
#define SWITCHES_WATERMARK 1024
#define SWITCHES_RING MIB(2)

struct plan {
	const struct opd_attributes *attributes;
	const struct op_settings *settings;
	const opd_threads *threads;
	uint32_t cpu_limit;
	uint32_t max_chain;
	unsigned halvings; /* to fit the limit on locked memory */
};

/* About the size of one sample's record. */
static uint64_t record_size(const struct perf_event_attr *attr)
{
	return attr->sample_type & PERF_SAMPLE_CALLCHAIN
		       ? 384 + attr->sample_stack_user
		       : 40;
}

static uint64_t samples_per_second(const struct op_event *event)
{
	if (event->flags & OP_EVENT_NO_STACKS)
		return 0;
	if (event->frequency)
		return event->frequency;
	return event->flags & OP_EVENT_TIMER ? OP_SECOND / event->count
					     : UNKNOWN_RATE;
}

/* The most that one ring takes unasked; far less on a small board. */
static uint64_t usual_share(const struct plan *plan)
{
	uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * opd_page_size();
	uint64_t total = OP_MIN(memory / USUAL_PART_OF_MEMORY, USUAL_TOTAL);
	uint64_t share = LARGEST_USUAL_RING;
	while (share * plan->cpu_limit * plan->attributes->event_count > total)
		share /= 2;
	return share;
}

static uint64_t wanted_ring_size(const struct plan *plan, uint32_t event)
{
	const struct op_settings *settings = plan->settings;
	const struct opd_attributes *attributes = plan->attributes;
	uint64_t each = record_size(&attributes->samples[event]);
	if (settings->cpu_buffer_size)
		return each * settings->cpu_buffer_size;
	if (settings->buffer_size)
		return each * settings->buffer_size / plan->cpu_limit;
	uint64_t size = each * samples_per_second(&attributes->events[event]) /
			RINGS_PER_SECOND;
	uint64_t share = usual_share(plan);
	return OP_MAX(OP_MIN(size, share), SMALLEST_USUAL_RING);
}

static uint64_t smallest_ring_size(const struct plan *plan, uint32_t event)
{
	/* A change may hold a whole path. */
	return event == OPD_CHANGES
		       ? KIB(16)
		       : 3 * record_size(&plan->attributes->samples[event]);
}

static uint64_t ring_size(const struct plan *plan, uint32_t event)
{
	bool changes = event == OPD_CHANGES;
	uint64_t wanted = wanted_ring_size(plan, changes ? 0 : event);
	/* Changes give way last, as losing them costs more than losing samples.
	 */
	uint64_t usual = plan->settings->waits ? SWITCHES_RING : CHANGES_RING;
	wanted =
		changes ? OP_MIN(OP_MAX(wanted, usual) >> plan->halvings, usual)
			: wanted >> plan->halvings;
	wanted = OP_MAX(wanted, smallest_ring_size(plan, event));
	uint64_t size = opd_page_size();
	while (size < wanted && size < LARGEST_RING)
		size *= 2;
	return size;
}

static uint32_t watermark(const struct plan *plan, uint32_t event,
			  uint64_t size)
{
	if (event == OPD_CHANGES)
		return plan->settings->waits ? SWITCHES_WATERMARK
					     : CHANGES_WATERMARK;
	uint64_t room = record_size(&plan->attributes->samples[event]) *
			plan->settings->buffer_watershed / plan->cpu_limit;
	return room && room < size ? size - room : size / 4;
}

static void close_channel(struct opd_channel *channel)
{
	opd_ring_unmap(&channel->stream.ring);
	OP_EACH(fd, &channel->fds)
		close(*fd);
	op_array_free(&channel->fds);
}

void opd_channels_close(opd_channels *channels)
{
	OP_EACH(channel, channels)
		close_channel(channel);
	op_array_free(channels);
}

/* Sets err->code to ENOBUFS if a smaller ring might do. */
static int open_channel(struct opd_channel *channel, const struct plan *plan,
			uint32_t event, uint32_t cpu, struct op_error *err)
{
	const struct opd_attributes *attributes = plan->attributes;
	bool changes = event == OPD_CHANGES;
	struct perf_event_attr attr =
		changes ? attributes->changes : attributes->samples[event];
	uint64_t size = ring_size(plan, event);
	attr.wakeup_watermark = watermark(plan, event, size);
	channel->stream = (struct opd_stream){ .event = event,
					       .cpu = cpu,
					       .sample_type = attr.sample_type,
					       .period = attr.sample_period,
					       .max_chain = plan->max_chain };
	channel->stream.stops =
		!changes && attributes->events[event].flags & OP_EVENT_OFF_CPU;
	channel->stream.execs_unmarked = changes && !attr.comm_exec;
	const struct op_event_spec *spec =
		&attributes->specs[changes ? 0 : event];
	OP_EACH(tid, plan->threads) {
		OP_AUTO_CLOSE int fd =
			changes ? opd_perf_open(&attr, *tid, (int)cpu)
				: opd_perf_open_event(&attr, spec, *tid,
						      (int)cpu);
		if (fd < 0 && opd_perf_is_absent(errno))
			continue;
		if (fd < 0) {
			opd_perf_explain(err, errno, spec->name, &attr, *tid);
			return -1;
		}
		if (!channel->fds.count &&
		    opd_ring_map(&channel->stream.ring, fd, size) < 0)
			return op_fail(err,
				       errno == EPERM || errno == ENOMEM
					       ? ENOBUFS
					       : errno,
				       "cannot map a sample buffer");
		if (channel->fds.count && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT,
						channel->fds.items[0]) < 0)
			return op_fail(err, errno,
				       "cannot share a sample buffer");
		if (!OP_RESERVE(&channel->fds, channel->fds.count + 1))
			return op_out_of_memory(err);
		channel->fds.items[channel->fds.count++] = op_take_fd(&fd);
	}
	return 0;
}

static int open_cpu(opd_channels *channels, const struct plan *plan,
		    uint32_t cpu, struct op_error *err)
{
	for (uint32_t i = 0; i <= plan->attributes->event_count; i++) {
		struct opd_channel *channel = OP_PUSH(channels);
		if (!channel)
			return op_out_of_memory(err);
		if (open_channel(channel, plan, i ? i - 1 : OPD_CHANGES, cpu,
				 err) < 0)
			return -1;
		channels->count -= !channel->fds.count;
		if (!i && !channel->fds.count)
			break;
	}
	return 0;
}

static int open_all(opd_channels *channels, const struct plan *plan,
		    struct op_error *err)
{
	for (uint32_t cpu = 0; cpu < plan->cpu_limit; cpu++)
		if (open_cpu(channels, plan, cpu, err) < 0)
			return -1;
	return channels->count ? 0
			       : op_reject(err, "the process ended before it "
						"could be sampled");
}

static struct plan make_plan(const struct opd_attributes *attributes,
			     const struct op_settings *settings,
			     const opd_threads *threads)
{
	long max_chain = opd_perf_setting("max_stack", PERF_MAX_STACK_DEPTH);
	return (struct plan){ .attributes = attributes,
			      .settings = settings,
			      .threads = threads,
			      .cpu_limit = opd_machine_cpu_limit(),
			      .max_chain = (uint32_t)max_chain };
}

int opd_channels_open(opd_channels *channels,
		      const struct opd_attributes *attributes,
		      const struct op_settings *settings,
		      const opd_threads *threads, const struct op_log *log,
		      struct op_error *err)
{
	struct plan plan = make_plan(attributes, settings, threads);
	uint64_t wanted = ring_size(&plan, 0);
	while (open_all(channels, &plan, err) < 0) {
		opd_channels_close(channels);
		if (err->code != ENOBUFS)
			return -1;
		if (!(wanted >> ++plan.halvings))
			return op_advise(err, "Raise the limit on locked "
					      "memory (`ulimit -l`), "
					      "or end your other recordings.");
	}
	uint64_t got = ring_size(&plan, 0);
	/* Half of the usual size still leaves a wide margin. */
	if (got < wanted / 2)
		op_warn(log,
			"the limit on locked memory allows sample buffers of "
			"%" PRIu64 " KiB, not %" PRIu64
			"; if samples are lost, raise `ulimit -l`",
			got >> 10, wanted >> 10);
	return 0;
}

void opd_channels_close_cpu(opd_channels *channels, uint32_t cpu)
{
	size_t kept = 0;
	OP_EACH(channel, channels) {
		if (channel->stream.cpu == cpu)
			close_channel(channel);
		else
			channels->items[kept++] = *channel;
	}
	channels->count = kept;
}

int opd_channels_open_cpu(opd_channels *channels,
			  const struct opd_attributes *attributes,
			  const struct op_settings *settings,
			  const opd_threads *threads, uint32_t cpu,
			  struct op_error *err)
{
	struct plan plan = make_plan(attributes, settings, threads);
	uint64_t wanted = ring_size(&plan, 0);
	while (open_cpu(channels, &plan, cpu, err) < 0) {
		opd_channels_close_cpu(channels, cpu);
		if (err->code != ENOBUFS || !(wanted >> ++plan.halvings))
			return -1;
	}
	return 0;
}

struct opd_reading opd_channel_read(const struct opd_channel *channel)
{
	struct opd_reading total = { 0 };
	OP_EACH(fd, &channel->fds) {
		uint64_t values[3] = { 0 }; /* the count comes first */
		if (read(*fd, values, sizeof(values)) < 0)
			continue;
		total.running += values[1];
		total.lost += values[2];
	}
	return total;
}
