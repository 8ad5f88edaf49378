#include "daemon/perf/open.h"

#include "daemon/machine.h"
#include "libop/cleanup.h"
#include "libop/events/catalogue.h"
#include "libop/file.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>

/* OProfile's usual cycle counts, taken as nanoseconds, would be too fast. */
#define SHORTEST_STAND_IN_PERIOD 250000
#define HIGHEST_PRECISION 3

int opd_perf_open(const struct perf_event_attr *attr, pid_t tid, int cpu)
{
	/* The flag for this needs Linux 3.14, and nothing forks meanwhile. */
	int fd = (int)syscall(SYS_perf_event_open, attr, tid, cpu, -1, 0UL);
	if (fd >= 0)
		fcntl(fd, F_SETFD, FD_CLOEXEC);
	return fd;
}

int opd_perf_try(const struct perf_event_attr *attr, pid_t tid, int cpu)
{
	OP_AUTO_CLOSE int fd = opd_perf_open(attr, tid, cpu);
	return fd < 0 ? errno : 0;
}

void opd_allow_many_descriptors(void)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

long opd_perf_setting(const char *name, long otherwise)
{
	char path[80], line[32];
	snprintf(path, sizeof(path), "/proc/sys/kernel/perf_event_%s", name);
	const char *text = op_file_read_line(path, line, sizeof(line));
	return *text ? strtol(text, NULL, 10) : otherwise;
}

static bool is_denial(int code)
{
	return code == EACCES || code == EPERM;
}

static bool is_unsupported(int code)
{
	return code == ENOENT || code == EOPNOTSUPP || code == ENODEV ||
	       code == EINVAL;
}

static const char *verb_for(const struct perf_event_attr *attr)
{
	return attr->sample_type ? "sample" : "count";
}

void opd_perf_select(struct perf_event_attr *attr,
		     const struct op_event_spec *spec, uint32_t index)
{
	const struct op_event_code *code = &spec->codes[index];
	attr->type = code->type;
	attr->config = code->config[0];
	attr->config1 = code->config[1];
	attr->config2 = code->config[2];
	attr->precise_ip = code->precision;
	attr->exclude_kernel = !spec->kernel;
	attr->exclude_user = !spec->user;
}

int opd_perf_open_event(const struct perf_event_attr *attr,
			const struct op_event_spec *spec, pid_t tid, int cpu)
{
	struct perf_event_attr chosen = *attr;
	int fd = -1;
	errno = ENOENT;
	for (uint32_t i = 0; i < spec->code_count && fd < 0 && errno == ENOENT;
	     i++) {
		opd_perf_select(&chosen, spec, i);
		fd = opd_perf_open(&chosen, tid, cpu);
	}
	return fd;
}

/* Try @attr on each CPU, ours first, and leave the one that took it in @cpu. */
static int try_anywhere(const struct perf_event_attr *attr, pid_t tid, int *cpu)
{
	*cpu = sched_getcpu();
	int code = *cpu < 0 ? ENOENT : opd_perf_try(attr, tid, *cpu);
	int limit = code == ENOENT ? (int)opd_machine_cpu_limit() : 0;
	for (int other = 0; other < limit && code == ENOENT; other++) {
		*cpu = other;
		code = opd_perf_try(attr, tid, other);
		code = code == ENODEV ? ENOENT : code; /* it is offline */
	}
	return code;
}

static int try_code(struct perf_event_attr attr, struct op_event_spec *spec,
		    uint32_t index, pid_t tid)
{
	int cpu;
	spec->codes[index].precision = 0;
	opd_perf_select(&attr, spec, index);
	int code = try_anywhere(&attr, tid, &cpu);
	if (code || !attr.sample_period || !op_event_is_hardware(spec))
		return code;
	attr.precise_ip = HIGHEST_PRECISION;
	while (attr.precise_ip && opd_perf_try(&attr, tid, cpu))
		attr.precise_ip--;
	spec->codes[index].precision = attr.precise_ip;
	return 0;
}

int opd_perf_try_event(const struct perf_event_attr *attr,
		       struct op_event_spec *spec, pid_t tid)
{
	int result = ENOENT;
	for (uint32_t i = 0; i < spec->code_count; i++) {
		int code = try_code(*attr, spec, i, tid);
		if (code && code != ENOENT)
			return code;
		result = code ? result : 0;
	}
	return result;
}

/* A generic event with its PMU's number, which ARM takes from Linux 6.6 on. */
static bool names_its_pmu(const struct op_event_spec *spec)
{
	const struct op_event_code *code = spec->codes;
	return (code->type == PERF_TYPE_HARDWARE ||
		code->type == PERF_TYPE_HW_CACHE) &&
	       code->config[0] >> 32;
}

