/* What pp_resolve() promises across images; symbols.sh covers single files. */
#include "libpp/symbols/binary.h"
#include "libpp/symbols/resolve.h"
#include "tests/unit/unit.h"

#include <sys/auxv.h>

#define SELF "/proc/self/exe"

static struct pp_names resolve(const struct pp_image *images,
			       size_t image_count,
			       const struct op_location *locations,
			       size_t count)
{
	struct pp_request request = { .images = images,
				      .image_count = image_count,
				      .locations = locations,
				      .location_count = count,
				      .symbol_lines = true };
	struct pp_names names = { 0 };
	assert_ok(pp_resolve(&request, &names, &test_log, &err));
	return names;
}

static const struct pp_symbol *symbol_at(const struct pp_names *names, size_t i)
{
	ck_assert_uint_lt(names->places[i].symbol, names->symbols.count);
	return &names->symbols.items[names->places[i].symbol];
}

/* This program, and where unit_add_tests() lies in it. */
static struct pp_image own_image(const char *path, uint64_t *offset)
{
	PP_AUTO_ELF_FILE struct pp_elf_file file = { 0 };
	assert_ok(pp_elf_file_open(&file, SELF, 0, &err));
	uint64_t bias = getauxval(AT_ENTRY) - file.elf.entry;
	ck_assert(op_elf_offset_of(&file.elf, (uintptr_t)unit_add_tests - bias,
				   offset));
	return (struct pp_image){ .record = { .path = path,
					      .identity = op_elf_identity(
						      &file.elf) } };
}

START_TEST(images_of_one_build_keep_their_own_symbols)
{
	uint64_t offset;
	struct pp_image images[] = { own_image("/gone", &offset),
				     own_image(SELF, &offset),
				     own_image("/unused", &offset) };
	struct op_location locations[] = { { offset + 1, 1, 0 },
					   { offset, 0, 0 },
					   { offset, 1, 0 } };
	OP_AUTO(pp_names_free)
	struct pp_names names = resolve(images, 3, locations, 3);
	ck_assert_str_eq(test_warnings, "");
	ck_assert_uint_eq(names.symbols.count, 2);
	for (size_t i = 0; i < 3; i++) {
		const struct pp_symbol *symbol = symbol_at(&names, i);
		ck_assert_str_eq(symbol->name, "unit_add_tests");
		ck_assert_ptr_eq(symbol->name, symbol_at(&names, 0)->raw_name);
		ck_assert_uint_eq(symbol->image, locations[i].image);
		ck_assert_uint_eq(symbol->offset, offset);
		ck_assert_uint_eq(names.places[i].address - symbol->address,
				  locations[i].offset - offset);
	}
	ck_assert_int_eq(names.binaries[0].state, PP_BINARY_FOUND);
	ck_assert_str_eq(names.binaries[0].path, SELF);
	ck_assert_int_eq(names.binaries[2].state, PP_BINARY_UNUSED);
}
END_TEST

START_TEST(only_lost_files_are_warned_of)
{
	uint64_t offset;
	struct pp_image images[] = {
		own_image(SELF, &offset),
		{ .record = { .path = "/gone" } },
		{ .record = { .kind = OP_IMAGE_ANONYMOUS, .path = "anon" } },
		{ .record = { .kind = OP_IMAGE_LABEL, .path = "kworker" } },
		{ .record = { .kind = OP_IMAGE_KERNEL, .path = "no-vmlinux" } },
		{ .record = { .kind = OP_IMAGE_KERNEL,
			      .path = "/proc/kallsyms" } },
	};
	images[0].record.identity.bytes[0] ^= 1;
	struct op_location locations[OP_COUNT_OF(images)];
	for (uint32_t i = 0; i < OP_COUNT_OF(images); i++) {
		images[i].record.start = 0x1000 * i;
		locations[i] = (struct op_location){ offset, i, 0 };
	}
	OP_AUTO(pp_names_free)
	struct pp_names names = resolve(images, OP_COUNT_OF(images), locations,
					OP_COUNT_OF(images));
	for (uint32_t i = 0; i < OP_COUNT_OF(images); i++) {
		ck_assert_ptr_null(symbol_at(&names, i)->name);
		ck_assert_uint_eq(symbol_at(&names, i)->image, i);
		ck_assert_uint_eq(names.places[i].address, 0x1000 * i + offset);
		ck_assert_int_eq(strstr(test_warnings, images[i].record.path) !=
					 NULL,
				 i < 2);
	}
	ck_assert_int_eq(names.binaries[0].state, PP_BINARY_MISMATCH);
	ck_assert_int_eq(names.binaries[1].state, PP_BINARY_MISSING);
}
END_TEST

/* More images than one digit of the sort holds, in shuffled order. */
START_TEST(saved_names_match_a_plain_search)
{
	enum {
		IMAGES = 2500,
		SYMBOLS = 4,
		LOCATIONS = 20000,
		STRIDE = 16
	};
	static const char *const raw[SYMBOLS] = { "a", "b", "_Z1cv", "d" };
	static const char *const printed[SYMBOLS] = { "a", "b", "c()", "d" };
	static struct pp_image images[IMAGES];
	static struct op_symbol saved[IMAGES][SYMBOLS];
	static struct op_location locations[LOCATIONS];
	uint64_t seed = 1;
	for (size_t i = 0; i < IMAGES; i++) {
		uint64_t base = test_random(&seed) >> (1 + i % 60);
		for (size_t j = 0; j < SYMBOLS; j++)
			saved[i][j] = (struct op_symbol){ base + j * STRIDE,
							  test_random(&seed) %
								  (STRIDE + 1),
							  raw[j] };
		images[i] =
			(struct pp_image){ .record = { .kind = OP_IMAGE_MODULE,
						       .path = "module",
						       .start = i << 20 },
					   .saved = { saved[i], SYMBOLS, 0 } };
	}
	for (size_t i = 0; i < LOCATIONS; i++) {
		uint32_t image = i * 7919 % IMAGES;
		uint64_t step = (LOCATIONS - 1 - i) / IMAGES * 8 +
				test_random(&seed) % 8;
		locations[i] =
			(struct op_location){ saved[image][0].offset + step,
					      image, 0 };
	}
	OP_AUTO(pp_names_free)
	struct pp_names names = resolve(images, IMAGES, locations, LOCATIONS);
	ck_assert_str_eq(test_warnings, "");
	for (size_t i = 0; i < LOCATIONS; i++) {
		struct op_location location = locations[i];
		const char *expected = NULL;
		for (size_t j = 0; j < SYMBOLS; j++) {
			const struct op_symbol *symbol =
				&saved[location.image][j];
			if (location.offset - symbol->offset < symbol->size)
				expected = printed[j];
		}
		ck_assert_pstr_eq(symbol_at(&names, i)->name, expected);
		ck_assert_uint_eq(symbol_at(&names, i)->image, location.image);
		ck_assert_uint_eq(names.places[i].address,
				  images[location.image].record.start +
					  location.offset);
	}
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests, images_of_one_build_keep_their_own_symbols);
	tcase_add_test(tests, only_lost_files_are_warned_of);
	tcase_add_test(tests, saved_names_match_a_plain_search);
}
