#include "libop/daemonrc.h"

#include "libop/cleanup.h"
#include "libop/event.h"
#include "libop/file.h"
#include "libop/path.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>
#include <sys/file.h>

#define DIRECTORY ".oprofile"
#define FILE_NAME "daemonrc"
#define BLANKS " \t"
#define EVENT_COUNT_KEY "NR_CHOSEN"
#define EVENTS (&op_setting_table[0])

/* One line of the text, which it points into. */
struct line {
	const char *start, *end; /* without the line break */
	const char *next;
	unsigned number;
	const char *key;
	size_t key_length;		  /* 0 on a line that assigns nothing */
	const struct op_setting *setting; /* NULL for an unknown key */
	uint32_t event; /* its index, or OP_NONE for the count */
};

static bool has_key(const struct line *line, const char *key)
{
	return key && strlen(key) == line->key_length &&
	       strncasecmp(line->key, key, line->key_length) == 0;
}

static void identify_key(struct line *line)
{
	size_t prefix = strlen(EVENTS->key);
	line->event = OP_NONE;
	line->setting = has_key(line, EVENT_COUNT_KEY) ? EVENTS : NULL;
	if (line->key_length > prefix &&
	    strncasecmp(line->key, EVENTS->key, prefix) == 0 &&
	    strspn(line->key + prefix, "0123456789") ==
		    line->key_length - prefix) {
		unsigned long index = strtoul(line->key + prefix, NULL, 10);
		line->event = OP_MIN(index, OP_MAX_EVENTS);
		line->setting = EVENTS;
	}
	OP_EACH_SETTING(setting)
		if (setting != EVENTS && has_key(line, setting->key))
			line->setting = setting;
}

/* Step to the next line. Start with `next` at the text. */
static bool next_line(struct line *line)
{
	while (op_starts_with(line->next, OP_BYTE_ORDER_MARK))
		line->next += strlen(OP_BYTE_ORDER_MARK);
	if (!*line->next)
		return false;
	line->number++;
	line->start = line->next;
	line->end = line->start + strcspn(line->start, "\r\n");
	line->next = line->end + (*line->end == '\r');
	line->next += *line->next == '\n';

	const char *key = line->start + strspn(line->start, BLANKS);
	if (op_starts_with(key, "export "))
		key += strlen("export");
	line->key = key + strspn(key, BLANKS);
	line->key_length = strcspn(line->key, BLANKS "=:#\r\n");
	identify_key(line);
	return true;
}

/* Strip the quotes that @value starts with, in place; returns what follows. */
static char *unquote(char *value)
{
	char quote = *value, *out = value, *in = value + 1;
	for (; *in != quote; in++) {
		if (!*in)
			return NULL;
		in += quote == '"' && in[0] == '\\' &&
		      (in[1] == '"' || in[1] == '\\');
		*out++ = *in;
	}
	*out = '\0';
	return in + 1;
}

/* Find the value in @rest, which follows a key, and end it there. */
static char *cut_value(char *rest, struct op_error *err)
{
	rest += strspn(rest, BLANKS);
	if (*rest != '=') {
		op_error_set(err, 0, "\"=\" must follow the key");
		return NULL;
	}
	char *value = rest + 1 + strspn(rest + 1, BLANKS);
	if (*value != '"' && *value != '\'') {
		char *end = value;
		while (*end &&
		       (*end != '#' || !isblank((unsigned char)end[-1])))
			end++;
		*end = '\0';
		return op_trim(value);
	}
	char *after = unquote(value);
	if (after && strchr("#", after[strspn(after, BLANKS)]))
		return value;
	op_error_set(err, 0, "the quotes must enclose the whole value");
	return NULL;
}

/* The lines that count; one whose number is 0 was not there. */
struct reading {
	struct line of_setting[8 * sizeof(op_fields)];
	struct line of_event[OP_MAX_EVENTS + 1];
	const char *name;
	struct op_settings *settings;
	struct op_error *err;
	bool failed;
};

