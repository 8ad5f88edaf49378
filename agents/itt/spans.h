/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Open frames and overlapped tasks, which any thread may end. No locks. */
#ifndef ITT_SPANS_H
#define ITT_SPANS_H

#include "agents/itt/client.h"
#include "agents/itt/thread.h"

struct itt_span {
	uint64_t begin;
	struct itt_thread *owner; /* whose samples it labels, or NULL */
	uint32_t name;
};

/** A hash that is never 0. @id may be NULL. */
uint64_t itt_span_key(enum itt_name_kind kind, const struct itt_string *domain,
		      const struct itt_id *id);

bool itt_span_is_open(uint64_t key);

/** Where the table is crowded, it replaces an old one, which never ends. */
void itt_span_add(uint64_t key, struct itt_span span);

/** Move it into @span. False if it is not open. */
bool itt_span_take(uint64_t key, struct itt_span *span);

#endif
