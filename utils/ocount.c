/* ocount: count the events of a command, of running tasks or of CPUs. */
#include "libop/cleanup.h"
#include "libop/clock.h"
#include "libop/options.h"
#include "libop/path.h"
#include "utils/child.h"
#include "utils/commands.h"
#include "utils/count_table.h"
#include "utils/count_target.h"

#include <inttypes.h>
#include <poll.h>

#define INTERVAL_STEP_MS 100

enum {
	STATUS_NOT_STARTED = 1,
	STATUS_COUNTING_FAILED = 2
};

enum {
	PROCESS_LIST,
	THREAD_LIST,
	SYSTEM_WIDE,
	CPU_LIST,
	SEPARATE_THREAD,
	SEPARATE_CPU,
	TIME_INTERVAL,
	BRIEF_FORMAT,
	OUTPUT_FILE,
	VERBOSE,
	SHOW_VERSION,
	HELP,
	USAGE
};

static const struct op_option options[] = {
	[PROCESS_LIST] = { "process-list", 'p', .value = "PIDS",
			   "count running processes, and what they start" },
	[THREAD_LIST] = { "thread-list", 'r', .value = "TIDS",
			  "count running threads, and those alone" },
	[SYSTEM_WIDE] = { "system-wide", 's', .help = "count on every CPU" },
	[CPU_LIST] = { "cpu-list", 'C', .value = "CPUS",
		       "count on these CPUs, as in 2,4-7" },
	[SEPARATE_THREAD] = { "separate-thread", 't',
			      .help = "a row for each thread, with -p or -r" },
	[SEPARATE_CPU] = { "separate-cpu", 'c',
			   .help = "a row for each CPU, with -s or -C" },
	[TIME_INTERVAL] = { "time-interval", 'i', .value = "MS[:N]",
			    "print each MS milliseconds' counts, N times" },
	[BRIEF_FORMAT] = { "brief-format", 'b',
			   .help = "print comma-separated values" },
	[OUTPUT_FILE] = { "output-file", 'f', .value = "FILE",
			  "write there instead of to stdout" },
	[VERBOSE] = { "verbose", 'V', .help = "show the events' codes" },
	[SHOW_VERSION] = { "version", 'v', .help = "print the version" },
	[HELP] = { "help", 'h', .help = "print this text" },
	[USAGE] = { "usage", 'u', .help = NULL },
};

static const struct op_command ocount = {
	.name = "ocount",
	.program = OP_OCOUNT,
	.usage = "usage: ocount [OPTION...] "
		 "(COMMAND [ARG...] | -p PIDS | -r TIDS | -s | -C CPUS)\n"
		 "Count events until the target ends, or until Ctrl-C.",
	.options = options,
	.option_count = OP_COUNT_OF(options),
	.takes_operands = true,
};

struct run {
	struct opd_counts counts;
	struct count_target target;
	struct count_layout layout;
	char *subject;
	uint64_t tables_left; /* 0: no limit */
	struct child child;
	int signals;
	FILE *out;
};

static int check_combination(const struct op_arguments *arguments,
			     struct op_error *err)
{
	const char *const *given = arguments->values;
	int tasks = !!given[PROCESS_LIST] + !!given[THREAD_LIST];
	int cpus = !!given[SYSTEM_WIDE] + !!given[CPU_LIST];
	/* With CPUs, a command only says how long to count. */
	if (tasks + (cpus ? cpus : !!*arguments->operands) != 1)
		return op_reject(err, "name one thing to count: a command, "
				      "-p PIDS, -r TIDS, -s or -C CPUS");
	if (given[SEPARATE_THREAD] && !tasks)
		return op_reject(err, "--separate-thread needs -p or -r");
	if (given[SEPARATE_CPU] && !cpus)
		return op_reject(err, "--separate-cpu needs -s or -C");
	return 0;
}

static int parse_interval(struct run *run, const char *text,
			  struct op_error *err)
{
	OP_AUTO_FREE char *copy = strdup(text);
	char *times = copy;
	uint64_t ms;
	if (!copy)
		return op_out_of_memory(err);
	if (!op_parse_number(strsep(&times, ":"), INT32_MAX / 2, &ms) || !ms ||
	    (times && (!op_parse_number(times, UINT64_MAX, &run->tables_left) ||
		       !run->tables_left)))
		return op_reject(err,
				 "--time-interval: \"%s\" is not MS[:N], "
				 "with numbers above 0",
				 text);
	uint64_t steps = (ms + INTERVAL_STEP_MS / 2) / INTERVAL_STEP_MS;
	run->layout.interval_ms = (uint32_t)OP_MAX(steps, 1) * INTERVAL_STEP_MS;
	return 0;
}

