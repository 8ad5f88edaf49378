#include "libop/control.h"

#include "libop/cleanup.h"
#include "libop/daemonrc.h"
#include "libop/process.h"

#include <poll.h>
#include <stdio.h>

#define MAX_REPLY_SIZE (2 * OP_MAX_DAEMONRC_SIZE)
#define PATIENCE_SECONDS 120
/* A report can do without the latest samples. */
#define REPORT_PATIENCE_SECONDS 5

const char *const op_verbs[OP_VERBS] = {
	[OP_VERB_START] = "start",	 [OP_VERB_STOP] = "stop",
	[OP_VERB_DUMP] = "dump",	 [OP_VERB_RESET] = "reset",
	[OP_VERB_SAVE] = "save",	 [OP_VERB_STATUS] = "status",
	[OP_VERB_SETTINGS] = "settings", [OP_VERB_SHUTDOWN] = "shutdown",
};

/* By way of the descriptor, the directory's own path may be of any length. */
struct sockaddr_un op_control_address(int dir)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	snprintf(address.sun_path, sizeof(address.sun_path),
		 "/proc/self/fd/%d/" OP_SOCKET, dir);
	return address;
}

bool op_control_peer(int fd, struct ucred *peer)
{
	socklen_t size = sizeof(*peer);
	return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, peer, &size) == 0;
}

ssize_t op_control_send(int fd, const char *head, const char *tail)
{
	OP_AUTO_FREE char *packet = op_format("%s%s", head, tail);
	return packet ? send(fd, packet, strlen(packet),
			     MSG_NOSIGNAL | MSG_DONTWAIT)
		      : -1;
}

/* Returns the socket, or -1 with errno set. */
static int connect_to(const struct op_session *session, pid_t pid, int seconds)
{
	struct sockaddr_un address = op_control_address(session->dir);
	struct timeval patience = { .tv_sec = seconds };
	struct ucred peer;
	OP_AUTO_CLOSE int fd =
		socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return -1;
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	if (connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ||
	    !op_control_peer(fd, &peer))
		return -1;
	/* Not the holder of the lock: a link to another directory's daemon. */
	errno = ECONNREFUSED;
	return peer.pid == pid ? op_take_fd(&fd) : -1;
}

/* Returns the size of the reply, or -1 with errno set. */
static ssize_t exchange(int fd, enum op_verb verb, const char *argument,
			char *reply)
{
	char head[32];
	snprintf(head, sizeof(head), "%s%s", op_verbs[verb],
		 argument ? " " : "");
	if (op_control_send(fd, head, argument ? argument : "") < 0)
		return -1;
	ssize_t size;
	do
		size = recv(fd, reply, MAX_REPLY_SIZE, 0);
	while (size < 0 && errno == EINTR);
	if (size == 0)
		errno = ECONNRESET;
	return size ? size : -1;
}

static void explain_silence(const struct op_session *session, pid_t pid,
			    struct op_error *err)
{
	int code = errno == EAGAIN ? ETIMEDOUT : errno;
	op_error_set(err, code, "no answer from oprofiled (pid %d) in %s",
		     (int)pid, session->path);
	if (code == ENOENT || code == ECONNREFUSED || code == EPIPE)
		err->code = ECONNRESET;
	op_error_append(err, code == EACCES
				     ? "Run as root, or as the daemon's user."
				     : "`kill` ends it and saves its samples.");
}

static void wait_for_end(const struct op_process_watch *watch)
{
	struct pollfd ended = { .fd = watch->fd, .events = POLLIN };
	while (poll(&ended, 1, -1) < 0 ? errno == EINTR
				       : !op_process_has_ended(watch))
		;
}

char *op_control_call(const struct op_session *session, pid_t pid,
		      enum op_verb verb, const char *argument,
		      struct op_error *err)
{
	OP_AUTO_PROCESS_WATCH struct op_process_watch watch =
		OP_NO_PROCESS_WATCH;
	/* Seen from another PID namespace it has no pid to wait for. */
	bool watching = verb == OP_VERB_SHUTDOWN &&
			op_process_watch(&watch, pid, err) == 0;
	OP_AUTO_FREE char *reply = calloc(1, MAX_REPLY_SIZE + 1);
	OP_AUTO_CLOSE int fd =
		reply ? connect_to(session, pid, PATIENCE_SECONDS) : -1;
	ssize_t size = fd < 0 ? -1 : exchange(fd, verb, argument, reply);
	if (size < 0) {
		explain_silence(session, pid, err);
		return NULL;
	}
	/* This waits for the lock. After a refusal, the daemon keeps it. */
	struct op_holder holder;
	if (verb == OP_VERB_SHUTDOWN &&
	    op_session_find_holder(session, &holder, err) == 0 && watching &&
	    holder.pid != pid)
		wait_for_end(&watch);
	if (*reply != '+') {
		op_error_set(err, 0, "%s", reply + 1);
		return NULL;
	}
	memmove(reply, reply + 1, size);
	return OP_TAKE(reply);
}

void op_control_flush_if_running(const char *path)
{
	OP_AUTO_SESSION struct op_session session = OP_SESSION(path, NULL);
	struct op_holder holder;
	struct op_error ignored;
	if (op_session_open(&session, 0, &ignored) < 0 ||
	    faccessat(session.dir, OP_SOCKET, W_OK, 0) < 0 ||
	    op_session_find_holder(&session, &holder, &ignored) < 0 ||
	    holder.kind != OP_HOLDER_DAEMON)
		return;
	OP_AUTO_FREE char *reply = malloc(MAX_REPLY_SIZE);
	OP_AUTO_CLOSE int fd =
		connect_to(&session, holder.pid, REPORT_PATIENCE_SECONDS);
	if (reply && fd >= 0)
		exchange(fd, OP_VERB_DUMP, NULL, reply);
}
