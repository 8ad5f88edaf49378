/* The sessions in DIR/samples. Each change to them is one rename. */
#include "libop/session.h"

#include "libop/cleanup.h"
#include "libop/clock.h"
#include "libop/file.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#define DISCARDED ".discarded-"

/* What op_session_rotate() did. */
enum {
	MOVED_PREVIOUS = 1 << 0,
	MOVED_CURRENT = 1 << 1,
	ROTATED = 1 << 2,
};

static bool exists(int dir, const char *name)
{
	struct stat status;
	return fstatat(dir, name, &status, AT_SYMLINK_NOFOLLOW) == 0;
}

const char *op_session_default_dir(void)
{
	struct stat status;
	bool local = stat(OP_LOCAL_SESSION_DIR, &status) == 0 &&
		     S_ISDIR(status.st_mode);
	return local ? OP_LOCAL_SESSION_DIR : OP_SYSTEM_SESSION_DIR;
}

bool op_session_is_oprofile(int dir, const char *name)
{
	OP_AUTO_CLOSE int inner = openat(dir, name, OP_OPEN_HANDLE);
	return inner >= 0 &&
	       (exists(inner, "{root}") || exists(inner, "{kern}"));
}

static int move(const struct op_session *session, const char *from,
		const char *to, struct op_error *err)
{
	if (renameat(session->samples, from, session->samples, to) == 0)
		return 0;
	return op_fail(err, errno, "cannot rename %s/" OP_SAMPLES "/%s to %s",
		       session->path, from, to);
}

static int commit(const struct op_session *session, struct op_error *err)
{
	if (fsync(session->samples) == 0)
		return 0;
	return op_fail(err, errno, "cannot write %s/" OP_SAMPLES,
		       session->path);
}

static int keep_oprofile_data(const struct op_session *session,
			      const char *name, struct op_error *err)
{
	if (!op_session_is_oprofile(session->samples, name))
		return 0;
	char kept[32];
	unsigned number = 0;
	do
		snprintf(kept, sizeof(kept), "oprofile-%u", ++number);
	while (exists(session->samples, kept));
	if (move(session, name, kept, err) < 0)
		return -1;
	op_warn(session->log,
		"%s/" OP_SAMPLES "/%s held OProfile's data, which is kept as "
		"session:%s",
		session->path, name, kept);
	return 0;
}

/* Returns 1 after moving @name to a new name in @hidden; 0 if it is absent. */
static int discard(const struct op_session *session, const char *name,
		   char *hidden, size_t size, struct op_error *err)
{
	if (keep_oprofile_data(session, name, err) < 0)
		return -1;
	if (!exists(session->samples, name))
		return 0;
	snprintf(hidden, size, DISCARDED "%s-%" PRIx64, name,
		 op_clock(CLOCK_REALTIME));
	return move(session, name, hidden, err) < 0 ? -1 : 1;
}

/* Whether there is a `current` with anything in it. An empty one goes. */
static bool has_current(const struct op_session *session)
{
	unlinkat(session->samples, OP_CURRENT, AT_REMOVEDIR);
	return exists(session->samples, OP_CURRENT);
}

int op_session_prepare(struct op_session *session, struct op_error *err)
{
	if (keep_oprofile_data(session, OP_CURRENT, err) < 0)
		return -1;
	struct stat status;
	if (!has_current(session) ||
	    (fstatat(session->samples, OP_CURRENT, &status,
		     AT_SYMLINK_NOFOLLOW) == 0 &&
	     S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
	     !(status.st_mode & 022)))
		return 0;
	op_error_set(err, 0,
		     "%s/" OP_SAMPLES "/" OP_CURRENT
		     " is not a directory that only this user can write to",
		     session->path);
	return op_advise(err, "Move it away with `opcontrol --save=NAME`, or "
			      "name another directory with --session-dir.");
}

int op_session_reset(struct op_session *session, struct op_error *err)
{
	char hidden[sizeof(session->old_previous)];
	if (discard(session, OP_CURRENT, hidden, sizeof(hidden), err) < 0)
		return -1;
	return commit(session, err);
}

static int check_name(const char *name, struct op_error *err)
{
	bool plain = *name && *name != '.' && strlen(name) <= NAME_MAX;
	for (const char *letter = name; *letter; letter++)
		plain &= !iscntrl((unsigned char)*letter) &&
			 !strchr("/,", *letter);
	if (!plain) {
		op_error_set(err, 0, "\"%s\" cannot name a session", name);
		return op_advise(err, "Choose a file name with no slash, comma "
				      "or leading dot.");
	}
	if (strcmp(name, OP_CURRENT) == 0 || strcmp(name, OP_PREVIOUS) == 0 ||
	    op_ends_with(name, ".log")) {
		op_error_set(err, 0, "recording uses the name \"%s\"", name);
		return op_advise(err, "Choose another name.");
	}
	return 0;
}

int op_session_check_new_name(const struct op_session *session,
			      const char *name, struct op_error *err)
{
	if (check_name(name, err) < 0)
		return -1;
	if (exists(session->samples, name)) {
		op_error_set(err, 0, "%s/" OP_SAMPLES "/%s already exists",
			     session->path, name);
		return op_advise(err, "Choose another name, or remove it.");
	}
	return 0;
}

int op_session_save(struct op_session *session, const char *name,
		    struct op_error *err)
{
	if (op_session_check_new_name(session, name, err) < 0)
		return -1;
	if (!has_current(session))
		return 0;
	if (move(session, OP_CURRENT, name, err) < 0 ||
	    commit(session, err) < 0)
		return -1;
	return 1;
}

int op_session_rotate(struct op_session *session, struct op_error *err)
{
	session->rotated = 0;
	if (keep_oprofile_data(session, OP_CURRENT, err) < 0)
		return -1;
	if (has_current(session)) {
		int moved = discard(session, OP_PREVIOUS, session->old_previous,
				    sizeof(session->old_previous), err);
		if (moved < 0)
			return -1;
		session->rotated |= moved ? MOVED_PREVIOUS : 0;
		if (move(session, OP_CURRENT, OP_PREVIOUS, err) < 0)
			return -1;
		session->rotated |= MOVED_CURRENT;
	}
	session->rotated |= ROTATED;
	return 0;
}

int op_session_rotate_back(struct op_session *session, struct op_error *err)
{
	unsigned done = session->rotated;
	session->rotated = 0;
	if (done & ROTATED && op_session_reset(session, err) < 0)
		return -1;
	if (done & MOVED_CURRENT &&
	    move(session, OP_PREVIOUS, OP_CURRENT, err) < 0)
		return -1;
	if (done & MOVED_PREVIOUS)
		return move(session, session->old_previous, OP_PREVIOUS, err);
	return 0;
}

int op_session_sweep(const struct op_session *session, struct op_error *err)
{
	OP_AUTO_CLOSE int samples =
		openat(session->dir, OP_SAMPLES,
		       O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	OP_AUTO_LIST op_list names = { 0 };
	if (samples >= 0 && op_directory_list(samples, ".", &names, err) < 0)
		return -1;
	OP_EACH(name, &names)
		if (op_starts_with(*name, DISCARDED) &&
		    op_remove_tree(samples, *name, err) < 0)
			return op_wrap(err, "%s/" OP_SAMPLES "/%s",
				       session->path, *name);
	return 0;
}
