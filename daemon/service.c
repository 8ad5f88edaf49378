#include "daemon/service.h"

#include "daemon/status.h"
#include "libop/cleanup.h"
#include "libop/daemonrc.h"
#include "libop/process.h"

#include <sys/inotify.h>
#include <sys/signalfd.h>

enum {
	SIGNALS,
	LOCK_CHANGES,
	SERVER
};

_Static_assert(SERVER + OPD_SERVER_WATCHED <= OPD_MAX_WATCHED,
	       "the collector polls all of them");

static int set_sampling(struct opd_service *service, bool on,
			struct op_error *err)
{
	if (service->sampling == on)
		return 0;
	if (opd_collector_enable(service->recorder.collector, on, err) < 0)
		return -1;
	service->sampling = on;
	opd_journal_note(&service->recorder.journal, "sampling is %s",
			 on ? "on" : "off");
	return 0;
}

static int begin_epoch(struct opd_service *service, struct op_error *err)
{
	service->has_epoch = opd_recorder_begin(&service->recorder, err) == 0;
	return service->has_epoch ? 0 : -1;
}

/* Without its lock file a daemon is out of reach, and no longer alone. */
static void watch_lock(struct opd_service *service)
{
	service->lock_changes = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
	inotify_add_watch(service->lock_changes, "../" OP_LOCK,
			  IN_ATTRIB | IN_MOVE_SELF);
}

int opd_service_start(struct opd_service *service,
		      const struct op_settings *settings, bool paused,
		      struct op_error *err)
{
	struct opd_recorder *recorder = &service->recorder;
	*service =
		(struct opd_service){ .lock_changes = -1, .last_client = -1 };
	opd_recorder_init(recorder, settings);
	service->signals = op_catch_signals(0, NULL, err);
	if (service->signals < 0 ||
	    opd_recorder_open(recorder,
			      (struct opd_target){ .kind = OPD_TARGET_SYSTEM },
			      OP_SESSION_CREATE | OP_SESSION_CREATE_PARENTS |
				      OP_SESSION_EXCLUSIVE,
			      err) < 0 ||
	    opd_server_open(&service->server, &recorder->session, err) < 0 ||
	    begin_epoch(service, err) < 0)
		return -1;
	/* No user's program may take itself out of the machine's profile. */
	opd_collector_follow_tasks(recorder->collector,
				   (struct opd_task_options){ .wanted = true });
	watch_lock(service);
	opd_journal_open(&recorder->journal, &recorder->session, OP_DAEMON_LOG);
	opd_journal_started(&recorder->journal, recorder->collector);
	if (set_sampling(service, !paused, err) < 0)
		return -1;
	op_session_declare(&recorder->session, OP_HOLDER_DAEMON);
	return 0;
}

static void print_status(const struct opd_service *service, FILE *out)
{
	const struct op_epoch_header *header =
		opd_collector_header(service->recorder.collector);
	fprintf(out, "Daemon %s: pid %d\n",
		service->sampling ? "running" : "paused", (int)getpid());
	opd_status_print(out, service->recorder.settings);
	char text[256];
	for (uint32_t i = 0; i < header->event_count; i++)
		fprintf(out, "Sampling: %s\n",
			opd_describe_event(&header->events[i], text,
					   sizeof(text)));
}

static int print_settings(const struct opd_service *service, FILE *out,
			  struct op_error *err)
{
	OP_AUTO_FREE char *text =
		op_daemonrc_edit("", OP_ALL_FIELDS, service->recorder.settings);
	if (!text)
		return op_out_of_memory(err);
	fputs(text, out);
	return 0;
}

/* Save `current` as @name, or with NULL discard it, and go on in a new one. */
static int replace_session(struct opd_service *service, const char *name,
			   FILE *out, struct op_error *err)
{
	struct opd_recorder *recorder = &service->recorder;
	struct op_session *session = &recorder->session;
	if (name && op_session_check_new_name(session, name, err) < 0)
		return -1;
	/* On a full disk, a reset is the way out: it must go ahead. */
	if (opd_collector_end(recorder->collector, err) < 0) {
		op_warn(&recorder->journal.log, "%s", err->message);
		if (name)
			fprintf(out, "the latest samples are missing: %s",
				err->message);
	}
	int result = name ? op_session_save(session, name, err)
			  : op_session_reset(session, err);
	if (result >= 0)
		opd_journal_note(&recorder->journal, "session %s%s",
				 name ? "saved as " : "reset",
				 name ? name : "");
	/* The client sweeps, lest the rings wait, unless the room is needed. */
	struct op_error retried;
	if (begin_epoch(service, &retried) == 0)
		return result;
	if (op_session_sweep(session, err) < 0 || begin_epoch(service, err) < 0)
		return op_advise(err,
				 "The daemon cannot go on, and has ended.");
	return result;
}

