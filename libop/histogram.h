/*
 * A distribution of durations that can be added to another. Each power of two
 * has 32 buckets, so a percentile is right to 1.6%; only those in use exist.
 */
#ifndef OP_HISTOGRAM_H
#define OP_HISTOGRAM_H

#include "libop/array.h"

/* Stored: bucket numbers must keep their meaning. */
#define OP_HISTOGRAM_BUCKETS 1920

struct op_bucket {
	uint64_t number, count;
};

/** Owns its buckets. A zeroed one is empty. */
struct op_histogram {
	uint64_t count, sum, min, max;	    /* exact */
	OP_ARRAY(struct op_bucket) buckets; /* in order */
};

/* These two are false when memory runs out. */
OP_MUST_CHECK bool op_histogram_add(struct op_histogram *histogram,
				    uint64_t value);
OP_MUST_CHECK bool op_histogram_merge(struct op_histogram *histogram,
				      const struct op_histogram *more);

/** The value that @percent of the values do not exceed; 0 if there are none. */
uint64_t op_histogram_percentile(const struct op_histogram *histogram,
				 double percent);

/** The least value in the bucket @number. */
uint64_t op_bucket_start(uint64_t number);

/** It is empty and usable afterwards. */
void op_histogram_free(struct op_histogram *histogram);

#endif
