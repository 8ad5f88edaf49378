/* A capture of /dev/oprofile as a source. doc/cell.md describes its files. */
#include "daemon/oprofilefs/intake.h"
#include "libop/cleanup.h"
#include "libop/file.h"
#include "libop/losses.h"

#include <strings.h>

#define MAX_TEXT_SIZE ((size_t)256 << 20)
#define CHUNK_SIZE ((size_t)256 << 10)

struct known_cookie {
	uint64_t value;
	const char *path;
};

struct capture {
	struct opd_intake intake;
	struct opd_intake_plan plan;
	struct op_machine machine;
	struct op_event_spec specs[OP_MAX_EVENTS];
	bool has_word_size, has_byte_order;
	struct op_buffer setup, cookie_text; /* hold the strings */
	struct op_table cookies;	     /* of struct known_cookie */
	char *path;			     /* absolute */
	int dir, buffer;
	uint8_t chunk[CHUNK_SIZE];
};

/* The count is taken as it is: the driver has accepted it. */
static int parse_event(struct capture *capture, char *text,
		       struct op_error *err)
{
	struct opd_source *base = &capture->intake.base;
	if (base->event_count == OP_MAX_EVENTS)
		return op_reject(err, "there are over %d events",
				 OP_MAX_EVENTS);
	struct op_event_spec *spec = &capture->specs[base->event_count];
	struct op_event *event = &base->events[base->event_count++];
	*event = (struct op_event){ .name = op_trim(strsep(&text, ":")),
				    .description = spec->description,
				    .flags = OP_EVENT_KERNEL | OP_EVENT_USER };
	const char *count = strsep(&text, ":"), *mask = strsep(&text, ":");
	if (!*event->name ||
	    (count && !op_parse_number(count, INT64_MAX, &event->count)) ||
	    (mask && !op_parse_number(mask, UINT64_MAX, &event->unit_mask)))
		return op_reject(err, "an event is NAME[:COUNT[:UNITMASK]]");
	const struct op_event_syntax syntax = { .cpu_type = OP_CELL_CPU_TYPE };
	struct op_error ignored;
	if (op_event_parse(event->name, &syntax, spec, &ignored) < 0)
		strcpy(spec->description, "Hardware event");
	capture->plan.spu_events |= strncasecmp(event->name, "SPU_", 4) == 0;
	return 0;
}

static int parse_choice(const char *value, const char *no, const char *yes,
			bool *choice, struct op_error *err)
{
	*choice = strcasecmp(value, yes) == 0;
	return *choice || strcasecmp(value, no) == 0
		       ? 0
		       : op_reject(err, "\"%s\" is not %s or %s", value, no,
				   yes);
}

static int parse_setup_line(struct capture *capture, char *line,
			    struct op_error *err)
{
	struct opd_stream_format *format = &capture->plan.format;
	const char *key = op_trim(strsep(&line, "="));
	if (!line)
		return op_reject(err, "it is not KEY=VALUE");
	char *value = op_trim(line);
	if (strcasecmp(key, "event") == 0)
		return parse_event(capture, value, err);
	if (strcasecmp(key, "word_size") == 0) {
		capture->has_word_size = true;
		return parse_choice(value, "4", "8", &format->wide, err);
	}
	if (strcasecmp(key, "byte_order") == 0) {
		capture->has_byte_order = true;
		return parse_choice(value, "little", "big", &format->big_endian,
				    err);
	}
	if (strcasecmp(key, "cpu_type") != 0)
		return op_reject(err,
				 "\"%s\" is not word_size, byte_order, "
				 "cpu_type or event",
				 key);
	bool is_cell = strcasecmp(value, OP_CELL_CPU_TYPE) == 0;
	capture->machine.cpu_name = is_cell ? "Cell Broadband Engine" : value;
	capture->machine.architecture = is_cell ? "ppc64" : "";
	return 0;
}

static int parse_cookie_line(struct capture *capture, char *line,
			     struct op_error *err)
{
	uint64_t value;
	if (!op_parse_number(strsep(&line, "\t "), UINT64_MAX, &value) || !line)
		return op_reject(err, "it is not a number, a tab and a path");
	struct known_cookie *cookie = op_table_get(&capture->cookies, &value);
	if (!cookie)
		return op_out_of_memory(err);
	cookie->path = op_trim(line);
	return 0;
}

