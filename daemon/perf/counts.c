#include "daemon/perf/counts.h"

#include "libop/events/sysfs.h"

#include <sys/ioctl.h>
#include <unistd.h>

static int grant(struct op_event_spec *spec, const struct perf_event_attr *attr,
		 const opd_spots *spots, struct op_error *err)
{
	for (size_t i = 0;;) {
		pid_t tid = spots->items[i].tid;
		int code = opd_perf_try_event(attr, spec, tid);
		if (!code)
			return 0;
		if (code == ESRCH && i + 1 < spots->count)
			i++;
		else if (opd_perf_ask_less(spec, code, attr, tid, err) < 0)
			return -1;
	}
}

/* A thread moves between kinds of core, so it takes every code. */
static int open_count(struct opd_count *count, struct perf_event_attr attr,
		      const struct op_event_spec *spec, struct op_error *err)
{
	for (uint32_t i = 0; i < spec->code_count; i++) {
		opd_perf_select(&attr, spec, i);
		int fd = opd_perf_open(&attr, count->spot.tid, count->spot.cpu);
		if (fd >= 0) {
			count->fds[count->fd_count++] = fd;
		} else if (!opd_perf_is_absent(errno)) {
			opd_perf_explain(err, errno, spec->name, &attr,
					 count->spot.tid);
			return -1;
		}
	}
	return 0;
}

int opd_counts_add(struct opd_counts *counts, const char *text,
		   const opd_spots *spots, struct op_error *err)
{
	static const struct op_event_syntax syntax = { .countless = true };
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED |
			       PERF_FORMAT_TOTAL_TIME_RUNNING,
		.disabled = 1,
		.inherit = counts->inherit,
		.enable_on_exec = counts->on_exec,
	};
	if (counts->event_count == OP_MAX_EVENTS || !spots->count)
		return op_reject(err, "there is nothing more to count with");
	struct op_event_spec *spec = &counts->events[counts->event_count];
	if (op_event_parse(text, &syntax, spec, err) < 0 ||
	    grant(spec, &attr, spots, err) < 0)
		return -1;
	size_t before = counts->counts.count;
	OP_EACH(spot, spots) {
		/* The CPUs that share a PMU would each give its whole count. */
		if (*spec->cpus && !op_ranges_have(spec->cpus, spot->cpu))
			continue;
		struct opd_count *count = OP_PUSH(&counts->counts);
		if (!count)
			return op_out_of_memory(err);
		count->event = counts->event_count;
		count->spot = *spot;
		if (open_count(count, attr, spec, err) < 0)
			return -1;
		counts->counts.count -= !count->fd_count;
	}
	if (counts->counts.count == before)
		return op_reject(
			err, "none of the chosen CPUs or threads can count %s",
			spec->name);
	counts->event_count++;
	return 0;
}

int opd_counts_start(struct opd_counts *counts, struct op_error *err)
{
	OP_EACH(count, &counts->counts)
		for (uint32_t i = 0; i < count->fd_count && !counts->on_exec;
		     i++)
			if (ioctl(count->fds[i], PERF_EVENT_IOC_ENABLE, 0) < 0)
				return op_fail(err, errno,
					       "cannot start counting");
	return 0;
}

static int read_count(struct opd_count *count)
{
	struct opd_amount total = { 0 }, part;
	for (uint32_t i = 0; i < count->fd_count; i++) {
		if (read(count->fds[i], &part, sizeof(part)) < 0)
			return -1;
		/* The kinds of core divide one and the same time. */
		total.value += part.value;
		total.running += part.running;
		total.enabled = OP_MAX(total.enabled, part.enabled);
	}
	struct opd_amount *latest = &count->latest;
	latest->value = total.value - count->total.value;
	latest->enabled = total.enabled - count->total.enabled;
	latest->running =
		OP_MIN(total.running - count->total.running, latest->enabled);
	if (latest->running && latest->running < latest->enabled)
		latest->value = (uint64_t)((double)latest->value *
					   (double)latest->enabled /
					   (double)latest->running);
	count->total = total;
	return 0;
}

int opd_counts_read(struct opd_counts *counts, struct op_error *err)
{
	OP_EACH(count, &counts->counts)
		if (read_count(count) < 0)
			return op_fail(err, errno,
				       "cannot read the count of %s",
				       counts->events[count->event].name);
	return 0;
}

void opd_counts_close(struct opd_counts *counts)
{
	OP_EACH(count, &counts->counts)
		while (count->fd_count)
			close(count->fds[--count->fd_count]);
	op_array_free(&counts->counts);
}
