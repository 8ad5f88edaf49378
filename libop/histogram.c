#include "libop/histogram.h"

#define STEP_BITS 5
#define STEPS (1U << STEP_BITS)

static uint64_t bucket_of(uint64_t value)
{
	if (value < STEPS)
		return value;
	unsigned shift = 63 - __builtin_clzll(value) - STEP_BITS;
	return (uint64_t)shift * STEPS + (value >> shift);
}

uint64_t op_bucket_start(uint64_t number)
{
	return number < STEPS
		       ? number
		       : (STEPS + number % STEPS) << (number / STEPS - 1);
}

static inline bool count_in(struct op_histogram *histogram,
			    struct op_bucket more)
{
	struct op_bucket *floor =
		OP_FIND_FLOOR(&histogram->buckets, more.number);
	if (floor && floor->number == more.number) {
		floor->count += more.count;
		return true;
	}
	size_t index = floor ? floor - histogram->buckets.items + 1 : 0;
	if (!OP_PUSH(&histogram->buckets))
		return false;
	struct op_bucket *place = &histogram->buckets.items[index];
	memmove(place + 1, place,
		(histogram->buckets.count - 1 - index) * sizeof(*place));
	*place = more;
	return true;
}

static inline void add_totals(struct op_histogram *histogram,
			      const struct op_histogram *more)
{
	if (!histogram->count || more->min < histogram->min)
		histogram->min = more->min;
	histogram->max = OP_MAX(histogram->max, more->max);
	histogram->count += more->count;
	histogram->sum += more->sum;
}

bool op_histogram_add(struct op_histogram *histogram, uint64_t value)
{
	if (!count_in(histogram, (struct op_bucket){ bucket_of(value), 1 }))
		return false;
	add_totals(histogram, &(struct op_histogram){ .count = 1,
						      .sum = value,
						      .min = value,
						      .max = value });
	return true;
}

bool op_histogram_merge(struct op_histogram *histogram,
			const struct op_histogram *more)
{
	OP_EACH(bucket, &more->buckets)
		if (!count_in(histogram, *bucket))
			return false;
	if (more->count)
		add_totals(histogram, more);
	return true;
}

uint64_t op_histogram_percentile(const struct op_histogram *histogram,
				 double percent)
{
	uint64_t seen = 0;
	OP_EACH(bucket, &histogram->buckets) {
		seen += bucket->count;
		if ((double)seen * 100 < (double)histogram->count * percent)
			continue;
		uint64_t start = op_bucket_start(bucket->number);
		uint64_t middle =
			start +
			(op_bucket_start(bucket->number + 1) - start) / 2;
		middle = OP_MIN(middle, histogram->max);
		return OP_MAX(middle, histogram->min);
	}
	return histogram->max;
}

void op_histogram_free(struct op_histogram *histogram)
{
	op_array_free(&histogram->buckets);
	*histogram = (struct op_histogram){ 0 };
}
