/* The daemon's end of the control socket. It never waits for a client. */
#ifndef OPD_SERVER_H
#define OPD_SERVER_H

#include "libop/control.h"

#include <poll.h>

#define OPD_MAX_CLIENTS 16
#define OPD_SERVER_WATCHED (1 + OPD_MAX_CLIENTS)

struct opd_server {
	const struct op_session *session;
	/** To be polled: the listener, then the clients, oldest first. */
	struct pollfd watched[OPD_SERVER_WATCHED];
	size_t count;
};

struct opd_request {
	enum op_verb verb;
	const char *argument; /* "" if there is none */
	int client;	      /* the receiver closes it */
	pid_t pid;
	char text[512];
};

/** Listen in the locked @session. @server starts zeroed. */
OP_MUST_CHECK int opd_server_open(struct opd_server *server,
				  const struct op_session *session,
				  struct op_error *err);

/** Hang up on everyone and remove the socket. A zeroed one may be closed. */
void opd_server_close(struct opd_server *server);

/**
 * Take the next request that has arrived, if there is one. Only root and the
 * daemon's own user get this far; others are refused here.
 */
bool opd_server_receive(struct opd_server *server, struct opd_request *request);

void opd_server_reply(int client, bool success, const char *text);

#endif
