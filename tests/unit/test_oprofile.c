/* The parsers of OProfile's file names, abi files and sample files. */
#include "libop/cleanup.h"
#include "libop/text.h"
#include "libpp/oprofile/name.h"
#include "libpp/oprofile/sample_file.h"
#include "tests/unit/unit.h"

#define EVENT "/E.1.0.all.all.all"

START_TEST(names_have_three_images_and_an_event)
{
	char path[] =
		"{root}/a b/{dep}/x/{dep}/{anon:/dev/zero}/7.0x10.0xff00000000"
		"/{cg}/{kern}/ext3/a.b.5000000000.65.8.9.all";
	struct pp_sample_name name;
	ck_assert(pp_sample_name_parse(path, &name));
	ck_assert_str_eq(name.app.name, "/a b/{dep}/x");
	ck_assert_str_eq(name.image.name, "/dev/zero");
	ck_assert(name.image.kind == PP_PART_ANON && name.image.tgid == 7);
	ck_assert(name.image.start == 0x10 && name.image.end == 0xff00000000);
	ck_assert(name.callee.kind == PP_PART_KERN);
	ck_assert_str_eq(name.callee.name, "ext3");
	ck_assert_str_eq(name.event, "a.b");
	ck_assert(name.count == 5000000000 && name.unit_mask == 65);
	ck_assert(name.tgid == 8 && name.tid == 9 && name.cpu == OP_NONE);
}
END_TEST

START_TEST(other_names_are_refused)
{
	static const char *const paths[] = {
		"",
		"{root}/a" EVENT,
		"{root}/a/{dep}/b" EVENT,
		"{root}/a/{dep}/{root}" EVENT,
		"a/{dep}/{root}/b" EVENT,
		"{root}/a/{dep}/{anon:x}/1.0x20.0x10" EVENT,
		"{root}/a/{dep}/{anon:x/1.0x10.0x20" EVENT,
		"{root}/a/{dep}/{root}/b/.1.0.all.all.all",
		"{root}/a/{dep}/{root}/b/E.0.all.all.all",
		"{root}/a/{dep}/{root}/b/E.all.0.all.all.all",
		"{root}/a/{dep}/{root}/b/E.1.0.all.all.4294967296",
	};
	for (size_t i = 0; i < OP_COUNT_OF(paths); i++) {
		OP_AUTO_FREE char *path = strdup(paths[i]);
		struct pp_sample_name name;
		ck_assert_msg(!pp_sample_name_parse(path, &name), "%s",
			      paths[i]);
	}
}
END_TEST

/* A layout that no machine has, so that it cannot be guessed. */
static int parse_odd_abi(const char *last_line, struct pp_abi *abi)
{
	OP_AUTO_FREE char *text = op_format(
		"\xef\xbb\xbf"
		"little_endian 0\r\n\r\nsizeof_u8 1\r\n"
		"sizeof_struct_opd_header\t100\r\nsizeof_odb_descr_t 8\n"
		"sizeof_odb_node_t 24\noffsetof_node_key 16\n"
		"offsetof_node_value 0\noffsetof_node_next 8\n"
		"offsetof_descr_size 4\noffsetof_descr_current_size 0\n"
		"offsetof_header_version 4\noffsetof_header_cpu_type 8\n"
		"offsetof_header_ctr_event 12\noffsetof_header_ctr_um 16\n"
		"offsetof_header_ctr_count 20\noffsetof_header_is_kernel 24\n"
		"offsetof_header_cpu_speed 40\noffsetof_header_mtime 48\n"
		"offsetof_header_cg_to_is_kernel 56\n"
		"offsetof_header_anon_start 80\n%s",
		last_line);
	return pp_abi_parse(text, abi, &err);
}

START_TEST(abi_files_are_checked)
{
	struct pp_abi abi;
	assert_fails(parse_odd_abi("", &abi), "no line for");
	assert_fails(parse_odd_abi("offsetof_header_cg_to_anon_start", &abi),
		     "not a number");
	assert_fails(parse_odd_abi("offsetof_header_cg_to_anon_start 93", &abi),
		     "beyond");
}
END_TEST

static struct op_buffer random_file(const struct pp_abi *abi, uint64_t *seed,
				    struct pp_sample_file *file)
{
	file->header[PP_FIELD_VERSION] = PP_VERSION_0_9_9;
	file->header[PP_FIELD_ANON_START] = test_random(seed);
	file->header[PP_FIELD_EMBEDDED_OFFSET] = test_random(seed);
	for (uint64_t left = test_random(seed) % 600; left; left--) {
		struct pp_key_count entry = { test_random(seed), left };
		ck_assert(OP_APPEND(&file->counts, entry));
	}
	struct op_buffer bytes = { 0 };
	ck_assert(pp_sample_file_encode(file, abi, &bytes));
	return bytes;
}

START_TEST(the_abi_file_decides_the_layout)
{
	struct pp_abi abi, used;
	assert_ok(parse_odd_abi("offsetof_header_cg_to_anon_start 92", &abi));
	for (uint64_t seed = 0, round = 0; round < 20; round++) {
		PP_AUTO_SAMPLE_FILE struct pp_sample_file file = { 0 };
		PP_AUTO_SAMPLE_FILE struct pp_sample_file read = { 0 };
		OP_AUTO_BUFFER struct op_buffer bytes =
			random_file(&abi, &seed, &file);
		struct op_cursor in = op_buffer_cursor(&bytes);
		assert_fails(pp_sample_file_parse(&read, in, NULL, NULL, &err),
			     "corrupt");
		assert_ok(pp_sample_file_parse(&read, in, &abi, &used, &err));
		ck_assert(pp_abi_equal(&used, &abi));
		ck_assert_mem_eq(read.header, file.header, sizeof(file.header));
		ck_assert_uint_eq(read.counts.count, file.counts.count);
		for (size_t i = 0; i < file.counts.count; i++)
			ck_assert(read.counts.items[i].key ==
					  file.counts.items[i].key &&
				  read.counts.items[i].count ==
					  file.counts.items[i].count);
	}
}
END_TEST

START_TEST(no_cut_file_passes_for_another_layout)
{
	uint64_t seed = 1;
	struct pp_abi abi = pp_abi_native(PP_VERSION_0_9_9);
	PP_AUTO_SAMPLE_FILE struct pp_sample_file file = { 0 };
	OP_AUTO_BUFFER struct op_buffer bytes = random_file(&abi, &seed, &file);
	while (bytes.size--) {
		PP_AUTO_SAMPLE_FILE struct pp_sample_file read = { 0 };
		assert_fails(pp_sample_file_parse(&read,
						  op_buffer_cursor(&bytes),
						  NULL, NULL, &err),
			     "it is ");
	}
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests, names_have_three_images_and_an_event);
	tcase_add_test(tests, other_names_are_refused);
	tcase_add_test(tests, abi_files_are_checked);
	tcase_add_test(tests, the_abi_file_decides_the_layout);
	tcase_add_test(tests, no_cut_file_passes_for_another_layout);
}
