#include "libop/text.h"

#include "libop/buffer.h"
#include "libop/cleanup.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

char *op_format(const char *format, ...)
{
	char *text;
	va_list args;
	va_start(args, format);
	int length = vasprintf(&text, format, args);
	va_end(args);
	return length < 0 ? NULL : text;
}

const char *op_base_name(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}

bool op_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool op_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), tail = strlen(suffix);
	return length >= tail && strcmp(text + length - tail, suffix) == 0;
}

char *op_trim(char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	size_t length = strlen(text);
	while (length && isspace((unsigned char)text[length - 1]))
		length--;
	text[length] = '\0';
	return text;
}

bool op_parse_number(const char *text, uint64_t max, uint64_t *value)
{
	if (!isdigit((unsigned char)*text))
		return false;
	char *end;
	errno = 0;
	uint64_t parsed =
		strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
	if (errno || *end || parsed > max)
		return false;
	*value = parsed;
	return true;
}

bool op_list_add(op_list *list, const char *text)
{
	OP_AUTO_FREE char *copy = strdup(text);
	return copy && OP_APPEND(list, OP_TAKE(copy));
}

bool op_list_split(op_list *list, const char *text)
{
	OP_AUTO_FREE char *item = malloc(strlen(text) + 1);
	if (!item)
		return false;
	while (*text) {
		size_t length = 0;
		for (; *text && *text != ','; text++) {
			text += text[0] == '\\' && text[1] == ',';
			item[length++] = *text;
		}
		item[length] = '\0';
		text += *text == ',';
		if (length && !op_list_add(list, item))
			return false;
	}
	return true;
}

char *op_list_join(const op_list *list)
{
	OP_AUTO_BUFFER struct op_buffer out = { 0 };
	OP_EACH(item, list) {
		op_put_bytes(&out, ",", item != list->items);
		for (const char *letter = *item; *letter; letter++) {
			op_put_bytes(&out, "\\", *letter == ',');
			op_put_bytes(&out, letter, 1);
		}
	}
	op_put_string(&out, "");
	return out.failed ? NULL : (char *)OP_TAKE(out.bytes);
}

bool op_list_has(const op_list *list, const char *text)
{
	OP_EACH(item, list)
		if (strcmp(*item, text) == 0)
			return true;
	return false;
}

bool op_list_matches(const op_list *patterns, const char *text)
{
	OP_EACH(pattern, patterns)
		if (fnmatch(*pattern, text, 0) == 0)
			return true;
	return op_list_has(patterns, text);
}

void op_list_free(op_list *list)
{
	OP_EACH(item, list)
		free(*item);
	op_array_free(list);
}
