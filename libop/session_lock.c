/* Opening and locking a session directory. session.c changes what is in it. */
#include "libop/session.h"

#include "libop/cleanup.h"
#include "libop/file.h"

#include <limits.h>
#include <stdio.h>

#define MAX_LOCK_SIZE 32
#define MAX_LINKS 40

static int advise_other_directory(struct op_error *err)
{
	return op_advise(
		err, "%s another directory with --session-dir.",
		geteuid() && (err->code == EACCES || err->code == EPERM)
			? "Run as root, or name"
			: "Name");
}

/* Fail with errno, over @name in the session directory. */
static int fail_on(const struct op_session *session, const char *verb,
		   const char *name, struct op_error *err)
{
	op_error_set(err, errno, "cannot %s %s/%s", verb, session->path, name);
	return advise_other_directory(err);
}

/* A walk down a path, one component at a time. */
struct walk {
	int at;
	char *path, *rest;
	unsigned links;
};

static void walk_free(struct walk *walk)
{
	op_close_at(&walk->at);
	free(walk->path);
}

/* Go on with @first and then what was left. False, with errno set, if not. */
static bool walk_redirect(struct walk *walk, const char *first)
{
	char *path = op_format("%s/%s", first, walk->rest);
	free(walk->path);
	walk->path = walk->rest = path;
	if (*first == '/' || walk->at < 0) {
		op_close_at(&walk->at);
		walk->at = open(*first == '/' ? "/" : ".", OP_OPEN_HANDLE);
	}
	return path && walk->at >= 0;
}

static int walk_link(struct walk *walk, int link, const struct stat *status,
		     const char *name, struct op_error *err)
{
	if (geteuid() == 0 && status->st_uid != 0)
		return op_reject(err,
				 "%s is a symbolic link of user %u, which "
				 "root does not follow",
				 name, (unsigned)status->st_uid);
	char target[PATH_MAX] = "";
	errno = ELOOP;
	if (++walk->links > MAX_LINKS ||
	    readlinkat(link < 0 ? walk->at : link, link < 0 ? name : "", target,
		       sizeof(target) - 1) < 0 ||
	    !walk_redirect(walk, target))
		return op_fail(err, errno, "cannot follow a link");
	return 0;
}

/* Returns 1 if it created the next component, which it then enters. */
static int walk_step(struct walk *walk, unsigned flags, struct op_error *err)
{
	const char *name = strsep(&walk->rest, "/");
	walk->rest += strspn(walk->rest, "/");
	bool last = !*walk->rest;
	if (!*name)
		return 0;
	/* O_DIRECTORY triggers an automount, but refuses a link. */
	int how = OP_OPEN_HANDLE | O_NOFOLLOW;
	OP_AUTO_CLOSE int next = openat(walk->at, name, how | O_DIRECTORY);
	bool created = false;
	if (next < 0 && errno == ENOENT &&
	    flags & (last ? OP_SESSION_CREATE : OP_SESSION_CREATE_PARENTS)) {
		created = mkdirat(walk->at, name, last ? 0700 : 0755) == 0;
		if (!created && errno != EEXIST)
			return op_fail(err, errno, "cannot create %s", name);
	}
	if (next < 0)
		next = openat(walk->at, name, how);
	struct stat status;
	/* Linux 2.6.38 has no handles for links: there, go by the name. */
	if (next < 0 && errno == ELOOP &&
	    fstatat(walk->at, name, &status, AT_SYMLINK_NOFOLLOW) == 0)
		return walk_link(walk, -1, &status, name, err);
	if (next < 0 || op_handle_status(next, &status) < 0)
		return op_fail(err, errno, "cannot open %s", name);
	if (S_ISLNK(status.st_mode))
		return walk_link(walk, next, &status, name, err);
	if (!S_ISDIR(status.st_mode))
		return op_fail(err, ENOTDIR, "cannot open %s", name);
	op_close_at(&walk->at);
	walk->at = op_take_fd(&next);
	return created;
}

