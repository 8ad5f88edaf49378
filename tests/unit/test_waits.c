/* From switch records to the model of threads, with a simulated scheduler. */
#include "daemon/waits/waits.h"
#include "libop/cleanup.h"
#include "libpp/model/threads.h"
#include "libpp/save.h"
#include "tests/unit/fake_kernel.h"
#include "tests/unit/unit.h"

#define PID FAKE_PID
#define CPUS 3
#define THREADS 7
#define US UINT64_C(1000)

static const struct pp_query query = { .needs = PP_NEED_CALLS | PP_NEED_WAITS };
static struct pp_profile profile;
static struct pp_threads model;

static struct fake_kernel *start(size_t ring_size)
{
	struct fake_kernel *kernel =
		fake_kernel_create(CPUS, ring_size, "session");
	fake_follow_waits(kernel);
	kernel->now -= kernel->now % US;
	return kernel;
}

/* Have the next record made @length after the last. */
static void pass(struct fake_kernel *kernel, uint64_t length)
{
	kernel->now += length - 1;
}

static void load(const char *session)
{
	struct pp_specs specs = { 0 };
	const char *const words[] = { session, NULL };
	assert_ok(pp_specs_parse(words, &specs, &err));
	pp_threads_free(&model);
	pp_profile_free(&profile);
	assert_ok(pp_profile_build(&profile, &specs.profile, &query, &test_log,
				   &err));
	assert_ok(pp_threads_build(&model, &profile, &err));
	pp_specs_free(&specs);
}

static void finish(struct fake_kernel *kernel)
{
	fake_drain(kernel);
	opd_waits_pause(kernel->counter.waits, kernel->now);
	assert_ok(opd_recording_end(&kernel->recording, &err));
	fake_kernel_destroy(kernel);
	load("session:./session");
}

static const struct pp_thread *thread_with(uint32_t tid)
{
	OP_EACH(thread, &model.threads)
		if (thread->tid == tid)
			return thread;
	ck_abort_msg("no thread %u", tid);
}

static uint64_t time_off_cpu(void)
{
	uint64_t microseconds = 0;
	OP_EACH(sample, &profile.samples)
		microseconds += sample->tally.count;
	return microseconds * US;
}

/* The truth, counted the slow way: every thread at every step. */
struct scheduler {
	struct fake_kernel *kernel;
	uint32_t on_cpu[CPUS]; /* a thread's number, or THREADS */
	unsigned states[THREADS];
	size_t started;
	uint64_t times[THREADS][OP_THREAD_STATES];
	struct pp_level levels[THREADS + 1];
};

static void tick(struct scheduler *truth, uint64_t length)
{
	uint32_t in[OP_THREAD_STATES] = { 0 };
	for (size_t i = 0; i < truth->started; i++) {
		truth->times[i][truth->states[i]] += length;
		in[truth->states[i]]++;
	}
	if (truth->started) {
		truth->levels[in[OP_THREAD_RUNNING]].running += length;
		truth->levels[truth->started - in[OP_THREAD_BLOCKED]]
			.runnable += length;
	}
	pass(truth->kernel, length);
}

static void step(struct scheduler *truth, uint64_t *seed)
{
	uint32_t cpu = test_random(seed) % CPUS, leaving = truth->on_cpu[cpu];
	uint32_t next = test_random(seed) % THREADS;
	if (leaving == THREADS && next < truth->started &&
	    truth->states[next] == OP_THREAD_RUNNING)
		return;
	tick(truth, US * (1 + test_random(seed) % 50));
	if (leaving < THREADS) {
		bool preempted = test_random(seed) % 3 == 0;
		fake_switch(truth->kernel, cpu, PID + leaving,
			    preempted ? FAKE_PREEMPTED : FAKE_BLOCKED);
		truth->states[leaving] =
			preempted ? OP_THREAD_PREEMPTED : OP_THREAD_BLOCKED;
		truth->on_cpu[cpu] = THREADS;
	} else if (next >= truth->started) {
		fake_fork(truth->kernel, cpu, 0, PID + truth->started);
		truth->states[truth->started++] = OP_THREAD_PREEMPTED;
	} else {
		fake_switch(truth->kernel, cpu, PID + next, FAKE_RESUMED);
		truth->states[next] = OP_THREAD_RUNNING;
		truth->on_cpu[cpu] = next;
	}
}

static void flush(struct fake_kernel *kernel, bool new_epoch)
{
	opd_waits_settle(kernel->counter.waits, kernel->now);
	if (!new_epoch) {
		assert_ok(opd_recording_flush(&kernel->recording, &err));
		return;
	}
	assert_ok(opd_recording_end(&kernel->recording, &err));
	assert_ok(opd_recording_begin(&kernel->recording, "session", &err));
}

