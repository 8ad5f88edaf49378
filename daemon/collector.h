/*
 * The collector: kernel records in, flushed sample files out. oprofiled and
 * operf are loops around it. Call it from one thread; it runs one more of its
 * own, with all signals blocked, so that a slow disk never stalls the rings.
 *
 *   create, begin, enable, run ... (flush | end, begin) ... end, destroy
 */
#ifndef OPD_COLLECTOR_H
#define OPD_COLLECTOR_H

#include "daemon/tasks/options.h"
#include "libop/error.h"
#include "libop/settings.h"

#include <poll.h>
#include <sys/types.h>

#define OPD_MAX_WATCHED 32

enum opd_target_kind {
	OPD_TARGET_SYSTEM,
	/** A running process: all its threads, and children it starts later. */
	OPD_TARGET_PROCESS,
	/** A child that waits to exec. Its exec turns sampling on. */
	OPD_TARGET_COMMAND,
	/** A capture of /dev/oprofile, for opd_collector_replay() alone. */
	OPD_TARGET_CAPTURE,
};

struct opd_target {
	enum opd_target_kind kind;
	pid_t pid;
	const char *capture; /* its directory */
};

struct opd_collector;

/**
 * Open the events, with sampling off and nothing written, so that a refusal
 * costs no data. @settings and @log must outlive the collector. An error
 * message includes the remedy.
 */
struct opd_collector *opd_collector_create(const struct op_settings *settings,
					   struct opd_target target,
					   const struct op_log *log,
					   struct op_error *err);

/** Release everything, without a flush. Accepts NULL. */
void opd_collector_destroy(struct opd_collector *collector);

/** Record the tasks that programs mark. Call it before sampling is on. */
void opd_collector_follow_tasks(struct opd_collector *collector,
				struct opd_task_options options);

/**
 * Start a new epoch in the session at @path (DIR/samples/current), creating
 * that last directory if need be. The caller holds the session's lock.
 */
OP_MUST_CHECK int opd_collector_begin(struct opd_collector *collector,
				      const char *path, struct op_error *err);

/**
 * Flush and close the epoch, after which the session may be moved or deleted.
 * Samples wait in the rings for the next begin. After an error the epoch is
 * closed all the same, and holds its earlier flushes.
 */
OP_MUST_CHECK int opd_collector_end(struct opd_collector *collector,
				    struct op_error *err);

/** Turn sampling on or off. A command's exec turns it on without this. */
OP_MUST_CHECK int opd_collector_enable(struct opd_collector *collector, bool on,
				       struct op_error *err);

/**
 * Collect, flushing at the set interval, until one of @watched is ready as for
 * poll(); its `revents` says so. A periodic flush that fails is logged and
 * tried again, and is no error here. Needs a begun session.
 */
OP_MUST_CHECK int opd_collector_run(struct opd_collector *collector,
				    struct pollfd *watched, size_t count,
				    struct op_error *err);

/** In place of enable and run: count all of a capture, as fast as the disk
 * allows. */
OP_MUST_CHECK int opd_collector_replay(struct opd_collector *collector,
				       struct op_error *err);

/** Return once every sample taken so far is durable in the sample files. */
OP_MUST_CHECK int opd_collector_flush(struct opd_collector *collector,
				      struct op_error *err);

/** The events as the kernel granted them. Valid while the collector lives. */
const struct op_epoch_header *
opd_collector_header(const struct opd_collector *collector);

/** The sample accounts since the collector was created. */
struct op_accounts
opd_collector_accounts(const struct opd_collector *collector);

#endif