static int open_directory(struct op_session *session, unsigned flags,
			  struct op_error *err)
{
	OP_AUTO(walk_free) struct walk walk = { .at = -1, .rest = "" };
	if (!walk_redirect(&walk, session->path))
		return op_fail(err, errno, "cannot look for it");
	while (*walk.rest) {
		int created = walk_step(&walk, flags, err);
		if (created < 0)
			return -1;
		session->created = created;
	}
	session->dir = op_take_fd(&walk.at);
	return 0;
}

static int check_exclusive(int dir, struct op_error *err)
{
	struct stat status;
	if (op_handle_status(dir, &status) < 0)
		return op_fail(err, errno, "cannot examine it");
	if (status.st_uid != geteuid() && status.st_uid != 0)
		return op_reject(err,
				 "it belongs to user %u, who could replace "
				 "the daemon's files",
				 (unsigned)status.st_uid);
	mode_t others = S_IWOTH | (status.st_gid == getegid() ? 0 : S_IWGRP);
	if (status.st_mode & others && !(status.st_mode & S_ISVTX))
		return op_reject(err, "other users can write to it, and could "
				      "replace the daemon's files");
	return 0;
}

int op_session_open(struct op_session *session, unsigned flags,
		    struct op_error *err)
{
	if (open_directory(session, flags, err) == 0 &&
	    (!(flags & OP_SESSION_EXCLUSIVE) ||
	     check_exclusive(session->dir, err) == 0))
		return 0;
	op_error_prefix(err, "session directory %s", session->path);
	return advise_other_directory(err);
}

static bool is_named_lock(const struct op_session *session, int fd)
{
	struct stat held, named;
	return fstat(fd, &held) == 0 &&
	       fstatat(session->dir, OP_LOCK, &named, AT_SYMLINK_NOFOLLOW) ==
		       0 &&
	       named.st_ino == held.st_ino;
}

bool op_session_lock_is_gone(const struct op_session *session)
{
	return !is_named_lock(session, session->lock);
}

/* Remove the lock file, and directories only if that leaves them empty. */
static void clear_away(const struct op_session *session)
{
	unlinkat(session->dir, OP_SAMPLES, AT_REMOVEDIR);
	unlinkat(session->dir, OP_LOCK, 0);
	OP_AUTO_FREE char *self =
		op_format("../%s", op_base_name(session->path));
	if (self && session->created)
		unlinkat(session->dir, self, AT_REMOVEDIR);
}

void op_session_close(struct op_session *session)
{
	if (session->lock >= 0 && !op_session_lock_is_gone(session))
		clear_away(session);
	op_close_at(&session->samples);
	op_close_at(&session->lock);
	op_close_at(&session->dir);
}

/*
 * A writer locks the first `kind` bytes of the lock file. So all kinds exclude
 * each other, one F_GETLK tells the kind and the pid, and the last byte of a
 * brief writer's range is something to sleep on.
 */
static int lock_bytes(int fd, int command, short type, off_t start, off_t end)
{
	struct flock range = { .l_type = type,
			       .l_start = start,
			       .l_len = end - start };
	return fcntl(fd, command, &range);
}

static int open_lock(const struct op_session *session, int flags)
{
	return openat(session->dir, OP_LOCK,
		      flags | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC,
		      0600);
}

int op_session_find_holder(const struct op_session *session,
			   struct op_holder *holder, struct op_error *err)
{
	for (;;) {
		*holder = (struct op_holder){ .kind = OP_HOLDER_NONE };
		OP_AUTO_CLOSE int fd = open_lock(session, O_RDONLY);
		struct flock held = { .l_type = F_RDLCK, .l_len = 1 };
		if (fd < 0 && errno == ENOENT)
			return 0;
		if (fd < 0 || fcntl(fd, F_GETLK, &held) < 0)
			return fail_on(session, "read", OP_LOCK, err);
		if (held.l_type == F_UNLCK)
			return 0;
		holder->pid = held.l_pid;
		holder->kind = held.l_len == OP_HOLDER_DAEMON ? OP_HOLDER_DAEMON
							      : OP_HOLDER_OPERF;
		if (held.l_len != OP_HOLDER_BRIEF)
			return 0;
		if (lock_bytes(fd, F_SETLKW, F_RDLCK, OP_HOLDER_BRIEF - 1,
			       OP_HOLDER_BRIEF) < 0)
			return fail_on(session, "wait for", OP_LOCK, err);
	}
}