static void expect_truth(const struct scheduler *truth)
{
	uint64_t waited = 0;
	ck_assert_uint_eq(model.threads.count, THREADS);
	for (size_t i = 0; i < THREADS; i++) {
		ck_assert_mem_eq(thread_with(PID + i)->times.in,
				 truth->times[i], sizeof(truth->times[i]));
		waited += truth->times[i][OP_THREAD_PREEMPTED] +
			  truth->times[i][OP_THREAD_BLOCKED];
	}
	ck_assert_uint_eq(time_off_cpu(), waited);
	ck_assert_uint_eq(model.teams.count, 1);
	ck_assert_uint_gt(model.teams.items->levels.count, CPUS);
	OP_EACH(level, &model.teams.items->levels) {
		ck_assert_uint_eq(level->running,
				  truth->levels[level->threads].running);
		ck_assert_uint_eq(level->runnable,
				  truth->levels[level->threads].runnable);
	}
}

START_TEST(times_are_exact_across_cpus_flushes_epochs_and_a_save)
{
	struct scheduler truth = { start(8192),
				   { THREADS, THREADS, THREADS },
				   .started = 0 };
	uint64_t seed = 1;
	for (int i = 1; i <= 30000; i++) {
		step(&truth, &seed);
		if (i % 100 == 0)
			fake_drain(truth.kernel);
		if (i % 4000 == 0)
			flush(truth.kernel, i % 12000 == 0);
	}
	finish(truth.kernel);
	expect_truth(&truth);
	assert_ok(pp_save(&profile.dataset, NULL, "saved", &err));
	load("session:./saved");
	expect_truth(&truth);
}
END_TEST

START_TEST(a_loss_on_another_cpu_is_no_wait)
{
	struct fake_kernel *kernel = start(8192);
	struct opd_stream *lossy = &kernel->cpus[1].changes;
	pass(kernel, US);
	fake_switch(kernel, 0, PID, FAKE_RESUMED);
	pass(kernel, 10 * US);
	fake_switch(kernel, 0, PID, FAKE_BLOCKED);
	pass(kernel, 20 * US);
	fake_switch(kernel, 1, PID + 1, FAKE_RESUMED);
	/* It may have run on CPU 1 in both gaps, which that tells of later. */
	pass(kernel, 500 * US);
	fake_switch(kernel, 0, PID, FAKE_RESUMED);
	pass(kernel, 30 * US);
	fake_switch(kernel, 0, PID, FAKE_BLOCKED);
	pass(kernel, 400 * US);
	fake_lost(kernel, lossy, 6);
	pass(kernel, US);
	fake_switch(kernel, 0, PID, FAKE_RESUMED);
	lossy->crowded = true;
	finish(kernel);

	const struct op_thread_times *times = &thread_with(PID)->times;
	ck_assert_uint_eq(times->in[OP_THREAD_RUNNING], 40 * US);
	ck_assert_uint_eq(times->in[OP_THREAD_BLOCKED], 20 * US);
	ck_assert_uint_eq(times->in[OP_THREAD_UNKNOWN], 901 * US);
	ck_assert_uint_eq(time_off_cpu(), 20 * US);
	ck_assert_uint_eq(profile.dataset.accounts.of[OP_ACCOUNT_LOST_RECORDS],
			  6);
}
END_TEST

START_TEST(switches_that_do_not_pair_up_leave_time_unknown)
{
	struct fake_kernel *kernel = start(8192);
	const enum fake_switch records[] = { FAKE_RESUMED, FAKE_BLOCKED,
					     FAKE_BLOCKED, FAKE_RESUMED,
					     FAKE_RESUMED };
	for (size_t i = 0; i < OP_COUNT_OF(records); i++) {
		pass(kernel, US << i);
		fake_switch(kernel, 0, PID, records[i]);
	}
	finish(kernel);
	const uint64_t expected[] = { 2 * US, 0, 8 * US, (4 + 16) * US };
	ck_assert_mem_eq(thread_with(PID)->times.in, expected,
			 sizeof(expected));
}
END_TEST

START_TEST(an_id_that_is_used_again_is_another_thread)
{
	struct fake_kernel *kernel = start(8192);
	for (int life = 0; life < 2; life++) {
		fake_fork(kernel, 0, 0, PID);
		fake_switch(kernel, 1, PID, FAKE_RESUMED);
		pass(kernel, 5 * US);
		fake_exit(kernel, 1, PID);
		/* As a CPU tells of it: this wait would never end. */
		fake_switch(kernel, 1, PID, FAKE_BLOCKED);
		pass(kernel, 1000 * US);
	}
	finish(kernel);
	ck_assert_uint_eq(model.threads.count, 2);
	OP_EACH(thread, &model.threads)
		ck_assert_uint_eq(thread->life, 5 * US + 1);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests,
		       times_are_exact_across_cpus_flushes_epochs_and_a_save);
	tcase_add_test(tests, a_loss_on_another_cpu_is_no_wait);
	tcase_add_test(tests, switches_that_do_not_pair_up_leave_time_unknown);
	tcase_add_test(tests, an_id_that_is_used_again_is_another_thread);
}
