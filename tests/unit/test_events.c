/* Event specifications, against a made-up sysfs. */
#include "libop/events/catalogue.h"
#include "libop/events/sysfs.h"
#include "libop/file.h"
#include "tests/unit/unit.h"

#include <inttypes.h>
#include <linux/perf_event.h>

#define PMUS "bus/event_source/devices/"

static struct op_event_spec spec;

static void put(const char *path, const char *text)
{
	char directory[256];
	snprintf(directory, sizeof(directory), "%.*s",
		 (int)(op_base_name(path) - path), path);
	assert_ok(op_directory_create(directory, 0700, &err));
	test_write_file(path, text, strlen(text));
	setenv("SYSFS_PATH", ".", 1);
}

/* With AMD's format, whose event number lies in two pieces. */
static void put_pmu(void)
{
	put(PMUS "cpu/type", "4\n");
	put(PMUS "cpu/format/event", "config:0-7,32-35\n");
	put(PMUS "cpu/format/umask", "config:8-15\n");
	put(PMUS "cpu/format/edge", "config:18\n");
	put(PMUS "cpu/format/core", "config2:4-11\n");
	put(PMUS "cpu/events/fills", "event=0x1c2,umask=0x03,period=7\n");
	put(PMUS "cpu/events/open", "event=1,core=?\n");
}

static int parse(const char *text)
{
	return op_event_parse(text, NULL, &spec, &err);
}

static int parse_for(const char *cpu_type, bool countless, const char *text)
{
	return op_event_parse(text,
			      &(struct op_event_syntax){ cpu_type, countless },
			      &spec, &err);
}

#define assert_code(call, perf_type, number)                        \
	do {                                                        \
		assert_ok(call);                                    \
		ck_assert_uint_eq(spec.codes[0].type, perf_type);   \
		ck_assert_uint_eq(spec.codes[0].config[0], number); \
	} while (0)

START_TEST(fields)
{
	assert_ok(parse("CPU_CLK_UNHALTED:4295967296:0x0:0:1"));
	ck_assert(op_event_is_cycles(&spec) && !spec.kernel && spec.user);
	ck_assert_uint_eq(spec.count, 4295967296);
	assert_ok(parse(" CPU-Clock "));
	ck_assert(op_event_is_timer(&spec) && !spec.count && spec.kernel);
	assert_fails(parse("bogus:1"), "--list-events");
	assert_fails(parse("cpu-clock:5"), "at least");
	assert_fails(parse("cpu-clock:-1"), "count");
	assert_fails(parse("cpu-clock:often"), "count");
	assert_fails(parse("cycles::0:0:0"), "neither");
	assert_fails(parse("cycles::0:1:1:1"), "five");
	assert_fails(parse(""), "unknown event");
}
END_TEST

START_TEST(counting_takes_the_count_only_among_five_fields)
{
	assert_ok(parse_for(NULL, true, "cycles:0:0:1"));
	ck_assert(!spec.kernel && spec.user);
	assert_ok(parse_for(NULL, true, "cycles:10:0:1:0"));
	ck_assert(spec.kernel && !spec.user && !spec.count);
	assert_fails(parse_for(NULL, true, "cycles:100000"), "no unit masks");
}
END_TEST

START_TEST(unit_masks)
{
	const char *intel = "i386/arch_perfmon";
	put_pmu();
	assert_code(parse_for(intel, false, "LLC_MISSES"), 4, 0x412e);
	assert_code(parse_for(intel, false, "llc_misses:500:0"), 4, 0x412e);
	assert_code(parse_for(intel, false, "LLC_REFS:500:79"), 4, 0x4f2e);
	assert_code(parse_for(intel, false, "CPU_CLK_UNHALTED::Ref_Xclk"), 4,
		    0x13c);
	ck_assert(!op_event_is_cycles(&spec) && spec.unit_mask == 1);
	assert_fails(parse_for(intel, false, "LLC_MISSES:500:1"),
		     "0x41 or miss");
	assert_fails(
		parse_for(intel, false, "CPU_CLK_UNHALTED::thread_p+ref_xclk"),
		"0x01 or ref_xclk");
}
END_TEST

