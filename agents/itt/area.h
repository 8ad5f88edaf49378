/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The writing side of the shared file. Hold itt_mutex, except where noted. */
#ifndef ITT_AREA_H
#define ITT_AREA_H

#include "agents/itt/protocol.h"

#include <stdbool.h>

/* Half a second of a million tasks a second, where address space allows. */
#define ITT_RING_EVENTS \
	(sizeof(void *) == 8 ? ITT_MAX_RING_EVENTS : ITT_MAX_RING_EVENTS / 8)
#define ITT_RING_CHUNKS (ITT_RING_EVENTS / ITT_CHUNK_EVENTS)

/** One thread writes to it, with no lock. */
struct itt_ring {
	struct itt_event *events; /* NULL if it is not mapped */
	struct itt_ring_state *state;
	uint32_t head, tail;
	uint64_t chunk_times[ITT_RING_CHUNKS];
};

/** Map the next ring of the file, which is made and announced if need be. */
bool itt_area_add_ring(struct itt_ring *ring);
void itt_area_remove_ring(struct itt_ring *ring);

/** Make room for the chunk at the head. Needs no lock. */
void itt_ring_start_chunk(struct itt_ring *ring, uint64_t now);

/** Keep a copy of @name for good, and return its ID; 0 if there is no room. */
uint32_t itt_area_add_name(const struct itt_name *name);

/** Once @for_good, later calls change nothing. */
void itt_area_pause(bool paused, bool for_good);

/** Count a call that was not recorded. Needs no lock. */
void itt_area_count_dropped(void);

/** In a child: let go of the parent's file. Names and a pause carry over. */
void itt_area_leave(void);

#endif
