#include "utils/actions.h"

#include "daemon/oprofilefs/driver.h"
#include "daemon/status.h"
#include "libop/cleanup.h"
#include "libop/control.h"
#include "libop/daemonrc.h"
#include "libop/events/catalogue.h"
#include "libop/file.h"
#include "utils/launch.h"

#define PARANOID_FILE "/proc/sys/kernel/perf_event_paranoid"
#define DIRECTORY_FIELDS (OP_FIELD(session_dir) | OP_FIELD(former_session_dir))
#define MAX_TRIES 5

/* A session directory, who writes to it, and what its daemon last said. */
struct contact {
	struct op_session session;
	struct op_holder holder;
	char *reply; /* NULL unless a daemon answered */
};

#define CONTACT(path)                                       \
	{                                                   \
		.session = OP_SESSION(path, &op_stderr_log) \
	}
#define AUTO_CONTACT OP_AUTO(contact_close)

static void contact_close(struct contact *contact)
{
	op_session_close(&contact->session);
	free(contact->reply);
}

/* A directory that does not exist has no holder, and stays closed. */
static int find_writer(struct contact *contact, struct op_error *err)
{
	contact->holder = (struct op_holder){ .kind = OP_HOLDER_NONE };
	if (contact->session.dir < 0 &&
	    op_session_open(&contact->session, 0, err) < 0)
		return err->code == ENOENT ? 0 : -1;
	return op_session_find_holder(&contact->session, &contact->holder, err);
}

/* Put a request to the daemon, if there is one: `reply` tells. */
static int ask(struct contact *contact, enum op_verb verb, const char *argument,
	       struct op_error *err)
{
	free(OP_TAKE(contact->reply));
	for (int tries = 0; tries < MAX_TRIES; tries++) {
		if (find_writer(contact, err) < 0)
			return -1;
		if (contact->holder.kind != OP_HOLDER_DAEMON)
			return 0;
		/* The last try met a daemon on its way out. */
		if (tries)
			usleep(10000 << tries);
		contact->reply =
			op_control_call(&contact->session, contact->holder.pid,
					verb, argument, err);
		if (contact->reply || err->code != ECONNRESET)
			break;
	}
	return contact->reply ? 0 : -1;
}

static bool has_daemon(const char *directory)
{
	AUTO_CONTACT struct contact contact = CONTACT(directory);
	struct op_error ignored;
	return directory && find_writer(&contact, &ignored) == 0 &&
	       contact.holder.kind == OP_HOLDER_DAEMON;
}

/*
 * Set the directory that daemonrc selects. A change takes effect once the
 * daemon is down, or a plain --shutdown would no longer reach it: returns 1
 * while a change is pending.
 */
static int load_directory(struct op_settings *settings, struct op_error *err)
{
	if (op_daemonrc_load(DIRECTORY_FIELDS, settings, NULL, err) < 0)
		return -1;
	OP_AUTO_FREE char *former = OP_TAKE(settings->former_session_dir);
	if (has_daemon(former)) {
		free(settings->session_dir);
		settings->session_dir = OP_TAKE(former);
		return 1;
	}
	return op_settings_default_dir(settings, OP_SYSTEM_SESSION_DIR, err);
}

static int choose_directory(struct invocation *call, struct op_error *err)
{
	return call->settings.session_dir
		       ? 0
		       : load_directory(&call->settings, err);
}

/* Add the saved settings, but for the directory, to those that were given. */
static int load_the_rest(struct invocation *call, struct op_error *err)
{
	return op_daemonrc_load(~(call->given | DIRECTORY_FIELDS),
				&call->settings, &op_stderr_log, err);
}

/* Warn if the daemon of @contact runs with other than these @settings. */
static void check_daemon_settings(struct contact *contact,
				  const struct op_settings *settings)
{
	struct op_error err;
	OP_AUTO_SETTINGS struct op_settings running = { 0 };
	if (ask(contact, OP_VERB_SETTINGS, NULL, &err) < 0 || !contact->reply ||
	    op_daemonrc_parse(contact->reply, "", ~DIRECTORY_FIELDS, &running,
			      NULL, &err) < 0)
		return;
	OP_AUTO_FREE char *used =
		op_daemonrc_edit("", ~DIRECTORY_FIELDS, &running);
	OP_AUTO_FREE char *wanted =
		op_daemonrc_edit("", ~DIRECTORY_FIELDS, settings);
	if (used && wanted && strcmp(used, wanted) != 0)
		op_warn(&op_stderr_log,
			"the running daemon (pid %d) keeps the settings that "
			"it "
			"started with.\nThe new ones apply after `opcontrol "
			"--shutdown` and `opcontrol --start`.",
			(int)contact->holder.pid);
}

