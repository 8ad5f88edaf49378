#include "libop/event.h"

#include "libop/cleanup.h"
#include "libop/events/providers.h"
#include "libop/store/records.h"

#include <ctype.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <strings.h>

#define FIRST_SPU_EVENT 4100
#define LAST_SPU_EVENT 4399
#define MIN_SPU_EVENT_COUNT 10000

enum field {
	COUNT,
	MASK,
	KERNEL,
	USER,
	FIELD_COUNT
};

bool op_event_is_timer(const struct op_event_spec *spec)
{
	const struct op_event_code *code = spec->codes;
	return code->type == PERF_TYPE_SOFTWARE &&
	       (code->config[0] == PERF_COUNT_SW_CPU_CLOCK ||
		code->config[0] == PERF_COUNT_SW_TASK_CLOCK);
}

bool op_event_is_cycles(const struct op_event_spec *spec)
{
	return spec->codes->type == PERF_TYPE_HARDWARE &&
	       (uint32_t)spec->codes->config[0] == PERF_COUNT_HW_CPU_CYCLES;
}

bool op_event_is_hardware(const struct op_event_spec *spec)
{
	return spec->codes->type != PERF_TYPE_SOFTWARE &&
	       spec->codes->type != PERF_TYPE_TRACEPOINT;
}

/* The masks that a user chose, of one event. */
struct choice {
	uint64_t value;
	size_t count;
	char names[512];
};

static void choose(struct choice *choice, const struct op_unit_mask *mask)
{
	size_t used = strlen(choice->names);
	snprintf(choice->names + used, sizeof(choice->names) - used, ":%s",
		 mask->name);
	choice->value |= mask->value;
	choice->count++;
}

/* @text is NAME[+NAME...]. */
static bool choose_by_name(struct choice *choice,
			   const struct op_event_type *type, const char *text)
{
	for (size_t length; *text; text += length + (text[length] == '+')) {
		size_t before = choice->count;
		length = strcspn(text, "+");
		for (size_t i = 0; i < type->mask_count; i++)
			if (strlen(type->masks[i].name) == length &&
			    strncasecmp(type->masks[i].name, text, length) == 0)
				choose(choice, &type->masks[i]);
		if (choice->count == before)
			return false;
	}
	return type->masks_combine || choice->count == 1;
}

static bool choose_default(struct choice *choice,
			   const struct op_event_type *type)
{
	choice->value = op_event_default_mask(type);
	return true;
}

static bool choose_by_value(struct choice *choice,
			    const struct op_event_type *type, uint64_t value)
{
	if (value == op_event_default_mask(type))
		return choose_default(choice, type);
	for (size_t i = 0; i < type->mask_count && !choice->count; i++)
		if (type->masks[i].value == value)
			choose(choice, &type->masks[i]);
	/* Scripts write 0 to get to the fields that follow. */
	if (!value && !choice->count)
		return choose_default(choice, type);
	for (size_t i = 0; type->masks_combine && i < type->mask_count; i++)
		if (!(type->masks[i].value & ~value) &&
		    type->masks[i].value & ~choice->value)
			choose(choice, &type->masks[i]);
	return choice->value == value;
}

static int choose_masks(struct choice *choice, const struct op_event_type *type,
			const char *text, struct op_error *err)
{
	uint64_t value = op_event_default_mask(type);
	bool by_value = !*text || op_parse_number(text, UINT64_MAX, &value);
	if (by_value ? choose_by_value(choice, type, value)
		     : choose_by_name(choice, type, text))
		return 0;
	if (!type->mask_count)
		return op_reject(err, "%s has no unit masks, so give 0",
				 type->name);
	op_reject(err, "%s has no unit mask %s; it has:", type->name, text);
	for (size_t i = 0; i < OP_MIN(type->mask_count, 24); i++)
		op_error_append(err, "  0x%02" PRIx64 " or %s",
				type->masks[i].value, type->masks[i].name);
	return -1;
}

/* The search of the catalogue for a name with a mask. */
struct lookup {
	const char *name, *mask;
	int (*compare)(const char *, const char *);
	struct op_event_spec *spec;
	struct op_error *err;
	bool named; /* an event has the name, though perhaps not the mask */
};

