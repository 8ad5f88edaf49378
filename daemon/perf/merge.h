/*
 * The order in which streams are read. Changes apply by time across all CPUs,
 * and each sample falls between the right two. Samples need no order among
 * themselves, so a stream is read in runs, whatever the number of CPUs.
 */
#ifndef OPD_PERF_MERGE_H
#define OPD_PERF_MERGE_H

#include "daemon/perf/stream.h"

struct opd_merge_turn {
	uint64_t time; /* of the stream's oldest record */
	struct opd_stream *stream;
};

/** A zeroed one has no streams. */
struct opd_merge {
	/** Borrowed; they must not move. */
	OP_ARRAY(struct opd_stream *) streams;
	/**
	 * Hold samples back until a mapping has been applied: those of a
	 * command's own exec come before its program is known.
	 */
	bool await_mapping;
	/** After a drain: a ring of changes was found over an eighth full. */
	bool changes_pressing;

	/* Private: two heaps, soonest first. */
	OP_ARRAY(struct opd_merge_turn) samples, changes;
	uint8_t spare[OPD_MAX_RECORD_SIZE];
};

OP_MUST_CHECK bool opd_merge_add(struct opd_merge *merge,
				 struct opd_stream *stream);

/**
 * Feed @counter the records made before @horizon, which the caller reads from
 * the clock first. Any record that one of those depends on is in its ring by
 * then, since the task that made it has gone on; later ones wait.
 */
void opd_merge_drain(struct opd_merge *merge, uint64_t horizon,
		     struct opd_counter *counter);

/** Forget the streams. */
void opd_merge_release(struct opd_merge *merge);

#endif
