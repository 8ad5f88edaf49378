#include "libop/cleanup.h"
#include "libop/file.h"
#include "libop/session.h"
#include "tests/unit/unit.h"

#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

static struct op_session session = OP_SESSION("dir", &test_log);

static int take_lock(void)
{
	op_session_close(&session);
	if (op_session_open(&session, OP_SESSION_CREATE, &err) < 0)
		return -1;
	return op_session_lock(&session, &err);
}

/* Create dir/samples/@path, a session and a directory that marks it. */
static void plant(const char *path)
{
	OP_AUTO_FREE char *full = op_format("dir/samples/%s", path);
	assert_ok(op_directory_create(full, 0700, &err));
}

/* Each session and its mark, as "current/a previous/b ". */
static void assert_sessions(const char *expected)
{
	char found[512] = "";
	OP_AUTO_LIST op_list names = { 0 };
	assert_ok(op_directory_list(session.samples, ".", &names, &err));
	OP_EACH(name, &names) {
		OP_AUTO_LIST op_list marks = { 0 };
		assert_ok(op_directory_list(session.samples, *name, &marks,
					    &err));
		size_t used = strlen(found);
		snprintf(found + used, sizeof(found) - used, "%s/%s ", *name,
			 marks.count ? marks.items[0] : "");
	}
	ck_assert_str_eq(found, expected);
}

/* Fork a process that holds the lock; one that is brief soon settles. */
static pid_t start_writer(enum op_holder_kind kind)
{
	int ends[2];
	char byte;
	ck_assert(pipe(ends) == 0);
	pid_t pid = fork();
	if (pid == 0) {
		if (take_lock() < 0)
			_exit(1);
		op_session_declare(&session, kind);
		close(ends[1]);
		if (kind == OP_HOLDER_BRIEF) {
			usleep(100000);
			op_session_declare(&session, OP_HOLDER_DAEMON);
		}
		sleep(60);
		_exit(0);
	}
	close(ends[1]);
	ck_assert(read(ends[0], &byte, 1) == 0);
	close(ends[0]);
	return pid;
}

static void kill_writer(pid_t pid)
{
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
}

START_TEST(one_writer_at_a_time_and_no_stale_lock)
{
	pid_t pid = start_writer(OP_HOLDER_OPERF);
	assert_fails(take_lock(), "operf (pid");
	ck_assert_int_eq(err.code, EBUSY);
	kill_writer(pid);
	char line[32];
	op_file_read_line("dir/lock", line, sizeof(line));
	ck_assert_int_eq(strtol(line, NULL, 10), pid);
	assert_ok(take_lock());
	op_file_read_line("dir/lock", line, sizeof(line));
	ck_assert_int_eq(strtol(line, NULL, 10), getpid());
}
END_TEST

START_TEST(a_brief_writer_is_waited_for)
{
	pid_t pid = start_writer(OP_HOLDER_BRIEF);
	struct op_holder holder;
	assert_ok(op_session_open(&session, 0, &err));
	assert_ok(op_session_find_holder(&session, &holder, &err));
	kill_writer(pid);
	ck_assert_int_eq(holder.kind, OP_HOLDER_DAEMON);
	ck_assert_int_eq(holder.pid, pid);
}
END_TEST

START_TEST(an_unused_directory_is_not_left_behind)
{
	assert_ok(take_lock());
	op_session_close(&session);
	ck_assert(access("dir", F_OK) < 0);
	ck_assert(mkdir("dir", 0700) == 0);
	assert_ok(take_lock());
	op_session_close(&session);
	ck_assert(rmdir("dir") == 0);
}
END_TEST

START_TEST(rotation_can_be_undone)
{
	plant("current/b");
	plant("previous/a");
	assert_ok(take_lock());
	assert_ok(op_session_rotate(&session, &err));
	plant("current/c");
	assert_ok(op_session_rotate_back(&session, &err));
	assert_ok(op_session_sweep(&session, &err));
	assert_sessions("current/b previous/a ");
	/* With no `current`, the second one has nothing to displace. */
	assert_ok(op_session_rotate(&session, &err));
	assert_ok(op_session_rotate(&session, &err));
	assert_ok(op_session_sweep(&session, &err));
	assert_sessions("previous/b ");
}
END_TEST