static bool try_type(void *context, const struct op_event_type *type)
{
	struct lookup *lookup = context;
	struct op_event_spec *spec = lookup->spec;
	struct choice choice = { 0 };
	if (lookup->compare(type->name, lookup->name) != 0)
		return false;
	/* A namesake's list of masks says more than that this one has none. */
	struct op_error ignored;
	struct op_error *err =
		lookup->named && !type->mask_count ? &ignored : lookup->err;
	lookup->named = true;
	if (choose_masks(&choice, type, lookup->mask, err) < 0)
		return false;
	*spec = (struct op_event_spec){ .number = type->number,
					.min_count = type->min_count,
					.unit_mask = choice.value };
	snprintf(spec->name, sizeof(spec->name), "%s", type->name);
	snprintf(spec->description, sizeof(spec->description), "%s",
		 type->description);
	return type->encode(type, choice.names, spec, lookup->err) == 0;
}

/* Fails with ENOENT if nothing has the name. */
static int find_in_catalogue(const char *cpu_type, const char *mask,
			     struct op_event_spec *spec, struct op_error *err)
{
	char name[OP_EVENT_NAME_SIZE];
	memcpy(name, spec->name, sizeof(name));
	struct lookup lookup = { name, mask, strcmp, spec, err, false };
	struct op_event_walk walk = { try_type, &lookup };
	/* Some CPUs have names that differ from generic ones by case alone. */
	if (op_events_each(cpu_type, &walk))
		return 0;
	lookup.compare = strcasecmp;
	if (op_events_each(cpu_type, &walk))
		return 0;
	if (!lookup.named)
		err->code = ENOENT;
	return -1;
}

static bool parse_raw(const char *name, uint64_t *code)
{
	char hex[OP_EVENT_NAME_SIZE + 2];
	if (*name != 'r' && *name != 'R')
		return false;
	snprintf(hex, sizeof(hex), "%s%s",
		 strncasecmp(name + 1, "0x", 2) == 0 ? "" : "0x", name + 1);
	return op_parse_number(hex, UINT64_MAX, code);
}

/* SPU events are known on every machine, so that any can say why not. */
static int find_spu_event(const char *mask, struct op_event_spec *spec,
			  struct op_error *err)
{
	static const char prefix[] = "SPU_EVENT_";
	if (strncasecmp(spec->name, prefix, strlen(prefix)) != 0)
		return find_in_catalogue(OP_CELL_CPU_TYPE, mask, spec, err);
	if (!op_parse_number(spec->name + strlen(prefix), LAST_SPU_EVENT,
			     &spec->number) ||
	    spec->number < FIRST_SPU_EVENT)
		return op_reject(err, "SPU events have the numbers %d to %d",
				 FIRST_SPU_EVENT, LAST_SPU_EVENT);
	if (*mask && !op_parse_number(mask, UINT32_MAX, &spec->unit_mask))
		return op_reject(err, "the unit mask is not a 32-bit number");
	snprintf(spec->name, sizeof(spec->name), "%s%" PRIu64, prefix,
		 spec->number);
	strcpy(spec->description, "Event of one SPU at a time");
	spec->min_count = MIN_SPU_EVENT_COUNT;
	spec->codes[spec->code_count++].type = OP_EVENT_TYPE_SPU;
	return 0;
}

/* Fill in @spec, which has a name, and for a tracepoint its number. */
static int find_event(const char *cpu_type, const char *mask,
		      struct op_event_spec *spec, struct op_error *err)
{
	spec->min_count = 1;
	if (strchr(spec->name, ':')) {
		strcpy(spec->description, "Tracepoint");
		spec->codes[spec->code_count++] =
			(struct op_event_code){ .type = PERF_TYPE_TRACEPOINT,
						.config = { spec->number } };
	} else if (strchr(spec->name, '/')) {
		if (op_pmu_encode_terms(spec, err) < 0)
			return -1;
	} else if (parse_raw(spec->name, &spec->number)) {
		strcpy(spec->description, "Raw hardware event");
		op_pmu_encode_for_cores(PERF_TYPE_RAW, spec->number, spec);
	} else if (strncasecmp(spec->name, "SPU_", 4) == 0) {
		return find_spu_event(mask, spec, err);
	} else {
		return find_in_catalogue(cpu_type, mask, spec, err);
	}
	return choose_masks(&(struct choice){ 0 },
			    &(struct op_event_type){ .name = spec->name }, mask,
			    err);
}

/* Put the first @parts of @text's colon-separated parts in @name. */
static void copy_parts(char name[OP_EVENT_NAME_SIZE], const char *text,
		       int parts)
{
	size_t length = strcspn(text, ":");
	if (parts == 2 && text[length])
		length += 1 + strcspn(text + length + 1, ":");
	snprintf(name, OP_EVENT_NAME_SIZE, "%.*s", (int)length, text);
}

