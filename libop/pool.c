#include "libop/pool.h"

#include <stdlib.h>
#include <string.h>

#define CHUNK_SIZE 32768

struct op_pool_chunk {
	struct op_pool_chunk *next;
	size_t used, size;
	char bytes[];
};

struct key {
	uint64_t hash;
	uint32_t size;
	uint32_t collision; /* tells apart strings with the same hash */
};

struct entry {
	struct key key;
	const char *text;
};

static char *allocate(struct op_pool *pool, size_t size)
{
	struct op_pool_chunk *chunk = pool->chunks;
	if (!chunk || chunk->size - chunk->used < size) {
		size_t room = OP_MAX(size, CHUNK_SIZE);
		chunk = malloc(sizeof(*chunk) + room);
		if (!chunk)
			return NULL;
		*chunk = (struct op_pool_chunk){ pool->chunks, 0, room };
		pool->chunks = chunk;
	}
	chunk->used += size;
	return chunk->bytes + chunk->used - size;
}

uint32_t op_pool_intern(struct op_pool *pool, const void *bytes, size_t size)
{
	if (size >= INT32_MAX)
		return OP_NONE;
	if (!pool->table.key_size)
		pool->table = OP_TABLE(struct entry, struct key);
	struct key key = { op_hash(bytes, size), (uint32_t)size, 0 };
	for (;; key.collision++) {
		uint32_t id = op_table_intern(&pool->table, &key);
		if (id == OP_NONE)
			return OP_NONE;
		struct entry *entry = op_table_at(&pool->table, id);
		if (entry->text) {
			if (memcmp(entry->text, bytes, size) == 0)
				return id;
			continue;
		}
		char *copy = allocate(pool, size + 1);
		if (!copy) {
			op_table_remove(&pool->table, id);
			return OP_NONE;
		}
		memcpy(copy, bytes, size);
		copy[size] = '\0';
		entry->text = copy;
		return id;
	}
}

const char *op_pool_text(const struct op_pool *pool, uint32_t id)
{
	const struct entry *entry = op_table_at(&pool->table, id);
	return entry->text;
}

const char *op_pool_add(struct op_pool *pool, const char *text)
{
	uint32_t id = op_pool_intern(pool, text, strlen(text));
	return id == OP_NONE ? NULL : op_pool_text(pool, id);
}

uint32_t op_pool_number(struct op_pool *pool, const char *text)
{
	if (!*text)
		return 0;
	uint32_t id = op_pool_intern(pool, text, strlen(text));
	return id == OP_NONE ? OP_NONE : id + 1;
}

void op_pool_free(struct op_pool *pool)
{
	while (pool->chunks) {
		struct op_pool_chunk *next = pool->chunks->next;
		free(pool->chunks);
		pool->chunks = next;
	}
	op_table_free(&pool->table);
}
