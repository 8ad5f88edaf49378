#include "utils/launch.h"

#include "libop/cleanup.h"
#include "libop/file.h"

#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>

#define DAEMON "oprofiled"

static bool add_owned(op_list *list, char *text)
{
	OP_AUTO_FREE char *owned = text;
	return owned && op_list_add(list, owned);
}

static bool build_arguments(op_list *words, const struct op_settings *settings,
			    bool paused)
{
	static const struct op_settings defaults;
	if (!op_list_add(words, DAEMON))
		return false;
	OP_EACH_SETTING(setting) {
		if (!setting->key || !(setting->programs & OP_OPROFILED))
			continue;
		OP_AUTO_FREE char *value = op_setting_format(setting, settings);
		OP_AUTO_FREE char *usual =
			op_setting_format(setting, &defaults);
		if (!value || !usual ||
		    (strcmp(value, usual) != 0 &&
		     !add_owned(words, op_format("--%s=%s",
						 setting->option.name, value))))
			return false;
	}
	return (!paused || op_list_add(words, "--paused")) &&
	       (!settings->verbose || op_list_add(words, "--verbose")) &&
	       OP_PUSH(words);
}

/* Returns 0 or an errno value. */
static int spawn(char **argv, int messages, pid_t *pid)
{
	posix_spawn_file_actions_t actions;
	int code = posix_spawn_file_actions_init(&actions);
	if (code)
		return code;
	code = posix_spawn_file_actions_adddup2(&actions, messages,
						STDERR_FILENO);
	if (!code)
		code = posix_spawn(pid, "/proc/self/exe", &actions, NULL, argv,
				   environ);
	posix_spawn_file_actions_destroy(&actions);
	return code;
}

/* Read @fd to its end, keeping what fits. */
static void read_messages(int fd, char *text, size_t size)
{
	char chunk[512];
	ssize_t got;
	for (size_t used = 0; (got = read(fd, chunk, sizeof(chunk))) > 0;) {
		size_t kept = OP_MIN((size_t)got, size - 1 - used);
		memcpy(text + used, chunk, kept);
		used += kept;
	}
}

int launch_daemon(const struct op_settings *settings, bool paused,
		  struct op_error *err)
{
	OP_AUTO_LIST op_list words = { 0 };
	if (!build_arguments(&words, settings, paused))
		return op_out_of_memory(err);
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return op_fail(err, errno, "cannot start " DAEMON);
	OP_AUTO_CLOSE int messages = ends[0];
	pid_t pid;
	signal(SIGCHLD, SIG_DFL);
	int code = spawn(words.items, ends[1], &pid);
	close(ends[1]);
	if (code) {
		op_error_set(err, code, "cannot run " DAEMON);
		return op_advise(err, "Mount /proc: the daemon needs it.");
	}
	char text[4 * OP_MESSAGE_SIZE] = "";
	int status = -1;
	read_messages(messages, text, sizeof(text));
	waitpid(pid, &status, 0);
	/* Warnings come first, then any error under the daemon's name. */
	const char *error = status ? strstr(text, DAEMON ": ") : NULL;
	fwrite(text, 1, error ? (size_t)(error - text) : strlen(text), stderr);
	if (!status)
		return 0;
	return op_reject(err, "cannot start the daemon: %s",
			 error ? op_trim(strchr(error, ' '))
			       : DAEMON " ended without saying why");
}
