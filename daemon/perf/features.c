#include "daemon/perf/features.h"

#include "daemon/unwind/unwind.h"

#include <sched.h>
#include <time.h>

/* PERF_FORMAT_LOST, which few toolchains' headers have yet. */
#define FORMAT_LOST (1U << 4)

void opd_features_use(struct perf_event_attr *attr, unsigned features)
{
	if (features & OPD_HAS_CHAIN_CHOICE)
		attr->exclude_callchain_kernel = attr->exclude_kernel;
	if (features & OPD_HAS_USER_STACK && opd_unwind_register_mask()) {
		attr->sample_type |=
			PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr->sample_regs_user = opd_unwind_register_mask();
	}
	if (features & OPD_HAS_DUMMY)
		attr->config = PERF_COUNT_SW_DUMMY;
	if (features & OPD_HAS_MMAP2)
		attr->mmap2 = 1;
	if (features & OPD_HAS_COMM_EXEC)
		attr->comm_exec = 1;
	if (features & OPD_HAS_CLOCK) {
		attr->use_clockid = 1;
		attr->clockid = CLOCK_MONOTONIC;
	}
	if (features & OPD_HAS_SWITCHES)
		attr->context_switch = 1;
	if (features & OPD_HAS_LOST)
		attr->read_format |= FORMAT_LOST;
	if (features & OPD_HAS_KSYMBOL)
		attr->ksymbol = 1;
	if (features & OPD_HAS_CGROUP)
		attr->cgroup = 1;
}

/*
 * An old kernel takes our larger struct as long as the fields that it does not
 * know are zero, so its E2BIG is one more way to refuse a feature.
 */
static const struct perf_event_attr plain = {
	.type = PERF_TYPE_SOFTWARE,
	.size = sizeof(plain),
	.config = PERF_COUNT_SW_CPU_CLOCK,
	.sample_type = PERF_SAMPLE_TIME,
	.disabled = 1,
	.exclude_kernel = 1,
	.sample_id_all = 1,
};

static int try_features(unsigned features, pid_t tid)
{
	struct perf_event_attr attr = plain;
	int cpu = sched_getcpu();
	opd_features_use(&attr, features);
	attr.sample_type |= attr.cgroup ? PERF_SAMPLE_CGROUP : 0;
	return opd_perf_try(&attr, tid, OP_MAX(cpu, 0));
}

int opd_features_probe(pid_t tid, struct op_error *err)
{
	unsigned features = OPD_ALL_FEATURES;
	if (try_features(features, tid) != 0) {
		int code = try_features(0, tid);
		if (code == EINVAL)
			return op_reject(err, "sampling needs the perf_events "
					      "of Linux 2.6.38 or later");
		if (code) {
			opd_perf_explain(err, code, "cpu-clock", &plain, tid);
			return -1;
		}
		/* On ourselves, as the target's end would pass for a refusal.
		 */
		for (unsigned one = 1; one < OPD_ALL_FEATURES; one <<= 1)
			if (try_features(one, OP_MIN(tid, 0)) != 0)
				features &= ~one;
	}
	if (!opd_unwind_register_mask())
		features &= ~OPD_HAS_USER_STACK;
	return (int)features;
}
