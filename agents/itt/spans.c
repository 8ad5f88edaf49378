/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "agents/itt/spans.h"

#include "agents/itt/support.h"

#define SETS 4096
#define WAYS 16

/* What a slot's key is while it holds no span; real keys have the top bit. */
enum {
	FREE,
	CHANGING
};

static struct set {
	uint64_t keys[WAYS];
	struct itt_span spans[WAYS];
} __attribute__((aligned(64))) sets[SETS];

uint64_t itt_span_key(enum itt_name_kind kind, const struct itt_string *domain,
		      const struct itt_id *id)
{
	uint64_t hash = itt_mix(kind, (uintptr_t)domain);
	for (size_t i = 0; i < ITT_COUNT_OF(id->parts); i++)
		hash = itt_mix(hash, id ? id->parts[i] : 0);
	return hash | UINT64_C(1) << 63;
}

/* The way of @set with @key, or WAYS. */
static unsigned find(struct set *set, uint64_t key)
{
	unsigned way = 0;
	while (way < WAYS && ITT_LOAD(set->keys[way]) != key)
		way++;
	return way;
}

static bool seize(struct set *set, unsigned way, uint64_t key)
{
	return way < WAYS && key != CHANGING &&
	       __atomic_compare_exchange_n(&set->keys[way], &key, CHANGING,
					   false, __ATOMIC_ACQUIRE,
					   __ATOMIC_RELAXED);
}

bool itt_span_is_open(uint64_t key)
{
	return find(&sets[key % SETS], key) < WAYS;
}

void itt_span_add(uint64_t key, struct itt_span span)
{
	struct set *set = &sets[key % SETS];
	for (int tries = 0; tries < WAYS; tries++) {
		unsigned way = find(set, FREE);
		uint64_t former = FREE;
		if (way == WAYS) {
			way = key / SETS % WAYS;
			former = ITT_LOAD(set->keys[way]);
		}
		if (seize(set, way, former)) {
			set->spans[way] = span;
			ITT_STORE(set->keys[way], key);
			return;
		}
	}
}

bool itt_span_take(uint64_t key, struct itt_span *span)
{
	struct set *set = &sets[key % SETS];
	unsigned way = find(set, key);
	if (!seize(set, way, key))
		return false;
	*span = set->spans[way];
	ITT_STORE(set->keys[way], FREE);
	return true;
}
