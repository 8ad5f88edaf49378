/* From records in rings to rows on disk, with the kernel's side simulated. */
#include "libop/cleanup.h"
#include "libop/file.h"
#include "libop/store/reader.h"
#include "tests/unit/fake_kernel.h"
#include "tests/unit/unit.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/resource.h>

#define PID FAKE_PID
#define PAGE UINT64_C(0x1000)

/* Every stored row as a line: "APP IMAGE OFFSET COUNT [NAME]". */
struct listing {
	struct op_epoch epoch;
	op_list lines;
	uint64_t samples, checksum;
};

static uint64_t checksum_of(const char *app, const char *image, uint64_t offset)
{
	return (op_hash(app, strlen(app)) + offset) *
	       (op_hash(image, strlen(image)) | 1);
}

static int list_row(void *context, const struct op_slice *slice,
		    const struct op_row *row, struct op_error *error)
{
	(void)slice;
	struct listing *listing = context;
	const struct op_epoch *epoch = &listing->epoch;
	const char *app =
		epoch->images.items[epoch->contexts.items[row->key.context].app]
			.record.path;
	const char *image = epoch->images.items[row->key.image].record.path;
	const char *name = "-";
	OP_EACH(saved, &epoch->symbols)
		if (saved->image == row->key.image &&
		    row->key.offset - saved->symbol.offset < saved->symbol.size)
			name = saved->symbol.name;
	listing->samples += row->tally.count;
	listing->checksum +=
		checksum_of(app, image, row->key.offset) * row->tally.count;
	OP_AUTO_FREE char *line =
		op_format("%s %s %" PRIx64 " %" PRIu64 " %s", app, image,
			  row->key.offset, row->tally.count, name);
	return op_list_add(&listing->lines, line) ? 0 : op_out_of_memory(error);
}

static struct listing stored;

static void end_and_read(struct fake_kernel *kernel)
{
	fake_drain(kernel);
	assert_ok(opd_recording_end(&kernel->recording, &err));
	OP_AUTO_CLOSE int session = op_directory_open(AT_FDCWD, "session");
	OP_AUTO_LIST op_list epochs = { 0 };
	assert_ok(op_list_epochs(session, &epochs, &err));
	OP_EACH(name, &epochs) {
		OP_AUTO_CLOSE int dir = op_directory_open(session, *name);
		assert_ok(op_epoch_read(&stored.epoch, dir, *name, 0,
					&op_stderr_log, &err));
		assert_ok(op_epoch_read_rows(&stored.epoch, dir, list_row,
					     &stored, &err));
		op_epoch_free(&stored.epoch);
	}
}

static void expect_row(const char *line)
{
	OP_AUTO_FREE char *all = op_list_join(&stored.lines);
	ck_assert_msg(op_list_has(&stored.lines, line), "no \"%s\" in %.500s",
		      line, all);
}

static uint64_t account(const struct fake_kernel *kernel, enum op_account which)
{
	return opd_recording_totals(&kernel->recording).of[which];
}

static struct fake_kernel *start(size_t ring_size)
{
	struct fake_kernel *kernel =
		fake_kernel_create(4, ring_size, "session");
	fake_exec(kernel, 0, PID);
	fake_mmap(kernel, 0, PID, "/fake/a", 16 * PAGE, 16 * PAGE, 0);
	return kernel;
}

/* The simplest model of address spaces: a table of pages. */
struct model {
	const char *app;
	struct {
		const char *image;
		uint64_t offset;
	} pages[32];
};

static void change_at_random(struct fake_kernel *kernel, struct model *models,
			     uint64_t *seed)
{
	static const char *const files[] = { "/fake/a", "/fake/b",
					     "/fake/a longer name" };
	uint32_t cpu = test_random(seed) % 4, pid = test_random(seed) % 3;
	struct model *model = &models[pid];
	uint64_t choice = test_random(seed) % 10;
	if (choice == 0 && model->app) {
		fake_exit(kernel, cpu, PID + (pid + 1) % 3);
		fake_fork(kernel, cpu, PID + pid, PID + (pid + 1) % 3);
		models[(pid + 1) % 3] = *model;
		return;
	}
	const char *file = files[test_random(seed) % 3];
	if (choice == 1 || !model->app) {
		fake_exec(kernel, (cpu + 1) % 4, PID + pid);
		*model = (struct model){ .app = file };
	}
	uint64_t first = test_random(seed) % 24,
		 count = 1 + test_random(seed) % 8;
	uint64_t offset = test_random(seed) % 100 * PAGE;
	fake_mmap(kernel, cpu, PID + pid, file, first * PAGE, count * PAGE,
		  offset);
	for (uint64_t i = 0; i < count; i++) {
		model->pages[first + i].image = file;
		model->pages[first + i].offset = offset + i * PAGE;
	}
}

