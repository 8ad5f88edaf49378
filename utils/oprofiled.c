/* oprofiled: record the whole machine in the background. */
#include "daemon/service.h"
#include "libop/cleanup.h"
#include "libop/file.h"
#include "libop/options.h"
#include "libop/process.h"
#include "utils/commands.h"

#include <limits.h>
#include <sys/wait.h>

enum {
	PAUSED,
	REPLAY,
	SHOW_VERSION,
	HELP
};

static const struct op_option options[] = {
	[PAUSED] = { "paused", 0,
		     .help = "do not sample until `opcontrol --start`" },
	[REPLAY] = { "replay", 0, "DIR",
		     .help = "record a capture of /dev/oprofile, and exit" },
	[SHOW_VERSION] = { "version", 'v', .help = "print the version" },
	[HELP] = { "help", '?', .help = "print this text" },
};

static const struct op_command oprofiled = {
	.name = "oprofiled",
	.program = OP_OPROFILED,
	.usage = "usage: oprofiled [OPTION...]\n"
		 "Record the whole machine in the background. opcontrol "
		 "starts and controls it.",
	.options = options,
	.option_count = OP_COUNT_OF(options),
};

static int complain(const struct op_error *err)
{
	fprintf(stderr, "oprofiled: %s\n", err->message);
	return EXIT_FAILURE;
}

/* A caller that reads a pipe to its end would wait as long as we hold it. */
static int close_inherited_fds(struct op_error *err)
{
	OP_AUTO_LIST op_list names = { 0 };
	if (op_directory_list(AT_FDCWD, "/proc/self/fd", &names, err) < 0)
		return op_advise(err, "Mount /proc: the daemon needs it.");
	uint64_t fd;
	OP_EACH(name, &names)
		if (op_parse_number(*name, INT_MAX, &fd) && fd > STDERR_FILENO)
			close((int)fd);
	return 0;
}

/* Let go of the caller's streams. What libc prints from now on is logged. */
static void detach_streams(struct opd_journal *journal)
{
	OP_AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	journal->echo = NULL;
	dup2(null, STDIN_FILENO);
	dup2(null, STDOUT_FILENO);
	dup2(journal->fd < 0 ? null : journal->fd, STDERR_FILENO);
}

/* The daemon's process. A byte on @ready tells its parent that it is up. */
static int run_daemon(const struct op_settings *settings, bool paused,
		      int ready)
{
	OP_AUTO(opd_service_close) struct opd_service service;
	struct op_error err;
	setsid();
	umask(077);
	/* Scripts written for OProfile's daemon send these. */
	signal(SIGUSR1, SIG_IGN);
	signal(SIGUSR2, SIG_IGN);
	if (opd_service_start(&service, settings, paused, &err) < 0)
		return complain(&err);
	detach_streams(&service.recorder.journal);
	if (op_write_all(ready, "", 1, -1) < 0)
		opd_journal_note(&service.recorder.journal, "the caller left");
	close(ready);
	return opd_service_run(&service, &err) < 0 ? complain(&err) : 0;
}

static int await_daemon(pid_t pid, int ready)
{
	char byte;
	int status = 0;
	if (read(ready, &byte, 1) == 1)
		return 0;
	waitpid(pid, &status, 0);
	if (WIFSIGNALED(status))
		fprintf(stderr, "oprofiled: ended while starting: %s\n",
			strsignal(WTERMSIG(status)));
	return EXIT_FAILURE;
}

static int launch(const struct op_settings *settings, bool paused)
{
	struct op_error err;
	int ends[2];
	if (close_inherited_fds(&err) < 0)
		return complain(&err);
	signal(SIGCHLD, SIG_DFL);
	pid_t pid = pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork();
	if (pid < 0) {
		op_error_set(&err, errno, "cannot start a process");
		return complain(&err);
	}
	close(ends[pid != 0]);
	return pid ? await_daemon(pid, ends[0])
		   : run_daemon(settings, paused, ends[1]);
}

static int replay(const struct op_settings *settings, const char *capture)
{
	OP_AUTO(opd_recorder_close) struct opd_recorder recorder;
	struct opd_target target = { .kind = OPD_TARGET_CAPTURE,
				     .capture = capture };
	struct op_error err;
	umask(077);
	opd_recorder_init(&recorder, settings);
	if (opd_recorder_open(&recorder, target,
			      OP_SESSION_CREATE | OP_SESSION_CREATE_PARENTS,
			      &err) < 0 ||
	    opd_recorder_begin(&recorder, &err) < 0)
		return complain(&err);
	opd_journal_open(&recorder.journal, &recorder.session, OP_DAEMON_LOG);
	opd_journal_started(&recorder.journal, recorder.collector);
	if (opd_collector_replay(recorder.collector, &err) < 0 ||
	    opd_recorder_finish(&recorder, &err) < 0)
		return complain(&err);
	return 0;
}

int oprofiled_main(int argc, char **argv)
{
	OP_AUTO_SETTINGS struct op_settings settings = { 0 };
	struct op_arguments arguments;
	struct op_error err;
	op_reserve_standard_fds();
	if (op_options_parse(&oprofiled, argc, argv, &settings, &arguments,
			     &err) < 0)
		return op_options_print_error(&oprofiled, &err);
	if (arguments.values[SHOW_VERSION]) {
		op_print_version(oprofiled.name);
		return 0;
	}
	if (arguments.values[HELP]) {
		op_options_print_help(stdout, &oprofiled);
		return 0;
	}
	if (settings.separate & OP_SEPARATE_KERNEL)
		settings.separate |= OP_SEPARATE_LIBRARY;
	if (op_settings_default_dir(&settings, OP_SYSTEM_SESSION_DIR, &err) < 0)
		return complain(&err);
	if (arguments.values[REPLAY])
		return replay(&settings, arguments.values[REPLAY]);
	return launch(&settings, arguments.values[PAUSED]);
}
