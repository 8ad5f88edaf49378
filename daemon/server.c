#include "daemon/server.h"

#include "libop/cleanup.h"
#include "libop/file.h"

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
	struct sockaddr_un address = op_control_address(session->dir);
	OP_AUTO_CLOSE int fd = socket(
		AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	unlinkat(session->dir, OP_SOCKET, 0);
	/* Linux gives the file the socket's mode, less the umask. */
	if (fd < 0 || fchmod(fd, 0600) < 0 ||
	    bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ||
	    listen(fd, SOMAXCONN) < 0) {
		op_error_set(err, errno, "cannot create %s/" OP_SOCKET,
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
		unlinkat(server->session->dir, OP_SOCKET, 0);
	while (server->count)
		close(take_client(server, 0));
}

void opd_server_reply(int client, bool success, const char *text)
{
	op_control_send(client, success ? "+" : "-", text);
}

/* Returns why the packet is not served, or NULL. */
static const char *admit(struct opd_request *request, size_t size)
{
	struct ucred peer;
	if (!op_control_peer(request->client, &peer) ||
	    (peer.uid != 0 && peer.uid != geteuid()))
		return "only root and the daemon's own user may control it";
	if (size >= sizeof(request->text))
		return "the request is too long";
	request->pid = peer.pid;
	request->text[size] = '\0';
	size_t length = strcspn(request->text, " ");
	request->argument = request->text + length + (length < size);
	for (size_t i = 0; i < OP_COUNT_OF(op_verbs); i++) {
		request->verb = i;
		if (strlen(op_verbs[i]) == length &&
		    op_starts_with(request->text, op_verbs[i]))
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