/* The selected directory until now, if a daemon runs there; else NULL. */
static char *directory_left_behind(const struct invocation *call)
{
	OP_AUTO_SETTINGS struct op_settings saved = { 0 };
	struct op_error ignored;
	if (!(call->given & OP_FIELD(session_dir)) ||
	    load_directory(&saved, &ignored) < 0 ||
	    strcmp(saved.session_dir, call->settings.session_dir) == 0 ||
	    !has_daemon(saved.session_dir))
		return NULL;
	return OP_TAKE(saved.session_dir);
}

static void warn_of_pending_directory(const char *directory)
{
	op_warn(&op_stderr_log,
		"the running daemon keeps writing to %s.\nThe new directory "
		"applies after `opcontrol --shutdown`.",
		directory);
}

static int save_given(const struct invocation *call, struct op_error *err)
{
	op_fields changed = call->given & ~OP_FIELD(verbose);
	if (changed & OP_FIELD(session_dir))
		changed |= DIRECTORY_FIELDS;
	return changed ? op_daemonrc_save(changed, &call->settings, err) : 0;
}

int action_setup(struct invocation *call, struct op_error *err)
{
	struct op_settings *settings = &call->settings;
	if (!call->given)
		return op_reject(err, "--setup needs a setting to save; see "
				      "`opcontrol --help`");
	op_settings_check_images(settings, &op_stderr_log);
	if (settings->session_dir && !has_daemon(settings->session_dir))
		settings->former_session_dir = directory_left_behind(call);
	if (save_given(call, err) < 0)
		return -1;
	if (settings->former_session_dir)
		warn_of_pending_directory(settings->former_session_dir);
	if (choose_directory(call, err) < 0 || load_the_rest(call, err) < 0) {
		op_warn(&op_stderr_log, "%s", err->message);
		return 0;
	}
	AUTO_CONTACT struct contact contact = CONTACT(settings->session_dir);
	check_daemon_settings(&contact, settings);
	return 0;
}

/* Returns 1 if it started the daemon, or 0 if there was one. */
static int ensure_daemon(struct contact *contact,
			 const struct op_settings *settings, bool paused,
			 struct op_error *err)
{
	enum op_verb verb = paused ? OP_VERB_STATUS : OP_VERB_START;
	if (ask(contact, verb, NULL, err) < 0)
		return -1;
	if (contact->reply)
		return 0;
	if (launch_daemon(settings, paused, err) == 0)
		return 1;
	/* It may have lost a race against another start. */
	struct op_error ignored;
	return ask(contact, verb, NULL, &ignored) == 0 && contact->reply ? 0
									 : -1;
}

static int start(struct invocation *call, bool paused, struct op_error *err)
{
	struct op_settings *settings = &call->settings;
	int pending = choose_directory(call, err);
	if (pending < 0 || load_the_rest(call, err) < 0)
		return -1;
	if (pending)
		warn_of_pending_directory(settings->session_dir);
	op_settings_check_images(settings, &op_stderr_log);
	AUTO_CONTACT struct contact contact = CONTACT(settings->session_dir);
	int started = ensure_daemon(&contact, settings, paused, err);
	if (started < 0)
		return -1;
	if (started)
		printf("Using log file %s/" OP_SAMPLES "/" OP_DAEMON_LOG
		       "\nDaemon started.\n",
		       settings->session_dir);
	else if (paused)
		printf("Daemon already started: pid %d\n",
		       (int)contact.holder.pid);
	if (!paused)
		puts("Profiler running.");
	if (!started)
		check_daemon_settings(&contact, settings);

	OP_AUTO_FREE char *other = directory_left_behind(call);
	if (other)
		op_warn(&op_stderr_log,
			"another daemon runs in %s; reach it with "
			"--session-dir",
			other);
	/* Only now, so that settings that do not work are not kept. */
	if (save_given(call, err) < 0)
		op_warn(&op_stderr_log, "%s", err->message);
	return 0;
}

int action_start(struct invocation *call, struct op_error *err)
{
	return start(call, false, err);
}

int action_start_daemon(struct invocation *call, struct op_error *err)
{
	return start(call, true, err);
}

