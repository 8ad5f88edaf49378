/* What pp_save() writes is loaded back unchanged. */
#include "libop/cleanup.h"
#include "libop/file.h"
#include "libpp/save.h"
#include "libpp/select/load.h"
#include "tests/unit/unit.h"

#define IMAGES 4
#define EVENTS 30 /* more than one epoch holds */

static const char *const paths[IMAGES] = { "/a", "/b", "/c", "/d" };

static uint32_t random_location(struct pp_dataset *dataset, uint64_t *seed)
{
	uint32_t image = test_random(seed) % IMAGES;
	return pp_dataset_location(dataset, image, test_random(seed) % 50);
}

static void add_random_row(struct pp_dataset *dataset, uint64_t *seed,
			   uint64_t now)
{
	uint64_t bits = test_random(seed);
	struct pp_context context = {
		{ bits % EVENTS,
		  (bits >> 8) % IMAGES,
		  1,
		  (bits >> 16) % 3,
		  OP_NONE,
		  { op_pool_number(&dataset->labels,
				   bits >> 24 & 1 ? "/a" : "") } },
		(bits >> 24) % 2,
		OP_STACKS_WHOLE
	};
	struct pp_row_key key = { pp_dataset_context(dataset, &context),
				  random_location(dataset, seed),
				  (bits >> 32) % OP_NODE_FIRST,
				  pp_dataset_slice(dataset, now) };
	for (unsigned depth = (bits >> 40) % 5; depth; depth--)
		key.caller = pp_dataset_node(
			dataset,
			(struct op_node){ key.caller,
					  random_location(dataset, seed) });
	ck_assert(pp_dataset_count(
		dataset, key, (struct op_tally){ bits >> 30, bits >> 20 }));
}

/* 1000 flushes of 2 ns, in the order that @stride takes; with 0, none. */
static void fill_in_slices(struct pp_dataset *dataset, uint64_t stride)
{
	pp_dataset_init(dataset);
	for (uint64_t i = 0; i < EVENTS; i++)
		pp_dataset_event(dataset, &(struct op_event){ .name = "E",
							      .description = "",
							      .count = i + 1 });
	for (size_t i = 0; i < IMAGES; i++) {
		struct op_image image = { .path = paths[i],
					  .identity = op_identity_make(
						  OP_IDENTITY_BUILD_ID,
						  paths[i], 2) };
		pp_dataset_image(dataset, &image, NULL);
	}
	for (uint64_t i = 0; i < 1000; i++) {
		uint64_t now = 1002 + 2 * (stride ? i * stride % 1000 : i);
		uint64_t seed = now;
		struct op_slice flush = { .end = 2, .wall_end = now };
		ck_assert(pp_dataset_add_slices(dataset, &flush, stride != 0));
		add_random_row(dataset, &seed, now);
		add_random_row(dataset, &seed, now);
	}
	dataset->accounts.of[OP_ACCOUNT_LOST] = 12;
	dataset->first_time = 1000;
	dataset->last_time = 3000;
}

static void fill(struct pp_dataset *dataset)
{
	fill_in_slices(dataset, 0);
}

static uint64_t mix(uint64_t digest, uint64_t value)
{
	digest ^= value;
	return test_random(&digest);
}

static uint64_t mix_location(uint64_t digest, const struct pp_dataset *dataset,
			     uint32_t id)
{
	const struct op_location *location = pp_location_at(dataset, id);
	const char *path = dataset->images.items[location->image].record.path;
	return mix(mix(digest, path[1]), location->offset);
}

/* Of the rows that @filter keeps, whatever their order and their IDs. */
static uint64_t digest_of(const struct pp_dataset *dataset,
			  const struct pp_save_filter *filter)
{
	uint64_t sum = 0;
	OP_TABLE_EACH(const struct pp_row, row, &dataset->rows) {
		uint32_t image =
			pp_location_at(dataset, row->key.location)->image;
		if (filter &&
		    !filter->keeps(filter->data, row->key.context, image))
			continue;
		const struct pp_context *context =
			pp_context_at(dataset, row->key.context);
		const uint64_t facts[] = {
			dataset->events.items[context->who.event].count,
			dataset->images.items[context->who.app].record.path[1],
			context->who.tid,
			strlen(pp_label_of(dataset, row->key.context,
					   OP_LABEL_CGROUP)),
			context->separate,
			row->key.slice,
			row->tally.count,
			row->tally.weight,
		};
		uint64_t digest = mix_location(op_hash(facts, sizeof(facts)),
					       dataset, row->key.location);
		uint32_t node = row->key.caller;
		for (; node >= OP_NODE_FIRST;
		     node = pp_node_at(dataset, node)->parent)
			digest = mix_location(
				digest, dataset,
				pp_node_at(dataset, node)->location);
		sum += mix(digest, node);
	}
	return sum;
}

