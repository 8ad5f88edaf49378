/*
 * Files from the debuginfod servers in DEBUGINFOD_URLS. The library brings
 * dozens of others with it, so it is loaded when the first file is asked for.
 */
#ifndef PP_SERVER_H
#define PP_SERVER_H

#include "libop/error.h"
#include "libop/identity.h"
#include "libop/text.h"

/** Set `log` and zero the rest. */
struct pp_server {
	const struct op_log *log; /* for one warning, if servers fail */

	/* Private. */
	void *library;
	struct debuginfod_client *client;
	bool warned, given_up;
};

enum pp_served_file {
	PP_SERVED_EXECUTABLE,
	PP_SERVED_DEBUG_FILE,
};

/**
 * If a server has this @file of the build @identity, append the path of the
 * cached copy to @paths; the caller checks it. False when memory runs out.
 */
OP_MUST_CHECK bool pp_server_fetch(struct pp_server *server,
				   enum pp_served_file file,
				   const struct op_identity *identity,
				   op_list *paths);

void pp_server_close(struct pp_server *server);

#endif
