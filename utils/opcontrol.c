/* opcontrol: keep the daemon's settings, and start, steer and end it. */
#include "libop/options.h"
#include "libop/process.h"
#include "libop/session.h"
#include "utils/actions.h"
#include "utils/commands.h"

/* X(option, letter, value, function, help) */
#define ACTIONS(X)                                                           \
	X("start", 's', NULL, action_start,                                  \
	  "start the daemon if need be, and sample")                         \
	X("start-daemon", 0, NULL, action_start_daemon,                      \
	  "start the daemon with sampling off")                              \
	X("dump", 'd', NULL, action_dump, "write all samples taken so far")  \
	X("stop", 't', NULL, action_stop, "stop sampling; the daemon stays") \
	X("shutdown", 'h', NULL, action_shutdown,                            \
	  "stop sampling and end the daemon")                                \
	X("reset", 0, NULL, action_reset, "delete the current session")      \
	X("save", 0, "NAME", action_save, "rename the current session")      \
	X("status", 0, NULL, action_status, "print the state and settings")  \
	X("list-events", 'l', NULL, action_list_events, "list the events")   \
	X("init", 0, NULL, action_init, "load the driver, if one is needed") \
	X("deinit", 0, NULL, action_deinit, "shut down, and unload any driver")
#define AS_FUNCTION(name, letter, value, function, help) function,
#define AS_OPTION(name, letter, value, function, help) \
	{ name, letter, value, help, NULL },

static action *const actions[] = { ACTIONS(AS_FUNCTION) };

enum {
	SETUP = OP_COUNT_OF(actions),
	SHOW_VERSION,
	HELP
};

static const struct op_option options[] = {
	ACTIONS(AS_OPTION)
	/* In the order of the enumeration. */
	{ "setup", 0, .help = "save the settings given (the default action)" },
	{ "version", 'v', .help = "print the version" },
	{ "help", '?', .help = "print this text" },
};

static const struct op_command opcontrol = {
	.name = "opcontrol",
	.program = OP_OPCONTROL,
	.usage = "usage: opcontrol [ACTION] [SETTING...]\n"
		 "Control the daemon that records the whole machine "
		 "to " OP_SYSTEM_SESSION_DIR ".\n"
		 "Settings go alone or with a start, and are kept in "
		 "~/.oprofile/daemonrc.\n"
		 "--session-dir also goes with any other action, for that "
		 "action only.",
	.options = options,
	.option_count = OP_COUNT_OF(options),
};

/* The index of the one action given, or SETUP; -1 if there are two. */
static int find_action(const struct op_arguments *arguments,
		       struct op_error *err)
{
	int found = SETUP;
	for (int i = 0; i < SETUP; i++) {
		if (!arguments->values[i])
			continue;
		if (found != SETUP)
			return op_reject(err,
					 "--%s and --%s are two actions; give "
					 "one at a time",
					 options[found].name, options[i].name);
		found = i;
	}
	return found;
}

static int act(const struct op_arguments *arguments, struct invocation *call,
	       struct op_error *err)
{
	int index = find_action(arguments, err);
	if (index < 0)
		return -1;
	action *run = index == SETUP ? action_setup : actions[index];
	bool starts = run == action_start || run == action_start_daemon;
	call->given = arguments->given;
	call->value = arguments->values[index];
	if (!starts && call->given & OP_FIELD(verbose))
		return op_reject(err, "--verbose goes with --start or "
				      "--start-daemon");
	if (!starts && index != SETUP &&
	    (call->given & ~OP_FIELD(session_dir) || arguments->values[SETUP]))
		return op_reject(
			err,
			"--%s takes no setting but --session-dir; give "
			"settings alone or with --start",
			options[index].name);
	if (run(call, err) < 0)
		return -1;
	return fflush(stdout) ? op_fail(err, errno, "cannot write") : 0;
}

static void invocation_free(struct invocation *call)
{
	op_settings_free(&call->settings);
}

int opcontrol_main(int argc, char **argv)
{
	OP_AUTO(invocation_free) struct invocation call = { 0 };
	struct op_arguments arguments;
	struct op_error err;
	op_reserve_standard_fds();
	if (op_options_parse(&opcontrol, argc, argv, &call.settings, &arguments,
			     &err) < 0)
		return op_options_print_error(&opcontrol, &err);
	/* Eclipse takes text on stderr for a sign that opcontrol works. */
	if (argc == 1 || arguments.values[HELP]) {
		op_options_print_help(stderr, &opcontrol);
	} else if (arguments.values[SHOW_VERSION]) {
		op_print_version(opcontrol.name);
	} else if (act(&arguments, &call, &err) < 0) {
		fprintf(stderr, "opcontrol: %s\n", err.message);
		return EXIT_FAILURE;
	}
	return 0;
}