START_TEST(caches_and_raw_codes)
{
	put_pmu();
	assert_code(parse("dTLB-store-misses"), PERF_TYPE_HW_CACHE,
		    PERF_COUNT_HW_CACHE_DTLB |
			    PERF_COUNT_HW_CACHE_OP_WRITE << 8 |
			    PERF_COUNT_HW_CACHE_RESULT_MISS << 16);
	assert_fails(parse("iTLB-stores"), "Near names: dTLB-stores");
	assert_code(parse("r1A8"), PERF_TYPE_RAW, 0x1a8);
	assert_code(parse("r0xffffffffffffffff"), PERF_TYPE_RAW, UINT64_MAX);
	assert_fails(parse("r10000000000000000"), "unknown event");
	assert_fails(parse("r"), "unknown event");
}
END_TEST

START_TEST(aliases_and_terms)
{
	put_pmu();
	assert_code(parse("FILLS:1000"), 4, 0x1000003c2);
	assert_code(parse("cpu/fills,umask=0x80,edge/"), 4, 0x1000480c2);
	assert_code(parse("cpu/open,core=3/"), 4, 1);
	ck_assert_uint_eq(spec.codes[0].config[2], 0x30);
	assert_code(parse("cpu/config=7,config1=9/"), 4, 7);
	ck_assert_uint_eq(spec.codes[0].config[1], 9);
	assert_fails(parse("open"), "core needs a number");
	assert_fails(parse("cpu/event=0x1000/"), "does not fit");
	assert_fails(parse("cpu/evnt=1/"), "no event or term \"evnt\"");
	assert_fails(parse("gpu/event=1/"), "no PMU \"gpu\"");
	assert_fails(parse("cpu/event=1"), "PMU/TERM");
}
END_TEST

START_TEST(random_terms_land_in_their_bits)
{
	uint64_t seed = 7;
	put_pmu();
	for (int i = 0; i < 200; i++) {
		uint64_t event = test_random(&seed) % 4096;
		uint64_t mask = test_random(&seed) % 256;
		char text[64];
		sprintf(text, "cpu/umask=%" PRIu64 ",event=0x%" PRIx64 "/",
			mask, event);
		assert_code(parse(text), 4,
			    event >> 8 << 32 | mask << 8 | (event & 255));
	}
}
END_TEST

START_TEST(arm_cores_have_what_they_publish)
{
	put(PMUS "armv8_cortex_a53/type", "8");
	put(PMUS "armv8_cortex_a53/cpus", "0-3");
	assert_code(parse("L3D_CACHE"), PERF_TYPE_RAW, 0x2b);
	put(PMUS "armv8_cortex_a53/events/cpu_cycles", "event=0x11");
	put(PMUS "armv8_cortex_a53/events/l2d_cache", "event=0x16");
	assert_code(parse("L2D_CACHE"), PERF_TYPE_RAW, 0x16);
	assert_fails(parse("L3D_CACHE"), "Near names: L2D_CACHE");
}
END_TEST

START_TEST(tracepoints)
{
	put_pmu();
	assert_fails(parse("sched:sched_switch"), "mount -t tracefs");
	put("kernel/tracing/events/sched/sched_switch/id", "316\n");
	put("kernel/tracing/events/9p/9p_client_req/id", "20\n");
	assert_code(parse("sched:sched_switch:10:0:1:0"), PERF_TYPE_TRACEPOINT,
		    316);
	ck_assert(spec.count == 10 && !spec.user);
	ck_assert_str_eq(spec.name, "sched:sched_switch");
	assert_code(parse_for(NULL, true, "9p:9p_client_req:0:1:0"),
		    PERF_TYPE_TRACEPOINT, 20);
	assert_fails(parse("sched:sched_swich:1"),
		     "Near names: sched:sched_switch.");
	assert_fails(parse("sched_switch"), "Near names: sched:sched_switch.");
}
END_TEST

START_TEST(lists_of_ranges)
{
	for (uint32_t cpu = 0; cpu < 12; cpu++)
		ck_assert_int_eq(op_ranges_have("2,4-7,10", cpu),
				 0x4f4 >> cpu & 1);
	ck_assert(!op_ranges_have("4294967296", 0) &&
		  !op_ranges_have("3-1", 2));
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests, fields);
	tcase_add_test(tests, counting_takes_the_count_only_among_five_fields);
	tcase_add_test(tests, unit_masks);
	tcase_add_test(tests, caches_and_raw_codes);
	tcase_add_test(tests, aliases_and_terms);
	tcase_add_test(tests, random_terms_land_in_their_bits);
	tcase_add_test(tests, arm_cores_have_what_they_publish);
	tcase_add_test(tests, tracepoints);
	tcase_add_test(tests, lists_of_ranges);
}