static int become_timer(struct op_event_spec *spec, struct op_error *err)
{
	struct op_event_spec timer;
	if (op_event_parse("cpu-clock", NULL, &timer, err) < 0)
		return -1;
	timer.count =
		spec->count ? OP_MAX(spec->count, SHORTEST_STAND_IN_PERIOD) : 0;
	timer.kernel = spec->kernel;
	timer.user = spec->user;
	timer.mask_given = spec->mask_given;
	timer.modes_given = spec->modes_given;
	timer.stand_in = true;
	*spec = timer;
	return 0;
}

int opd_perf_ask_less(struct op_event_spec *spec, int code,
		      const struct perf_event_attr *attr, pid_t tid,
		      struct op_error *err)
{
	/* Without kernel code, most tracepoints would just stay silent. */
	bool needs_kernel = spec->codes->type == PERF_TYPE_TRACEPOINT;
	if (is_denial(code) && spec->kernel && spec->user && !needs_kernel) {
		spec->kernel = false;
		spec->modes_given = true;
		return 0;
	}
	if (is_denial(code) && spec->kernel && tid >= 0 && geteuid() != 0) {
		op_fail(err, code, "cannot %s kernel code", verb_for(attr));
		return op_advise(err, "Use sudo, or allow it with `sudo sysctl "
				      "kernel.perf_event_paranoid=1`.");
	}
	if (is_unsupported(code) && names_its_pmu(spec)) {
		spec->codes->config[0] &= UINT32_MAX;
		spec->code_count = 1;
		return 0;
	}
	if (is_unsupported(code) && op_event_is_cycles(spec))
		return become_timer(spec, err);
	opd_perf_explain(err, code, spec->name, attr, tid);
	return -1;
}

static void explain_denial(struct op_error *err, int code, const char *verb,
			   pid_t tid)
{
	long level = opd_perf_setting("paranoid", 2);
	long needed = tid < 0 ? 0 : 2;
	op_fail(err, code, "cannot %s %s", verb,
		tid < 0 ? "the whole system" : "that program");
	if (geteuid() == 0)
		op_advise(err, "perf_event_open is blocked even for root. In a "
			       "container, "
			       "grant CAP_PERFMON or CAP_SYS_ADMIN and allow "
			       "that call.");
	else if (level > needed)
		op_advise(err,
			  "kernel.perf_event_paranoid is %ld. Use sudo, or "
			  "allow it with "
			  "`sudo sysctl kernel.perf_event_paranoid=%ld`.",
			  level, needed);
	else
		op_advise(err, "Another user's process, or a sandbox, is in "
			       "the way. Use sudo.");
}

static bool is_countable(const char *name)
{
	struct perf_event_attr attr = { .size = sizeof(attr), .disabled = 1 };
	struct op_event_spec spec;
	struct op_error ignored;
	if (op_event_parse(name, NULL, &spec, &ignored) < 0)
		return false;
	spec.kernel = false;
	return opd_perf_try_event(&attr, &spec, 0) == 0;
}

static void explain_absence(struct op_error *err, const char *name,
			    const char *verb)
{
	op_reject(err, "this machine cannot %s the event %s", verb, name);
	op_events_suggest(name, NULL, is_countable, err);
	if (strchr(name, '/'))
		op_advise(err, "Some PMUs can only count, for the whole system "
			       "and both modes: `ocount -s`.");
	else if (!is_countable("cycles"))
		op_advise(err, "It has no hardware counters, as is usual in a "
			       "virtual machine; software events such as "
			       "cpu-clock and page-faults work everywhere.");
}

void opd_perf_explain(struct op_error *err, int code, const char *name,
		      const struct perf_event_attr *attr, pid_t tid)
{
	const char *verb = verb_for(attr);
	if (is_denial(code)) {
		explain_denial(err, code, verb, tid);
	} else if (code == ENOSYS) {
		op_reject(err, "this kernel has no perf_events");
		op_advise(err, "Build it with CONFIG_PERF_EVENTS=y.");
	} else if (code == ESRCH) {
		op_fail(err, code, "cannot %s process %d", verb, (int)tid);
	} else if (is_unsupported(code)) {
		explain_absence(err, name, verb);
	} else {
		op_fail(err, code, "cannot open the event %s", name);
	}
	if (code == EMFILE)
		op_advise(err,
			  "Each thread needs a few descriptors: raise "
			  "`ulimit -Hn`, or %s the whole system.",
			  verb);
}
