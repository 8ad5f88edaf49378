#include "libop/settings.h"

#include "libop/cleanup.h"
#include "libop/elf.h"
#include "libop/event.h"
#include "libop/file.h"
#include "libop/path.h"

#include <inttypes.h>
#include <strings.h>

#define MAX_BUFFER_SAMPLES (1U << 24)
#define MAX_IMAGE_FILTERS 1024
#define NO_FIELD SIZE_MAX

/* A value on its way into a field. */
struct assignment {
	const struct op_setting *setting;
	const char *text;
	bool saved;
	void *field;
	struct op_error *err;
};

struct op_setting_type {
	int (*parse)(const struct assignment *to);
	char *(*format)(const struct op_setting *setting, const void *field);
};

/* Whether @text is one of the comma-separated @words, in any letter case. */
static bool is_one_of(const char *text, const char *words)
{
	for (size_t length; *words; words += length + (words[length] == ',')) {
		length = strcspn(words, ",");
		if (strlen(text) == length &&
		    strncasecmp(text, words, length) == 0)
			return true;
	}
	return false;
}

static bool is_none(const char *text)
{
	return !*text || is_one_of(text, "none");
}

/* Call @parse for each item of a comma-separated value. */
static int parse_items(const struct assignment *to,
		       int (*parse)(const struct assignment *item))
{
	OP_AUTO_LIST op_list items = { 0 };
	if (!op_list_split(&items, to->text))
		return op_out_of_memory(to->err);
	struct assignment one = *to;
	OP_EACH(item, &items) {
		one.text = op_trim(*item);
		if (*one.text && parse(&one) < 0)
			return -1;
	}
	return 0;
}

static int add_to_list(const struct assignment *to, const char *text)
{
	op_list *list = to->field;
	if (op_list_has(list, text))
		return 0;
	if (list->count == to->setting->max)
		return op_reject(to->err, "the list holds at most %" PRIu32,
				 to->setting->max);
	return op_list_add(list, text) ? 0 : op_out_of_memory(to->err);
}

static char *format_list(const struct op_setting *setting, const void *field)
{
	(void)setting;
	return op_list_join(field);
}

static int parse_number(const struct assignment *to)
{
	const struct op_setting *setting = to->setting;
	uint64_t value = 0;
	if ((*to->text && !op_parse_number(to->text, setting->max, &value)) ||
	    (value && value < setting->min))
		return op_reject(to->err,
				 "\"%s\" is not a whole number from %" PRIu32
				 " to %" PRIu32,
				 to->text, setting->min, setting->max);

	*(uint32_t *)to->field = value;
	return 0;
}

static char *format_number(const struct op_setting *setting, const void *field)
{
	(void)setting;
	return op_format("%" PRIu32, *(const uint32_t *)field);
}

static int parse_event(const struct assignment *to)
{
	struct op_event_syntax syntax = { .countless = to->setting->programs ==
						       OP_OCOUNT };
	struct op_event_spec spec;
	if (op_event_parse(to->text, &syntax, &spec, to->err) < 0)
		return -1;
	return add_to_list(to, to->text);
}

/* Like parse_items(), but the commas in PMU/TERM,TERM/ separate nothing. */
static int parse_event_items(const struct assignment *to,
			     int (*parse)(const struct assignment *item))
{
	OP_AUTO_FREE char *escaped = malloc(2 * strlen(to->text) + 1);
	if (!escaped)
		return op_out_of_memory(to->err);
	char *end = escaped;
	bool in_terms = false;
	for (const char *at = to->text; *at; at++) {
		in_terms ^= *at == '/';
		if (in_terms && *at == ',' && at[-1] != '\\')
			*end++ = '\\';
		*end++ = *at;
	}
	*end = '\0';
	struct assignment list = *to;
	list.text = escaped;
	return parse_items(&list, parse);
}

static int parse_events(const struct assignment *to)
{
	return parse_event_items(to, parse_event);
}

/* OProfile's daemon has an event code and a counter after the name. */
static int parse_daemon_event(const struct assignment *to)
{
	const char *colons[6];
	size_t count = 0;
	for (const char *at = to->text; (at = strchr(at, ':')); at++)
		colons[count++ % OP_COUNT_OF(colons)] = at;
	if (count != OP_COUNT_OF(colons))
		return parse_event(to);
	OP_AUTO_FREE char *spec = op_format(
		"%.*s%s", (int)(colons[0] - to->text), to->text, colons[2]);
	struct assignment shorter = *to;
	shorter.text = spec;
	return spec ? parse_event(&shorter) : op_out_of_memory(to->err);
}