START_TEST(oprofiles_data_is_never_lost)
{
	plant("current/{root}");
	plant("previous/{kern}");
	plant("oprofile-1/x");
	assert_ok(take_lock());
	assert_ok(op_session_prepare(&session, &err));
	ck_assert(strstr(test_warnings, "session:oprofile-2"));
	plant("current/a");
	assert_ok(op_session_rotate(&session, &err));
	plant("current/{root}");
	assert_ok(op_session_reset(&session, &err));
	assert_ok(op_session_sweep(&session, &err));
	assert_sessions("oprofile-1/x oprofile-2/{root} oprofile-3/{kern} "
			"oprofile-4/{root} previous/a ");
}
END_TEST

START_TEST(saving_checks_the_name)
{
	static const char *const bad[] = { "",	  ".",	      "..",	  "a/b",
					   "a,b", "current",  "previous", "a\n",
					   "one", "operf.log" };
	plant("current/a");
	assert_ok(take_lock());
	ck_assert_int_eq(op_session_save(&session, "one", &err), 1);
	ck_assert_int_eq(op_session_save(&session, "two", &err), 0);
	plant("current/b");
	for (size_t i = 0; i < OP_COUNT_OF(bad); i++)
		assert_fails(op_session_save(&session, bad[i], &err), "Choose");
	assert_sessions("current/b one/a ");
}
END_TEST

START_TEST(links_redirect_nothing)
{
	ck_assert(mkdir("dir", 0700) == 0 && mkdir("elsewhere", 0700) == 0);
	test_write_file("elsewhere/file", "keep", 4);
	ck_assert(symlink("../elsewhere/file", "dir/lock") == 0);
	assert_fails(take_lock(), "dir/lock");
	ck_assert(!unlink("dir/lock") && !link("elsewhere/file", "dir/lock"));
	assert_fails(take_lock(), "not a lock file");
	ck_assert(!unlink("dir/lock") &&
		  !symlink("../elsewhere", "dir/samples"));
	assert_fails(take_lock(), "dir/samples");
	ck_assert(unlink("dir/samples") == 0);
	assert_ok(take_lock());
	ck_assert(symlink("../../elsewhere", "dir/samples/current") == 0);
	assert_fails(op_session_prepare(&session, &err), "not a directory");
	assert_ok(op_session_reset(&session, &err));
	assert_ok(op_session_sweep(&session, &err));
	char line[8];
	ck_assert_str_eq(op_file_read_line("elsewhere/file", line, 8), "keep");
}
END_TEST

START_TEST(own_links_to_the_directory_are_followed)
{
	assert_ok(op_directory_create("a/real", 0700, &err));
	ck_assert(!symlink("a/link", "dir") && !symlink("real", "a/link"));
	assert_ok(take_lock());
	ck_assert(access("a/real/lock", F_OK) == 0);
	ck_assert(!unlink("a/link") && !symlink("../dir", "a/link"));
	assert_fails(take_lock(), "cannot follow a link");
}
END_TEST

START_TEST(reports_prefer_the_local_directory)
{
	ck_assert_str_eq(op_session_default_dir(), "/var/lib/oprofile");
	ck_assert(mkdir("oprofile_data", 0700) == 0);
	ck_assert_str_eq(op_session_default_dir(), "oprofile_data");
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests, one_writer_at_a_time_and_no_stale_lock);
	tcase_add_test(tests, a_brief_writer_is_waited_for);
	tcase_add_test(tests, an_unused_directory_is_not_left_behind);
	tcase_add_test(tests, rotation_can_be_undone);
	tcase_add_test(tests, oprofiles_data_is_never_lost);
	tcase_add_test(tests, saving_checks_the_name);
	tcase_add_test(tests, links_redirect_nothing);
	tcase_add_test(tests, own_links_to_the_directory_are_followed);
	tcase_add_test(tests, reports_prefer_the_local_directory);
}