void op_session_declare(struct op_session *session, enum op_holder_kind kind)
{
	if (kind == OP_HOLDER_BRIEF)
		lock_bytes(session->lock, F_SETLKW, F_WRLCK, 0, kind);
	else
		lock_bytes(session->lock, F_SETLK, F_UNLCK, kind,
			   OP_HOLDER_BRIEF);
}

static int check_owner(const struct op_session *session, const char *name,
		       const struct stat *status, struct op_error *err)
{
	if (status->st_uid == geteuid())
		return 0;
	op_error_set(err, 0, "%s/%s belongs to user %u", session->path, name,
		     (unsigned)status->st_uid);
	return op_advise(err, "Run as that user, or name another directory "
			      "with --session-dir.");
}

/* Returns 1 with the lock held, or 0 if someone else was in the way. */
static int try_lock(struct op_session *session, struct op_error *err)
{
	OP_AUTO_CLOSE int fd = open_lock(session, O_RDWR | O_CREAT);
	if (fd < 0)
		return fail_on(session, "create", OP_LOCK, err);
	if (lock_bytes(fd, F_SETLK, F_WRLCK, 0, OP_HOLDER_BRIEF) < 0)
		return errno == EAGAIN || errno == EACCES
			       ? 0
			       : fail_on(session, "lock", OP_LOCK, err);
	/* The last writer removes the file, perhaps since it was opened. */
	struct stat status;
	if (!is_named_lock(session, fd) || fstat(fd, &status) < 0)
		return 0;
	if (check_owner(session, OP_LOCK, &status, err) < 0)
		return -1;
	if (!S_ISREG(status.st_mode) || status.st_nlink != 1 ||
	    status.st_size > MAX_LOCK_SIZE) {
		op_error_set(err, 0, "%s/" OP_LOCK " is not a lock file",
			     session->path);
		return advise_other_directory(err);
	}
	session->lock = op_take_fd(&fd);
	fchmod(session->lock, 0600);
	/* The pid is for people. A full disk must not prevent a --reset. */
	if (!status.st_size || ftruncate(session->lock, 0) == 0)
		dprintf(session->lock, "%d\n", (int)getpid());
	return 1;
}

static int open_samples(struct op_session *session, struct op_error *err)
{
	if (mkdirat(session->dir, OP_SAMPLES, 0700) < 0 && errno != EEXIST)
		return fail_on(session, "create", OP_SAMPLES, err);
	session->samples =
		openat(session->dir, OP_SAMPLES,
		       O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;
	if (session->samples < 0 || fstat(session->samples, &status) < 0)
		return fail_on(session, "open", OP_SAMPLES, err);
	if (check_owner(session, OP_SAMPLES, &status, err) < 0)
		return -1;
	if (status.st_mode & 022)
		fchmod(session->samples, status.st_mode & 07755);
	return 0;
}

static int refuse_busy(const struct op_session *session,
		       struct op_holder holder, struct op_error *err)
{
	bool daemon = holder.kind == OP_HOLDER_DAEMON;
	op_error_set(err, 0, "%s (pid %d) is recording to %s",
		     daemon ? "oprofiled" : "operf", (int)holder.pid,
		     session->path);
	err->code = EBUSY;
	return op_advise(err,
			 "%s, or name another directory with --session-dir.",
			 daemon ? "End it with `opcontrol --shutdown`"
				: "Wait until it ends");
}

int op_session_lock(struct op_session *session, struct op_error *err)
{
	for (int tries = 0; tries < 1000; tries++) {
		int locked = try_lock(session, err);
		if (locked)
			return locked < 0 ? -1 : open_samples(session, err);
		struct op_holder holder;
		if (op_session_find_holder(session, &holder, err) < 0)
			return -1;
		if (holder.kind != OP_HOLDER_NONE)
			return refuse_busy(session, holder, err);
		/* Another waiter was passing through the last byte. */
		usleep(1000);
	}
	errno = EAGAIN;
	return fail_on(session, "lock", OP_LOCK, err);
}
