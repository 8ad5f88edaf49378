#include "libop/events/sysfs.h"

#include "libop/file.h"

#include <ctype.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

OP_PRINTF(2, 0)
static void locate(char path[PATH_MAX], const char *format, va_list args)
{
	const char *root = getenv("SYSFS_PATH");
	int length = snprintf(path, PATH_MAX, "%.1024s/",
			      root && *root ? root : "/sys");
	vsnprintf(path + length, PATH_MAX - length, format, args);
}

const char *op_sysfs_read(char line[OP_SYSFS_LINE_SIZE], const char *format,
			  ...)
{
	char path[PATH_MAX];
	va_list args;
	va_start(args, format);
	locate(path, format, args);
	va_end(args);
	return op_file_read_line(path, line, OP_SYSFS_LINE_SIZE);
}

int op_sysfs_list(op_list *names, const char *format, ...)
{
	char path[PATH_MAX];
	struct op_error err;
	va_list args;
	va_start(args, format);
	locate(path, format, args);
	va_end(args);
	return op_directory_list(AT_FDCWD, path, names, &err) < 0 ? err.code
								  : 0;
}

static bool take_number(const char **text, uint32_t *number)
{
	if (!isdigit((unsigned char)**text))
		return false;
	char *end;
	unsigned long value = strtoul(*text, &end, 10);
	*text = end;
	*number = (uint32_t)value;
	return value <= UINT16_MAX;
}

bool op_range_next(const char **list, uint32_t *first, uint32_t *last)
{
	const char *at = *list;
	if (!take_number(&at, first))
		return false;
	*last = *first;
	if (*at == '-' && (at++, !take_number(&at, last) || *last < *first))
		return false;
	*list = at + (*at == ',');
	return true;
}

bool op_ranges_have(const char *list, uint32_t number)
{
	for (uint32_t first, last; op_range_next(&list, &first, &last);)
		if (first <= number && number <= last)
			return true;
	return false;
}
