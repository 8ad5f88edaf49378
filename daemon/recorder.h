/* A collector with its locked session and its log: the core of a recording. */
#ifndef OPD_RECORDER_H
#define OPD_RECORDER_H

#include "daemon/journal.h"

struct opd_recorder {
	const struct op_settings *settings; /* borrowed; names a session_dir */
	struct opd_journal journal;
	struct op_session session;
	struct opd_collector *collector;
};

/** Do not move @recorder afterwards. */
void opd_recorder_init(struct opd_recorder *recorder,
		       const struct op_settings *settings);

/** Release everything, without a flush; the lock goes last. */
void opd_recorder_close(struct opd_recorder *recorder);

/**
 * Open the events, then lock the session directory, opened with @flags.
 * Changes no data. The process's working directory becomes DIR/samples, so
 * that the collector writes there whatever happens to the path.
 */
OP_MUST_CHECK int opd_recorder_open(struct opd_recorder *recorder,
				    struct opd_target target, unsigned flags,
				    struct op_error *err);

/** Start an epoch in `current`. */
OP_MUST_CHECK int opd_recorder_begin(struct opd_recorder *recorder,
				     struct op_error *err);

/** Return once every sample taken so far is durable. */
OP_MUST_CHECK int opd_recorder_flush(struct opd_recorder *recorder,
				     struct op_error *err);

/** Stop sampling, save everything, and log the totals. */
OP_MUST_CHECK int opd_recorder_finish(struct opd_recorder *recorder,
				      struct op_error *err);

#endif