static void reject_line(struct reading *reading, const struct line *line,
			const char *why)
{
	if (reading->failed)
		return;
	reading->failed = true;
	op_error_set(reading->err, 0, "%s:%u: %.*s: %s", reading->name,
		     line->number, (int)line->key_length, line->key, why);
	op_fields field = op_setting_field(line->setting);
	OP_EACH_SETTING(setting) {
		if (setting->programs & OP_OPCONTROL &&
		    op_setting_field(setting) == field) {
			op_error_append(reading->err,
					"Correct that line, or replace it with "
					"`opcontrol --%s=%s`.",
					setting->option.name,
					setting->option.value);
			return;
		}
	}
	op_error_append(reading->err, "Remove that line.");
}

/* The value on @line, for the caller to free; NULL after a rejection. */
static char *read_value(struct reading *reading, const struct line *line)
{
	struct op_error err;
	op_error_set(&err, ENOMEM, "cannot read it");
	const char *rest = line->key + line->key_length;
	OP_AUTO_FREE char *copy = strndup(rest, line->end - rest);
	const char *value = copy ? cut_value(copy, &err) : NULL;
	char *result = value ? strdup(value) : NULL;
	if (!result)
		reject_line(reading, line, err.message);
	return result;
}

static void apply(struct reading *reading, const struct line *line)
{
	if (!line->number)
		return;
	struct op_error err;
	OP_AUTO_FREE char *value = read_value(reading, line);
	if (value && op_setting_parse(line->setting, value, true,
				      reading->settings, &err) < 0)
		reject_line(reading, line, err.message);
}

/* As in OProfile, the count says which of the numbered events are in use. */
static void apply_events(struct reading *reading, const struct line *count_line,
			 const struct op_log *log)
{
	uint64_t count = OP_MAX_EVENTS;
	OP_AUTO_FREE char *text =
		count_line->number ? read_value(reading, count_line) : NULL;
	bool counted = text && *text;
	if (counted && !op_parse_number(text, OP_MAX_EVENTS, &count))
		reject_line(reading, count_line, "not a number of events");
	for (uint64_t i = 0; i <= OP_MAX_EVENTS; i++) {
		const struct line *line = &reading->of_event[i];
		if (i < count && counted && !line->number)
			reject_line(reading, count_line,
				    "fewer events are listed, counting from 0");
		else if (i < count)
			apply(reading, line);
		else if (line->number)
			op_warn(log,
				"%s:%u: ignored, as it lies "
				"beyond " EVENT_COUNT_KEY,
				reading->name, line->number);
	}
}

int op_daemonrc_parse(const char *text, const char *name, op_fields wanted,
		      struct op_settings *settings, const struct op_log *log,
		      struct op_error *err)
{
	struct reading reading = { .name = name,
				   .settings = settings,
				   .err = err };
	for (struct line line = { .next = text }; next_line(&line);) {
		if (!line.setting && line.key_length)
			op_warn(log, "%s:%u: unknown key %.*s is ignored", name,
				line.number, (int)line.key_length, line.key);
		if (!line.setting || !(op_setting_field(line.setting) & wanted))
			continue;
		if (line.event == OP_NONE)
			reading.of_setting[line.setting - op_setting_table] =
				line;
		else
			reading.of_event[line.event] = line;
	}
	apply_events(&reading, &reading.of_setting[0], log);
	for (size_t i = 1; i < op_setting_count; i++)
		apply(&reading, &reading.of_setting[i]);
	if (settings->separate & OP_SEPARATE_KERNEL)
		settings->separate |= OP_SEPARATE_LIBRARY;
	return reading.failed ? -1 : 0;
}

static void put_text(struct op_buffer *out, const char *text)
{
	op_put_bytes(out, text, strlen(text));
}

static void put_assignment(struct op_buffer *out, const char *key,
			   const char *value)
{
	bool quoted = strpbrk(value, BLANKS "\v\f#\"'");
	put_text(out, key);
	put_text(out, quoted ? "=\"" : "=");
	for (; *value; value++) {
		if (quoted && (*value == '"' || *value == '\\'))
			put_text(out, "\\");
		op_put_bytes(out, value, 1);
	}
	put_text(out, quoted ? "\"\n" : "\n");
}

static void put_events(struct op_buffer *out, const op_list *events)
{
	char text[64];
	for (size_t i = 0; i < events->count; i++) {
		snprintf(text, sizeof(text), "%s%zu", EVENTS->key, i);
		put_assignment(out, text, events->items[i]);
	}
	snprintf(text, sizeof(text), "%zu", events->count);
	put_assignment(out, EVENT_COUNT_KEY, text);
}

