/* operf: record a command, a process or the machine, in the foreground. */
#include "daemon/recorder.h"
#include "daemon/tasks/handover.h"
#include "libop/cleanup.h"
#include "libop/options.h"
#include "libop/process.h"
#include "utils/child.h"
#include "utils/commands.h"
#include "utils/tasks.h"

#include <limits.h>

enum {
	STATUS_NOT_STARTED = 1,
	STATUS_RECORDING_FAILED = 2
};

enum {
	PID,
	SYSTEM_WIDE,
	APPEND,
	TASKS,
	LAZY_CONVERSION,
	SHOW_VERSION,
	HELP,
	USAGE
};

static const struct op_option options[] = {
	[PID] = { "pid", 'p', .value = "PID",
		  "record a running process until it ends" },
	[SYSTEM_WIDE] = { "system-wide", 's',
			  .help = "record everything, until Ctrl-C or "
				  "COMMAND's end" },
	[APPEND] = { "append", 'a',
		     .help = "add to the last recording; do not set it aside" },
	[TASKS] = { "tasks",
		    .help = "record the tasks that programs mark with ITT" },
	[LAZY_CONVERSION] = { "lazy-conversion", 'l',
			      .help = "ignored: there is nothing to convert" },
	[SHOW_VERSION] = { "version", 'v', .help = "print the version" },
	[HELP] = { "help", 'h', .help = "print this text" },
	[USAGE] = { "usage", 'u', .help = NULL },
};

static const struct op_command operf = {
	.name = "operf",
	.program = OP_OPERF,
	.usage = "usage: operf [OPTION...] "
		 "(COMMAND [ARG...] | --pid PID | --system-wide)\n"
		 "Record a profile in ./" OP_LOCAL_SESSION_DIR
		 ", for opreport to read.",
	.options = options,
	.option_count = OP_COUNT_OF(options),
	.takes_operands = true,
};

struct run {
	struct opd_recorder recorder;
	struct opd_target target;
	struct child child;
	struct op_process_watch process;
	struct opd_handover handover;
	int signals;
};

static int choose_target(const struct op_arguments *arguments,
			 struct opd_target *target, struct op_error *err)
{
	const char *pid = arguments->values[PID];
	bool system_wide = arguments->values[SYSTEM_WIDE];
	if (!!pid == (system_wide || *arguments->operands))
		return op_reject(err, "name one thing to record: a command, "
				      "--pid PID or --system-wide");
	target->kind = system_wide ? OPD_TARGET_SYSTEM : OPD_TARGET_COMMAND;
	if (!pid)
		return 0;
	uint64_t number;
	if (!op_parse_number(pid, INT_MAX, &number) || !number)
		return op_reject(err, "--pid: \"%s\" is not a process ID", pid);
	*target = (struct opd_target){ .kind = OPD_TARGET_PROCESS,
				       .pid = (pid_t)number };
	return 0;
}

static int complete_settings(struct op_settings *settings, struct op_error *err)
{
	settings->separate |= OP_SEPARATE_LIBRARY | OP_SEPARATE_KERNEL;
	if (!settings->flush_interval)
		settings->flush_interval = 1;
	op_settings_check_images(settings, &op_stderr_log);
	return op_settings_default_dir(settings, OP_LOCAL_SESSION_DIR, err);
}

/* Everything that may be refused, before any data is touched. */
static int prepare(struct run *run, const struct op_arguments *arguments,
		   struct op_error *err)
{
	sigset_t mask;
	if (choose_target(arguments, &run->target, err) < 0)
		return -1;
	run->signals = op_catch_signals(SIGCHLD, &mask, err);
	if (run->signals < 0)
		return -1;
	bool tasks = arguments->values[TASKS];
	if (tasks && *arguments->operands &&
	    (tasks_set_library(err) < 0 ||
	     opd_handover_open(&run->handover, err) < 0))
		return -1;
	if (*arguments->operands &&
	    child_fork(&run->child, arguments->operands, &mask, err) < 0)
		return -1;
	if (run->target.kind == OPD_TARGET_COMMAND)
		run->target.pid = run->child.pid;
	if (run->target.kind == OPD_TARGET_PROCESS &&
	    op_process_watch(&run->process, run->target.pid, err) < 0)
		return -1;
	if (opd_recorder_open(&run->recorder, run->target, OP_SESSION_CREATE,
			      err) < 0)
		return -1;
	opd_collector_follow_tasks(
		run->recorder.collector,
		(struct opd_task_options){ .wanted = tasks,
					   .obeys_pauses = true,
					   .handover = &run->handover });
	return 0;
}

