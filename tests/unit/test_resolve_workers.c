#include "libpp/symbols/workers.h"
#include "tests/unit/unit.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static int tell_pid(const void *input, struct op_buffer *reply,
		    struct op_error *error)
{
	(void)error;
	op_put_uleb(reply, *(const uint32_t *)input);
	op_put_uleb(reply, getpid());
	return 0;
}

static int refuse(const void *input, struct op_buffer *reply,
		  struct op_error *error)
{
	op_put_string(reply, "half an answer");
	return op_reject(error, "%s", (const char *)input);
}

static int crash(const void *input, struct op_buffer *reply,
		 struct op_error *error)
{
	raise(SIGKILL);
	return refuse(input, reply, error);
}

/* Works for 3 seconds, and says so only if @input is set. */
static int dawdle(const void *input, struct op_buffer *reply,
		  struct op_error *error)
{
	(void)error;
	for (int i = 0; i < 30; i++) {
		usleep(100000);
		if (input)
			pp_job_progress();
	}
	op_put_string(reply, "done");
	return 0;
}

static void expect_reply(struct pp_job *job, bool failed, const char *text)
{
	ck_assert_int_eq(job->failed, failed);
	ck_assert_ptr_nonnull(strstr((const char *)job->reply.bytes, text));
	op_buffer_free(&job->reply);
}

START_TEST(many_jobs_share_few_processes)
{
	enum {
		COUNT = 2000
	};
	static uint32_t numbers[COUNT];
	static struct pp_job jobs[COUNT];
	static uint64_t pids[COUNT];
	size_t pid_count = 0;
	for (uint32_t i = 0; i < COUNT; i++) {
		numbers[i] = i;
		jobs[i] = (struct pp_job){ .run = tell_pid,
					   .input = &numbers[i],
					   .cost = i % 7 };
	}
	assert_ok(pp_run_jobs(jobs, COUNT, PP_STALL_SECONDS, &err));
	for (uint32_t i = 0; i < COUNT; i++) {
		struct op_cursor in = op_buffer_cursor(&jobs[i].reply);
		ck_assert_uint_eq(op_read_uleb(&in), i);
		pids[pid_count] = op_read_uleb(&in);
		size_t first = 0;
		while (pids[first] != pids[pid_count])
			first++;
		pid_count += first == pid_count;
		op_buffer_free(&jobs[i].reply);
	}
	ck_assert_uint_le(pid_count, pp_worker_count());
}
END_TEST

START_TEST(a_crash_costs_one_job)
{
	struct pp_job jobs[200];
	for (size_t i = 0; i < OP_COUNT_OF(jobs); i++)
		jobs[i] = (struct pp_job){ .run = i % 20 ? refuse : crash,
					   .input = "no such thing" };
	assert_ok(pp_run_jobs(jobs, OP_COUNT_OF(jobs), PP_STALL_SECONDS, &err));
	for (size_t i = 0; i < OP_COUNT_OF(jobs); i++)
		expect_reply(&jobs[i], true,
			     i % 20 ? "no such thing" : "crashed");
}
END_TEST

START_TEST(only_a_job_without_progress_is_ended)
{
	struct pp_job jobs[] = { { .run = dawdle },
				 { .run = dawdle, .input = "" } };
	assert_ok(pp_run_jobs(jobs, OP_COUNT_OF(jobs), 1, &err));
	expect_reply(&jobs[0], true, "stopped making progress");
	expect_reply(&jobs[1], false, "done");
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests, many_jobs_share_few_processes);
	tcase_add_test(tests, a_crash_costs_one_job);
	tcase_add_test(tests, only_a_job_without_progress_is_ended);
}
