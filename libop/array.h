/*
 * Typed growable arrays. A zeroed one is empty; free(array.items) releases it.
 * Growing moves the items. The macros take the array's address.
 */
#ifndef OP_ARRAY_H
#define OP_ARRAY_H

#include "libop/compiler.h"

#include <stdlib.h>
#include <string.h>

#define OP_ARRAY(type)                   \
	struct {                         \
		__typeof__(type) *items; \
		size_t count, capacity;  \
	}

/** Make room for @total items. False when memory runs out. */
#define OP_RESERVE(array, total)                                   \
	((total) <= (array)->capacity ||                           \
	 op_array_grow(&(array)->items, &(array)->capacity, total, \
		       sizeof(*(array)->items)))

/** Append a zeroed item and point to it; NULL when memory runs out. */
#define OP_PUSH(array)                                                              \
	((__typeof__((array)->items))(OP_RESERVE(array, (array)->count + 1)         \
					      ? memset(&(array)->items              \
								[(array)->count++], \
						       0,                           \
						       sizeof(*(array)->items))     \
					      : NULL))

/** Append a copy of a value. False when memory runs out. */
#define OP_APPEND(array, ...)                     \
	(OP_RESERVE(array, (array)->count + 1) && \
	 ((array)->items[(array)->count++] = (__VA_ARGS__), true))

/** Point @item at each item in turn. The array must not grow meanwhile. */
#define OP_EACH(item, array)                                       \
	for (__typeof__ (&*(array)->items)(item) = (array)->items; \
	     (item) && (item) < (array)->items + (array)->count; (item)++)

#define OP_SORT(array, compare)                                          \
	op_sort((array)->items, (array)->count, sizeof(*(array)->items), \
		compare)

/** For OP_AUTO(): release the items of the array at @array. */
#define OP_AUTO_ARRAY OP_AUTO(op_array_free)
void op_array_free(void *array);

/** Behind OP_RESERVE(); @items is the address of the items pointer. */
OP_MUST_CHECK bool op_array_grow(void *items, size_t *capacity, size_t total,
				 size_t item_size);

/** qsort() that accepts an empty array's NULL. */
void op_sort(void *items, size_t count, size_t size,
	     int (*compare)(const void *, const void *));

/**
 * In @items, sorted by the uint64_t that each one starts with, find the last
 * whose key is at most @key. NULL if there is none.
 */
static inline void *op_find_floor(const void *items, size_t count, size_t size,
				  uint64_t key)
{
	const char *base = items;
	if (!count)
		return NULL;
	while (count > 1) {
		size_t half = count / 2;
		const void *middle = base + half * size;
		base = *(const uint64_t *)middle <= key ? middle : base;
		count -= half;
	}
	return *(const uint64_t *)(const void *)base <= key ? (void *)base
							    : NULL;
}

/** How many of the ascending @values are below @key. */
static inline size_t op_count_below(const uint64_t *values, size_t count,
				    uint64_t key)
{
	const uint64_t *last =
		key ? op_find_floor(values, count, sizeof(key), key - 1) : NULL;
	return last ? (size_t)(last - values) + 1 : 0;
}

#define OP_FIND_FLOOR(array, key)                   \
	((__typeof__((array)->items))op_find_floor( \
		(array)->items, (array)->count, sizeof(*(array)->items), key))

/** Orders items by the uint64_t that they start with, for OP_FIND_FLOOR(). */
int op_compare_leading_u64(const void *a, const void *b);

#endif
