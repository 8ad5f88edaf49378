/*
 * The PMUs that the kernel describes in sysfs. An alias in events/ is a list of
 * terms, "event=0x3c,inv"; a file in format/ gives a term's bits, "config:0-7".
 */
#include "libop/events/providers.h"

#include "libop/events/sysfs.h"

#include <ctype.h>
#include <linux/perf_event.h>

#define PMUS "bus/event_source/devices"

static bool is_core(const char *pmu)
{
	OP_AUTO_LIST op_list files = { 0 };
	return strcmp(pmu, "cpu") == 0 ||
	       (op_sysfs_list(&files, PMUS "/%s", pmu) == 0 &&
		op_list_has(&files, "cpus"));
}

bool op_pmu_list_cores(op_list *names)
{
	OP_AUTO_LIST op_list all = { 0 };
	op_sysfs_list(&all, PMUS);
	OP_EACH(pmu, &all)
		if (names->count < OP_MAX_CORE_PMUS && is_core(*pmu) &&
		    !op_list_add(names, *pmu))
			return false;
	return true;
}

static bool read_type(const char *pmu, uint32_t *type)
{
	char line[OP_SYSFS_LINE_SIZE];
	uint64_t number = 0;
	bool found = op_parse_number(op_sysfs_read(line, PMUS "/%s/type", pmu),
				     UINT32_MAX, &number);
	*type = (uint32_t)number;
	return found;
}

void op_pmu_encode_for_cores(uint32_t perf_type, uint64_t config,
			     struct op_event_spec *spec)
{
	OP_AUTO_LIST op_list cores = { 0 };
	spec->codes[0] = (struct op_event_code){ .type = perf_type,
						 .config = { config } };
	spec->code_count = 1;
	if (perf_type == PERF_TYPE_SOFTWARE || !op_pmu_list_cores(&cores) ||
	    cores.count < 2)
		return;
	spec->code_count = 0;
	OP_EACH(pmu, &cores) {
		uint32_t type;
		read_type(*pmu, &type);
		/* A generic event names its PMU in the upper half. */
		spec->codes[spec->code_count++] =
			perf_type == PERF_TYPE_RAW
				? (struct op_event_code){ .type = type,
							  .config = { config } }
				: (struct op_event_code){
					  .type = perf_type,
					  .config = { (uint64_t)type << 32 |
						      config }
				  };
	}
}

/* The terms behind @name, in any letter case; "" if it is no alias. */
static const char *read_alias(char line[OP_SYSFS_LINE_SIZE], const char *pmu,
			      const char *name)
{
	char lower[OP_EVENT_NAME_SIZE] = "";
	for (size_t i = 0; name[i] && i < sizeof(lower) - 1; i++)
		lower[i] = (char)tolower((unsigned char)name[i]);
	const char *terms =
		op_sysfs_read(line, PMUS "/%s/events/%s", pmu, name);
	return *terms ? terms
		      : op_sysfs_read(line, PMUS "/%s/events/%s", pmu, lower);
}

bool op_pmu_cores_lack(const char *name)
{
	OP_AUTO_LIST op_list cores = { 0 };
	char line[OP_SYSFS_LINE_SIZE];
	op_pmu_list_cores(&cores);
	OP_EACH(pmu, &cores)
		if (*read_alias(line, *pmu, name) ||
		    !*read_alias(line, *pmu, "cpu_cycles"))
			return false;
	return cores.count;
}

/* Spread @value over the bits that @format names, lowest first. */
static bool place_bits(const char *format, uint64_t value,
		       struct op_event_code *code)
{
	const char *bits = format + strlen("config");
	size_t word = *bits == '1' || *bits == '2' ? *bits++ - '0' : 0;
	if (*bits && *bits++ != ':')
		return false;
	if (!*bits)
		bits = "0-63";
	for (uint32_t bit, last; op_range_next(&bits, &bit, &last);) {
		for (; bit <= last && bit < 64; bit++, value >>= 1) {
			code->config[word] &= ~(UINT64_C(1) << bit);
			code->config[word] |= (value & 1) << bit;
		}
	}
	return !value;
}

static int apply_term(const char *pmu, const char *name, const char *text,
		      struct op_event_code *code, struct op_error *err)
{
	char line[OP_SYSFS_LINE_SIZE];
	const char *format =
		op_sysfs_read(line, PMUS "/%s/format/%s", pmu, name);
	if (!*format)
		format = name; /* "config1=5" sets a whole word */
	if (!op_starts_with(format, "config"))
		return op_reject(err, "%s has no event or term \"%s\"", pmu,
				 name);
	uint64_t value = 1;
	if (text && !op_parse_number(text, UINT64_MAX, &value))
		return op_reject(err, "the term %s needs a number", name);
	if (!place_bits(format, value, code))
		return op_reject(err, "%s=%s does not fit in %s", name,
				 text ? text : "1", format);
	return 0;
}

