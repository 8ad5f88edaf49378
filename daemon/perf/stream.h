/*
 * Streams of perf_events records, and their decoding. Each CPU has one stream
 * of samples for each event, so a sample need not say where it is from, and
 * one stream of changes: mappings, forks, execs and exits.
 */
#ifndef OPD_PERF_STREAM_H
#define OPD_PERF_STREAM_H

#include "daemon/counter.h"
#include "daemon/perf/ring.h"

/* In every sample; and, less the address, at the end of every change. */
#define OPD_SAMPLE_FIELDS (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)
#define OPD_CHANGE_FIELDS PERF_SAMPLE_TIME
/* The event of a stream of changes. */
#define OPD_CHANGES OP_NONE
#define OPD_UNSEEN_UNIT 256

struct opd_stream {
	struct opd_ring ring;
	uint32_t event, cpu;
	uint64_t sample_type; /* as in the event's attributes */
	uint64_t period;      /* unless each sample has its own */
	uint32_t max_chain;   /* the kernel cuts its chains to this */
	/* What a sample's weight lacks, in parts of OPD_UNSEEN_UNIT of it. */
	uint32_t unseen;
	uint64_t clock_offset; /* from its records' times to CLOCK_MONOTONIC */
	bool execs_unmarked;   /* they look like any renaming */
	bool stops; /* its samples are of threads that leave the CPU */
	uint64_t throttled_since;
	bool crowded;	  /* it was found nearly full, so records may be lost */
	uint64_t full_at; /* with --waits, its head when it was last found full
			   */
	/* Lost records: as the ring has reported them, and as accounted for. */
	uint64_t lost_reported, lost_counted;
};

/** When @record was made; 0 if it need not wait for its turn. */
static inline uint64_t opd_record_time(const struct opd_stream *stream,
				       const struct opd_record *record)
{
	struct op_cursor in = record->body;
	if (stream->event == OPD_CHANGES)
		op_cursor_seek(&in, in.size - sizeof(uint64_t));
	else if (record->type == PERF_RECORD_SAMPLE)
		op_read_bytes(&in, 2 * sizeof(uint64_t)); /* address, IDs */
	else
		return 0;
	return op_read_u64(&in) + stream->clock_offset;
}

static inline bool opd_record_is_mapping(const struct opd_record *record)
{
	return record->type == PERF_RECORD_MMAP2 ||
	       record->type == PERF_RECORD_MMAP;
}

/** Count a sample, or apply any other record. */
void opd_record_apply(struct opd_stream *stream,
		      const struct opd_record *record,
		      struct opd_counter *counter);

/** Account for the losses of @stream, which are @total so far. */
void opd_stream_note_lost(struct opd_stream *stream, uint64_t total,
			  struct opd_counter *counter);

#endif
