#include "libop/event.h"

#include "libop/cleanup.h"
#include "libop/text.h"

#include <inttypes.h>
#include <linux/perf_event.h>
#include <strings.h>

static const struct op_event_type catalogue[] = {
#define OP_EVENT(name, type, config, min_count, description) \
	{ name, PERF_TYPE_##type, PERF_COUNT_##config, min_count, description },
#include "events/generic.def"
#undef OP_EVENT
};

const struct op_event_type *op_event_find(const char *name)
{
	for (size_t i = 0; i < OP_COUNT_OF(catalogue); i++)
		if (strcasecmp(catalogue[i].name, name) == 0)
			return &catalogue[i];
	return NULL;
}

bool op_event_is_timer(const struct op_event_type *type)
{
	return type->perf_type == PERF_TYPE_SOFTWARE &&
	       (type->perf_config == PERF_COUNT_SW_CPU_CLOCK ||
		type->perf_config == PERF_COUNT_SW_TASK_CLOCK);
}

bool op_event_is_cycles(const struct op_event_type *type)
{
	return type->perf_type == PERF_TYPE_HARDWARE &&
	       type->perf_config == PERF_COUNT_HW_CPU_CYCLES;
}

/* Take the next field off @rest. An empty or absent one keeps @value. */
static bool parse_field(char **rest, uint64_t max, uint64_t *value)
{
	char *field = strsep(rest, ":");
	const char *text = field ? op_trim(field) : "";
	return !*text || op_parse_number(text, max, value);
}

static int parse_fields(char *rest, struct op_event_spec *spec,
			struct op_error *err)
{
	uint64_t kernel = 1, user = 1;
	/* The kernel refuses a period with the top bit set. */
	if (!parse_field(&rest, INT64_MAX, &spec->count))
		return op_reject(err, "the count is not a number below 2^63");
	if (spec->count && spec->count < spec->type->min_count)
		return op_reject(err, "the count must be at least %" PRIu64,
				 spec->type->min_count);
	if (!parse_field(&rest, 0, &spec->unit_mask))
		return op_reject(err, "%s has no unit masks, so give 0",
				 spec->type->name);
	if (!parse_field(&rest, 1, &kernel) || !parse_field(&rest, 1, &user))
		return op_reject(err, "the kernel and user fields are 0 or 1");
	if (rest)
		return op_reject(err, "it has more than five fields");
	if (!kernel && !user)
		return op_reject(err,
				 "it samples neither kernel nor user code");
	spec->kernel = kernel;
	spec->user = user;
	return 0;
}

int op_event_parse(const char *text, struct op_event_spec *spec,
		   struct op_error *err)
{
	OP_AUTO_FREE char *copy = strdup(text);
	if (!copy)
		return op_out_of_memory(err);
	char *rest = copy;
	const char *name = op_trim(strsep(&rest, ":"));
	bool is_default = strcasecmp(name, "default") == 0;
	*spec = (struct op_event_spec){ .type = op_event_find(
						is_default ? "cycles" : name) };
	if (!spec->type) {
		op_reject(err, "unknown event \"%s\"", name);
		return op_advise(err, "`opcontrol --list-events` shows the "
				      "events; cpu-clock works everywhere.");
	}
	if (parse_fields(rest, spec, err) < 0) {
		op_wrap(err, "bad event \"%s\"", text);
		return op_advise(err, "An event is NAME[:COUNT[:UNITMASK"
				      "[:KERNEL[:USER]]]].");
	}
	return 0;
}

void op_event_print_all(FILE *out, const char *cpu_name)
{
	fprintf(out, "oprofile: available events for CPU type \"%s\"\n\n",
		cpu_name);
	for (size_t i = 0; i < OP_COUNT_OF(catalogue); i++)
		fprintf(out,
			"%s: (counter: all)\n\t%s (min count: %" PRIu64 ")\n",
			catalogue[i].name, catalogue[i].description,
			catalogue[i].min_count);
}