/* An alias may leave terms as "?", for the user's terms @given to supply. */
static int apply_alias(const char *pmu, const char *alias, const char *given,
		       struct op_event_code *code, struct op_error *err)
{
	char copy[OP_SYSFS_LINE_SIZE], *rest = copy;
	snprintf(copy, sizeof(copy), "%s", alias);
	for (char *value; (value = strsep(&rest, ","));) {
		const char *name = op_trim(strsep(&value, "="));
		const char *supplied = strstr(given, name);
		if (value && *value == '?' && supplied &&
		    supplied[strlen(name)] == '=')
			continue;
		/* It says how often to sample, which the count decides. */
		if (strcmp(name, "period") != 0 &&
		    apply_term(pmu, name, value, code, err) < 0)
			return -1;
	}
	return 0;
}

/* Add @pmu's code for @terms, which may name aliases, to @spec. */
static int add_code(const char *pmu, const char *terms,
		    struct op_event_spec *spec, struct op_error *err)
{
	struct op_event_code *code = &spec->codes[spec->code_count++];
	char copy[OP_EVENT_NAME_SIZE], line[OP_SYSFS_LINE_SIZE], *rest = copy;
	*code = (struct op_event_code){ 0 };
	if (!read_type(pmu, &code->type))
		return op_reject(err, "/sys/" PMUS " has no PMU \"%s\"", pmu);
	snprintf(copy, sizeof(copy), "%s", terms);
	for (char *value; (value = strsep(&rest, ","));) {
		const char *name = op_trim(strsep(&value, "="));
		const char *alias = value ? "" : read_alias(line, pmu, name);
		if ((*alias ? apply_alias(pmu, alias, terms, code, err)
			    : apply_term(pmu, name, value, code, err)) < 0)
			return -1;
	}
	spec->number = spec->codes[0].config[0];
	snprintf(spec->cpus, sizeof(spec->cpus), "%s",
		 op_sysfs_read(line, PMUS "/%s/cpumask", pmu));
	return 0;
}

int op_pmu_encode_terms(struct op_event_spec *spec, struct op_error *err)
{
	char copy[OP_EVENT_NAME_SIZE], *rest = copy;
	memcpy(copy, spec->name, sizeof(copy));
	const char *pmu = strsep(&rest, "/"), *terms = strsep(&rest, "/");
	if (!rest || *rest)
		return op_reject(err, "a PMU's event is PMU/TERM,.../");
	snprintf(spec->description, sizeof(spec->description),
		 "Event of the PMU %.100s", pmu);
	spec->code_count = 0;
	return add_code(pmu, terms, spec, err);
}

static int encode_alias(const struct op_event_type *type, const char *masks,
			struct op_event_spec *spec, struct op_error *err)
{
	(void)masks;
	if (strchr(type->name, '/'))
		return op_pmu_encode_terms(spec, err);
	OP_AUTO_LIST op_list cores = { 0 };
	char line[OP_SYSFS_LINE_SIZE];
	if (!op_pmu_list_cores(&cores))
		return op_out_of_memory(err);
	spec->code_count = 0;
	OP_EACH(pmu, &cores)
		if (*read_alias(line, *pmu, type->name) &&
		    add_code(*pmu, type->name, spec, err) < 0)
			return -1;
	if (spec->code_count > 1)
		strcpy(spec->description, "Event of each kind of core");
	return spec->code_count ? 0 : op_reject(err, "its alias is empty");
}

static bool walk_aliases(const char *pmu, bool of_core,
			 const struct op_event_walk *walk)
{
	OP_AUTO_LIST op_list aliases = { 0 };
	op_sysfs_list(&aliases, PMUS "/%s/events", pmu);
	OP_EACH(alias, &aliases) {
		char name[OP_EVENT_NAME_SIZE], description[OP_EVENT_NAME_SIZE];
		snprintf(name, sizeof(name), "%s/%s/", pmu, *alias);
		snprintf(description, sizeof(description),
			 "Event of the PMU %s", pmu);
		struct op_event_type type = { .name = of_core ? *alias : name,
					      .description = description,
					      .min_count = OP_USUAL_MIN_COUNT,
					      .encode = encode_alias };
		/* NAME.unit, NAME.scale and the like are notes on NAME. */
		if (!strchr(*alias, '.') && walk->visit(walk->context, &type))
			return true;
	}
	return false;
}

bool op_aliases_each(bool of_cores, const struct op_event_walk *walk)
{
	OP_AUTO_LIST op_list pmus = { 0 };
	op_sysfs_list(&pmus, PMUS);
	OP_EACH(pmu, &pmus)
		if (is_core(*pmu) == of_cores &&
		    walk_aliases(*pmu, of_cores, walk))
			return true;
	return false;
}