static void save_and_load(const struct pp_dataset *dataset,
			  const struct pp_save_filter *filter,
			  struct pp_dataset *loaded)
{
	pp_dataset_init(loaded);
	assert_ok(pp_save(dataset, filter, "saved", &err));
	OP_AUTO_CLOSE int dir = op_directory_open(AT_FDCWD, "saved");
	struct pp_session session = { .dir = dir,
				      .path = "saved",
				      .with_stacks = true,
				      .with_slices = dataset->slices.count,
				      .log = &test_log };
	assert_ok(pp_load_native(loaded, &session, &err));
	ck_assert_str_eq(test_warnings, "");
	ck_assert_uint_eq(digest_of(loaded, NULL), digest_of(dataset, filter));
}

START_TEST(a_whole_dataset_survives)
{
	PP_AUTO_DATASET struct pp_dataset dataset;
	PP_AUTO_DATASET struct pp_dataset loaded;
	fill(&dataset);
	save_and_load(&dataset, NULL, &loaded);
	ck_assert_uint_eq(loaded.accounts.of[OP_ACCOUNT_LOST], 12);
	ck_assert(loaded.first_time == 1000 && loaded.last_time == 3000);
	ck_assert_uint_eq(loaded.events.count, EVENTS);
	for (uint32_t i = 0; i < EVENTS; i++)
		ck_assert_uint_eq(loaded.events.items[i].count, i + 1);
	assert_fails(pp_save(&dataset, NULL, "saved", &err), "File exists");
}
END_TEST

static void assert_same_slices(const struct pp_dataset *a,
			       const struct pp_dataset *b)
{
	ck_assert_uint_eq(a->slices.count, b->slices.count);
	ck_assert_mem_eq(a->slices.items, b->slices.items,
			 a->slices.count * sizeof(struct pp_slice));
	ck_assert_uint_eq(digest_of(a, NULL), digest_of(b, NULL));
}

START_TEST(slices_are_bounded_in_any_order_and_survive)
{
	PP_AUTO_DATASET struct pp_dataset dataset;
	PP_AUTO_DATASET struct pp_dataset shuffled;
	PP_AUTO_DATASET struct pp_dataset loaded;
	fill_in_slices(&dataset, 1);
	ck_assert_uint_le(dataset.slices.count, PP_MAX_SLICES);
	ck_assert_uint_gt(dataset.slices.count, PP_MAX_SLICES / 2);
	uint64_t reached = dataset.first_time;
	OP_EACH(slice, &dataset.slices) {
		ck_assert_uint_eq(slice->start, reached);
		reached = slice->end;
	}
	ck_assert_uint_eq(reached, dataset.last_time);
	fill_in_slices(&shuffled, 377);
	assert_same_slices(&dataset, &shuffled);
	save_and_load(&dataset, NULL, &loaded);
	assert_same_slices(&dataset, &loaded);
	ck_assert_uint_eq(loaded.accounts.of[OP_ACCOUNT_LOST], 12);
}
END_TEST

static bool keeps_a_corner(const void *data, uint32_t context, uint32_t image)
{
	return image == 1 && pp_context_at(data, context)->who.event == 27;
}

START_TEST(a_part_takes_its_names_and_copies_along)
{
	PP_AUTO_DATASET struct pp_dataset dataset;
	PP_AUTO_DATASET struct pp_dataset loaded;
	fill(&dataset);
	test_write_file("copy", "code", 4);
	dataset.images.items[1].copy = "copy";
	ck_assert(pp_dataset_symbol(&dataset, 1,
				    &(struct op_symbol){ 8, 4, "name" }));
	save_and_load(&dataset,
		      &(struct pp_save_filter){ keeps_a_corner, &dataset },
		      &loaded);
	ck_assert_uint_eq(loaded.events.count, 1);
	const struct pp_image *image = loaded.images.items;
	ck_assert_str_eq(image->saved.items[0].name, "name");
	OP_AUTO_BUFFER struct op_buffer copy = test_read_file(image->copy);
	ck_assert_mem_eq(copy.bytes, "code", 4);
}
END_TEST

START_TEST(a_failure_leaves_nothing)
{
	PP_AUTO_DATASET struct pp_dataset dataset;
	fill(&dataset);
	dataset.images.items[1].copy = "absent";
	assert_fails(pp_save(&dataset, NULL, "saved", &err), "absent");
	ck_assert_int_lt(access("saved", F_OK), 0);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests, a_whole_dataset_survives);
	tcase_add_test(tests, slices_are_bounded_in_any_order_and_survive);
	tcase_add_test(tests, a_part_takes_its_names_and_copies_along);
	tcase_add_test(tests, a_failure_leaves_nothing);
}