/* A tracepoint's name has a colon of its own. Returns the fields after it. */
static char *take_name(char *text, struct op_event_spec *spec)
{
	copy_parts(spec->name, text, 2);
	if (op_tracepoint_find(spec->name, &spec->number)) {
		strsep(&text, ":");
		strsep(&text, ":");
		return text;
	}
	const char *name = op_trim(strsep(&text, ":"));
	copy_parts(spec->name, strcasecmp(name, "default") ? name : "cycles",
		   1);
	return text;
}

static bool split_fields(char *rest, bool countless,
			 const char *fields[FIELD_COUNT])
{
	size_t given = 1;
	for (const char *at = rest; at && *at; at++)
		given += *at == ':';
	size_t first = countless && given < FIELD_COUNT ? MASK : COUNT;
	for (size_t i = 0; i < FIELD_COUNT; i++)
		fields[i] =
			rest && i >= first ? op_trim(strsep(&rest, ":")) : "";
	return !rest;
}

/* An empty field keeps @value. */
static bool parse_field(const char *text, uint64_t max, uint64_t *value)
{
	return !*text || op_parse_number(text, max, value);
}

static int apply_fields(const char *fields[FIELD_COUNT], bool countless,
			struct op_event_spec *spec, struct op_error *err)
{
	uint64_t kernel = 1, user = 1;
	/* The kernel refuses a period with the top bit set. */
	if (!parse_field(fields[COUNT], INT64_MAX, &spec->count))
		return op_reject(err, "the count is not a number below 2^63");
	if (countless)
		spec->count = 0;
	if (spec->count && spec->count < spec->min_count)
		return op_reject(err, "the count must be at least %" PRIu64,
				 spec->min_count);
	if (!parse_field(fields[KERNEL], 1, &kernel) ||
	    !parse_field(fields[USER], 1, &user))
		return op_reject(err, "the kernel and user fields are 0 or 1");
	if (!kernel && !user)
		return op_reject(err, "it covers neither kernel nor user code");
	spec->kernel = kernel;
	spec->user = user;
	spec->mask_given = *fields[MASK];
	spec->modes_given = *fields[KERNEL] || *fields[USER];
	return 0;
}

static int reject_unknown(const char *text, const char *cpu_type,
			  struct op_error *err)
{
	if (strcasecmp(text, OP_OFF_CPU_NAME) == 0)
		return op_reject(
			err, OP_OFF_CPU_NAME
			" is recorded with --waits, and not as an event");
	const char *colon = strchr(text, ':');
	bool like_tracepoint = colon && isalpha((unsigned char)colon[1]);
	char name[OP_EVENT_NAME_SIZE];
	copy_parts(name, text, like_tracepoint ? 2 : 1);
	op_reject(err, "unknown event \"%s\"", name);
	if (!op_events_suggest(name, cpu_type, NULL, err) && like_tracepoint) {
		/* It may as well be a mistyped name with a mask. */
		copy_parts(name, text, 1);
		op_events_suggest(name, cpu_type, NULL, err);
	}
	const char *obstacle =
		like_tracepoint ? op_tracepoints_obstacle() : NULL;
	if (obstacle)
		op_error_append(err, "%s", obstacle);
	return op_advise(err, "`ophelp` or `opcontrol --list-events` shows the "
			      "events; cpu-clock works everywhere.");
}

int op_event_parse(const char *text, const struct op_event_syntax *syntax,
		   struct op_event_spec *spec, struct op_error *err)
{
	struct op_event_syntax how =
		syntax ? *syntax : (struct op_event_syntax){ 0 };
	OP_AUTO_FREE char *copy = strdup(text);
	if (!copy)
		return op_out_of_memory(err);
	if (strcspn(text, ":") >= sizeof(spec->name))
		return op_reject(err, "an event's name has at most %zu bytes",
				 sizeof(spec->name) - 1);
	*spec = (struct op_event_spec){ 0 };
	const char *fields[FIELD_COUNT];
	bool whole = split_fields(take_name(op_trim(copy), spec), how.countless,
				  fields);
	int result = find_event(how.cpu_type, fields[MASK], spec, err);
	if (result < 0 && err->code == ENOENT)
		return reject_unknown(text, how.cpu_type, err);
	if (!whole)
		op_reject(err, "it has more than five fields");
	else if (!result && !apply_fields(fields, how.countless, spec, err))
		return 0;
	op_wrap(err, "bad event \"%s\"", text);
	return op_advise(
		err, "An event is NAME%s[:UNITMASK[:KERNEL[:USER]]]%s.",
		how.countless ? "" : "[:COUNT", how.countless ? "" : "]");
}
