/* The daemon's life: record the whole machine, and answer opcontrol. */
#ifndef OPD_SERVICE_H
#define OPD_SERVICE_H

#include "daemon/recorder.h"
#include "daemon/server.h"

struct opd_service {
	struct opd_recorder recorder;

	/* Private. */
	struct opd_server server;
	int signals;
	int lock_changes; /* inotify */
	int last_client;  /* asked for the shutdown, and waits for its result */
	bool sampling;
	bool has_epoch;
};

/**
 * Return once requests are accepted and, unless @paused, sampling is on.
 * Close @service after a failure too, and do not move it.
 */
OP_MUST_CHECK int opd_service_start(struct opd_service *service,
				    const struct op_settings *settings,
				    bool paused, struct op_error *err);

/** Serve until a request or a signal ends it, then save everything. */
OP_MUST_CHECK int opd_service_run(struct opd_service *service,
				  struct op_error *err);

void opd_service_close(struct opd_service *service);

#endif
