/* The lists of generated code, and the choice of a cgroup. */
#include "daemon/cgroups.h"
#include "daemon/jit/listing.h"
#include "libop/file.h"
#include "tests/unit/unit.h"

#include <stdio.h>
#include <unistd.h>

#define NOW UINT64_MAX
#define MANY 1000000

static uint32_t holder_at(const struct opd_load *all, size_t count,
			  uint64_t address, uint64_t time)
{
	while (count--)
		if (all[count].latest <= time &&
		    address - all[count].start < all[count].size)
			return all[count].name_hash;
	return 0;
}

START_TEST(the_newest_load_of_its_time_holds_an_address)
{
	static struct opd_load all[3000];
	struct opd_loads loads;
	uint64_t seed = 1;
	opd_loads_init(&loads);
	for (uint32_t i = 0; i < OP_COUNT_OF(all); i++) {
		all[i] =
			(struct opd_load){ .start = test_random(&seed) % 200000,
					   .earliest = i,
					   .latest = i,
					   .name_hash = i + 1 };
		all[i].size = 1 + test_random(&seed) % (i % 100 ? 400 : 70000);
		ck_assert(opd_loads_add(&loads, all[i]));
	}
	for (uint64_t since = 0; since <= 2000; since += 2000) {
		for (int i = 0; i < 5000; i++) {
			uint64_t address = test_random(&seed) % 200000;
			uint64_t time =
				since + test_random(&seed) % (3000 - since);
			uint32_t expected =
				holder_at(all, OP_COUNT_OF(all), address, time);
			const struct opd_load *found =
				opd_loads_find(&loads, address, time, time);
			if (expected)
				ck_assert_uint_eq(found ? found->name_hash : 0,
						  expected);
			else
				ck_assert(!found || found->earliest > time);
		}
		opd_loads_prune(&loads, 2000);
	}
	ck_assert_uint_lt(loads.all.count, 2000);
	opd_loads_release(&loads);
}
END_TEST

START_TEST(a_name_in_doubt_is_not_given)
{
	struct opd_loads loads;
	opd_loads_init(&loads);
	ck_assert(
		opd_loads_add(&loads, (struct opd_load){ 16, 10, 20, .size = 8,
							 .name_hash = 1 }));
	ck_assert(
		opd_loads_add(&loads, (struct opd_load){ 16, 30, 40, .size = 8,
							 .name_hash = 2 }));
	ck_assert_ptr_null(opd_loads_find(&loads, 16, 5, 5));
	ck_assert_ptr_eq(opd_loads_find(&loads, 16, 15, 29), loads.all.items);
	ck_assert_ptr_null(opd_loads_find(&loads, 16, 25, 45));
	ck_assert_ptr_null(opd_loads_find(&loads, 16, 35, 35));
	ck_assert_ptr_eq(opd_loads_find(&loads, 16, 40, 50),
			 loads.all.items + 1);
	opd_loads_release(&loads);
}
END_TEST

static struct opd_listing listing;

/* A byte at a time, so that it is read while cut at every point. */
static void grow(const void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		ck_assert(op_write_all(listing.fd, (const char *)bytes + i, 1,
				       -1) == 0);
		ck_assert(opd_listing_update(&listing, MANY, MANY));
	}
}

static void begin(const struct opd_listing_format *format)
{
	opd_listing_init(&listing, format,
			 open("list", O_RDWR | O_CREAT | O_APPEND, 0600));
}

static const char *name_at(uint64_t address)
{
	static char name[OPD_MAX_JIT_NAME + 1];
	const struct opd_load *load =
		opd_loads_find(&listing.loads, address, NOW, NOW);
	return load && opd_listing_name(&listing, load, name) ? name : "-";
}

