/*
 * Preloaded, it makes the directory $FAKE_DRIVER keep the rules of oprofilefs:
 * cookies are looked up in its file `cookies`, and `buffer` takes only reads of
 * its whole size. A read that would block, as `dump` was not written, fails.
 */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static const char *path_of(const char *name)
{
	static _Thread_local char path[PATH_MAX];
	snprintf(path, sizeof(path), "%s/%s", getenv("FAKE_DRIVER"), name);
	return path;
}

static size_t number_in(const char *name)
{
	char line[32] = "";
	FILE *file = fopen(path_of(name), "re");
	if (!file)
		abort();
	size_t number =
		fgets(line, sizeof(line), file) ? strtoul(line, NULL, 0) : 0;
	fclose(file);
	return number;
}

static long look_up(unsigned long cookie, char *path, size_t size)
{
	char line[PATH_MAX], *rest;
	long length = -1;
	FILE *file = fopen(path_of("cookies"), "re");
	if (!file)
		abort();
	while (length < 0 && fgets(line, sizeof(line), file))
		if (strtoul(line, &rest, 0) == cookie)
			length = snprintf(path, size, "%.*s",
					  (int)strlen(rest) - 2, rest + 1);
	fclose(file);
	errno = EINVAL;
	return length;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
long syscall(long number, ...)
{
	void *word[6];
	va_list args;
	va_start(args, number);
	for (int i = 0; i < 6; i++)
		word[i] = va_arg(args, void *);
	va_end(args);
	if (number == SYS_lookup_dcookie)
		return look_up((unsigned long)word[0], word[1],
			       (size_t)word[2]);
	long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
	return real(number, word[0], word[1], word[2], word[3], word[4],
		    word[5]);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
ssize_t read(int fd, void *bytes, size_t size)
{
	struct stat opened, buffer;
	if (fstat(fd, &opened) == 0 && stat(path_of("buffer"), &buffer) == 0 &&
	    opened.st_dev == buffer.st_dev && opened.st_ino == buffer.st_ino &&
	    (size != number_in("buffer_size") * number_in("pointer_size") ||
	     !number_in("dump") || truncate(path_of("dump"), 0) < 0)) {
		errno = EINVAL;
		return -1;
	}
	return syscall(SYS_read, fd, bytes, size);
}
