/* The store's promises: what is read is what was committed, or it says so. */
#include "libop/cleanup.h"
#include "libop/crc.h"
#include "libop/file.h"
#include "libop/store/reader.h"
#include "libop/store/writer.h"
#include "tests/unit/unit.h"

#include <signal.h>
#include <sys/resource.h>

#define EPOCH "session/00000001"

static const struct op_event event = { "cpu-clock", "Timer", 1000,
				       0,	    0,	     OP_EVENT_TIMER };
static const struct op_epoch_header header = { { "host", "x86_64", "6.1",
						 "boot", "cpu", 1 },
					       0,
					       OP_STACKS_WHOLE,
					       &event,
					       1 };
static const char *const paths[] = { "/bin/a", "/lib/b c\n;", "[vdso]" };

/* A digest of rows that does not depend on their order or their IDs. */
struct digest {
	uint64_t samples, hash;
};

struct fixture {
	struct op_writer *writer;
	struct op_epoch_directory directory;
	uint64_t seed;
	struct digest counted;
};

static uint64_t hash_frame(uint64_t hash, const char *path, uint64_t offset)
{
	return op_crc64(op_crc64(hash, path, strlen(path)), &offset,
			sizeof(offset));
}

static void add_to_digest(struct digest *digest, uint64_t hash,
			  struct op_tally tally)
{
	digest->samples += tally.count;
	digest->hash += hash * (tally.count + 3 * tally.weight);
}

static struct fixture start(uint64_t seed)
{
	struct fixture fixture = { .writer = op_writer_create(&header),
				   .seed = seed };
	assert_ok(
		op_epoch_directory_create(&fixture.directory, "session", &err));
	return fixture;
}

static void finish(struct fixture *fixture)
{
	op_writer_destroy(fixture->writer);
	op_epoch_directory_close(&fixture->directory);
}

static void count_random_stack(struct fixture *fixture)
{
	uint64_t *seed = &fixture->seed;
	struct op_location frames[4];
	uint32_t which[4];
	size_t depth = 1 + test_random(seed) % 4;
	for (size_t i = 0; i < depth; i++) {
		which[i] = test_random(seed) % OP_COUNT_OF(paths);
		frames[i] = (struct op_location){
			test_random(seed) >> (test_random(seed) % 8 ? 60 : 0),
			op_writer_image(
				fixture->writer,
				&(struct op_image){ .path = paths[which[i]] }),
			0
		};
	}
	uint32_t tid = test_random(seed) % 3 - 1;
	struct op_row_key key = { frames[0].offset, frames[0].image,
				  op_writer_context(fixture->writer,
						    &(struct op_context){
							    .tgid = tid,
							    .tid = tid,
							    .cpu = OP_NONE }),
				  OP_NODE_ROOT, 0 };
	key.caller = op_writer_stack(fixture->writer, frames + 1, depth - 1,
				     OP_NODE_ROOT);
	uint64_t hash = tid;
	for (size_t i = 0; i < depth; i++)
		hash = hash_frame(hash, paths[which[i]], frames[i].offset);
	uint64_t count =
		1 + (test_random(seed) >> (test_random(seed) % 8 ? 62 : 24));
	struct op_tally tally = { count,
				  count * 1000 + test_random(seed) % 8 / 7 };
	ck_assert(op_writer_count(fixture->writer, &key, tally));
	add_to_digest(&fixture->counted, hash, tally);
}

static struct op_flush cut(struct fixture *fixture, int stacks, bool last)
{
	struct op_accounts accounts = { .of[OP_ACCOUNT_LOST] = 7 };
	while (stacks--)
		count_random_stack(fixture);
	struct op_flush flush = { 0 };
	assert_ok(op_writer_cut(fixture->writer,
				(struct op_slice){ 0, 1, 2, 3 }, &accounts,
				last, &flush, &err));
	return flush;
}

static void flush_stacks(struct fixture *fixture, int stacks, bool last)
{
	struct op_flush flush = cut(fixture, stacks, last);
	assert_ok(op_flush_write(&flush, &fixture->directory, &err));
	op_flush_free(&flush);
}

