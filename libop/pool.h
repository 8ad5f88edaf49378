/*
 * A pool of distinct byte strings. Each has a small ID, and a copy that ends
 * in a NUL and stays in place until the pool is freed, so that equal strings
 * have equal pointers. A zeroed pool is empty.
 */
#ifndef OP_POOL_H
#define OP_POOL_H

#include "libop/table.h"

struct op_pool {
	struct op_table table;
	struct op_pool_chunk *chunks;
};

#define OP_AUTO_POOL OP_AUTO(op_pool_free)

/** The ID of @bytes; IDs count up from 0. OP_NONE when memory runs out. */
OP_MUST_CHECK uint32_t op_pool_intern(struct op_pool *pool, const void *bytes,
				      size_t size);

const char *op_pool_text(const struct op_pool *pool, uint32_t id);

/** The pool's copy of @text, or NULL when memory runs out. */
const char *op_pool_add(struct op_pool *pool, const char *text);

/** 0 for an empty @text, which is not added; else its ID plus one, or OP_NONE.
 */
OP_MUST_CHECK uint32_t op_pool_number(struct op_pool *pool, const char *text);

/** The inverse of op_pool_number(). */
static inline const char *op_pool_numbered(const struct op_pool *pool,
					   uint32_t number)
{
	return number ? op_pool_text(pool, number - 1) : "";
}

void op_pool_free(struct op_pool *pool);

#endif