static int carry_out(struct opd_service *service,
		     const struct opd_request *request, FILE *out,
		     struct op_error *err)
{
	switch (request->verb) {
	case OP_VERB_START:
		return set_sampling(service, true, err);
	case OP_VERB_STOP:
		if (set_sampling(service, false, err) < 0)
			return -1;
		return opd_recorder_flush(&service->recorder, err);
	case OP_VERB_DUMP:
		return opd_recorder_flush(&service->recorder, err);
	case OP_VERB_RESET:
		return replace_session(service, NULL, out, err);
	case OP_VERB_SAVE:
		return replace_session(service, request->argument, out, err);
	case OP_VERB_SETTINGS:
		return print_settings(service, out, err);
	default:
		print_status(service, out);
		return 0;
	}
}

static void answer(struct opd_service *service,
		   const struct opd_request *request)
{
	struct op_error err;
	OP_AUTO_FREE char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	int result = out ? carry_out(service, request, out, &err)
			 : op_out_of_memory(&err);
	if (out && fclose(out) != 0)
		result = op_out_of_memory(&err);
	if (result < 0)
		op_warn(&service->recorder.journal.log, "%s", err.message);
	opd_server_reply(request->client, result >= 0,
			 result < 0 ? err.message : text);
	close(request->client);
}

/* These three return whether the daemon goes on. */
static bool handle_requests(struct opd_service *service)
{
	struct opd_request request;
	while (service->has_epoch &&
	       opd_server_receive(&service->server, &request)) {
		if (service->recorder.settings->verbose)
			opd_journal_note(&service->recorder.journal,
					 "request of pid %d: %s",
					 (int)request.pid, request.text);
		if (request.verb == OP_VERB_SHUTDOWN) {
			service->last_client = request.client;
			return false;
		}
		answer(service, &request);
	}
	return service->has_epoch;
}

static bool handle_signal(struct opd_service *service)
{
	struct opd_recorder *recorder = &service->recorder;
	struct signalfd_siginfo info;
	if (read(service->signals, &info, sizeof(info)) != sizeof(info))
		return true;
	opd_journal_note(&recorder->journal, "signal: %s",
			 strsignal(info.ssi_signo));
	if (info.ssi_signo != SIGHUP)
		return false;
	struct op_error err;
	if (opd_recorder_flush(recorder, &err) < 0)
		op_warn(&recorder->journal.log, "%s", err.message);
	return true;
}

static bool handle_lock_change(struct opd_service *service)
{
	char events[1024];
	if (read(service->lock_changes, events, sizeof(events)) < 0 ||
	    !op_session_lock_is_gone(&service->recorder.session))
		return true;
	op_warn(&service->recorder.journal.log, "the lock file was removed");
	return false;
}

static int serve(struct opd_service *service, struct op_error *err)
{
	const struct opd_server *server = &service->server;
	for (;;) {
		struct pollfd watched[SERVER + OPD_SERVER_WATCHED] = {
			[SIGNALS] = { service->signals, POLLIN, 0 },
			[LOCK_CHANGES] = { service->lock_changes, POLLIN, 0 },
		};
		memcpy(watched + SERVER, server->watched,
		       sizeof(server->watched));
		if (opd_collector_run(service->recorder.collector, watched,
				      SERVER + server->count, err) < 0)
			return -1;
		if ((watched[SIGNALS].revents && !handle_signal(service)) ||
		    (watched[LOCK_CHANGES].revents &&
		     !handle_lock_change(service)) ||
		    !handle_requests(service))
			return 0;
	}
}

int opd_service_run(struct opd_service *service, struct op_error *err)
{
	struct opd_recorder *recorder = &service->recorder;
	if (serve(service, err) < 0)
		op_warn(&recorder->journal.log, "%s", err->message);
	/* From here on, clients wait for the end and find no daemon. */
	op_session_declare(&recorder->session, OP_HOLDER_BRIEF);
	int result = service->has_epoch
			     ? opd_recorder_finish(recorder, err)
			     : op_reject(err, "no session could be started");
	if (service->last_client >= 0)
		opd_server_reply(service->last_client, result == 0,
				 result ? err->message : "");
	return result;
}

void opd_service_close(struct opd_service *service)
{
	opd_server_close(&service->server);
	opd_recorder_close(&service->recorder);
	op_close_at(&service->signals);
	op_close_at(&service->lock_changes);
	op_close_at(&service->last_client);
}
