#include "daemon/perf/attributes.h"

#include "daemon/perf/stream.h"
#include "libop/cleanup.h"
#include "libop/clock.h"
#include "libop/file.h"

#include <inttypes.h>
#include <sched.h>
#include <sys/syscall.h>

/* With --unwind=fp, enough to step out of a function that has no frame. */
#define SMALL_STACK_SIZE 512
/* OProfile's usual cycle counts, taken as nanoseconds, would be too fast. */
#define SHORTEST_STAND_IN_PERIOD 250000

int opd_perf_open(const struct perf_event_attr *attr, pid_t tid, uint32_t cpu)
{
	return (int)syscall(SYS_perf_event_open, attr, tid, cpu, -1,
			    PERF_FLAG_FD_CLOEXEC);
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

static void explain_denial(struct op_error *err, int code, pid_t tid)
{
	long level = opd_perf_setting("paranoid", 2);
	long needed = tid < 0 ? 0 : 2;
	op_fail(err, code, "cannot sample %s",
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

void opd_perf_explain(struct op_error *err, int code, const char *name,
		      pid_t tid)
{
	if (is_denial(code)) {
		explain_denial(err, code, tid);
	} else if (code == ENOSYS) {
		op_reject(err, "this kernel has no perf_events");
		op_advise(err, "Build it with CONFIG_PERF_EVENTS=y.");
	} else if (code == ESRCH) {
		op_fail(err, code, "cannot sample process %d", (int)tid);
	} else if (code == EMFILE) {
		op_fail(err, code, "cannot open the event %s", name);
		op_advise(err,
			  "Each thread needs a few descriptors for each CPU: "
			  "raise `ulimit -Hn`, or sample the whole system.");
	} else if (is_unsupported(code)) {
		op_reject(err, "this machine cannot sample the event %s", name);
		op_advise(err,
			  "Most virtual machines have no hardware counters; "
			  "cpu-clock works on every Linux since 4.1.");
	} else {
		op_fail(err, code, "cannot open the event %s", name);
	}
}

/* Returns 0 if the kernel grants @attr, else its errno. */
static int try_open(const struct perf_event_attr *attr, pid_t tid)
{
	int cpu = sched_getcpu();
	OP_AUTO_CLOSE int fd = opd_perf_open(attr, tid, OP_MAX(cpu, 0));
	return fd < 0 ? errno : 0;
}

static int settle_changes(struct perf_event_attr *attr,
			  const struct perf_event_attr *common, pid_t tid,
			  struct op_error *err)
{
	*attr = *common;
	attr->type = PERF_TYPE_SOFTWARE;
	attr->config = PERF_COUNT_SW_DUMMY;
	attr->sample_type = OPD_CHANGE_FIELDS;
	attr->sample_id_all = attr->exclude_kernel = 1;
	attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task =
		1;
	attr->read_format = OPD_FORMAT_LOST;
	int code = try_open(attr, tid);
	if (code == EINVAL) {
		attr->read_format = 0;
		code = try_open(attr, tid);
	}
	if (code)
		opd_perf_explain(err, code, "cpu-clock", tid);
	return code ? -1 : 0;
}

static void ask_for_stacks(struct perf_event_attr *attr,
			   const struct op_settings *settings)
{
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	/* Recent kernels want this said, or else the right to see kernel code.
	 */
	attr->exclude_callchain_kernel = attr->exclude_kernel;
	attr->sample_regs_user = opd_unwind_register_mask();
	if (!attr->sample_regs_user)
		return;
	attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	bool by_cfi = settings->unwind == OP_UNWIND_CFI;
	uint32_t usual = by_cfi ? OP_DEFAULT_STACK_SIZE : SMALL_STACK_SIZE;
	attr->exclude_callchain_user = by_cfi;
	attr->sample_stack_user =
		((settings->stack_size ? settings->stack_size : usual) + 7) &
		~7U;
}

/* Fill in @attr, which has the common fields, and @event from @spec. */
static void describe(const struct op_event_spec *spec,
		     const struct op_settings *settings,
		     struct perf_event_attr *attr, struct op_event *event)
{
	bool timer = op_event_is_timer(spec->type);
	uint32_t frequency = settings->frequency ? settings->frequency
						 : OP_DEFAULT_FREQUENCY;
	*event = (struct op_event){
		.name = spec->type->name,
		.description = spec->type->description,
		.count = !spec->count && timer ? OP_SECOND / frequency
					       : spec->count,
		.frequency = spec->count ? 0 : frequency,
		.unit_mask = spec->unit_mask,
		.flags = (spec->kernel ? OP_EVENT_KERNEL : 0) |
			 (spec->user ? OP_EVENT_USER : 0) |
			 (timer ? OP_EVENT_TIMER : 0),
	};
	attr->type = spec->type->perf_type;
	attr->config = spec->type->perf_config;
	attr->freq = !event->count;
	attr->sample_period = attr->freq ? frequency : event->count;
	attr->sample_type =
		OPD_SAMPLE_FIELDS | (attr->freq ? PERF_SAMPLE_PERIOD : 0);
	attr->exclude_kernel = !spec->kernel;
	attr->exclude_user = !spec->user;
	/* A timer ticks on in the idle task; hardware counters stop. */
	attr->exclude_idle = timer;
	if (settings->depth)
		ask_for_stacks(attr, settings);
}

static int settle_event(struct op_event_spec spec,
			const struct op_settings *settings, pid_t tid,
			struct perf_event_attr *attr, struct op_event *event,
			struct op_error *err)
{
	bool stand_in = false;
	for (;;) {
		describe(&spec, settings, attr, event);
		event->flags |= stand_in ? OP_EVENT_STAND_IN : 0;
		long fastest = opd_perf_setting("max_sample_rate", INT32_MAX);
		if (event->frequency > (uint64_t)fastest) {
			op_reject(err,
				  "%" PRIu64
				  " Hz is above the kernel's limit of %ld Hz",
				  event->frequency, fastest);
			return op_advise(err,
					 "Lower --frequency, or raise "
					 "kernel.perf_event_max_sample_rate.");
		}
		int code = try_open(attr, tid);
		if (!code)
			return 0;
		if (is_denial(code) && spec.kernel && spec.user) {
			spec.kernel = false;
		} else if (is_denial(code) && spec.kernel) {
			op_fail(err, code, "cannot sample kernel code");
			return op_advise(
				err, "Use sudo, or allow it with `sudo sysctl "
				     "kernel.perf_event_paranoid=1`.");
		} else if (is_unsupported(code) &&
			   op_event_is_cycles(spec.type)) {
			stand_in = true;
			spec.type = op_event_find("cpu-clock");
			if (spec.count)
				spec.count = OP_MAX(spec.count,
						    SHORTEST_STAND_IN_PERIOD);
		} else {
			opd_perf_explain(err, code, spec.type->name, tid);
			return -1;
		}
	}
}

static bool same_event(const struct op_event *a, const struct op_event *b)
{
	return a->name == b->name && a->count == b->count &&
	       a->unit_mask == b->unit_mask &&
	       !((a->flags ^ b->flags) & (OP_EVENT_KERNEL | OP_EVENT_USER));
}

int opd_attributes_settle(struct opd_attributes *attributes,
			  const struct op_settings *settings,
			  enum opd_target_kind kind, pid_t tid,
			  struct op_error *err)
{
	struct perf_event_attr common = {
		.size = sizeof(common),
		.disabled = 1,
		.inherit = kind != OPD_TARGET_SYSTEM,
		.enable_on_exec = kind == OPD_TARGET_COMMAND,
		.watermark = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
	if (settings->events.count > OP_MAX_EVENTS)
		return op_reject(err,
				 "at most %d events can be sampled at once",
				 OP_MAX_EVENTS);
	if (settle_changes(&attributes->changes, &common, tid, err) < 0)
		return -1;
	common.read_format = attributes->changes.read_format;

	attributes->event_count = 0;
	for (size_t i = 0; i < OP_MAX(settings->events.count, 1); i++) {
		const char *text = settings->events.count
					   ? settings->events.items[i]
					   : "default";
		struct op_event_spec spec;
		uint32_t next = attributes->event_count;
		struct op_event *event = &attributes->events[next];
		attributes->samples[next] = common;
		if (op_event_parse(text, &spec, err) < 0 ||
		    settle_event(spec, settings, tid,
				 &attributes->samples[next], event, err) < 0)
			return -1;
		/* The same event twice would double its counts in a report. */
		bool repeated = false;
		for (uint32_t earlier = 0; earlier < next; earlier++)
			repeated |=
				same_event(&attributes->events[earlier], event);
		attributes->event_count += !repeated;
	}
	return 0;
}
