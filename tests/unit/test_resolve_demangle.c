#include "libpp/symbols/demangle.h"
#include "tests/unit/unit.h"

#include <stdio.h>

static void expect_name(const char *name, enum pp_demangling style,
			const char *expected)
{
	OP_AUTO_BUFFER struct op_buffer out = { 0 };
	pp_demangle(name, style, &out);
	ck_assert_str_eq((const char *)out.bytes, expected);
	ck_assert_uint_eq(out.size, strlen(expected) + 1);
}

START_TEST(cxx_and_rust_are_demangled)
{
	static const char *const cases[][2] = {
		{ "main", "main" },
		{ "_start", "_start" },
		{ "_Zbroken", "_Zbroken" },
		{ "_ZN3foo3barEi", "foo::bar(int)" },
		{ "_Znwm@plt", "operator new(unsigned long)@plt" },
		{ "_Z1fv.cold", "f() [clone .cold]" },
		{ "_RNvCs1234_7mycrate3foo", "mycrate::foo" },
		{ "_RNvCs1234_7mycrate3foo.llvm.123", "mycrate::foo" },
		{ "_ZN1a10$LT$T$GT$_17h0123456789abcdefE.llvm.123", "a::<T>_" },
		{ "_ZN4core3fmt5write17h0123456789abcdefE",
		  "core::fmt::write" },
	};
	for (size_t i = 0; i < OP_COUNT_OF(cases); i++) {
		expect_name(cases[i][0], PP_DEMANGLE_NORMAL, cases[i][1]);
		expect_name(cases[i][0], PP_DEMANGLE_NONE, cases[i][0]);
	}
}
END_TEST

START_TEST(smart_names_are_short)
{
	static const char *const cases[][2] = {
		{ "_Z1fRKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE",
		  "f(string const&)" },
		{ "_ZNSt6vectorIS_IiSaIiEESaIS1_EE5clearEv",
		  "vector<vector<int>>::clear()" },
		{ "_Z1fSt3mapIiiSt4lessIiESaISt4pairIKiiEEE",
		  "f(map<int, int>)" },
		{ "_Z1fSt3setIiSt7greaterIiESaIiEE",
		  "f(set<int, greater<int>>)" },
		{ "_Z1fSt4pairIiSaIiEE", "f(pair<int, allocator<int>>)" },
		{ "_Z1f3BoxIiSaIiEE", "f(Box<int, allocator<int>>)" },
		{ "_ZlsRSt13basic_ostreamIwSt11char_traitsIwEEi",
		  "operator<<(wostream&, int)" },
		{ "_ZN5mystd3std1fEv", "mystd::std::f()" },
	};
	for (size_t i = 0; i < OP_COUNT_OF(cases); i++)
		expect_name(cases[i][0], PP_DEMANGLE_SMART, cases[i][1]);
}
END_TEST

START_TEST(a_long_name_is_demangled)
{
	OP_AUTO_BUFFER struct op_buffer name = { 0 };
	OP_AUTO_BUFFER struct op_buffer out = { 0 };
	op_put_bytes(&name, "_Z1f", 4);
	for (int i = 0; i < 500; i++)
		op_put_bytes(&name, "3Box", 4);
	op_put_string(&name, "");
	pp_demangle((const char *)name.bytes, PP_DEMANGLE_NORMAL, &out);
	ck_assert(op_starts_with((const char *)out.bytes, "f(Box, Box, "));
	ck_assert(op_ends_with((const char *)out.bytes, ", Box)"));
}
END_TEST

/* Each parameter is a pair of the one before: 2^34 names in all. */
START_TEST(an_exploding_name_is_cut)
{
	static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
	char name[512] = "_Z1f1PIiiE";
	for (int i = 0; i < 34; i++)
		sprintf(name + strlen(name), "S_IS%c_S%c_E", digits[i],
			digits[i]);
	OP_AUTO_BUFFER struct op_buffer out = { 0 };
	pp_demangle(name, PP_DEMANGLE_NORMAL, &out);
	ck_assert(
		op_starts_with((const char *)out.bytes, "f(P<int, int>, P<P<"));
	ck_assert(op_ends_with((const char *)out.bytes, "..."));
	ck_assert_uint_eq(out.size, PP_MAX_DEMANGLED + sizeof("..."));
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests, cxx_and_rust_are_demangled);
	tcase_add_test(tests, smart_names_are_short);
	tcase_add_test(tests, a_long_name_is_demangled);
	tcase_add_test(tests, an_exploding_name_is_cut);
}
