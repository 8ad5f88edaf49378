/* The tables in events/, and which of them describes this machine. */
#include "libop/events/providers.h"

#include "libop/cleanup.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <linux/perf_event.h>
#include <strings.h>

#define MAX_MASKS 32

/* An event, or with no `min_count` a unit mask of the event before it. */
struct op_event_row {
	const char *text; /* the name, a NUL, and the description */
	uint16_t number;
	uint32_t min_count;
	uint32_t perf_type;
};

#define OP_GENERIC(name, type, config, min_count, description)   \
	{ name "\0" description, PERF_COUNT_##config, min_count, \
	  PERF_TYPE_##type },
#define OP_EVENT(name, number, min_count, description) \
	{ #name "\0" description, number, min_count, PERF_TYPE_RAW },
#define OP_SPU_EVENT(name, number, min_count, description) \
	{ #name "\0" description, number, min_count, OP_EVENT_TYPE_SPU },
#define OP_MASK(name, value, description) \
	{ #name "\0" description, value, 0, 0 },

static const struct op_event_row generic[] = {
#include "events/generic.def"
};
static const struct op_event_row usual[] = {
#include "events/usual.def"
};
static const struct op_event_row intel[] = {
#include "events/intel.def"
};
static const struct op_event_row knights_corner[] = {
#include "events/knights_corner.def"
};
static const struct op_event_row armv7[] = {
#include "events/armv7.def"
};
static const struct op_event_row armv8[] = {
#include "events/armv8.def"
};
static const struct op_event_row cell[] = {
#include "events/cell.def"
};

#define ROWS(table) .rows = (table), .row_count = OP_COUNT_OF(table)

/* The first that matches wins; the last is for any other machine. */
static const struct op_cpu_type cpu_types[] = {
	{ "arm/armv8", "ARMv8 common events", "CPU_CYCLES",
	  .names = "arm/armv[89]*", .pmus = "armv[89]_*", ROWS(armv8) },
	{ "arm/armv7", "ARMv7 common events", "CPU_CYCLES",
	  .names = "arm/armv7*", .pmus = "armv7_*",
	  .cpuinfo = "*CPU architecture: 7\n*", ROWS(armv7) },
	{ "k1om/knc", "Intel Xeon Phi (Knights Corner)", "CPU_CLK_UNHALTED",
	  .names = "k1om*|*knc",
	  .cpuinfo = "*GenuineIntel\ncpu family\t: 11\n*",
	  ROWS(knights_corner) },
	{ "i386/arch_perfmon", "Intel architectural events", "CPU_CLK_UNHALTED",
	  .names = "i386/arch*|i386/core*|i386/atom|i386/nehalem|i386/westmere|"
		   "i386/*bridge|i386/*well|i386/*lake|i386/*mont*|"
		   "i386/knightslanding",
	  .cpuinfo = "*GenuineIntel\ncpu family\t: 6\n*|"
		     "*GenuineIntel\ncpu family\t: 1[89]\n*",
	  ROWS(intel) },
	{ OP_CELL_CPU_TYPE, "Cell Broadband Engine", "CYCLES",
	  .names = "ppc64/cell*", .cpuinfo = "*: Cell Broadband Engine*",
	  ROWS(cell) },
	{ "generic", "Linux generic events", "CPU_CLK_UNHALTED",
	  .names = "generic|timer|x86-64/*|i386/*|arm/*|ppc*|mips/*|s390/*" },
};

static bool matches(const char *patterns, const char *text)
{
	for (size_t length; patterns && *patterns;
	     patterns += length + (patterns[length] == '|')) {
		char one[64];
		length = strcspn(patterns, "|");
		snprintf(one, sizeof(one), "%.*s", (int)length, patterns);
		if (fnmatch(one, text, FNM_CASEFOLD) == 0)
			return true;
	}
	return false;
}

static const struct op_cpu_type *detect(void)
{
	OP_AUTO_LIST op_list pmus = { 0 };
	char cpuinfo[1024] = "";
	OP_AUTO_CLOSE int fd = open("/proc/cpuinfo", O_RDONLY | O_CLOEXEC);
	if (read(fd, cpuinfo, sizeof(cpuinfo) - 1) < 0)
		cpuinfo[0] = '\0';
	op_pmu_list_cores(&pmus);
	const struct op_cpu_type *type = cpu_types;
	while (type->rows && !matches(type->cpuinfo, cpuinfo) &&
	       !(pmus.count && matches(type->pmus, pmus.items[0])))
		type++;
	return type;
}

const struct op_cpu_type *op_cpu_type_find(const char *name,
					   struct op_error *err)
{
	if (!name)
		return detect();
	for (size_t i = 0; i < OP_COUNT_OF(cpu_types); i++)
		if (matches(cpu_types[i].names, name))
			return &cpu_types[i];
	op_reject(err, "unknown CPU type \"%s\"; these have tables:", name);
	for (size_t i = 0; i < OP_COUNT_OF(cpu_types); i++)
		op_error_append(err, "  %s", cpu_types[i].name);
	return NULL;
}

static const char *description_of(const struct op_event_row *row)
{
	return row->text + strlen(row->text) + 1;
}

static const struct op_event_row *find_row(const struct op_event_row *rows,
					   size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (strcasecmp(rows[i].text, name) == 0)
			return &rows[i];
	return NULL;
}

static const struct op_event_row *find_generic(const char *name)
{
	const struct op_event_row *row =
		find_row(usual, OP_COUNT_OF(usual), name);
	return row ? row : find_row(generic, OP_COUNT_OF(generic), name);
}

const char *op_event_describe(const char *name)
{
	const struct op_event_row *row = find_generic(name);
	return row ? description_of(row) : NULL;
}

bool op_event_names_cycles(const char *name)
{
	const struct op_event_row *row = find_generic(name);
	return row && row->perf_type == PERF_TYPE_HARDWARE &&
	       row->number == PERF_COUNT_HW_CPU_CYCLES;
}

static int encode(const struct op_event_type *type, const char *masks,
		  struct op_event_spec *spec, struct op_error *err)
{
	(void)masks;
	(void)err;
	/* For the usual names, the kernel knows each model's best counter. */
	const struct op_event_row *same =
		find_row(usual, OP_COUNT_OF(usual), type->name);
	if (type->perf_type == OP_EVENT_TYPE_SPU)
		spec->codes[spec->code_count++].type = OP_EVENT_TYPE_SPU;
	else if (same && !spec->unit_mask)
		op_pmu_encode_for_cores(same->perf_type, same->number, spec);
	else
		op_pmu_encode_for_cores(type->perf_type,
					type->number | spec->unit_mask << 8,
					spec);
	return 0;
}

/* With @published, leave out what sysfs says that the cores do not count. */
static bool walk_rows(const struct op_event_row *rows, size_t count,
		      bool published, const struct op_event_walk *walk)
{
	for (size_t i = 0; i < count;) {
		const struct op_event_row *row = &rows[i++];
		struct op_unit_mask masks[MAX_MASKS];
		struct op_event_type type = { .name = row->text,
					      .description =
						      description_of(row),
					      .number = row->number,
					      .min_count = row->min_count,
					      .masks = masks,
					      .encode = encode,
					      .perf_type = row->perf_type };
		for (; i < count && !rows[i].min_count; i++) {
			size_t at = type.mask_count++;
			masks[at] = (struct op_unit_mask){
				rows[i].number, rows[i].text,
				description_of(&rows[i]), at == 0
			};
		}
		if (!(published && op_pmu_cores_lack(type.name)) &&
		    walk->visit(walk->context, &type))
			return true;
	}
	return false;
}

static bool walk_caches(const struct op_event_walk *walk)
{
	enum {
		LOAD = 1 << PERF_COUNT_HW_CACHE_OP_READ,
		PREFETCH = 1 << PERF_COUNT_HW_CACHE_OP_PREFETCH,
		ALL = (1 << PERF_COUNT_HW_CACHE_OP_MAX) - 1
	};
	/* Both in the order of the kernel's numbers. */
	static const struct {
		char name[10], title[24];
		uint8_t operations;
	} caches[] = {
		{ "L1-dcache", "L1 data cache", ALL },
		{ "L1-icache", "L1 instruction cache", LOAD | PREFETCH },
		{ "LLC", "Last-level cache", ALL },
		{ "dTLB", "Data TLB", ALL },
		{ "iTLB", "Instruction TLB", LOAD },
		{ "branch", "Branch predictor", LOAD },
		{ "node", "Local memory node", ALL },
	};
	static const char operations[][2][16] = {
		{ "loads", "load-misses" },
		{ "stores", "store-misses" },
		{ "prefetches", "prefetch-misses" },
	};
	for (unsigned i = 0; i < OP_COUNT_OF(caches) * 6; i++) {
		unsigned cache = i / 6, operation = i % 6 / 2, miss = i % 2;
		const char *what = operations[operation][miss];
		char name[32], description[48];
		snprintf(name, sizeof(name), "%s-%s", caches[cache].name, what);
		snprintf(description, sizeof(description), "%s: %s",
			 caches[cache].title, what);
		struct op_event_type type = {
			.name = name,
			.description = description,
			.number = cache | operation << 8 | miss << 16,
			.min_count = OP_USUAL_MIN_COUNT,
			.encode = encode,
			.perf_type = PERF_TYPE_HW_CACHE,
		};
		if (caches[cache].operations >> operation & 1 &&
		    walk->visit(walk->context, &type))
			return true;
	}
	return false;
}

bool op_tables_each(const char *cpu_type, const struct op_event_walk *walk)
{
	if (walk_rows(generic, OP_COUNT_OF(generic), false, walk) ||
	    walk_caches(walk))
		return true;
	struct op_error ignored;
	const struct op_cpu_type *cpu = op_cpu_type_find(cpu_type, &ignored);
	/* An ARM core accepts an event that it lacks, and counts nothing. */
	return (cpu && walk_rows(cpu->rows, cpu->row_count,
				 !cpu_type && cpu->pmus, walk)) ||
	       walk_rows(usual, OP_COUNT_OF(usual), false, walk);
}
