/*
 * The control socket, DIR/opd_socket. A connection carries one request,
 * "VERB" or "VERB ARGUMENT", and one reply, "+TEXT" or "-ERROR", a packet each.
 */
#ifndef OPD_CONTROL_H
#define OPD_CONTROL_H

#include "libop/session.h"

#include <poll.h>

#define OPD_SOCKET "opd_socket"
#define OPD_LOG "oprofiled.log"
#define OPD_MAX_CLIENTS 16
#define OPD_SERVER_WATCHED (1 + OPD_MAX_CLIENTS)

enum opd_verb {
	OPD_START,
	OPD_STOP,
	OPD_DUMP,
	OPD_RESET,    /* the reply, like the next one's, is any warning */
	OPD_SAVE,     /* takes a name */
	OPD_STATUS,   /* the reply is what `opcontrol --status` prints */
	OPD_SETTINGS, /* the reply is in the form of daemonrc */
	OPD_SHUTDOWN,
};

/**
 * Ask the daemon @pid of @session, and return its reply for the caller to
 * free. After OPD_SHUTDOWN the daemon is gone. The error is ECONNRESET if it
 * ended without an answer.
 */
char *opd_control_call(const struct op_session *session, pid_t pid,
		       enum opd_verb verb, const char *argument,
		       struct op_error *err);

/** The daemon's end. It never waits for a client. */
struct opd_server {
	const struct op_session *session;
	/** To be polled: the listener, then the clients, oldest first. */
	struct pollfd watched[OPD_SERVER_WATCHED];
	size_t count;
};

struct opd_request {
	enum opd_verb verb;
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
