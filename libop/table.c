#include "libop/table.h"

#include "libop/array.h"

/* Open addressing, at most half full. The hash spares most key comparisons. */
struct op_table_slot {
	uint32_t hash;
	uint32_t number; /* the entry's index plus one; 0 in a free slot */
};

#define MAX_ENTRIES (UINT32_C(1) << 30)

static inline uint64_t hash_words(const char *bytes, size_t size)
{
	uint64_t hash = size;
	for (; size >= 8; size -= 8, bytes += 8) {
		uint64_t word;
		memcpy(&word, bytes, sizeof(word));
		hash = op_hash_mix(hash, word);
	}
	uint32_t half = 0;
	if (size >= 4)
		memcpy(&half, bytes, sizeof(half));
	return op_hash_mix(hash, half);
}

uint64_t op_hash(const void *bytes, size_t size)
{
	const uint8_t *text = bytes;
	uint32_t tail = 0;
	for (size_t i = size & ~(size_t)3; i < size; i++)
		tail = tail << 8 | text[i];
	return op_hash_mix(hash_words(bytes, size), tail);
}

static inline bool same_key(const char *a, const char *b, size_t size)
{
	for (size_t i = 0; i < size; i += 4)
		if (memcmp(a + i, b + i, 4) != 0)
			return false;
	return true;
}

/* The slot that holds @key, or the free one where it belongs. */
static inline struct op_table_slot *probe(const struct op_table *table,
					  const void *key, uint32_t hash)
{
	uint32_t mask = table->slot_count - 1;
	for (uint32_t i = hash & mask;; i = (i + 1) & mask) {
		struct op_table_slot *slot = &table->slots[i];
		if (!slot->number ||
		    (slot->hash == hash &&
		     same_key(op_table_at(table, slot->number - 1), key,
			      table->key_size)))
			return slot;
	}
}

static inline struct op_table_slot *slot_of(const struct op_table *table,
					    const void *key)
{
	return probe(table, key, (uint32_t)hash_words(key, table->key_size));
}

static bool grow(struct op_table *table)
{
	if (table->count >= MAX_ENTRIES)
		return false;
	uint32_t count = table->slot_count ? table->slot_count * 2 : 16;
	struct op_table_slot *slots = calloc(count, sizeof(*slots));
	if (!slots || !op_array_grow(&table->entries, &table->capacity,
				     count / 2, table->entry_size)) {
		free(slots);
		return false;
	}
	for (uint32_t old = 0; old < table->slot_count; old++) {
		if (!table->slots[old].number)
			continue;
		uint32_t i = table->slots[old].hash & (count - 1);
		while (slots[i].number)
			i = (i + 1) & (count - 1);
		slots[i] = table->slots[old];
	}
	free(table->slots);
	table->slots = slots;
	table->slot_count = count;
	return true;
}

uint32_t op_table_index(const struct op_table *table, const void *key)
{
	return table->count ? slot_of(table, key)->number - 1 : OP_NONE;
}

uint32_t op_table_intern(struct op_table *table, const void *key)
{
	if (table->count >= table->slot_count / 2 && !grow(table))
		return op_table_index(table, key);
	uint32_t hash = (uint32_t)hash_words(key, table->key_size);
	struct op_table_slot *slot = probe(table, key, hash);
	if (!slot->number) {
		char *entry = op_table_at(table, table->count);
		memcpy(entry, key, table->key_size);
		memset(entry + table->key_size, 0,
		       table->entry_size - table->key_size);
		*slot = (struct op_table_slot){ hash, ++table->count };
	}
	return slot->number - 1;
}

void op_table_remove(struct op_table *table, uint32_t index)
{
	struct op_table_slot *slots = table->slots;
	uint32_t mask = table->slot_count - 1;
	uint32_t hole = slot_of(table, op_table_at(table, index)) - slots;
	/* Pull back the slots whose search passes through the hole. */
	for (uint32_t i = (hole + 1) & mask; slots[i].number;
	     i = (i + 1) & mask) {
		if (((i - slots[i].hash) & mask) >= ((i - hole) & mask)) {
			slots[hole] = slots[i];
			hole = i;
		}
	}
	slots[hole].number = 0;
	if (index == --table->count)
		return;
	const void *last = op_table_at(table, table->count);
	slot_of(table, last)->number = index + 1;
	memcpy(op_table_at(table, index), last, table->entry_size);
}

void op_table_clear(struct op_table *table)
{
	if (table->count)
		memset(table->slots, 0,
		       table->slot_count * sizeof(*table->slots));
	table->count = 0;
}

void op_table_free(struct op_table *table)
{
	free(table->entries);
	free(table->slots);
	*table = (struct op_table){ .key_size = table->key_size,
				    .entry_size = table->entry_size };
}

size_t op_table_memory(const struct op_table *table)
{
	return table->count *
	       (table->entry_size + 3 * sizeof(struct op_table_slot));
}