/* Write the keys of those @fields that are still @pending. */
static void put_fields(struct op_buffer *out, op_fields fields,
		       op_fields *pending, const struct op_settings *settings)
{
	fields &= *pending;
	*pending &= ~fields;
	OP_EACH_SETTING(setting) {
		if (!setting->key || !(op_setting_field(setting) & fields))
			continue;
		OP_AUTO_FREE char *value = op_setting_format(setting, settings);
		if (!value)
			out->failed = true;
		else if (setting == EVENTS)
			put_events(out, &settings->events);
		else if (*value)
			put_assignment(out, setting->key, value);
	}
}

char *op_daemonrc_edit(const char *text, op_fields changed,
		       const struct op_settings *settings)
{
	OP_AUTO_BUFFER struct op_buffer out = { 0 };
	op_fields pending = changed;
	for (struct line line = { .next = text }; next_line(&line);) {
		op_fields field =
			line.setting ? op_setting_field(line.setting) : 0;
		if (field & changed) {
			put_fields(&out, field, &pending, settings);
		} else {
			op_put_bytes(&out, line.start, line.end - line.start);
			put_text(&out, "\n");
		}
	}
	put_fields(&out, changed, &pending, settings);
	op_put_string(&out, "");
	return out.failed ? NULL : (char *)OP_TAKE(out.bytes);
}

static char *file_path(void)
{
	return op_format("%s/" DIRECTORY "/" FILE_NAME, op_home());
}

/* The file's text, empty if there is no file, for the caller to free. */
static char *read_text(const char *path, struct op_error *err)
{
	OP_AUTO_BUFFER struct op_buffer text = { 0 };
	if (op_file_read(AT_FDCWD, path, OP_MAX_DAEMONRC_SIZE, &text, err)) {
		/* A home that cannot be entered holds no settings of ours. */
		if (access(path, F_OK) == 0)
			return NULL;
		op_error_set(err, ENOMEM, "cannot read %s", path);
		return strdup("");
	}
	if (!memchr(text.bytes, '\0', text.size))
		return (char *)OP_TAKE(text.bytes);
	op_error_set(err, 0, "%s is not plain text", path);
	op_error_append(err, "Save it as UTF-8, or remove it.");
	return NULL;
}

int op_daemonrc_load(op_fields wanted, struct op_settings *settings,
		     const struct op_log *log, struct op_error *err)
{
	OP_AUTO_FREE char *path = file_path();
	if (!path)
		return op_out_of_memory(err);
	OP_AUTO_FREE char *text = read_text(path, err);
	if (!text)
		return -1;
	return op_daemonrc_parse(text, path, wanted, settings, log, err);
}

static int edit_file(const char *directory, const char *path, op_fields changed,
		     const struct op_settings *settings, struct op_error *err)
{
	if (mkdir(directory, 0755) < 0 && errno != EEXIST)
		return op_fail(err, errno, "cannot create %s", directory);
	OP_AUTO_CLOSE int dir = op_directory_open(AT_FDCWD, directory);
	if (dir < 0)
		return op_fail(err, errno, "cannot open %s", directory);
	/* NFS cannot lock a directory; an edit may then lose to another. */
	flock(dir, LOCK_EX);
	OP_AUTO_FREE char *before = read_text(path, err);
	if (!before)
		return -1;
	OP_AUTO_FREE char *after = op_daemonrc_edit(before, changed, settings);
	if (!after)
		return op_out_of_memory(err);
	if (strlen(after) > OP_MAX_DAEMONRC_SIZE)
		return op_reject(err, "they take more than %d bytes",
				 OP_MAX_DAEMONRC_SIZE);
	if (strcmp(before, after) == 0)
		return 0;
	return op_file_replace(dir, FILE_NAME, after, strlen(after), 0644, err);
}

int op_daemonrc_save(op_fields changed, const struct op_settings *settings,
		     struct op_error *err)
{
	OP_AUTO_FREE char *directory = op_format("%s/" DIRECTORY, op_home());
	OP_AUTO_FREE char *path = file_path();
	if (!directory || !path)
		return op_out_of_memory(err);
	if (edit_file(directory, path, changed, settings, err) < 0)
		return op_wrap(err, "the settings were not saved in %s", path);
	return 0;
}
