/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "agents/itt/spans.h"

#include "agents/itt/support.h"

#define SETS 4096
#define WAYS 16

/* What a slot's tag is while it holds no span; real tags have the top bit. */
enum {
	FREE,
	CHANGING
};

static struct set {
	uintptr_t tags[WAYS];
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

/* As much of a key as every machine can change at once. */
static uintptr_t tag_of(uint64_t key)
{
	return key >> (64 - 8 * sizeof(uintptr_t));
}

/* The way of @set with @tag, or WAYS. */
static unsigned find(struct set *set, uintptr_t tag)
{
	unsigned way = 0;
	while (way < WAYS && ITT_LOAD(set->tags[way]) != tag)
		way++;
	return way;
}

static bool seize(struct set *set, unsigned way, uintptr_t tag)
{
	return way < WAYS && tag != CHANGING &&
	       __atomic_compare_exchange_n(&set->tags[way], &tag, CHANGING,
					   false, __ATOMIC_ACQUIRE,
					   __ATOMIC_RELAXED);
}

bool itt_span_is_open(uint64_t key)
{
	return find(&sets[key % SETS], tag_of(key)) < WAYS;
}

void itt_span_add(uint64_t key, struct itt_span span)
{
	struct set *set = &sets[key % SETS];
	for (int tries = 0; tries < WAYS; tries++) {
		unsigned way = find(set, FREE);
		uintptr_t former = FREE;
		if (way == WAYS) {
			way = key / SETS % WAYS;
			former = ITT_LOAD(set->tags[way]);
		}
		if (seize(set, way, former)) {
			set->spans[way] = span;
			ITT_STORE(set->tags[way], tag_of(key));
			return;
		}
	}
}

bool itt_span_take(uint64_t key, struct itt_span *span)
{
	struct set *set = &sets[key % SETS];
	unsigned way = find(set, tag_of(key));
	if (!seize(set, way, tag_of(key)))
		return false;
	*span = set->spans[way];
	ITT_STORE(set->tags[way], FREE);
	return true;
}