static int parse_daemon_events(const struct assignment *to)
{
	return parse_event_items(to, parse_daemon_event);
}

static int parse_separate_word(const struct assignment *to)
{
	static const struct {
		const char *words;
		uint32_t bits;
	} choices[] = {
		{ "none", 0 },
		{ "lib,library", OP_SEPARATE_LIBRARY },
		{ "kernel", OP_SEPARATE_KERNEL | OP_SEPARATE_LIBRARY },
		{ "thread", OP_SEPARATE_THREAD },
		{ "cpu", OP_SEPARATE_CPU },
		{ "all", OP_SEPARATE_LIBRARY | OP_SEPARATE_KERNEL |
				 OP_SEPARATE_THREAD | OP_SEPARATE_CPU },
	};
	for (size_t i = 0; i < OP_COUNT_OF(choices); i++) {
		if (is_one_of(to->text, choices[i].words)) {
			*(uint32_t *)to->field |= choices[i].bits;
			return 0;
		}
	}
	return op_reject(to->err,
			 "\"%s\" is not none, library, kernel, thread, cpu "
			 "or all",
			 to->text);
}

static int parse_separate(const struct assignment *to)
{
	return parse_items(to, parse_separate_word);
}

static int parse_bit(const struct assignment *to)
{
	uint32_t *bits = to->field;
	if (is_one_of(to->text, "1,yes,true,on"))
		*bits |= to->setting->bit;
	else if (!*to->text || is_one_of(to->text, "0,no,false,off"))
		*bits &= ~to->setting->bit;
	else
		return op_reject(to->err, "\"%s\" is not 0 or 1", to->text);
	return 0;
}

static char *format_bit(const struct op_setting *setting, const void *field)
{
	return strdup(*(const uint32_t *)field & setting->bit ? "1" : "0");
}

static int parse_unwind(const struct assignment *to)
{
	if (*to->text && !is_one_of(to->text, "cfi,fp"))
		return op_reject(to->err, "\"%s\" is not cfi or fp", to->text);
	*(enum op_unwind_method *)to->field =
		is_one_of(to->text, "fp") ? OP_UNWIND_FP : OP_UNWIND_CFI;
	return 0;
}

static char *format_unwind(const struct op_setting *setting, const void *field)
{
	(void)setting;
	const enum op_unwind_method *method = field;
	return strdup(*method == OP_UNWIND_FP ? "fp" : "cfi");
}

/* Put the value, as @convert gives it, in @path, which the caller frees. */
static int take_path(const struct assignment *to,
		     char *(*convert)(const char *), char **path)
{
	if (to->saved && *to->text != '/' && !op_starts_with(to->text, "~/"))
		return op_reject(to->err, "\"%s\" is not an absolute path",
				 to->text);
	*path = convert(to->text);
	if (!*path)
		return op_fail(to->err, errno, "cannot use %.200s", to->text);
	if (strpbrk(*path, "\r\n"))
		return op_reject(to->err, "the path holds a line break");
	return 0;
}

static void replace_string(char **field, char *text)
{
	free(*field);
	*field = text;
}

static int parse_directory(const struct assignment *to)
{
	OP_AUTO_FREE char *path = NULL;
	/* Most likely an unset shell variable: the default would surprise. */
	if (!*to->text && !to->saved)
		return op_reject(to->err, "the directory's name is empty");
	if (*to->text && take_path(to, op_path_absolute, &path) < 0)
		return -1;
	replace_string(to->field, OP_TAKE(path));
	return 0;
}

static int parse_optional_directory(const struct assignment *to)
{
	if (!is_none(to->text))
		return parse_directory(to);
	replace_string(to->field, NULL);
	return 0;
}

static char *format_directory(const struct op_setting *setting,
			      const void *field)
{
	(void)setting;
	const char *path = *(char *const *)field;
	return strdup(path ? path : "");
}