static char *name_subject(const struct op_arguments *arguments)
{
	const char *const *given = arguments->values;
	const char *command = *arguments->operands;
	if (given[SYSTEM_WIDE])
		return strdup("the whole system");
	if (given[CPU_LIST])
		return op_format("CPUs %s", given[CPU_LIST]);
	if (given[PROCESS_LIST])
		return op_format("processes %s", given[PROCESS_LIST]);
	if (given[THREAD_LIST])
		return op_format("threads %s", given[THREAD_LIST]);
	return strchr(command, '/') ? op_path_absolute(command)
				    : strdup(command);
}

static int choose_target(struct run *run, const char *const *given,
			 struct op_error *err)
{
	struct count_target *target = &run->target;
	if (given[SYSTEM_WIDE] || given[CPU_LIST])
		return count_target_add_cpus(target, given[CPU_LIST], err);
	if (given[THREAD_LIST])
		return count_target_add_tasks(target, given[THREAD_LIST], false,
					      err);
	run->counts.inherit = true;
	if (given[PROCESS_LIST])
		return count_target_add_tasks(target, given[PROCESS_LIST], true,
					      err);
	run->counts.on_exec = true;
	return OP_APPEND(&target->spots,
			 (struct opd_spot){ run->child.pid, -1 })
		       ? 0
		       : op_out_of_memory(err);
}

static void show_codes(const struct op_event_spec *spec)
{
	for (uint32_t i = 0; i < spec->code_count; i++) {
		const struct op_event_code *code = &spec->codes[i];
		fprintf(stderr,
			"%s: type %" PRIu32 ", config 0x%" PRIx64 " 0x%" PRIx64
			" 0x%" PRIx64 "\n",
			spec->name, code->type, code->config[0],
			code->config[1], code->config[2]);
	}
}

static int open_events(struct run *run, const op_list *events, bool verbose,
		       struct op_error *err)
{
	for (size_t i = 0; i < OP_MAX(events->count, 1); i++) {
		const char *text = events->count ? events->items[i] : "default";
		if (opd_counts_add(&run->counts, text, &run->target.spots,
				   err) < 0)
			return -1;
		if (verbose)
			show_codes(&run->counts.events[i]);
		if (run->counts.events[i].stand_in && events->count)
			op_warn(&op_stderr_log,
				"there is no cycle counter, so cpu-clock, in "
				"nanoseconds, stands in for %s",
				text);
	}
	return 0;
}

/* Everything that may be refused, before the command runs. */
static int prepare(struct run *run, const struct op_settings *settings,
		   const struct op_arguments *arguments, struct op_error *err)
{
	const char *const *given = arguments->values;
	sigset_t mask;
	if (check_combination(arguments, err) < 0 ||
	    (given[TIME_INTERVAL] &&
	     parse_interval(run, given[TIME_INTERVAL], err) < 0))
		return -1;
	run->layout.brief = given[BRIEF_FORMAT];
	run->layout.separate = given[SEPARATE_THREAD] || given[SEPARATE_CPU];
	run->layout.subject = run->subject = name_subject(arguments);
	if (!run->subject)
		return op_fail(err, errno, "cannot name the target");
	run->signals = op_catch_signals(SIGCHLD, &mask, err);
	if (run->signals < 0 ||
	    (*arguments->operands &&
	     child_fork(&run->child, arguments->operands, &mask, err) < 0))
		return -1;
	opd_allow_many_descriptors();
	if (choose_target(run, given, err) < 0 ||
	    open_events(run, &settings->events, given[VERBOSE], err) < 0)
		return -1;
	/* Its contents stay until counting has begun. */
	run->out =
		given[OUTPUT_FILE] ? fopen(given[OUTPUT_FILE], "ae") : stdout;
	return run->out ? 0
			: op_fail(err, errno, "cannot write %s",
				  given[OUTPUT_FILE]);
}

