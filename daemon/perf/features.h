/*
 * What perf_events has gained since Linux 2.6.38. Each feature is tried, as
 * vendors backport them and architectures got them at different times.
 */
#ifndef OPD_PERF_FEATURES_H
#define OPD_PERF_FEATURES_H

#include "daemon/perf/open.h"

enum opd_feature {
	OPD_HAS_CHAIN_CHOICE = 1 << 0, /* 3.7: exclude_callchain_* */
	OPD_HAS_USER_STACK = 1 << 1,   /* 3.7 on x86: registers and stack */
	OPD_HAS_DUMMY = 1 << 2,	       /* 3.12: an event that never fires */
	OPD_HAS_MMAP2 = 1 << 3,	       /* 3.16: mappings name their inode */
	OPD_HAS_COMM_EXEC = 1 << 4, /* 3.16: an exec is told from a renaming */
	OPD_HAS_CLOCK = 1 << 5,	    /* 4.1: times by CLOCK_MONOTONIC */
	OPD_HAS_LOST = 1 << 6,	    /* 6.0: read() tells of unreported losses */
	OPD_HAS_SWITCHES = 1 << 7,  /* 4.3: records of context switches */
	OPD_HAS_KSYMBOL = 1 << 8,   /* 5.1: records of BPF programs' names */
	OPD_HAS_CGROUP = 1 << 9,    /* 5.7: records and IDs of cgroups */
	OPD_ALL_FEATURES = (1 << 10) - 1
};

/** Set the fields of @attr that use @features, of enum opd_feature. */
void opd_features_use(struct perf_event_attr *attr, unsigned features);

/**
 * Returns the features that the kernel has; fails if it lets nothing sample
 * @tid, or with -1 the whole system.
 */
OP_MUST_CHECK int opd_features_probe(pid_t tid, struct op_error *err);

#endif
