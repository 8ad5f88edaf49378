/* Helpers for tests, fuzzers and benchmarks. They abort on failure. */
#ifndef OP_TESTS_SUPPORT_H
#define OP_TESTS_SUPPORT_H

#include "libop/buffer.h"
#include "libop/error.h"

/** The next number of the sequence that *@seed stands in (SplitMix64). */
uint64_t test_random(uint64_t *seed);

void test_write_file(const char *path, const void *bytes, size_t size);

/** The caller frees the result. */
struct op_buffer test_read_file(const char *path);

/** Collects warnings, one to a line, in test_warnings. */
extern const struct op_log test_log;
extern char test_warnings[16384];

#endif
