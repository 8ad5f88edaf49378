/*
 * The control socket, DIR/opd_socket. A connection carries one request,
 * "VERB" or "VERB ARGUMENT", and one reply, "+TEXT" or "-ERROR", a packet each.
 */
#ifndef OP_CONTROL_H
#define OP_CONTROL_H

#include "libop/session.h"

#include <sys/socket.h>
#include <sys/un.h>

#define OP_SOCKET "opd_socket"

enum op_verb {
	OP_VERB_START,
	OP_VERB_STOP,
	OP_VERB_DUMP,
	OP_VERB_RESET,	  /* the reply, like the next one's, is any warning */
	OP_VERB_SAVE,	  /* takes a name */
	OP_VERB_STATUS,	  /* the reply is what `opcontrol --status` prints */
	OP_VERB_SETTINGS, /* the reply is in the form of daemonrc */
	OP_VERB_SHUTDOWN,
	OP_VERBS
};

extern const char *const op_verbs[OP_VERBS];

/**
 * Ask the daemon @pid of @session, and return its reply for the caller to
 * free. After OP_VERB_SHUTDOWN the daemon is gone. The error is ECONNRESET if
 * it ended without an answer.
 */
char *op_control_call(const struct op_session *session, pid_t pid,
		      enum op_verb verb, const char *argument,
		      struct op_error *err);

/**
 * Have the daemon of the session directory @path flush, if one runs there and
 * takes orders from us, so that a report has every sample up to now.
 */
void op_control_flush_if_running(const char *path);

/* What both ends of the socket use. */
struct sockaddr_un op_control_address(int dir);
bool op_control_peer(int fd, struct ucred *peer);
ssize_t op_control_send(int fd, const char *head, const char *tail);

#endif
