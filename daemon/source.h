/* A kernel interface that yields samples. It feeds one opd_counter. */
#ifndef OPD_SOURCE_H
#define OPD_SOURCE_H

#include "daemon/collector.h"
#include "daemon/counter.h"
#include "libop/event.h"

/** The first member of each kind of source. */
struct opd_source {
	/** The events as they were granted; owned by the source. */
	struct op_event events[OP_MAX_EVENTS];
	uint32_t event_count;
	/** Where the samples were taken, unless that is here; else NULL. */
	const struct op_machine *machine;
	/** For a capture, which has no enable() and no wait(): it is used up.
	 */
	bool exhausted;

	int (*enable)(struct opd_source *source, bool on, struct op_error *err);

	/**
	 * Sleep until there is work for drain(), one of @watched is ready or
	 * @timeout_ms has passed. Returns how many of @watched are ready.
	 */
	int (*wait)(struct opd_source *source, struct pollfd *watched,
		    size_t count, int timeout_ms, struct op_error *err);

	/** Count all samples and losses so far. */
	void (*drain)(struct opd_source *source);

	void (*destroy)(struct opd_source *source);
};

/** perf_events, with sampling off. @counter must outlive the source. */
struct opd_source *opd_perf_source_create(struct opd_counter *counter,
					  struct opd_target target,
					  const struct op_log *log,
					  struct op_error *err);

/** /dev/oprofile, with sampling off. It may change @counter's settings. */
struct opd_source *opd_driver_source_create(struct opd_counter *counter,
					    const struct op_log *log,
					    struct op_error *err);

/** Likewise for its capture at @path. Each drain() counts one more piece. */
struct opd_source *opd_capture_source_create(struct opd_counter *counter,
					     const char *path,
					     struct op_error *err);

#endif