static int check_kernel_image(const char *path, struct op_error *err)
{
	struct stat status;
	OP_AUTO_CLOSE int fd = op_file_open_regular(AT_FDCWD, path, &status);
	OP_AUTO_ELF struct op_elf elf = { 0 };
	if (fd < 0)
		op_error_set(err, errno, "cannot read %s", path);
	else if (op_elf_open(&elf, op_extent_of_file(fd, status.st_size), err))
		op_error_set(err, 0, "%s is not an ELF file", path);
	else
		return 0;
	return op_advise(err, "Name the uncompressed vmlinux, or use "
			      "--no-vmlinux: kernel symbols need no file.");
}

static int parse_vmlinux(const struct assignment *to)
{
	OP_AUTO_FREE char *path = NULL;
	if (!is_none(to->text) &&
	    (take_path(to, op_path_canonical, &path) < 0 ||
	     check_kernel_image(path, to->err) < 0))
		return -1;
	replace_string(to->field, OP_TAKE(path));
	return 0;
}

static char *format_vmlinux(const struct op_setting *setting, const void *field)
{
	return *(char *const *)field ? format_directory(setting, field)
				     : strdup("none");
}

static int parse_image(const struct assignment *to)
{
	if (*to->text == '*')
		return add_to_list(to, to->text);
	OP_AUTO_FREE char *path = NULL;
	if (take_path(to, op_path_canonical, &path) < 0)
		return -1;
	return add_to_list(to, path);
}

static int parse_images(const struct assignment *to)
{
	if (is_one_of(to->text, "all")) {
		op_list_free(to->field);
		return 0;
	}
	/* A file that exists is one name, whatever commas it has. */
	if (access(to->text, F_OK) == 0)
		return parse_image(to);
	return parse_items(to, parse_image);
}

static int parse_topic(const struct assignment *to)
{
	static const char topics[] =
		"all,arcs,convert,debug,ext,misc,module,record,samples,sfile";
	if (!is_one_of(to->text, topics))
		return op_reject(to->err, "\"%s\" is not one of %s", to->text,
				 topics);
	*(bool *)to->field = true;
	return 0;
}

static int parse_topics(const struct assignment *to)
{
	return parse_items(to, parse_topic);
}

static int parse_anything(const struct assignment *to)
{
	(void)to;
	return 0;
}

static int parse_unsupported(const struct assignment *to)
{
	if (is_none(to->text))
		return 0;
	return op_reject(to->err, "this needs OProfile's kernel driver, and "
				  "perf_events has nothing like it; "
				  "leave it out or give \"none\"");
}

typedef const struct op_setting_type value_type;
static value_type anything = { parse_anything, NULL };
static value_type bit = { parse_bit, format_bit };
static value_type daemon_events = { parse_daemon_events, NULL };
static value_type directory = { parse_directory, format_directory };
static value_type events = { parse_events, format_list };
static value_type images = { parse_images, format_list };
static value_type number = { parse_number, format_number };
static value_type optional_directory = { parse_optional_directory,
					 format_directory };
static value_type separate = { parse_separate, NULL };
static value_type topics = { parse_topics, NULL };
static value_type unsupported = { parse_unsupported, NULL };
static value_type unwind = { parse_unwind, format_unwind };
static value_type vmlinux = { parse_vmlinux, format_vmlinux };

#define DAEMON (OP_OPCONTROL | OP_OPROFILED)
#define ALL (DAEMON | OP_OPERF)
#define OPTION(long_name, ...) .option = { .name = long_name, __VA_ARGS__ }
#define SETS(member, as) \
	.field = offsetof(struct op_settings, member), .type = &(as)
#define SETS_NOTHING(as) .field = NO_FIELD, .type = &(as)

