/* The containers, the cursor and the text helpers of libop. */
#include "libop/cleanup.h"
#include "libop/crc.h"
#include "libop/file.h"
#include "libop/pool.h"
#include "tests/unit/unit.h"

START_TEST(table_agrees_with_an_array_under_random_changes)
{
	struct entry {
		uint32_t key, value;
	};
	OP_AUTO_TABLE struct op_table table = OP_TABLE(struct entry, uint32_t);
	uint32_t expected[500] = { 0 };
	uint64_t seed = 1;
	for (uint32_t step = 1; step < 50000; step++) {
		uint32_t key = test_random(&seed) % OP_COUNT_OF(expected);
		const struct entry *found = op_table_find(&table, &key);
		ck_assert_uint_eq(found ? found->value : 0, expected[key]);
		if (found && test_random(&seed) % 2) {
			op_table_remove(&table, op_table_index(&table, &key));
			expected[key] = 0;
		} else {
			struct entry *entry = op_table_get(&table, &key);
			entry->value = expected[key] = step;
		}
	}
}
END_TEST

START_TEST(pool_keeps_one_stable_copy_of_each_string)
{
	OP_AUTO_POOL struct op_pool pool = { 0 };
	const char *first = op_pool_add(&pool, "");
	for (uint32_t i = 0; i < 20000; i++) {
		OP_AUTO_FREE char *text = op_format("name%u", i % 10000);
		uint32_t id = op_pool_intern(&pool, text, strlen(text));
		ck_assert_uint_eq(id, i % 10000 + 1);
		ck_assert_str_eq(op_pool_text(&pool, id), text);
	}
	ck_assert_ptr_eq(op_pool_add(&pool, ""), first);
}
END_TEST

START_TEST(cursor_reads_what_the_buffer_wrote)
{
	uint64_t seed = 2;
	for (int i = 0; i < 5000; i++) {
		uint64_t value = test_random(&seed) >> (i % 64);
		int64_t negative = (int64_t)~value;
		OP_AUTO_BUFFER struct op_buffer out = { .big_endian = i % 2 };
		op_put_uleb(&out, value);
		op_put_sleb(&out, negative);
		op_put_number(&out, value, 4);
		struct op_cursor in = op_buffer_cursor(&out);
		ck_assert_uint_eq(op_read_uleb(&in), value);
		ck_assert_int_eq(op_read_sleb(&in), negative);
		ck_assert_uint_eq(op_read_u32(&in), (uint32_t)value);
		ck_assert(!in.failed && !op_read_u8(&in) && in.failed);
	}
}
END_TEST

START_TEST(cursor_refuses_an_unterminated_string)
{
	struct op_cursor in = op_cursor_over("abc", 3, false);
	ck_assert_str_eq(op_read_string(&in), "");
	ck_assert(in.failed);
}
END_TEST

START_TEST(crc_has_the_published_check_value)
{
	ck_assert_uint_eq(op_crc64(0, "123456789", 9), 0x995dc9bbdf1939fa);
	ck_assert_uint_eq(op_crc64(op_crc64(0, "1234", 4), "56789", 5),
			  0x995dc9bbdf1939fa);
}
END_TEST

START_TEST(lists_keep_escaped_commas_and_drop_empty_items)
{
	OP_AUTO_LIST op_list list = { 0 };
	ck_assert(op_list_split(&list, ",f(a\\, b),,lib,"));
	ck_assert_uint_eq(list.count, 2);
	ck_assert_str_eq(list.items[0], "f(a, b)");
	OP_AUTO_FREE char *joined = op_list_join(&list);
	ck_assert_str_eq(joined, "f(a\\, b),lib");
}
END_TEST

START_TEST(files_past_the_limit_and_fifos_are_refused)
{
	OP_AUTO_BUFFER struct op_buffer contents = { 0 };
	test_write_file("file", "12345", 5);
	assert_ok(op_file_read(AT_FDCWD, "file", 5, &contents, &err));
	assert_fails(op_file_read(AT_FDCWD, "file", 4, &contents, &err),
		     "limit is 4");
	ck_assert_int_eq(mkfifo("fifo", 0600), 0);
	assert_fails(op_file_read(AT_FDCWD, "fifo", 4, &contents, &err),
		     "fifo");
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests, table_agrees_with_an_array_under_random_changes);
	tcase_add_test(tests, pool_keeps_one_stable_copy_of_each_string);
	tcase_add_test(tests, cursor_reads_what_the_buffer_wrote);
	tcase_add_test(tests, cursor_refuses_an_unterminated_string);
	tcase_add_test(tests, crc_has_the_published_check_value);
	tcase_add_test(tests, lists_keep_escaped_commas_and_drop_empty_items);
	tcase_add_test(tests, files_past_the_limit_and_fifos_are_refused);
}