START_TEST(samples_meet_the_mappings_of_their_time_on_any_cpu)
{
	/* Small rings, so that records wrap at every possible point. */
	struct fake_kernel *kernel = fake_kernel_create(4, 4096, "session");
	struct model models[3] = { 0 };
	uint64_t seed = 1, checksum = 0, samples = 0, unmapped = 0;
	for (int step = 0; step < 60000; step++) {
		uint32_t pid = test_random(&seed) % 3;
		if (step % 4 == 0 || !models[pid].app) {
			change_at_random(kernel, models, &seed);
		} else {
			uint64_t page = test_random(&seed) % 32,
				 within = test_random(&seed) % 2 * (PAGE - 1);
			ck_assert(fake_sample(kernel, test_random(&seed) % 4,
					      PID + pid, page * PAGE + within));
			const char *image = models[pid].pages[page].image;
			checksum += checksum_of(
				models[pid].app,
				image ? image : OP_NO_MAPPING_NAME,
				image ? models[pid].pages[page].offset + within
				      : 0);
			samples++;
			unmapped += !image;
		}
		/* The newest records are past the horizon, and must wait. */
		if (step % 40 == 39)
			opd_merge_drain(&kernel->merge,
					kernel->now - test_random(&seed) % 20,
					&kernel->counter);
	}
	end_and_read(kernel);
	ck_assert_uint_eq(stored.samples, samples);
	ck_assert_uint_eq(stored.checksum, checksum);
	ck_assert_uint_eq(account(kernel, OP_ACCOUNT_NO_MAPPING), unmapped);
	ck_assert_uint_eq(account(kernel, OP_ACCOUNT_ATTRIBUTED),
			  samples - unmapped);
	fake_kernel_destroy(kernel);
}
END_TEST

START_TEST(losses_are_counted_and_stale_mappings_are_not_trusted)
{
	struct fake_kernel *kernel = start(4096);
	fake_sample(kernel, 1, PID, 16 * PAGE + 5);
	fake_lost(kernel, &kernel->cpus[1].samples, 11);
	fake_lost(kernel, &kernel->cpus[2].changes, 3);
	fake_sample(kernel, 1, PID, 16 * PAGE + 5);
	fake_drain(kernel);
	/* The same losses, as read() reports them, do not count twice. */
	opd_stream_note_lost(&kernel->cpus[1].samples, 12, &kernel->counter);
	end_and_read(kernel);
	expect_row("/fake/a /fake/a 5 1 -");
	expect_row("(no mapping) (no mapping) 0 1 -");
	ck_assert_uint_eq(account(kernel, OP_ACCOUNT_LOST), 12);
	ck_assert_uint_eq(account(kernel, OP_ACCOUNT_LOST_RECORDS), 3);
	fake_kernel_destroy(kernel);
}
END_TEST

START_TEST(a_commands_own_exec_is_filed_under_it)
{
	struct fake_kernel *kernel = fake_kernel_create(2, 4096, "session");
	kernel->merge.await_mapping = true;
	fake_exec(kernel, 0, PID);
	fake_sample(kernel, 1, PID, UINT64_C(0xffffffff81000000));
	fake_drain(kernel);
	fake_mmap(kernel, 0, PID, "/fake/a", PAGE, PAGE, 0);
	end_and_read(kernel);
	expect_row("/fake/a no-vmlinux 0 1 -");
	fake_kernel_destroy(kernel);
}
END_TEST

START_TEST(kernel_and_module_names_are_saved)
{
	struct fake_kernel *kernel = start(4096);
	fake_kallsyms(kernel,
		      "0000000000000000 A per_cpu\n"
		      "ffffffff81000000 T first\n"
		      "ffffffff81000000 T _stext\n"
		      "ffffffff81000100 t second\n"
		      "ffffffff81000200 T _etext\n"
		      "ffffffff82000000 D data\n"
		      "ffffffffc0000080 t late\t[fs]\n"
		      "ffffffffc0000000 t early\t[fs]\n"
		      "ffffffffc0008000 t bpf_prog_1\t[bpf]\n",
		      "fs 65536 0 - Live 0xffffffffc0000000 (E)\n");
	fake_sample(kernel, 0, PID, 0xffffffff810000ff);
	fake_sample(kernel, 0, 0, 0xffffffff81000100);
	fake_sample(kernel, 0, PID, 0xffffffffc0000010);
	fake_sample(kernel, 0, PID, 0xffffffffc0000090);
	fake_sample(kernel, 0, PID, 0xffffffffc0008010);
	end_and_read(kernel);
	expect_row("/fake/a /proc/kallsyms ff 1 first");
	expect_row("/proc/kallsyms /proc/kallsyms 100 1 second");
	expect_row("/fake/a fs 10 1 early");
	expect_row("/fake/a fs 90 1 late");
	expect_row("/fake/a (no mapping) 0 1 -");
	fake_kernel_destroy(kernel);
}
END_TEST