static int start(struct run *run, bool append, struct op_error *err)
{
	struct opd_recorder *recorder = &run->recorder;
	if ((!append && op_session_rotate(&recorder->session, err) < 0) ||
	    opd_recorder_begin(recorder, err) < 0)
		return -1;
	if (run->target.kind != OPD_TARGET_COMMAND &&
	    opd_collector_enable(recorder->collector, true, err) < 0)
		return -1;
	op_session_declare(&recorder->session, OP_HOLDER_OPERF);
	return run->child.pid ? child_release(&run->child, err) : 0;
}

/* Returns whether the recording is over. */
static bool handle_signals(struct run *run)
{
	uint64_t before = run->child.interrupted_at;
	if (child_take_signals(&run->child, run->signals))
		return true;
	struct op_error err;
	if (run->child.interrupted_at != before &&
	    opd_recorder_flush(&run->recorder, &err) < 0)
		op_warn(&run->recorder.journal.log, "%s", err.message);
	return false;
}

static int collect(struct run *run, struct op_error *err)
{
	for (;;) {
		struct pollfd watched[] = {
			{ .fd = run->signals, .events = POLLIN },
			{ .fd = run->process.fd, .events = POLLIN },
		};
		if (opd_collector_run(run->recorder.collector, watched,
				      run->process.fd < 0 ? 1 : 2, err) < 0)
			return -1;
		if ((watched[0].revents && handle_signals(run)) ||
		    (watched[1].revents && op_process_has_ended(&run->process)))
			return 0;
	}
}

static void complain(const struct op_error *err)
{
	fprintf(stderr, "operf: %s\n", err->message);
}

/* Record until the end, and return the exit status. */
static int record(struct run *run)
{
	struct opd_recorder *recorder = &run->recorder;
	struct op_error err;
	opd_journal_open(&recorder->journal, &recorder->session, "operf.log");
	opd_journal_started(&recorder->journal, recorder->collector);
	fputs("operf: Profiler started\n", stderr);

	bool failed = collect(run, &err) < 0;
	if (failed)
		complain(&err);
	if (opd_recorder_finish(recorder, &err) < 0) {
		complain(&err);
		failed = true;
	}
	if (!failed)
		fputs("Profiling done.\n", stderr);
	int status = child_finish(&run->child, failed);
	return failed && !status ? STATUS_RECORDING_FAILED : status;
}

/* Put things back as they were, and return the exit status. */
static int give_up(struct run *run, struct op_error *err)
{
	complain(err);
	child_cancel(&run->child);
	opd_collector_destroy(OP_TAKE(run->recorder.collector));
	if (op_session_rotate_back(&run->recorder.session, err) < 0)
		complain(err);
	return run->child.status ? run->child.status : STATUS_NOT_STARTED;
}

static int profile(const struct op_settings *settings,
		   const struct op_arguments *arguments)
{
	struct run run = { .child = NO_CHILD,
			   .process = OP_NO_PROCESS_WATCH,
			   .signals = -1 };
	struct op_session *session = &run.recorder.session;
	struct op_error err;
	opd_recorder_init(&run.recorder, settings);
	run.recorder.journal.verbose = settings->verbose;
	bool started = prepare(&run, arguments, &err) == 0 &&
		       start(&run, arguments->values[APPEND], &err) == 0;
	int status = started ? record(&run) : give_up(&run, &err);
	if (session->samples >= 0 && op_session_sweep(session, &err) < 0)
		op_warn(&op_stderr_log, "%s", err.message);
	opd_recorder_close(&run.recorder);
	opd_handover_close(&run.handover);
	op_process_unwatch(&run.process);
	op_close_at(&run.signals);
	return status;
}

int operf_main(int argc, char **argv)
{
	OP_AUTO_SETTINGS struct op_settings settings = { 0 };
	struct op_arguments arguments;
	struct op_error err;
	op_reserve_standard_fds();
	if (op_options_parse(&operf, argc, argv, &settings, &arguments, &err))
		return op_options_print_error(&operf, &err);
	if (arguments.values[SHOW_VERSION]) {
		op_print_version(operf.name);
		return 0;
	}
	/* On stderr and with a failure, as OProfile's operf has it. */
	if (argc == 1 || arguments.values[HELP] || arguments.values[USAGE]) {
		op_options_print_help(stderr, &operf);
		return STATUS_NOT_STARTED;
	}
	if (complete_settings(&settings, &err) < 0) {
		complain(&err);
		return STATUS_NOT_STARTED;
	}
	return profile(&settings, &arguments);
}