struct reading {
	struct op_epoch epoch;
	struct digest digest;
};

static int digest_row(void *context, const struct op_slice *slice,
		      const struct op_row *row, struct op_error *error)
{
	struct reading *reading = context;
	const struct op_epoch *epoch = &reading->epoch;
	uint64_t hash =
		hash_frame(epoch->contexts.items[row->key.context].tid,
			   epoch->images.items[row->key.image].record.path,
			   row->key.offset);
	for (const struct op_node *node = &epoch->nodes.items[row->key.caller];
	     node->location != OP_NONE;
	     node = &epoch->nodes.items[node->parent]) {
		struct op_location call =
			epoch->locations.items[node->location];
		hash = hash_frame(hash,
				  epoch->images.items[call.image].record.path,
				  call.offset);
	}
	add_to_digest(&reading->digest, hash, row->tally);
	return slice->end == 2 ? 0 : op_reject(error, "wrong time");
}

static struct digest read_back(void)
{
	struct reading reading = { 0 };
	OP_AUTO_CLOSE int dir = op_directory_open(AT_FDCWD, EPOCH);
	test_warnings[0] = '\0';
	assert_ok(
		op_epoch_read(&reading.epoch, dir, EPOCH, 0, &test_log, &err));
	assert_ok(op_epoch_read_rows(&reading.epoch, dir, digest_row, &reading,
				     &err));
	ck_assert_uint_eq(reading.epoch.accounts.of[OP_ACCOUNT_LOST],
			  7 * reading.epoch.slices.count);
	op_epoch_free(&reading.epoch);
	return reading.digest;
}

static void expect_exactly(struct digest expected)
{
	struct digest found = read_back();
	ck_assert_str_eq(test_warnings, "");
	ck_assert_uint_eq(found.samples, expected.samples);
	ck_assert_uint_eq(found.hash, expected.hash);
}

START_TEST(every_flush_reads_back_exactly)
{
	for (uint64_t seed = 1; seed <= 5; seed++) {
		struct fixture fixture = start(seed);
		expect_exactly(fixture.counted);
		for (int i = 0; i < 5; i++) {
			flush_stacks(&fixture, i * i * 100, i == 4);
			expect_exactly(fixture.counted);
		}
		finish(&fixture);
		assert_ok(op_remove_tree(AT_FDCWD, "session", &err));
	}
}
END_TEST

/* What a power loss may leave of a piece that was not yet synced. */
static void write_badly(struct fixture *fixture,
			const struct op_flush_piece *piece, size_t size,
			bool garble)
{
	OP_AUTO_CLOSE int fd = openat(fixture->directory.epoch, piece->file,
				      O_WRONLY | O_CREAT, 0600);
	ck_assert_int_eq(
		op_write_all(fd, piece->bytes.bytes, size, piece->offset), 0);
	if (garble && size)
		ck_assert_int_eq(
			op_write_all(fd, "\xa5", 1, piece->offset + size / 2),
			0);
}

START_TEST(a_flush_counts_only_once_its_commit_is_whole)
{
	struct fixture fixture = start(6);
	flush_stacks(&fixture, 20, false);
	struct digest before = fixture.counted;
	struct op_flush flush = cut(&fixture, 20, false);
	OP_EACH(piece, &flush.pieces) {
		for (size_t size = 0; size < piece->bytes.size; size++) {
			write_badly(&fixture, piece, size, false);
			expect_exactly(before);
		}
		write_badly(&fixture, piece, piece->bytes.size, true);
		ck_assert_uint_eq(read_back().hash, before.hash);
		write_badly(&fixture, piece, piece->bytes.size, false);
	}
	expect_exactly(fixture.counted);
	op_flush_free(&flush);
	finish(&fixture);
}
END_TEST

