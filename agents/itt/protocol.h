/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * What a program shares with recorders: one memfd, which the program alone
 * writes. It never waits for a reader and knows of none, so any number of them
 * may come and go.
 *
 * The program announces the file by mapping a page of it as code, at the offset
 * ITT_DESCRIPTOR_STEP times its descriptor. The kernel tells recorders of that
 * mapping, and whose it is.
 *
 * The file is a struct itt_area, and then a ring of events for each thread.
 * Numbers are in the machine's order, times in CLOCK_MONOTONIC nanoseconds, and
 * counts wrap. Whatever a count covers is written before the count.
 */
#ifndef ITT_PROTOCOL_H
#define ITT_PROTOCOL_H

#include <stdint.h>

/* Another layout takes another name. */
#define ITT_FILE_NAME "opscope-tasks-1"
#define ITT_DESCRIPTOR_STEP 65536

/*
 * "DESCRIPTOR:INODE" of an inherited socket. The file is sent there before it
 * is announced, so that it outlasts a program that ends at once.
 */
#define ITT_SOCKET_VARIABLE "OPSCOPE_TASKS_SOCKET"

#define ITT_MAX_RINGS 1024
#define ITT_MAX_NAMES 16384
#define ITT_MAX_OPEN 256
#define ITT_PAUSE_LOG 8192
#define ITT_MAX_RING_EVENTS (UINT32_C(1) << 20)
#define ITT_RINGS_OFFSET (UINT64_C(5) << 20)

/*
 * Rings are overwritten by whole chunks. Each starts with ITT_THREAD and an
 * ITT_STILL_OPEN for each open task, so that reading can start there.
 */
#define ITT_CHUNK_EVENTS 4096

struct itt_header {
	uint64_t created;
	uint32_t ring_events; /* a power of two */
	uint32_t ring_count;
	uint32_t pause_count; /* odd while paused */
	uint32_t dropped;     /* calls of threads that could get no ring */
	uint32_t unused[10];
};

/** Events from `tail` up to `head` are whole. Each has its own cache line. */
struct itt_ring_state {
	uint32_t head, tail;
	uint32_t unused[14];
};

enum itt_name_kind {
	ITT_NAME_TASK,
	ITT_NAME_FRAME,
	ITT_NAME_THREAD,
};

/** Written before any event has its ID, and never changed. 0 is no name. */
struct itt_name {
	uint8_t kind;
	char text[255];
};

struct itt_area {
	struct itt_header header;
	struct itt_ring_state rings[ITT_MAX_RINGS];
	uint64_t pauses[ITT_PAUSE_LOG]; /* pause, resume, pause...; a ring */
	struct itt_name names[ITT_MAX_NAMES];
};

_Static_assert(sizeof(struct itt_area) <= ITT_RINGS_OFFSET, "rings follow it");

/*
 * A thread has a list of open tasks, oldest first, and its samples belong to
 * the last. Spans are frames and overlapped tasks, which any thread may end.
 */
enum itt_event_kind {
	ITT_NOTHING,
	ITT_THREAD,	/* its name; value: its ID and ITT_THREAD_* */
	ITT_STILL_OPEN, /* as the ITT_OPEN that it repeats, with that time */
	ITT_OPEN,	/* append to the list; value: ITT_LABEL_ONLY or 0 */
	ITT_CLOSE,	/* value: the place in the list */
	ITT_ABANDON,	/* likewise, but it has not ended */
	ITT_SPAN_BEGIN,
	ITT_SPAN_END, /* value: the duration */
};

#define ITT_THREAD_NEW (UINT64_C(1) << 32)
#define ITT_THREAD_IGNORED (UINT64_C(1) << 33)
#define ITT_LABEL_ONLY 1 /* a span gives its count and duration */

#define ITT_MAX_VALUE ((UINT64_C(1) << 47) - 1)

struct itt_event {
	uint64_t time;
	uint64_t word; /* from the top: value, name (14 bits), kind (3) */
};

static inline uint64_t itt_word(enum itt_event_kind kind, uint32_t name,
				uint64_t value)
{
	return value << 17 | (uint64_t)name << 3 | kind;
}

static inline enum itt_event_kind itt_kind_of(struct itt_event event)
{
	return event.word & 7;
}

static inline uint32_t itt_name_of(struct itt_event event)
{
	return event.word >> 3 & (ITT_MAX_NAMES - 1);
}

static inline uint64_t itt_value_of(struct itt_event event)
{
	return event.word >> 17;
}

static inline uint64_t itt_ring_offset(uint32_t ring, uint32_t ring_events)
{
	return ITT_RINGS_OFFSET +
	       (uint64_t)ring * ring_events * sizeof(struct itt_event);
}

#endif