START_TEST(the_image_filter_counts_what_it_leaves_out)
{
	struct fake_kernel *kernel = start(4096);
	ck_assert(op_list_add(&kernel->settings.image_filter, "*/b"));
	fake_mmap(kernel, 0, PID, "/fake/b", PAGE, PAGE, 0);
	fake_sample(kernel, 0, PID, PAGE);
	fake_sample(kernel, 0, PID, 16 * PAGE);
	end_and_read(kernel);
	ck_assert_uint_eq(stored.samples, 1);
	expect_row("/fake/a /fake/b 0 1 -");
	ck_assert_uint_eq(account(kernel, OP_ACCOUNT_FILTERED), 1);
	fake_kernel_destroy(kernel);
}
END_TEST

/* A sample at each of @count new addresses, looking after memory as we go. */
static void sample_widely(struct fake_kernel *kernel, uint32_t pid,
			  uint64_t count)
{
	static uint64_t next;
	for (uint64_t i = 1; i <= count; i++) {
		fake_sample(kernel, 0, pid, (UINT64_C(1) << 32) + next++);
		if (i % 1000 && i < count)
			continue;
		fake_drain(kernel);
		if (opd_recording_check_memory(&kernel->recording))
			opd_recording_flush_soon(&kernel->recording);
	}
}

START_TEST(a_full_disk_loses_nothing_until_memory_is_used_up)
{
	struct fake_kernel *kernel = start(65536);
	fake_mmap(kernel, 0, PID, "/fake/huge", UINT64_C(1) << 32,
		  UINT64_C(1) << 32, 0);
	signal(SIGXFSZ, SIG_IGN);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 100, RLIM_INFINITY });
	sample_widely(kernel, PID, 100000);
	int result = opd_recording_flush(&kernel->recording, &err);
	uint64_t dropped_early = account(kernel, OP_ACCOUNT_DISK_FULL);
	sample_widely(kernel, PID, 300000);
	setrlimit(RLIMIT_FSIZE,
		  &(struct rlimit){ RLIM_INFINITY, RLIM_INFINITY });
	assert_fails(result, "cannot write");
	ck_assert_uint_eq(dropped_early, 0);
	end_and_read(kernel);
	ck_assert_uint_gt(account(kernel, OP_ACCOUNT_DISK_FULL), 0);
	ck_assert_uint_eq(
		stored.samples + account(kernel, OP_ACCOUNT_DISK_FULL), 400000);
	fake_kernel_destroy(kernel);
}
END_TEST

START_TEST(epochs_turn_over_and_ended_processes_are_freed)
{
	struct fake_kernel *kernel = start(65536);
	struct opd_processes *processes = &kernel->counter.processes;
	kernel->settings.separate |= OP_SEPARATE_THREAD;
	for (uint32_t child = PID + 1; child <= PID + 60000; child++) {
		fake_fork(kernel, 0, PID, child);
		fake_mmap(kernel, 1, child, "//anon", PAGE, PAGE, 0);
		fake_exit(kernel, 2, child);
		fake_sample(kernel, 3, child, 16 * PAGE);
		fake_drain(kernel);
		if (child % 4000)
			continue;
		opd_processes_sweep(processes);
		opd_binaries_sweep(&processes->binaries, &kernel->recording);
		ck_assert_uint_le(processes->table.count, 4001);
		ck_assert_uint_le(processes->binaries.all.count, 8001);
		assert_ok(opd_recording_flush(&kernel->recording, &err));
	}
	end_and_read(kernel);
	ck_assert_uint_eq(stored.samples, 60000);
	ck_assert_uint_eq(account(kernel, OP_ACCOUNT_ATTRIBUTED), 60000);
	ck_assert_int_eq(access("session/00000002/closed", F_OK), 0);
	fake_kernel_destroy(kernel);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests,
		       samples_meet_the_mappings_of_their_time_on_any_cpu);
	tcase_add_test(tests,
		       losses_are_counted_and_stale_mappings_are_not_trusted);
	tcase_add_test(tests, a_commands_own_exec_is_filed_under_it);
	tcase_add_test(tests, kernel_and_module_names_are_saved);
	tcase_add_test(tests, the_image_filter_counts_what_it_leaves_out);
	tcase_add_test(tests,
		       a_full_disk_loses_nothing_until_memory_is_used_up);
	tcase_add_test(tests, epochs_turn_over_and_ended_processes_are_freed);
}