const struct op_setting op_setting_table[] = {
	{ OPTION("event", 'e', "SPEC",
		 "NAME[:COUNT[:MASK[:KERNEL[:USER]]]]; repeatable"),
	  ALL, "CHOSEN_EVENTS_", SETS(events, events), .max = OP_MAX_EVENTS },
	{ OPTION("events", 0, "LIST", "several events, with commas between"),
	  OP_OPCONTROL | OP_OPERF, SETS(events, events), .max = OP_MAX_EVENTS },
	{ OPTION("events", 0, "LIST", "several events, of 5 or 7 fields"),
	  OP_OPROFILED, SETS(events, daemon_events), .max = OP_MAX_EVENTS },
	{ OPTION("events", 'e', "LIST",
		 "NAME[:MASK[:KERNEL[:USER]]], with commas between"),
	  OP_OCOUNT, SETS(events, events), .max = OP_MAX_EVENTS },
	{ OPTION("frequency", 0, "HZ", "rate of events without a count (997)"),
	  ALL, "FREQUENCY", SETS(frequency, number), .min = 1, .max = 100000 },

	{ OPTION("separate", 'p', "LIST",
		 "none, library, kernel, thread, cpu or all"),
	  ALL, SETS(separate, separate) },
	{ OPTION("separate-lib", 0, "0|1", "file libraries by application"),
	  OP_OPROFILED, "SEPARATE_LIB", SETS(separate, bit),
	  .bit = OP_SEPARATE_LIBRARY },
	{ OPTION("separate-kernel", 0, "0|1", "file the kernel by application"),
	  OP_OPROFILED, "SEPARATE_KERNEL", SETS(separate, bit),
	  .bit = OP_SEPARATE_KERNEL },
	{ OPTION("separate-thread", 0, "0|1", "keep threads apart"),
	  OP_OPROFILED, "SEPARATE_THREAD", SETS(separate, bit),
	  .bit = OP_SEPARATE_THREAD },
	{ OPTION("separate-cpu", 0, "0|1", "keep CPUs apart"), OP_OPROFILED,
	  "SEPARATE_CPU", SETS(separate, bit), .bit = OP_SEPARATE_CPU },
	{ OPTION("separate-thread", 't', NULL, "keep threads apart", "1"),
	  OP_OPERF, SETS(separate, bit), .bit = OP_SEPARATE_THREAD },
	{ OPTION("separate-cpu", 'c', NULL, "keep CPUs apart", "1"), OP_OPERF,
	  SETS(separate, bit), .bit = OP_SEPARATE_CPU },

	{ OPTION("callgraph", 'c', "DEPTH",
		 "record stacks of up to DEPTH frames; 0: none"),
	  DAEMON, "CALLGRAPH", SETS(depth, number), .max = OP_MAX_STACK_DEPTH },
	{ OPTION("callgraph", 'g', "DEPTH",
		 "record stacks of up to DEPTH frames (1024)", "1024"),
	  OP_OPERF, SETS(depth, number), .max = OP_MAX_STACK_DEPTH },
	{ OPTION("unwind", 0, "cfi|fp",
		 "by .eh_frame (default) or by frame pointers"),
	  ALL, "UNWIND", SETS(unwind, unwind) },
	{ OPTION("stack-size", 0, "BYTES", "stack copied per sample (32768)"),
	  ALL, "STACK_SIZE", SETS(stack_size, number), .min = 64,
	  .max = OP_MAX_STACK_SIZE },
	{ OPTION("waits", 0, "0|1",
		 "also record how long and where threads wait", "1"),
	  ALL, "WAITS", SETS(waits, bit), .bit = 1 },

	{ OPTION("image", 'i', "LIST",
		 "keep only these binaries or globs; all: no filter"),
	  ALL, "IMAGE_FILTER", SETS(image_filter, images),
	  .max = MAX_IMAGE_FILTERS },
	{ OPTION("vmlinux", 'k', "FILE",
		 "the kernel's ELF file, for its lines and code"),
	  ALL, "VMLINUX", SETS(vmlinux, vmlinux) },
	{ OPTION("no-vmlinux", 0, NULL,
		 "take symbols from the running kernel (default)", "none"),
	  ALL, SETS(vmlinux, vmlinux) },

	{ OPTION("session-dir", 'd', "DIR", "where the data goes"), ALL,
	  "SESSION_DIR", SETS(session_dir, directory) },
	{ .key = "FORMER_SESSION_DIR", SETS(former_session_dir, directory) },
	{ OPTION("flush-interval", 0, "SECONDS",
		 "time between writes (10; operf: 1)"),
	  ALL, "FLUSH_INTERVAL", SETS(flush_interval, number), .min = 1,
	  .max = 86400 },
	{ OPTION("buffer-size", 0, "N", "samples in all CPUs' buffers"), ALL,
	  "BUF_SIZE", SETS(buffer_size, number), .max = MAX_BUFFER_SAMPLES },
	{ OPTION("cpu-buffer-size", 0, "N", "samples in one CPU's buffer"), ALL,
	  "CPU_BUF_SIZE", SETS(cpu_buffer_size, number),
	  .max = MAX_BUFFER_SAMPLES },
	{ OPTION("buffer-watershed", 0, "N",
		 "room left, in samples, when buffers are emptied"),
	  ALL, "BUF_WATERSHED", SETS(buffer_watershed, number),
	  .max = MAX_BUFFER_SAMPLES },
	{ OPTION("oprofilefs", 0, "DIR",
		 "sample with OProfile's driver, mounted on DIR"),
	  DAEMON, "OPROFILEFS", SETS(oprofilefs, optional_directory) },
	{ OPTION("verbose", 'V', "LIST", "log settings and requests", "all"),
	  DAEMON, SETS(verbose, topics) },
	{ OPTION("verbose", 'V', "LIST", "\"all\" prints the log as well"),
	  OP_OPERF, SETS(verbose, topics) },

	/* OProfile's settings that have no work to do here. */
	{ OPTION("kernel-range", 'r', "START,END",
		 "ignored: the running kernel tells its range"),
	  DAEMON, "KERNEL_RANGE", SETS_NOTHING(anything) },
	{ OPTION("s390hwsampbufsize", 0, "N"), OP_OPCONTROL,
	  "S390_HW_SAMPLER_BUFSIZE", SETS_NOTHING(anything) },
	{ OPTION("xen-range", 0, "START,END"), OP_OPROFILED, "XEN_RANGE",
	  SETS_NOTHING(anything) },
	{ .key = "NOTE_SIZE", SETS_NOTHING(anything) },
	{ OPTION("xen", 0, "FILE"), OP_OPCONTROL, "XENIMAGE",
	  SETS_NOTHING(unsupported) },
	{ OPTION("xen-image", 0, "FILE"), OP_OPROFILED,
	  SETS_NOTHING(unsupported) },
	{ OPTION("active-domains", 0, "LIST"), OP_OPCONTROL, "ACTIVE_DOMAINS",
	  SETS_NOTHING(unsupported) },
	{ OPTION("ext-feature", 'x', "NAME:ARGS"), OP_OPROFILED,
	  SETS_NOTHING(unsupported) },
};