START_TEST(perf_maps_are_read_as_people_write_them)
{
	static const char text[] =
		"\xef\xbb\xbf"
		"1000 10 plain\n\n"
		"  0x2A00\t0X1f  with blanks (and; signs) \r\n"
		"rubbish\n3000 nothing\n3000 10\n11112222333344445 10 "
		"wide\n4000 0 empty\n"
		"1008 4 inner\n5000 10 unfinished";
	begin(&opd_perf_map);
	grow(text, strlen(text));
	ck_assert_str_eq(name_at(0x1000), "plain");
	ck_assert_str_eq(name_at(0x100b), "inner");
	ck_assert_str_eq(name_at(0x100f), "plain");
	ck_assert_str_eq(name_at(0x1010), "-");
	ck_assert_str_eq(name_at(0x2a1e), "with blanks (and; signs)");
	ck_assert_uint_eq(listing.loads.all.count, 3);
	listing.complete = true;
	opd_listing_update(&listing, MANY, MANY);
	ck_assert_str_eq(name_at(0x5000), "unfinished");

	/* Written anew, and longer, between two looks. */
	ck_assert(ftruncate(listing.fd, 0) == 0);
	for (int i = 0; i < 100; i++)
		dprintf(listing.fd, "%x 1 anew\n", 0x1001 + i);
	opd_listing_update(&listing, MANY, MANY);
	ck_assert_str_eq(name_at(0x1000), "-");
	ck_assert_str_eq(name_at(0x1001), "anew");
	opd_listing_release(&listing);
}
END_TEST

/* Numbers of 8 bytes, then @text if any, then @padding bytes. */
static void put_record(struct op_buffer *out, uint32_t type,
		       const uint64_t *fields, size_t count, const char *text,
		       size_t padding)
{
	op_put_number(out, type, 4);
	op_put_number(out, 16 + 8 * count + strlen(text) + 1 + padding, 4);
	op_put_number(out, 1, 8);
	for (size_t i = 0; i < count; i++)
		op_put_number(out, fields[i], 8);
	op_put_string(out, text);
	memset(op_buffer_extend(out, padding + 1), 0xcc, padding);
	out->size--;
}

START_TEST(jitdumps_are_read_in_either_byte_order)
{
	OP_AUTO_BUFFER struct op_buffer out = { .big_endian = _i };
	const uint32_t header[10] = { 0x4A695444, 1, 40 };
	for (size_t i = 0; i < OP_COUNT_OF(header); i++)
		op_put_number(&out, header[i], 4);
	uint64_t line_9 = _i ? UINT64_C(9) << 32 : 9;
	put_record(&out, 2, (uint64_t[]){ 0x1000, 1, 0x1004, line_9 }, 4,
		   "a.js", 0);
	put_record(&out, 0, (uint64_t[]){ 0, 0x1000, 0x1000, 16, 0 }, 5,
		   "stays", 16);
	put_record(&out, 99, NULL, 0, "unknown", 3);
	put_record(&out, 0, (uint64_t[]){ 0, 0x2000, 0x2000, 5000, 1 }, 5,
		   "moves", 5000);
	put_record(&out, 1, (uint64_t[]){ 0, 0x8000, 0x2000, 0x8000, 5000, 1 },
		   6, "", 0);
	begin(&opd_jitdump);
	grow(out.bytes, out.size);
	ck_assert_str_eq(name_at(0x100f), "stays");
	ck_assert_str_eq(name_at(0x2000), "-");
	ck_assert_str_eq(name_at(0x8000 + 4999), "moves");

	struct opd_jit_line line;
	ck_assert(!opd_listing_line(&listing, listing.loads.all.items, 0x1003,
				    &out, &line));
	ck_assert(opd_listing_line(&listing, listing.loads.all.items, 0x1004,
				   &out, &line));
	ck_assert_str_eq(line.file, "a.js");
	ck_assert(line.number == 9 && line.start == 0x1004 &&
		  line.end == 0x1010);
	opd_listing_release(&listing);
}
END_TEST

static const char *chosen(const char *text)
{
	static char copy[200];
	snprintf(copy, sizeof(copy), "%s", text);
	return opd_cgroups_choose(copy);
}

START_TEST(the_hierarchy_that_says_most_gives_the_cgroup)
{
	ck_assert_str_eq(chosen("0::/\n"), "");
	ck_assert_str_eq(chosen("1:name=systemd:/old\n0::/a:b\n"), "/a:b");
	ck_assert_str_eq(chosen("3:cpuset:/set\n2:cpuacct,cpu:/"
				"job\n1:name=systemd:/\n0::/\n"),
			 "/job");
	ck_assert_str_eq(chosen("3:cpuset:/set\n2:cpu:/\n"), "/set");
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests, the_newest_load_of_its_time_holds_an_address);
	tcase_add_test(tests, a_name_in_doubt_is_not_given);
	tcase_add_test(tests, perf_maps_are_read_as_people_write_them);
	tcase_add_loop_test(tests, jitdumps_are_read_in_either_byte_order, 0,
			    2);
	tcase_add_test(tests, the_hierarchy_that_says_most_gives_the_cgroup);
}
