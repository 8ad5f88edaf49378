#include "daemon/perf/merge.h"

/* A sample with a stack copy, which is worth fetching ahead. */
#define LARGE_RECORD 512
/* Room is freed in such steps, as the kernel shares the tail's cache line. */
#define RELEASE_STEP 16384

struct heap {
	struct opd_merge_turn *turns;
	size_t count;
};

bool opd_merge_add(struct opd_merge *merge, struct opd_stream *stream)
{
	size_t total = merge->streams.count + 1;
	return OP_RESERVE(&merge->samples, total) &&
	       OP_RESERVE(&merge->changes, total) &&
	       OP_APPEND(&merge->streams, stream);
}

void opd_merge_release(struct opd_merge *merge)
{
	op_array_free(&merge->streams);
	op_array_free(&merge->samples);
	op_array_free(&merge->changes);
}

static void sift_down(struct heap *heap, size_t index)
{
	struct opd_merge_turn moving = heap->turns[index];
	for (size_t child; (child = 2 * index + 1) < heap->count;
	     index = child) {
		child += child + 1 < heap->count &&
			 heap->turns[child + 1].time < heap->turns[child].time;
		if (moving.time <= heap->turns[child].time)
			break;
		heap->turns[index] = heap->turns[child];
	}
	heap->turns[index] = moving;
}

static uint64_t soonest(const struct heap *heap)
{
	return heap->count ? heap->turns[0].time : UINT64_MAX;
}

/* Read the heap's first stream up to @limit, and give it its next turn. */
static void take_turn(struct opd_merge *merge, struct heap *heap,
		      uint64_t limit, struct opd_counter *counter)
{
	struct opd_stream *stream = heap->turns[0].stream;
	struct opd_record record;
	uint64_t time = 0;
	bool more;
	while ((more = opd_ring_peek(&stream->ring, merge->spare, &record)) &&
	       (time = opd_record_time(stream, &record)) <= limit) {
		if (record.size > LARGE_RECORD)
			opd_ring_prefetch_next(&stream->ring, &record);
		opd_record_apply(stream, &record, counter);
		opd_ring_consume(&stream->ring, &record);
		if (stream->ring.tail % RELEASE_STEP < record.size)
			opd_ring_release(&stream->ring);
		if (opd_record_is_mapping(&record) ||
		    record.type == PERF_RECORD_LOST)
			merge->await_mapping = false;
	}
	if (more)
		heap->turns[0].time = time;
	else
		heap->turns[0] = heap->turns[--heap->count];
	sift_down(heap, 0);
}

static void fill_heaps(struct opd_merge *merge, struct heap *samples,
		       struct heap *changes)
{
	merge->changes_pressing = false;
	OP_EACH(each, &merge->streams) {
		struct opd_stream *stream = *each;
		struct heap *heap =
			stream->event == OPD_CHANGES ? changes : samples;
		uint64_t waiting = opd_ring_refresh(&stream->ring);
		if (heap == changes && waiting > stream->ring.size / 8)
			merge->changes_pressing = true;
		stream->crowded |= waiting > stream->ring.size / 2;
		struct opd_record record;
		if (opd_ring_peek(&stream->ring, merge->spare, &record))
			heap->turns[heap->count++] = (struct opd_merge_turn){
				opd_record_time(stream, &record), stream
			};
	}
	for (size_t i = samples->count / 2; i--;)
		sift_down(samples, i);
	for (size_t i = changes->count / 2; i--;)
		sift_down(changes, i);
}

void opd_merge_drain(struct opd_merge *merge, uint64_t horizon,
		     struct opd_counter *counter)
{
	struct heap samples = { merge->samples.items, 0 };
	struct heap changes = { merge->changes.items, 0 };
	fill_heaps(merge, &samples, &changes);
	for (;;) {
		uint64_t next_change = soonest(&changes);
		uint64_t limit = OP_MIN(next_change, horizon);
		while (!merge->await_mapping && samples.count &&
		       soonest(&samples) <= limit)
			take_turn(merge, &samples, limit, counter);
		if (!changes.count || next_change > horizon)
			break;
		take_turn(merge, &changes, next_change, counter);
	}
	OP_EACH(stream, &merge->streams)
		opd_ring_release(&(*stream)->ring);
}