const size_t op_setting_count = OP_COUNT_OF(op_setting_table);
_Static_assert(OP_COUNT_OF(op_setting_table) <= 8 * sizeof(op_fields),
	       "each setting may need a bit of its own");

op_fields op_field_at(size_t offset)
{
	OP_EACH_SETTING(setting)
		if (setting->field == offset)
			return (op_fields)1 << (setting - op_setting_table);
	return 0;
}

op_fields op_setting_field(const struct op_setting *setting)
{
	return setting->field == NO_FIELD
		       ? (op_fields)1 << (setting - op_setting_table)
		       : op_field_at(setting->field);
}

int op_setting_parse(const struct op_setting *setting, const char *text,
		     bool saved, struct op_settings *settings,
		     struct op_error *err)
{
	if (strpbrk(text, "\r\n"))
		return op_reject(err, "the value holds a line break");
	struct assignment to = { setting, text, saved, NULL, err };
	if (setting->field != NO_FIELD)
		to.field = (char *)settings + setting->field;
	return setting->type->parse(&to);
}

char *op_setting_format(const struct op_setting *setting,
			const struct op_settings *settings)
{
	if (setting->field == NO_FIELD)
		return strdup("");
	return setting->type->format(setting,
				     (const char *)settings + setting->field);
}

int op_settings_default_dir(struct op_settings *settings, const char *path,
			    struct op_error *err)
{
	struct assignment to = { .text = path,
				 .field = &settings->session_dir,
				 .err = err };
	return settings->session_dir ? 0 : parse_directory(&to);
}

void op_settings_check_images(const struct op_settings *settings,
			      const struct op_log *log)
{
	OP_EACH(image, &settings->image_filter)
		if (!strpbrk(*image, "*?[") && access(*image, F_OK) < 0)
			op_warn(log, "the image filter names %s: %s", *image,
				strerror(errno));
}

void op_settings_free(struct op_settings *settings)
{
	op_list_free(&settings->events);
	op_list_free(&settings->image_filter);
	free(settings->vmlinux);
	free(settings->oprofilefs);
	free(settings->session_dir);
	free(settings->former_session_dir);
	*settings = (struct op_settings){ 0 };
}
