/*
 * The project's one hash table. Entries are structs that start with their key
 * and lie in one array in order of arrival, so an entry's index serves as its
 * ID. Keys are compared as bytes: they have no padding and their size is a
 * multiple of 4. Adding an entry moves the others; indexes stay.
 */
#ifndef OP_TABLE_H
#define OP_TABLE_H

#include "libop/compiler.h"

struct op_table {
	char *entries;
	struct op_table_slot *slots;
	size_t capacity; /* of entries */
	uint32_t count;
	uint32_t slot_count;
	uint32_t key_size;
	uint32_t entry_size;
};

/** An empty table of @entry_type, which starts with a @key_type. */
#define OP_TABLE(entry_type, key_type)                    \
	((struct op_table){ .key_size = sizeof(key_type), \
			    .entry_size = sizeof(entry_type) })

#define OP_AUTO_TABLE OP_AUTO(op_table_free)

/** Point @entry, a @type *, at each entry. The table must not change. */
#define OP_TABLE_EACH(type, entry, table)                                     \
	for (__typeof__(type) *(entry) = (void *)(table)->entries;            \
	     (entry) && (void *)(entry) < op_table_at(table, (table)->count); \
	     (entry)++)

static inline void *op_table_at(const struct op_table *table, uint32_t index)
{
	return table->entries + (size_t)index * table->entry_size;
}

/** The index of @key's entry, or OP_NONE. */
uint32_t op_table_index(const struct op_table *table, const void *key);

/**
 * The index of @key's entry, which is added, with the rest zeroed, if there
 * was none: then the index is the former count. OP_NONE when memory runs out.
 */
OP_MUST_CHECK uint32_t op_table_intern(struct op_table *table, const void *key);

/** As op_table_index(), but the entry itself or NULL. */
static inline void *op_table_find(const struct op_table *table, const void *key)
{
	uint32_t index = op_table_index(table, key);
	return index == OP_NONE ? NULL : op_table_at(table, index);
}

/** As op_table_intern(), but the entry itself or NULL. */
static inline void *op_table_get(struct op_table *table, const void *key)
{
	uint32_t index = op_table_intern(table, key);
	return index == OP_NONE ? NULL : op_table_at(table, index);
}

/** Remove the entry at @index. The last entry moves into its place. */
void op_table_remove(struct op_table *table, uint32_t index);

/** Forget the entries and keep the memory. They may have been reordered. */
void op_table_clear(struct op_table *table);

/** Release the memory. The table is empty and usable afterwards. */
void op_table_free(struct op_table *table);

/** Bytes that the entries need, for callers that bound their memory. */
size_t op_table_memory(const struct op_table *table);

/** The tables' hash function; not stable between releases or machines. */
uint64_t op_hash(const void *bytes, size_t size);

/** Its step, which takes one more @word into @hash. */
static inline uint64_t op_hash_mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ (hash >> 32);
}

#endif
