#include "libop/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void write_to_stderr(void *context, const char *text)
{
	(void)context;
	/* If both go to one place, it must not land inside a buffered line. */
	fflush(stdout);
	/* It may quote other users' file names, which must not steer a
	 * terminal. */
	char plain[OP_MESSAGE_SIZE];
	snprintf(plain, sizeof(plain), "%s", text);
	for (char *letter = plain; *letter; letter++)
		if (((unsigned char)*letter < ' ' && *letter != '\n') ||
		    *letter == 0x7f)
			*letter = '?';
	fprintf(stderr, "warning: %s\n", plain);
}

const struct op_log op_stderr_log = { .write = write_to_stderr };

void op_error_set(struct op_error *err, int code, const char *format, ...)
{
	/* Apart from @err, so that a new message may quote the old one. */
	char text[OP_MESSAGE_SIZE - 128];
	va_list args;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	snprintf(err->message, sizeof(err->message), "%s%s%s", text,
		 code ? ": " : "", code ? strerror(code) : "");
	err->code = code ? code : EINVAL;
}

void op_error_append(struct op_error *err, const char *format, ...)
{
	size_t used = strlen(err->message);
	if (used + 2 >= sizeof(err->message))
		return;
	err->message[used++] = '\n';
	va_list args;
	va_start(args, format);
	vsnprintf(err->message + used, sizeof(err->message) - used, format,
		  args);
	va_end(args);
}

void op_error_prefix(struct op_error *err, const char *format, ...)
{
	char text[OP_MESSAGE_SIZE];
	va_list args;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	int code = err->code;
	op_error_set(err, 0, "%s: %s", text, err->message);
	err->code = code;
}

void op_warn(const struct op_log *log, const char *format, ...)
{
	if (!log)
		return;
	char text[OP_MESSAGE_SIZE];
	va_list args;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	log->write(log->context, text);
}
