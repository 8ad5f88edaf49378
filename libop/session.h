/*
 * A session directory, and who may write to it:
 *
 *   DIR/lock            the writer's pid, while there is one
 *   DIR/samples/current the session being recorded; previous and saved ones,
 *                       and the logs, lie beside it
 *
 * Everything goes through descriptors, and DIR/samples must be the caller's
 * own, so renaming or linking things around it redirects no write.
 */
#ifndef OP_SESSION_H
#define OP_SESSION_H

#include "libop/error.h"

#include <sys/types.h>

#define OP_SYSTEM_SESSION_DIR "/var/lib/oprofile"
#define OP_LOCAL_SESSION_DIR "oprofile_data"
#define OP_LOCK "lock"
#define OP_DAEMON_LOG "oprofiled.log"
#define OP_SAMPLES "samples"
#define OP_CURRENT "current"
#define OP_PREVIOUS "previous"

/** Where reports look: ./oprofile_data if it exists, else the system's. */
const char *op_session_default_dir(void);

/** Whether OProfile wrote the session @name in @dir (or AT_FDCWD). */
bool op_session_is_oprofile(int dir, const char *name);

enum op_holder_kind {
	OP_HOLDER_NONE,
	OP_HOLDER_OPERF,
	OP_HOLDER_DAEMON,
	/** Starting, ending or tidying up: others wait for this one. */
	OP_HOLDER_BRIEF,
};

struct op_holder {
	enum op_holder_kind kind;
	pid_t pid; /* 0 in another PID namespace */
};

/** Start one as OP_SESSION(path, log), which it borrows. */
struct op_session {
	const char *path;
	const struct op_log *log;
	int dir;
	int lock, samples; /* open while locked */

	/* Private. */
	bool created;
	unsigned rotated;
	char old_previous[64];
};

#define OP_SESSION(directory, warnings)                                        \
	{                                                                      \
		.path = (directory), .log = (warnings), .dir = -1, .lock = -1, \
		.samples = -1                                                  \
	}
#define OP_AUTO_SESSION OP_AUTO(op_session_close)

enum op_session_flag {
	OP_SESSION_CREATE = 1 << 0,
	OP_SESSION_CREATE_PARENTS = 1 << 1,
	/** Refuse a directory in which another user could replace files. */
	OP_SESSION_EXCLUSIVE = 1 << 2,
};

/**
 * Open the directory; ENOENT if it is absent and not to be created. Root
 * follows no symbolic link that another user made.
 */
OP_MUST_CHECK int op_session_open(struct op_session *session, unsigned flags,
				  struct op_error *err);

/** Unlock and close. A directory created for nothing is removed again. */
void op_session_close(struct op_session *session);

/** Find the holder, waiting out a brief one. Not while holding the lock. */
OP_MUST_CHECK int op_session_find_holder(const struct op_session *session,
					 struct op_holder *holder,
					 struct op_error *err);

/**
 * Become the only holder, as OP_HOLDER_BRIEF; EBUSY if operf or a daemon is.
 * The kernel holds the lock, so it ends with the process however that ends.
 */
OP_MUST_CHECK int op_session_lock(struct op_session *session,
				  struct op_error *err);

/** Whether the file that we locked was removed, so that it guards nothing. */
bool op_session_lock_is_gone(const struct op_session *session);

/** Tell others what @kind of writer the holder of the lock is from now on. */
void op_session_declare(struct op_session *session, enum op_holder_kind kind);

/** Whether op_session_save() would take @name. Needs the lock. */
OP_MUST_CHECK int op_session_check_new_name(const struct op_session *session,
					    const char *name,
					    struct op_error *err);

/*
 * These need the lock, and no open epoch. None deletes OProfile's data: they
 * move it to a free name and warn.
 */

/** Make `current` fit to be added to. */
OP_MUST_CHECK int op_session_prepare(struct op_session *session,
				     struct op_error *err);

/** Discard `current` in one step. Its files stay until the sweep. */
OP_MUST_CHECK int op_session_reset(struct op_session *session,
				   struct op_error *err);

/** Rename `current` to @name, which must be free. 1: done; 0: it is empty. */
OP_MUST_CHECK int op_session_save(struct op_session *session, const char *name,
				  struct op_error *err);

/** Make `current`, if there is one, `previous`, and discard the older one. */
OP_MUST_CHECK int op_session_rotate(struct op_session *session,
				    struct op_error *err);

/** Before a sweep: discard the new `current`, and undo the rotation. */
OP_MUST_CHECK int op_session_rotate_back(struct op_session *session,
					 struct op_error *err);

/** Delete the files of discarded sessions. Needs no lock, and may be slow. */
OP_MUST_CHECK int op_session_sweep(const struct op_session *session,
				   struct op_error *err);

#endif