static int start(struct run *run, struct op_error *err)
{
	if (opd_counts_start(&run->counts, err) < 0 ||
	    (run->child.pid && child_release(&run->child, err) < 0))
		return -1;
	if (run->out != stdout && ftruncate(fileno(run->out), 0) < 0 &&
	    errno != EINVAL) /* a pipe or a terminal */
		op_warn(&op_stderr_log, "cannot empty the output file: %s",
			strerror(errno));
	return 0;
}

/* Returns whether the target has ended or a signal says to stop. */
static bool wait_for_end(struct run *run, int timeout_ms)
{
	/* All must end, so it is enough to watch one at a time. */
	size_t *living = &run->target.living.count;
	struct op_process_watch *last =
		*living ? &run->target.living.items[*living - 1] : NULL;
	struct pollfd watched[] = { { run->signals, POLLIN, 0 },
				    { last ? last->fd : -1, POLLIN, 0 } };
	poll(watched, OP_COUNT_OF(watched), timeout_ms);
	if (watched[0].revents && child_take_signals(&run->child, run->signals))
		return true;
	if (!watched[1].revents || !op_process_has_ended(last))
		return false;
	op_process_unwatch(last);
	return !--*living;
}

static int print_counts(struct run *run, struct op_error *err)
{
	if (opd_counts_read(&run->counts, err) < 0)
		return -1;
	count_table_print(run->out, &run->layout, &run->counts);
	if (fflush(run->out) != 0 || ferror(run->out))
		return op_fail(err, errno, "cannot write the counts");
	return 0;
}

/* Returns 1 if it was the number of tables that ended it. */
static int count(struct run *run, struct op_error *err)
{
	uint64_t interval = run->layout.interval_ms * OP_MILLISECOND;
	uint64_t due = op_clock(CLOCK_MONOTONIC) + interval;
	for (;;) {
		uint64_t now = op_clock(CLOCK_MONOTONIC);
		if (interval && now >= due) {
			if (print_counts(run, err) < 0)
				return -1;
			if (run->tables_left && !--run->tables_left)
				return 1;
			due += ((now - due) / interval + 1) * interval;
		}
		int timeout =
			interval ? (int)((due - now) / OP_MILLISECOND) + 1 : -1;
		if (wait_for_end(run, timeout))
			return print_counts(run, err);
	}
}

static void complain(const struct op_error *err)
{
	fprintf(stderr, "ocount: %s\n", err->message);
}

/* Count until the end, and return the exit status. */
static int finish(struct run *run)
{
	struct op_error err;
	int result = count(run, &err);
	if (result < 0)
		complain(&err);
	opd_counts_close(&run->counts);
	while (result && run->child.pid && !wait_for_end(run, -1))
		;
	int status = child_finish(&run->child, false);
	return result < 0 && !status ? STATUS_COUNTING_FAILED : status;
}

static int run_command(const struct op_settings *settings,
		       const struct op_arguments *arguments)
{
	struct run run = { .child = NO_CHILD, .signals = -1 };
	struct op_error err;
	int status;
	if (prepare(&run, settings, arguments, &err) == 0 &&
	    start(&run, &err) == 0) {
		status = finish(&run);
	} else {
		complain(&err);
		child_cancel(&run.child);
		status = run.child.status ? run.child.status
					  : STATUS_NOT_STARTED;
	}
	if (run.out && run.out != stdout)
		fclose(run.out);
	opd_counts_close(&run.counts);
	count_target_free(&run.target);
	op_close_at(&run.signals);
	free(run.subject);
	return status;
}

int ocount_main(int argc, char **argv)
{
	OP_AUTO_SETTINGS struct op_settings settings = { 0 };
	struct op_arguments arguments;
	struct op_error err;
	op_reserve_standard_fds();
	if (op_options_parse(&ocount, argc, argv, &settings, &arguments, &err))
		return op_options_print_error(&ocount, &err);
	if (arguments.values[SHOW_VERSION]) {
		op_print_version(ocount.name);
		return 0;
	}
	if (argc == 1 || arguments.values[HELP] || arguments.values[USAGE]) {
		op_options_print_help(stderr, &ocount);
		return STATUS_NOT_STARTED;
	}
	return run_command(&settings, &arguments);
}
