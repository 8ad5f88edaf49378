/* Histograms, stored task rows, and the recorder's reading of a program. */
#include "daemon/tasks/program.h"
#include "libop/clock.h"
#include "tests/unit/fake_kernel.h"
#include "tests/unit/unit.h"

#include <sys/mman.h>
#include <unistd.h>

#define VALUES 5000
#define TID 7
#define SINCE 1000

START_TEST(percentiles_agree_with_sorting)
{
	static uint64_t values[VALUES];
	uint64_t seed = _i + 1;
	struct op_histogram halves[2] = { 0 };
	for (size_t i = 0; i < VALUES; i++) {
		values[i] = test_random(&seed);
		values[i] >>= test_random(&seed) % 64;
		ck_assert(op_histogram_add(&halves[i % 2], values[i]));
	}
	ck_assert(op_histogram_merge(&halves[0], &halves[1]));
	qsort(values, VALUES, sizeof(*values), op_compare_leading_u64);

	struct op_task_row row = { .figures.durations = halves[0] }, back;
	OP_AUTO_BUFFER struct op_buffer bytes = { 0 };
	op_put_task_row(&bytes, &row);
	struct op_cursor in = op_buffer_cursor(&bytes);
	ck_assert(op_read_task_row(&in, &back) && !in.failed &&
		  !op_cursor_left(&in));
	const struct op_histogram *all = &back.figures.durations;
	ck_assert_uint_eq(all->count, VALUES);
	ck_assert_uint_eq(all->min, values[0]);
	ck_assert_uint_eq(all->max, values[VALUES - 1]);
	for (int percent = 1; percent <= 100; percent++) {
		uint64_t exact = values[VALUES / 100 * percent - 1];
		uint64_t found = op_histogram_percentile(all, percent);
		ck_assert_uint_le(OP_MAX(found, exact) - OP_MIN(found, exact),
				  exact / 64);
	}
	op_histogram_free(&halves[0]);
	op_histogram_free(&halves[1]);
	op_histogram_free(&back.figures.durations);
}
END_TEST

/* The program's side: one ring of one chunk. */
static struct shared {
	struct itt_area area;
	char padding[ITT_RINGS_OFFSET - sizeof(struct itt_area)];
	struct itt_event events[ITT_CHUNK_EVENTS];
} * shared;
static int fd;

static void emit(uint64_t time, enum itt_event_kind kind, uint32_t name,
		 uint64_t value)
{
	shared->events[shared->area.rings[0].head++ % ITT_CHUNK_EVENTS] =
		(struct itt_event){ time, itt_word(kind, name, value) };
}

static void share(void)
{
	fd = memfd_create(ITT_FILE_NAME, 0);
	ck_assert_int_eq(ftruncate(fd, sizeof(*shared)), 0);
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED,
		      fd, 0);
	ck_assert_ptr_ne(shared, MAP_FAILED);
	shared->area.header =
		(struct itt_header){ .created = SINCE,
				     .ring_events = ITT_CHUNK_EVENTS,
				     .ring_count = 1 };
	shared->area.names[1] = (struct itt_name){ ITT_NAME_TASK, "a/b" };
	emit(SINCE, ITT_THREAD, 0, TID);
}

static void open_program(struct opd_task_program *program)
{
	share();
	ck_assert(opd_task_program_open(program, fd, getpid(), SINCE));
}

static bool read_up_to(struct opd_task_program *program, uint64_t now)
{
	return opd_task_program_read(
		program, now,
		&(struct opd_task_allowance){ INT32_MAX, SIZE_MAX });
}

static const struct op_task_figures *
figures_of(const struct opd_task_program *program, uint32_t name)
{
	const struct opd_task_sum *sum =
		op_table_find(&program->ledger.sums,
			      &(struct opd_task_sum_key){ .name = name });
	ck_assert_ptr_nonnull(sum);
	return &sum->figures;
}

