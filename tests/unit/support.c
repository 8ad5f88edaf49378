#include "tests/unit/support.h"

#include "libop/cleanup.h"
#include "libop/file.h"

#include <stdio.h>

char test_warnings[16384];

static void keep_warning(void *context, const char *text)
{
	(void)context;
	size_t used = strlen(test_warnings);
	snprintf(test_warnings + used, sizeof(test_warnings) - used, "%s\n",
		 text);
}

const struct op_log test_log = { .write = keep_warning };

uint64_t test_random(uint64_t *seed)
{
	uint64_t x = *seed += UINT64_C(0x9e3779b97f4a7c15);
	x = (x ^ x >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	x = (x ^ x >> 27) * UINT64_C(0x94d049bb133111eb);
	return x ^ x >> 31;
}

void test_write_file(const char *path, const void *bytes, size_t size)
{
	OP_AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT, 0600);
	if (fd < 0 || op_write_all(fd, bytes, size, 0) < 0 ||
	    ftruncate(fd, (off_t)size) < 0) {
		perror(path);
		abort();
	}
}

struct op_buffer test_read_file(const char *path)
{
	struct op_buffer contents = { 0 };
	struct op_error err;
	if (op_file_read(AT_FDCWD, path, SIZE_MAX / 2, &contents, &err) < 0) {
		fprintf(stderr, "%s\n", err.message);
		abort();
	}
	return contents;
}
