#include "libop/array.h"

void op_array_free(void *array)
{
	OP_ARRAY(char) any;
	memcpy(&any, array, sizeof(any));
	free(any.items);
	memset(array, 0, sizeof(any));
}

bool op_array_grow(void *items, size_t *capacity, size_t total,
		   size_t item_size)
{
	if (total > SIZE_MAX / 2 / item_size)
		return false;
	size_t wanted = OP_MAX(total, OP_MAX(*capacity * 2, 4));
	void *block;
	memcpy(&block, items, sizeof(block));
	block = realloc(block, wanted * item_size);
	if (!block)
		return false;
	memcpy(items, &block, sizeof(block));
	*capacity = wanted;
	return true;
}

void op_sort(void *items, size_t count, size_t size,
	     int (*compare)(const void *, const void *))
{
	if (count > 1)
		qsort(items, count, size, compare);
}

int op_compare_leading_u64(const void *a, const void *b)
{
	return OP_COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}
