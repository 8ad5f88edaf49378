/*
 * Reading one perf_events ring, and the only code that touches its head and
 * tail. Records are decoded where they lie, unless they wrap around the end.
 */
#ifndef OPD_PERF_RING_H
#define OPD_PERF_RING_H

#include "libop/cursor.h"

#include <linux/perf_event.h>

/* A record's size is a 16-bit field. */
#define OPD_MAX_RECORD_SIZE 65536

/** Borrows its memory. */
struct opd_ring {
	struct perf_event_mmap_page *control;
	const uint8_t *data;
	uint64_t size; /* a power of two */
	uint64_t head, tail;
};

struct opd_record {
	uint32_t type;
	uint16_t misc, size;
	struct op_cursor body; /* what follows the header */
};

uint64_t opd_page_size(void);

/** Map @size bytes, a power of two pages, of the event @fd. Sets errno. */
OP_MUST_CHECK int opd_ring_map(struct opd_ring *ring, int fd, uint64_t size);

/** Undo that. Accepts a zeroed ring. */
void opd_ring_unmap(struct opd_ring *ring);

/** Learn of new records. Returns how many bytes are waiting. */
static inline uint64_t opd_ring_refresh(struct opd_ring *ring)
{
	/* Acquire: the records below the head are complete. */
	ring->head =
		__atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
	return ring->head - ring->tail;
}

/**
 * Look at the oldest record; false if there is none. It is valid until it is
 * consumed or @spare, of OPD_MAX_RECORD_SIZE bytes, is used again. A size that
 * cannot be right discards all that is waiting.
 */
__attribute__((always_inline)) static inline bool
opd_ring_peek(struct opd_ring *ring, uint8_t *spare, struct opd_record *record)
{
	uint64_t waiting = OP_MIN(ring->head - ring->tail, ring->size);
	if (!waiting)
		return false;
	size_t start = ring->tail & (ring->size - 1);
	size_t before_end = ring->size - start;
	/* Records are multiples of 8 bytes, so a header never wraps. */
	struct op_cursor in =
		op_cursor_over(ring->data + start, OP_MIN(before_end, waiting),
			       OP_HOST_BIG_ENDIAN);
	record->type = op_read_u32(&in);
	record->misc = op_read_u16(&in);
	record->size = op_read_u16(&in);
	if (in.failed || record->size < in.position || record->size > waiting) {
		ring->tail = ring->head;
		return false;
	}
	if (record->size > before_end) {
		memcpy(spare, ring->data + start, before_end);
		memcpy(spare + before_end, ring->data,
		       record->size - before_end);
		in.bytes = spare;
	}
	record->body =
		op_cursor_over(in.bytes + in.position,
			       record->size - in.position, OP_HOST_BIG_ENDIAN);
	return true;
}

/** Start fetching what matters in a sample like @record that follows it. */
static inline void opd_ring_prefetch_next(const struct opd_ring *ring,
					  const struct opd_record *record)
{
	uint64_t next = ring->tail + record->size, mask = ring->size - 1;
	/* Its fields and innermost frames, and the copy's size at its end. */
	for (uint64_t ahead = 0; ahead < 1536; ahead += 64)
		__builtin_prefetch(ring->data + ((next + ahead) & mask));
	__builtin_prefetch(ring->data + ((next + record->size - 8) & mask));
}

static inline void opd_ring_consume(struct opd_ring *ring,
				    const struct opd_record *record)
{
	ring->tail += record->size;
	/* With many rings read in turn, the hardware does not see this coming.
	 */
	__builtin_prefetch(ring->data +
			   ((ring->tail + 128) & (ring->size - 1)));
}

/** Give the consumed records' room back to the kernel. */
static inline void opd_ring_release(struct opd_ring *ring)
{
	/* Release: we have finished reading them. */
	__atomic_store_n(&ring->control->data_tail, ring->tail,
			 __ATOMIC_RELEASE);
}

#endif