START_TEST(a_failed_flush_can_be_written_again_and_counts_once)
{
	struct fixture fixture = start(7);
	flush_stacks(&fixture, 20, false);
	struct digest before = fixture.counted;
	struct op_flush flush = cut(&fixture, 20000, true);
	signal(SIGXFSZ, SIG_IGN);
	/* Check's own messages go through a file, so none while it is limited.
	 */
	int failures = 0;
	for (rlim_t limit = 64;; limit *= 2) {
		setrlimit(RLIMIT_FSIZE,
			  &(struct rlimit){ limit, RLIM_INFINITY });
		int result = op_flush_write(&flush, &fixture.directory, &err);
		setrlimit(RLIMIT_FSIZE,
			  &(struct rlimit){ RLIM_INFINITY, RLIM_INFINITY });
		if (result == 0)
			break;
		failures++;
		expect_exactly(before);
	}
	ck_assert_int_gt(failures, 5);
	expect_exactly(fixture.counted);
	op_flush_free(&flush);
	finish(&fixture);
}
END_TEST

static void expect_same_or_told(struct digest whole, const char *name)
{
	struct digest found = read_back();
	ck_assert_uint_le(found.samples, whole.samples);
	if (found.hash != whole.hash)
		ck_assert_msg(strstr(test_warnings, name), "%s: %s", name,
			      test_warnings);
}

START_TEST(no_flipped_byte_or_cut_changes_a_count_silently)
{
	struct fixture fixture = start(8);
	for (int i = 0; i < 3; i++)
		flush_stacks(&fixture, 12, i == 2);
	finish(&fixture);
	OP_AUTO_LIST op_list names = { 0 };
	assert_ok(op_directory_list(AT_FDCWD, EPOCH, &names, &err));
	ck_assert_uint_eq(names.count, OP_COUNT_OF(paths) + 2);
	OP_EACH(name, &names) {
		OP_AUTO_FREE char *path = op_format(EPOCH "/%s", *name);
		OP_AUTO_BUFFER struct op_buffer file = test_read_file(path);
		for (size_t i = 0; i < file.size; i++) {
			file.bytes[i] ^= 1 << i % 8;
			test_write_file(path, file.bytes, file.size);
			expect_same_or_told(fixture.counted, *name);
			/* The other flushes' rows in this file are still there.
			 */
			if (op_sample_file_image(*name) != OP_NONE)
				ck_assert_uint_gt(read_back().samples, 0);
			file.bytes[i] ^= 1 << i % 8;
			test_write_file(path, file.bytes, i);
			expect_same_or_told(fixture.counted, *name);
		}
		unlink(path);
		expect_same_or_told(fixture.counted, *name);
		test_write_file(path, file.bytes, file.size);
	}
	expect_exactly(fixture.counted);
}
END_TEST

START_TEST(a_damaged_header_costs_nothing)
{
	struct fixture fixture = start(9);
	flush_stacks(&fixture, 50, true);
	finish(&fixture);
	OP_AUTO_BUFFER struct op_buffer index = test_read_file(EPOCH "/index");
	index.bytes[30] ^= 1;
	test_write_file(EPOCH "/index", index.bytes, index.size);
	ck_assert_uint_eq(read_back().hash, fixture.counted.hash);
	ck_assert_ptr_nonnull(
		strstr(test_warnings, "index is damaged at byte 0"));
}
END_TEST

START_TEST(a_newer_format_is_refused)
{
	struct op_buffer file = { 0 };
	op_put_bytes(&file, "OPSB", 4);
	op_put_number(&file, 2, 4);
	op_put_number(&file, 0, 4);
	op_put_number(&file, 0, 8);
	op_put_number(&file, op_crc64(0, file.bytes, file.size), 4);
	OP_AUTO_EPOCH struct op_epoch epoch = { .path = "epoch",
						.index = file };
	assert_fails(op_epoch_parse_index(&epoch, op_buffer_cursor(&file),
					  false, &err),
		     "format version 2");
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests, every_flush_reads_back_exactly);
	tcase_add_test(tests, a_flush_counts_only_once_its_commit_is_whole);
	tcase_add_test(tests,
		       a_failed_flush_can_be_written_again_and_counts_once);
	tcase_add_test(tests, no_flipped_byte_or_cut_changes_a_count_silently);
	tcase_add_test(tests, a_damaged_header_costs_nothing);
	tcase_add_test(tests, a_newer_format_is_refused);
}
