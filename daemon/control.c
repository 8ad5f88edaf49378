#include "daemon/control.h"

#include "libop/cleanup.h"
#include "libop/daemonrc.h"
#include "libop/process.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#define MAX_REPLY_SIZE (2 * OP_MAX_DAEMONRC_SIZE)
#define PATIENCE_SECONDS 120

static const char *const verbs[] = {
	[OPD_START] = "start",	     [OPD_STOP] = "stop",
	[OPD_DUMP] = "dump",	     [OPD_RESET] = "reset",
	[OPD_SAVE] = "save",	     [OPD_STATUS] = "status",
	[OPD_SETTINGS] = "settings", [OPD_SHUTDOWN] = "shutdown",
};

/* By way of the descriptor, the directory's own path may be of any length. */
static struct sockaddr_un address_in(int dir)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	snprintf(address.sun_path, sizeof(address.sun_path),
		 "/proc/self/fd/%d/" OPD_SOCKET, dir);
	return address;
}

static bool identify_peer(int fd, struct ucred *peer)
{
	socklen_t size = sizeof(*peer);
	return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, peer, &size) == 0;
}

static ssize_t send_packet(int fd, const char *head, const char *tail)
{
	OP_AUTO_FREE char *packet = op_format("%s%s", head, tail);
	return packet ? send(fd, packet, strlen(packet),
			     MSG_NOSIGNAL | MSG_DONTWAIT)
		      : -1;
}

/* Returns the socket, or -1 with errno set. */
static int connect_to(const struct op_session *session, pid_t pid)
{
	struct sockaddr_un address = address_in(session->dir);
	struct timeval patience = { .tv_sec = PATIENCE_SECONDS };
	struct ucred peer;
	OP_AUTO_CLOSE int fd =
		socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return -1;
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	if (connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ||
	    !identify_peer(fd, &peer))
		return -1;
	/* Not the holder of the lock: a link to another directory's daemon. */
	errno = ECONNREFUSED;
	return peer.pid == pid ? op_take_fd(&fd) : -1;
}

/* Returns the size of the reply, or -1 with errno set. */
static ssize_t exchange(int fd, enum opd_verb verb, const char *argument,
			char *reply)
{
	char head[32];
	snprintf(head, sizeof(head), "%s%s", verbs[verb], argument ? " " : "");
	if (send_packet(fd, head, argument ? argument : "") < 0)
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

char *opd_control_call(const struct op_session *session, pid_t pid,
		       enum opd_verb verb, const char *argument,
		       struct op_error *err)
{
	OP_AUTO_PROCESS_WATCH struct op_process_watch watch =
		OP_NO_PROCESS_WATCH;
	/* Seen from another PID namespace it has no pid to wait for. */
	bool watching =
		verb == OPD_SHUTDOWN && op_process_watch(&watch, pid, err) == 0;
	OP_AUTO_FREE char *reply = calloc(1, MAX_REPLY_SIZE + 1);
	OP_AUTO_CLOSE int fd = reply ? connect_to(session, pid) : -1;
	ssize_t size = fd < 0 ? -1 : exchange(fd, verb, argument, reply);
	if (size < 0) {
		explain_silence(session, pid, err);
		return NULL;
	}
	/* This waits for the lock. After a refusal, the daemon keeps it. */
	struct op_writer writer;
	if (verb == OPD_SHUTDOWN &&
	    op_session_find_writer(session, &writer, err) == 0 && watching &&
	    writer.pid != pid)
		wait_for_end(&watch);
	if (*reply != '+') {
		op_error_set(err, 0, "%s", reply + 1);
		return NULL;
	}
	memmove(reply, reply + 1, size);
	return OP_TAKE(reply);
}

static void watch(struct opd_server *server, int fd)
{
	server->watched[server->count++] =
		(struct pollfd){ .fd = fd, .events = POLLIN };
}

static int take_client(struct opd_server *server, size_t index)
{
	struct pollfd *slot = &server->watched[index];
	int fd = slot->fd;
	memmove(slot, slot + 1, (--server->count - index) * sizeof(*slot));
	return fd;
}

int opd_server_open(struct opd_server *server, const struct op_session *session,
		    struct op_error *err)
{
	struct sockaddr_un address = address_in(session->dir);
	OP_AUTO_CLOSE int fd = socket(
		AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	unlinkat(session->dir, OPD_SOCKET, 0);
	/* Linux gives the file the socket's mode, less the umask. */
	if (fd < 0 || fchmod(fd, 0600) < 0 ||
	    bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ||
	    listen(fd, SOMAXCONN) < 0) {
		op_error_set(err, errno, "cannot create %s/" OPD_SOCKET,
			     session->path);
		return op_advise(err, "The daemon needs /proc, and a session "
				      "directory that can hold a socket.");
	}
	server->session = session;
	watch(server, op_take_fd(&fd));
	return 0;
}

void opd_server_close(struct opd_server *server)
{
	/* Without the lock, the name may be another daemon's by now. */
	if (server->count && !op_session_lock_is_gone(server->session))
		unlinkat(server->session->dir, OPD_SOCKET, 0);
	while (server->count)
		close(take_client(server, 0));
}

void opd_server_reply(int client, bool success, const char *text)
{
	send_packet(client, success ? "+" : "-", text);
}

/* Returns why the packet is not served, or NULL. */
static const char *admit(struct opd_request *request, size_t size)
{
	struct ucred peer;
	if (!identify_peer(request->client, &peer) ||
	    (peer.uid != 0 && peer.uid != geteuid()))
		return "only root and the daemon's own user may control it";
	if (size >= sizeof(request->text))
		return "the request is too long";
	request->pid = peer.pid;
	request->text[size] = '\0';
	size_t length = strcspn(request->text, " ");
	request->argument = request->text + length + (length < size);
	for (size_t i = 0; i < OP_COUNT_OF(verbs); i++) {
		request->verb = i;
		if (strlen(verbs[i]) == length &&
		    op_starts_with(request->text, verbs[i]))
			return NULL;
	}
	return "the daemon does not know this request";
}

bool opd_server_receive(struct opd_server *server, struct opd_request *request)
{
	for (size_t i = 1; i < server->count;) {
		ssize_t size = recv(server->watched[i].fd, request->text,
				    sizeof(request->text), MSG_DONTWAIT);
		if (size < 0 && errno == EAGAIN) {
			i++;
			continue;
		}
		request->client = take_client(server, i);
		const char *refusal = size > 0 ? admit(request, size) : "";
		if (!refusal)
			return true;
		opd_server_reply(request->client, false, refusal);
		close(request->client);
	}
	/* All who remain are silent, so the oldest can make room. */
	int fd = accept4(server->watched[0].fd, NULL, NULL, SOCK_CLOEXEC);
	if (fd >= 0 && server->count == OPD_SERVER_WATCHED)
		close(take_client(server, 1));
	if (fd >= 0)
		watch(server, fd);
	return false;
}