/* Returns 1 if a daemon carried out @verb, or 0 if there is none. */
static int tell(struct invocation *call, enum op_verb verb,
		struct op_error *err)
{
	if (choose_directory(call, err) < 0)
		return -1;
	AUTO_CONTACT struct contact contact =
		CONTACT(call->settings.session_dir);
	return ask(&contact, verb, NULL, err) < 0 ? -1 : contact.reply != NULL;
}

int action_dump(struct invocation *call, struct op_error *err)
{
	int told = tell(call, OP_VERB_DUMP, err);
	if (told)
		return told;
	op_error_set(err, 0, "no daemon is running in %s",
		     call->settings.session_dir);
	return op_advise(err, "Start one with `opcontrol --start`.");
}

int action_stop(struct invocation *call, struct op_error *err)
{
	int told = tell(call, OP_VERB_STOP, err);
	if (told >= 0)
		puts(told ? "Stopping profiling." : "Daemon not running");
	return told;
}

int action_shutdown(struct invocation *call, struct op_error *err)
{
	int told = tell(call, OP_VERB_SHUTDOWN, err);
	if (told >= 0)
		puts(told ? "Stopping profiling.\nKilling daemon."
			  : "Daemon not running");
	return told;
}

/* Save `current` as @name, or with NULL discard it. 0: nothing was there. */
static int replace_session(struct contact *contact, const char *name,
			   struct op_error *err)
{
	struct op_session *session = &contact->session;
	for (int tries = 0; tries < MAX_TRIES; tries++) {
		if (ask(contact, name ? OP_VERB_SAVE : OP_VERB_RESET, name,
			err) < 0)
			return -1;
		if (contact->reply && *contact->reply)
			op_warn(&op_stderr_log, "%s", contact->reply);
		if (contact->reply || session->dir < 0)
			return contact->reply != NULL;
		if (op_session_lock(session, err) == 0)
			return name ? op_session_save(session, name, err)
				    : op_session_reset(session, err);
		/* Unless a daemon has started meanwhile, that is the answer. */
		if (err->code != EBUSY)
			break;
	}
	return -1;
}

int action_reset(struct invocation *call, struct op_error *err)
{
	int pending = choose_directory(call, err);
	if (pending < 0)
		return -1;
	if (pending) {
		op_error_set(err, 0,
			     "the session directory was changed, but the "
			     "daemon still runs in %s",
			     call->settings.session_dir);
		return op_advise(err, "Say which to reset with --session-dir.");
	}
	AUTO_CONTACT struct contact contact =
		CONTACT(call->settings.session_dir);
	if (replace_session(&contact, NULL, err) < 0)
		return -1;
	return op_session_sweep(&contact.session, err);
}

int action_save(struct invocation *call, struct op_error *err)
{
	if (choose_directory(call, err) < 0)
		return -1;
	AUTO_CONTACT struct contact contact =
		CONTACT(call->settings.session_dir);
	int saved = replace_session(&contact, call->value, err);
	if (saved == 0)
		printf("Nothing to save in %s\n", contact.session.path);
	return saved;
}

int action_status(struct invocation *call, struct op_error *err)
{
	if (choose_directory(call, err) < 0)
		return -1;
	AUTO_CONTACT struct contact contact =
		CONTACT(call->settings.session_dir);
	if (ask(&contact, OP_VERB_STATUS, NULL, err) < 0)
		return -1;
	if (contact.reply) {
		fputs(contact.reply, stdout);
		return 0;
	}
	if (load_the_rest(call, err) < 0)
		op_warn(&op_stderr_log, "%s", err->message);
	puts("Daemon not running");
	opd_status_print(stdout, &call->settings);
	if (contact.holder.kind == OP_HOLDER_OPERF)
		printf("In use by operf: pid %d\n", (int)contact.holder.pid);
	return 0;
}

int action_deinit(struct invocation *call, struct op_error *err)
{
	return action_shutdown(call, err) < 0 ? -1 : opd_driver_unload(err);
}

/* perf_events has no driver to load: the kernel has it or it does not. */
int action_init(struct invocation *call, struct op_error *err)
{
	if (load_the_rest(call, err) < 0)
		op_warn(&op_stderr_log, "%s", err->message);
	if (opd_driver_is_wanted(&call->settings))
		return opd_driver_load(&call->settings, err);
	if (access(PARANOID_FILE, F_OK) == 0)
		return 0;
	op_error_set(err, errno, "cannot find " PARANOID_FILE);
	return op_advise(err, "Mount /proc, and use a kernel built with "
			      "CONFIG_PERF_EVENTS.");
}

int action_list_events(struct invocation *call, struct op_error *err)
{
	(void)call;
	return op_events_print(stdout, NULL, false, err);
}