START_TEST(recursion_and_pauses_are_not_counted_twice)
{
	struct opd_task_program program;
	open_program(&program);
	emit(1100, ITT_OPEN, 1, 0);
	emit(1200, ITT_OPEN, 1, 0);
	emit(1300, ITT_CLOSE, 0, 1);
	shared->area.pauses[0] = 1400;
	shared->area.pauses[1] = 1600;
	shared->area.header.pause_count = 2;
	emit(1700, ITT_OPEN, 2, 0);
	emit(1800, ITT_CLOSE, 0, 0);
	ck_assert(read_up_to(&program, 1350));
	opd_task_thread_settle(program.threads.items, &program.ledger, 1350);
	ck_assert(read_up_to(&program, 2000));
	static const uint32_t expected[][2] = { { 1099, 0 },
						{ 1100, 1 },
						{ 1500, OPD_TASK_IGNORED },
						{ 1650, 1 },
						{ 1900, 2 } };
	for (size_t i = 0; i < OP_COUNT_OF(expected); i++)
		ck_assert_uint_eq(
			opd_task_program_at(&program, TID, expected[i][0]),
			expected[i][1]);
	opd_task_program_end(&program, 2000);

	const struct op_task_figures *outer = figures_of(&program, 1);
	ck_assert_uint_eq(outer->begun, 2);
	ck_assert_uint_eq(outer->total, 600);
	ck_assert_uint_eq(outer->covered, 500);
	ck_assert_uint_eq(outer->thread_time, 800);
	ck_assert_uint_eq(outer->durations.max, 700);
	const struct op_task_figures *open = figures_of(&program, 2);
	ck_assert_uint_eq(open->total, 300);
	ck_assert_uint_eq(open->thread_time, 800);
	ck_assert_uint_eq(open->durations.count, 0);
	opd_task_program_close(&program);
}
END_TEST

START_TEST(a_file_that_lies_or_shrinks_labels_nothing)
{
	struct opd_task_program program;
	open_program(&program);
	emit(1100, ITT_OPEN, 1, 0);
	ck_assert(read_up_to(&program, 1200));
	emit(1300, ITT_CLOSE, 0, 0);
	if (_i == 0)
		shared->area.rings[0].head = INT32_MAX;
	else if (_i == 1)
		shared->area.header.ring_count = UINT32_MAX;
	else
		ck_assert_int_eq(ftruncate(fd, _i == 2 ? 0 : ITT_RINGS_OFFSET),
				 0);
	ck_assert(!read_up_to(&program, 1400));
	ck_assert_uint_eq(opd_task_program_at(&program, TID, 1350), 0);
	opd_task_program_close(&program);
}
END_TEST

START_TEST(reading_keeps_to_its_allowance)
{
	struct opd_task_program program;
	open_program(&program);
	for (uint32_t name = 1; name < 2000; name++) {
		emit(1100, ITT_OPEN, name, 0);
		emit(1100, ITT_CLOSE, 0, 0);
	}
	struct opd_task_allowance little = { 100, SIZE_MAX };
	ck_assert(!opd_task_program_read(&program, 1200, &little));
	ck_assert_int_lt(little.bytes, 0);
	ck_assert(read_up_to(&program, 1200));
	ck_assert_uint_gt(program.ledger.memory, 200000);
	emit(1300, ITT_OPEN, 1, 0);
	little = (struct opd_task_allowance){ INT32_MAX, 200000 };
	ck_assert(!opd_task_program_read(&program, 1400, &little));
	ck_assert(read_up_to(&program, 1400));
	opd_task_program_close(&program);
}
END_TEST

START_TEST(a_program_labels_its_own_samples_alone)
{
	struct fake_kernel *kernel = fake_kernel_create(1, 4096, "session");
	struct opd_tasks *tasks = &kernel->counter.tasks;
	tasks->options.wanted = true;
	opd_tasks_start(tasks);
	share();
	uint64_t now = op_clock(CLOCK_MONOTONIC);
	emit(now, ITT_OPEN, 1, 0);
	struct stat status;
	ck_assert_int_eq(fstat(fd, &status), 0);
	struct opd_mapping_record record = {
		.pid = getpid(),
		.site.tid = getpid(),
		.offset = (uint64_t)fd * ITT_DESCRIPTOR_STEP,
		.inode = { status.st_dev, status.st_ino, 0 },
		.name = "/memfd:" ITT_FILE_NAME " (deleted)",
	};
	ck_assert(opd_tasks_map(tasks, &record));
	ck_assert_uint_eq(opd_tasks_label(tasks, record.pid, TID, now),
			  op_writer_label(kernel->recording.writer, "a/b"));
	ck_assert_uint_eq(opd_tasks_label(tasks, FAKE_PID, TID, now),
			  OP_NO_LABEL);

	record.pid = record.site.tid = FAKE_PID;
	for (int i = 0; i < 3; i++)
		ck_assert(opd_tasks_map(tasks, &record));
	ck_assert_uint_eq(
		kernel->recording.accounts.of[OP_ACCOUNT_MISSED_PROGRAMS], 1);
	fake_kernel_destroy(kernel);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, percentiles_agree_with_sorting, 0, 4);
	tcase_add_test(tests, recursion_and_pauses_are_not_counted_twice);
	tcase_add_loop_test(tests, a_file_that_lies_or_shrinks_labels_nothing,
			    0, 4);
	tcase_add_test(tests, reading_keeps_to_its_allowance);
	tcase_add_test(tests, a_program_labels_its_own_samples_alone);
}
