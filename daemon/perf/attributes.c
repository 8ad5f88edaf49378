#include "daemon/perf/attributes.h"

#include "daemon/perf/stream.h"
#include "libop/clock.h"

#include <inttypes.h>
#include <sys/utsname.h>

/* With --unwind=fp, enough to step out of a function that has no frame. */
#define SMALL_STACK_SIZE 512
/* The kernel lets a larger copy fill a record, and overflows it with what
 * follows. */
#define ROOMY_STACK_SIZE 57344

static void ask_for_changes(struct perf_event_attr *attr, unsigned features)
{
	/* With no period, the timer is as quiet as the dummy event. */
	attr->type = PERF_TYPE_SOFTWARE;
	attr->config = PERF_COUNT_SW_CPU_CLOCK;
	attr->sample_type = OPD_CHANGE_FIELDS;
	attr->sample_id_all = attr->exclude_kernel = 1;
	attr->mmap = attr->comm = attr->task = 1;
	opd_features_use(attr, features & (OPD_HAS_DUMMY | OPD_HAS_MMAP2 |
					   OPD_HAS_COMM_EXEC | OPD_HAS_KSYMBOL |
					   OPD_HAS_CGROUP));
}

static void ask_for_stacks(struct perf_event_attr *attr,
			   const struct op_settings *settings,
			   unsigned features)
{
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	/* Recent kernels want the choice made, or the right to see their code.
	 */
	opd_features_use(
		attr, features & (OPD_HAS_CHAIN_CHOICE | OPD_HAS_USER_STACK));
	if (!(features & OPD_HAS_USER_STACK))
		return;
	bool by_cfi = settings->unwind == OP_UNWIND_CFI;
	uint32_t usual = by_cfi ? OP_DEFAULT_STACK_SIZE : SMALL_STACK_SIZE;
	attr->exclude_callchain_user =
		by_cfi && features & OPD_HAS_CHAIN_CHOICE;
	attr->sample_stack_user =
		((settings->stack_size ? settings->stack_size : usual) + 7) &
		~7U;
}

/* Fill in @attr, which has the common fields, and @event from @spec. */
static void describe(const struct op_event_spec *spec, uint32_t frequency,
		     struct perf_event_attr *attr, struct op_event *event)
{
	bool timer = op_event_is_timer(spec);
	*event = (struct op_event){
		.name = spec->name,
		.description = spec->description,
		.count = !spec->count && timer ? OP_SECOND / frequency
					       : spec->count,
		.frequency = spec->count ? 0 : frequency,
		.unit_mask = spec->unit_mask,
		.flags = (spec->kernel ? OP_EVENT_KERNEL : 0) |
			 (spec->user ? OP_EVENT_USER : 0) |
			 (timer ? OP_EVENT_TIMER : 0) |
			 (spec->stand_in ? OP_EVENT_STAND_IN : 0),
	};
	opd_perf_select(attr, spec, 0);
	attr->freq = !event->count;
	attr->sample_period = attr->freq ? frequency : event->count;
	attr->sample_type =
		OPD_SAMPLE_FIELDS | (attr->freq ? PERF_SAMPLE_PERIOD : 0);
	/* A timer ticks on in the idle task; hardware counters stop. */
	attr->exclude_idle = timer;
}

/* Returns the rate for an event that has no count. */
static int choose_frequency(const struct op_settings *settings,
			    struct op_error *err)
{
	/* It falls by itself on a slow machine; reaching it is throttled. */
	long fastest = opd_perf_setting("max_sample_rate", INT32_MAX);
	if (!settings->frequency)
		return (int)OP_MIN(OP_DEFAULT_FREQUENCY,
				   OP_MAX(fastest / 2, 1));
	if (settings->frequency <= (uint64_t)fastest)
		return (int)settings->frequency;
	op_reject(err, "%" PRIu32 " Hz is above the kernel's limit of %ld Hz",
		  settings->frequency, fastest);
	return op_advise(err, "Lower --frequency, or raise "
			      "kernel.perf_event_max_sample_rate.");
}