static int parse_file(struct capture *capture, const char *name,
		      struct op_buffer *storage,
		      int (*parse)(struct capture *, char *, struct op_error *),
		      struct op_error *err)
{
	if (op_file_read(capture->dir, name, MAX_TEXT_SIZE, storage, err) < 0)
		return -1;
	char *rest = (char *)storage->bytes;
	if (op_starts_with(rest, OP_BYTE_ORDER_MARK))
		rest += strlen(OP_BYTE_ORDER_MARK);
	for (unsigned number = 1; rest; number++) {
		char *line = op_trim(strsep(&rest, "\n"));
		if (*line && *line != '#' && parse(capture, line, err) < 0)
			return op_wrap(err, "%s, line %u", name, number);
	}
	return 0;
}

/* A relative path counts from the capture, so that it can hold its files. */
static char *read_cookie(void *context, uint64_t value)
{
	const struct capture *capture = context;
	const struct known_cookie *cookie =
		op_table_find(&capture->cookies, &value);
	errno = ENOENT;
	if (!cookie)
		return NULL;
	return *cookie->path == '/'
		       ? strdup(cookie->path)
		       : op_format("%s/%s", capture->path, cookie->path);
}

/* With call chains on, every sample has one: the first piece tells. */
static bool has_chains(struct capture *capture)
{
	ssize_t got = pread(capture->buffer, capture->chunk, CHUNK_SIZE, 0);
	return opd_stream_has_chains(capture->plan.format, capture->chunk,
				     (size_t)OP_MAX(got, 0));
}

static void drain(struct opd_source *base)
{
	struct capture *capture = (struct capture *)base;
	struct opd_recording *recording = capture->intake.counter->recording;
	if (base->exhausted)
		return;
	ssize_t got = read(capture->buffer, capture->chunk, CHUNK_SIZE);
	if (got < 0)
		op_warn(recording->log, "cannot read the rest of %s/buffer: %s",
			capture->path, strerror(errno));
	opd_intake_feed(&capture->intake, capture->chunk,
			(size_t)OP_MAX(got, 0));
	if (got > 0)
		return;
	opd_intake_break(&capture->intake, false);
	op_add_oprofile_losses(capture->dir, &recording->accounts);
	base->exhausted = true;
}

static void destroy(struct opd_source *base)
{
	struct capture *capture = (struct capture *)base;
	opd_intake_release(&capture->intake);
	op_buffer_free(&capture->setup);
	op_buffer_free(&capture->cookie_text);
	op_table_free(&capture->cookies);
	op_close_at(&capture->buffer);
	op_close_at(&capture->dir);
	free(capture->path);
	free(capture);
}

static int open_capture(struct capture *capture, const char *path,
			struct op_error *err)
{
	capture->path = realpath(path, NULL);
	if (capture->path)
		capture->dir = op_directory_open(AT_FDCWD, capture->path);
	if (capture->dir < 0)
		return op_fail(err, errno, "cannot open it");
	if (parse_file(capture, "setup", &capture->setup, parse_setup_line,
		       err) < 0 ||
	    parse_file(capture, "cookies", &capture->cookie_text,
		       parse_cookie_line, err) < 0)
		return -1;
	capture->plan.format.counters = capture->intake.base.event_count;
	if (!capture->has_word_size || !capture->has_byte_order ||
	    !capture->plan.format.counters)
		return op_reject(
			err, "setup needs word_size, byte_order and an event");
	if (capture->plan.spu_events && !capture->plan.format.wide)
		return op_reject(err, "setup: SPU samples need word_size=8");
	struct stat status;
	capture->buffer = op_file_open_regular(capture->dir, "buffer", &status);
	return capture->buffer < 0 ? op_fail(err, errno, "cannot read buffer")
				   : 0;
}

struct opd_source *opd_capture_source_create(struct opd_counter *counter,
					     const char *path,
					     struct op_error *err)
{
	struct capture *capture = calloc(1, sizeof(*capture));
	if (!capture) {
		op_out_of_memory(err);
		return NULL;
	}
	struct opd_source *base = &capture->intake.base;
	*base = (struct opd_source){ .machine = &capture->machine,
				     .drain = drain,
				     .destroy = destroy };
	capture->machine = (struct op_machine){ .host = "",
						.architecture = "",
						.kernel = "",
						.boot_id = "",
						.cpu_name = "unknown" };
	capture->cookies = OP_TABLE(struct known_cookie, uint64_t);
	capture->dir = capture->buffer = -1;
	if (open_capture(capture, path, err) < 0) {
		op_error_prefix(err, "the capture %s", path);
		destroy(base);
		return NULL;
	}
	capture->plan.read_cookie = read_cookie;
	capture->plan.depth = counter->settings->depth;
	if (!capture->plan.depth && has_chains(capture))
		capture->plan.depth = OP_MAX_STACK_DEPTH;
	opd_intake_init(&capture->intake, counter, &capture->plan);
	return base;
}
