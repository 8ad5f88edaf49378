/* The pieces of the profile model that have an independent answer. */
#include "libpp/format/text.h"
#include "tests/unit/unit.h"

START_TEST(percentages_round_as_printf_does)
{
	char ours[PP_PERCENT_SIZE], expected[PP_PERCENT_SIZE];
	for (uint32_t whole = 1; whole < 70000; whole += whole / 8 + 1) {
		for (uint32_t part = 1; part < whole; part += part / 64 + 1) {
			double percent = (double)part / whole * 100;
			snprintf(expected, sizeof(expected), "%7.4f", percent);
			if (strcmp(pp_format_percent(ours, percent),
				   expected) != 0)
				ck_abort_msg("%s is not %s", ours, expected);
		}
	}
	ck_assert_str_eq(pp_format_percent(ours, 0), "      0");
	ck_assert_str_eq(pp_format_percent(ours, 100), "100.000");
	ck_assert_str_eq(pp_format_percent(ours, 99.99999), "100.000");
	ck_assert_str_eq(pp_format_percent(ours, 5.6e-8), "5.6e-08");
}
END_TEST

START_TEST(sums_agree_with_a_dense_table)
{
	static uint64_t dense[40][5][3];
	PP_AUTO_SUMS struct pp_sums sums = { 0 };
	uint64_t seed = 1;
	for (int i = 0; i < 500; i++) {
		uint32_t major = test_random(&seed) % 40,
			 minor = test_random(&seed) % 5,
			 class = test_random(&seed) % 3;
		dense[major][minor][class] += i + 1;
		ck_assert(pp_sums_add(&sums, major * 100003, minor * 70001,
				      class, (struct op_tally){ i + 1, 0 }));
	}
	ck_assert(pp_sums_finish(&sums));
	for (uint32_t major = 0; major < 40; major++) {
		struct pp_sum_range range = pp_sums_of(&sums, major * 100003);
		OP_EACH(sum, &range) {
			ck_assert(sum == range.items ||
				  sum[-1].minor < sum->minor);
			for (uint32_t class = 0; class < 3; class ++)
				dense[major][sum->minor / 70001][class] -=
					pp_counts_in(sum->counts, class).count;
		}
	}
	static const uint64_t zeros[40][5][3];
	ck_assert_mem_eq(dense, zeros, sizeof(dense));
}
END_TEST

START_TEST(symbol_lists_split_outside_brackets)
{
	OP_AUTO_LIST op_list names = { 0 };
	ck_assert(pp_split_symbols(
		&names,
		"f(int, char),std::map<a, "
		"b>::at,operator<,A::operator->(),operator<<(a, b),x\\,y"));
	static const char *const expected[] = {
		"f(int, char)",	   "std::map<a, b>::at", "operator<",
		"A::operator->()", "operator<<(a, b)",	 "x,y"
	};
	ck_assert_uint_eq(names.count, OP_COUNT_OF(expected));
	for (size_t i = 0; i < names.count; i++)
		ck_assert_str_eq(names.items[i], expected[i]);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests, percentages_round_as_printf_does);
	tcase_add_test(tests, sums_agree_with_a_dense_table);
	tcase_add_test(tests, symbol_lists_split_outside_brackets);
}