/* Settle the event after the last, whose spec and common fields are set. */
static int settle_event(struct opd_attributes *attributes,
			const struct op_settings *settings, pid_t tid,
			struct op_error *err)
{
	uint32_t next = attributes->event_count;
	struct op_event_spec *spec = &attributes->specs[next];
	struct perf_event_attr *attr = &attributes->samples[next];
	/* Tracepoints come in bursts, which a frequency would follow badly. */
	if (spec->codes->type == PERF_TYPE_TRACEPOINT && !spec->count)
		spec->count = 1;
	int frequency = spec->count ? 1 : choose_frequency(settings, err);
	if (frequency < 0)
		return -1;
	for (;;) {
		describe(spec, frequency, attr, &attributes->events[next]);
		if (settings->depth)
			ask_for_stacks(attr, settings, attributes->features);
		if (attributes->features & OPD_HAS_CGROUP &&
		    attr->sample_stack_user <= ROOMY_STACK_SIZE)
			attr->sample_type |= PERF_SAMPLE_CGROUP;
		int code = opd_perf_try_event(attr, spec, tid);
		if (!code)
			return 0;
		if (opd_perf_ask_less(spec, code, attr, tid, err) < 0)
			return -1;
	}
}

/* No request depends on it, so it cannot be tried. */
static bool tells_of_preemption(void)
{
	struct utsname system;
	return uname(&system) < 0 || strverscmp(system.release, "4.17") >= 0;
}

/* Add switches to the changes, and off-cpu as the last event. */
static int settle_waits(struct opd_attributes *attributes,
			const struct perf_event_attr *common,
			const struct op_settings *settings, pid_t tid,
			struct op_error *err)
{
	uint32_t last = attributes->event_count;
	if (!(attributes->features & OPD_HAS_SWITCHES))
		return op_reject(err, "--waits needs Linux 4.3 or later");
	if (last == OP_MAX_EVENTS)
		return op_reject(
			err, "--waits takes the place of one of the %d events",
			OP_MAX_EVENTS);
	opd_features_use(&attributes->changes, OPD_HAS_SWITCHES);
	attributes->changes.sample_type |= PERF_SAMPLE_TID;

	struct op_event_spec *spec = &attributes->specs[last];
	struct op_event *event = &attributes->events[last];
	if (op_event_parse("context-switches", NULL, spec, err) < 0)
		return -1;
	spec->count = 1;
	attributes->samples[last] = *common;
	if (settle_event(attributes, settings, tid, err) < 0)
		return -1;
	attributes->event_count++;
	*event = (struct op_event){
		.name = OP_OFF_CPU_NAME,
		.description = "Microseconds that threads waited",
		.count = OP_MICROSECOND,
		.flags = event->flags | OP_EVENT_TIMER | OP_EVENT_OFF_CPU,
	};
	/* A switch happens in the kernel, so in user code there are none. */
	if (!spec->kernel)
		event->flags |= OP_EVENT_NO_STACKS | OP_EVENT_NO_FUTEXES;
	if (!(attributes->features & OPD_HAS_USER_STACK))
		event->flags |= OP_EVENT_NO_FUTEXES;
	if (!tells_of_preemption())
		event->flags |= OP_EVENT_NO_PREEMPTION;
	return 0;
}

static bool same_event(const struct op_event *a, const struct op_event *b)
{
	return strcmp(a->name, b->name) == 0 && a->count == b->count &&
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
		.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING,
	};
	if (settings->events.count > OP_MAX_EVENTS)
		return op_reject(err,
				 "at most %d events can be sampled at once",
				 OP_MAX_EVENTS);
	int features = opd_features_probe(tid, err);
	if (features < 0)
		return -1;
	attributes->features = features;
	opd_features_use(&common, features & (OPD_HAS_CLOCK | OPD_HAS_LOST));
	attributes->changes = common;
	ask_for_changes(&attributes->changes, features);

	attributes->event_count = 0;
	for (size_t i = 0; i < OP_MAX(settings->events.count, 1); i++) {
		const char *text = settings->events.count
					   ? settings->events.items[i]
					   : "default";
		uint32_t next = attributes->event_count;
		struct op_event *event = &attributes->events[next];
		attributes->samples[next] = common;
		if (op_event_parse(text, NULL, &attributes->specs[next], err) <
			    0 ||
		    settle_event(attributes, settings, tid, err) < 0)
			return -1;
		/* The same event twice would double its counts in a report. */
		bool repeated = false;
		for (uint32_t earlier = 0; earlier < next; earlier++)
			repeated |=
				same_event(&attributes->events[earlier], event);
		attributes->event_count += !repeated;
	}
	return settings->waits
		       ? settle_waits(attributes, &common, settings, tid, err)
		       : 0;
}
