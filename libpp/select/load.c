#include "libpp/select/load.h"

#include "libop/cleanup.h"
#include "libop/control.h"
#include "libop/file.h"
#include "libop/path.h"
#include "libop/session.h"

#define MAX_ATTEMPTS 5

struct loading {
	struct pp_dataset *dataset;
	char *archive;
	char *samples; /* DIR/samples */
	op_list paths;
	op_list met; /* the real paths of those, and of the excluded */
	unsigned parts;
	uint64_t since;
	op_list warnings; /* held back until the reading is known to be sound */
	bool moved;	  /* a session was renamed while it was read */
};

static void release(struct loading *loading)
{
	free(loading->archive);
	free(loading->samples);
	op_list_free(&loading->paths);
	op_list_free(&loading->met);
	op_list_free(&loading->warnings);
}

static void hold_warning(void *context, const char *text)
{
	struct loading *loading = context;
	if (!op_list_add(&loading->warnings, text))
		op_warn(&op_stderr_log, "%s", text);
}

static int find_samples(struct loading *loading, const struct pp_spec *spec,
			const char *session_dir, struct op_error *err)
{
	const op_list *archive = &spec->values[PP_TERM_ARCHIVE];
	if (archive->count) {
		loading->archive = op_path_canonical(archive->items[0]);
		if (!loading->archive || access(loading->archive, F_OK) < 0)
			return op_fail(err, errno, "cannot open the archive %s",
				       archive->items[0]);
		loading->samples =
			op_format("%s" OP_SYSTEM_SESSION_DIR "/" OP_SAMPLES,
				  loading->archive);
	} else {
		const char *directory =
			session_dir ? session_dir : op_session_default_dir();
		const op_list *names = &spec->values[PP_TERM_SESSION];
		if (!names->count || op_list_has(names, OP_CURRENT))
			op_control_flush_if_running(directory);
		loading->samples = op_format("%s/" OP_SAMPLES, directory);
	}
	return loading->samples ? 0 : op_out_of_memory(err);
}

static bool add_session(struct loading *loading, const char *name, bool wanted)
{
	OP_AUTO_FREE char *path =
		name[0] == '/' || name[0] == '.'
			? strdup(name)
			: op_format("%s/%s", loading->samples, name);
	if (!path)
		return false;
	/* However a session is spelled, it counts once. */
	OP_AUTO_FREE char *real = realpath(path, NULL);
	const char *key = real ? real : path;
	return op_list_has(&loading->met, key) ||
	       (op_list_add(&loading->met, key) &&
		(!wanted || op_list_add(&loading->paths, path)));
}

static int find_sessions(struct loading *loading, const struct pp_spec *spec,
			 struct op_error *err)
{
	const op_list *names = &spec->values[PP_TERM_SESSION];
	bool room = true;
	OP_EACH(name, &spec->values[PP_TERM_SESSION_EXCLUDE])
		room = room && add_session(loading, *name, false);
	room = room && (names->count || add_session(loading, OP_CURRENT, true));
	OP_EACH(name, names)
		room = room && add_session(loading, *name, true);
	if (!room)
		return op_out_of_memory(err);
	return loading->paths.count
		       ? 0
		       : op_reject(
				 err,
				 "session-exclude: leaves no session to read");
}

static int explain_absence(const struct loading *loading, const char *path,
			   struct op_error *err)
{
	if (errno == EACCES) {
		op_fail(err, errno, "cannot read %s", path);
		return op_advise(err, "Samples are readable by whoever "
				      "recorded them: use sudo.");
	}
	if (errno != ENOENT)
		return op_fail(err, errno, "cannot read %s", path);
	op_reject(err, "no samples: %s does not exist", path);
	OP_AUTO_LIST op_list names = { 0 };
	OP_AUTO_LIST op_list sessions = { 0 };
	struct op_error ignored;
	if (op_directory_list(AT_FDCWD, loading->samples, &names, &ignored) ==
	    0)
		OP_EACH(name, &names)
			if (**name != '.' && !strstr(*name, ".log") &&
			    !op_list_add(&sessions, *name))
				break;
	OP_AUTO_FREE char *list = op_list_join(&sessions);
	if (sessions.count && list)
		return op_advise(err, "Pick one with session:NAME from: %s",
				 list);
	return op_advise(
		err, "Record some with `operf COMMAND` or `opcontrol --start`, "
		     "or name their directory with --session-dir.");
}

static bool still_at(int dir, const char *path)
{
	struct stat opened, named;
	return fstat(dir, &opened) == 0 && stat(path, &named) == 0 &&
	       opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

static int load_session(struct loading *loading, const char *path,
			struct op_error *err)
{
	struct pp_dataset *dataset = loading->dataset;
	OP_AUTO_CLOSE int dir = op_directory_open(AT_FDCWD, path);
	if (dir < 0)
		return explain_absence(loading, path, err);
	const char *kept = op_pool_add(&dataset->strings, path);
	if (!kept || !OP_APPEND(&dataset->sessions, kept))
		return op_out_of_memory(err);
	struct op_log log = { hold_warning, loading };
	struct pp_session session = {
		.dir = dir,
		.path = path,
		.archive = loading->archive,
		.with_stacks = loading->parts & PP_LOAD_STACKS,
		.with_slices = loading->parts & PP_LOAD_SLICES,
		.log = &log,
		.since = loading->since,
	};
	int result = op_session_is_oprofile(dir, ".")
			     ? pp_load_oprofile(dataset, &session, err)
			     : pp_load_native(dataset, &session, err);
	loading->moved = !still_at(dir, path);
	return loading->moved ? op_reject(err, "%s keeps being replaced", path)
			      : result;
}

static int load_sessions(struct loading *loading, struct op_error *err)
{
	pp_dataset_free(loading->dataset);
	op_list_free(&loading->warnings);
	loading->moved = false;
	OP_EACH(path, &loading->paths)
		if (load_session(loading, *path, err) < 0)
			return -1;
	pp_dataset_finish(loading->dataset);
	return 0;
}

int pp_load(struct pp_dataset *dataset, const struct pp_spec *spec,
	    const char *session_dir, unsigned parts, const struct op_log *log,
	    struct op_error *err)
{
	OP_AUTO(release)
	struct loading loading = { .dataset = dataset,
				   .parts = parts,
				   .since = spec->since };
	if (find_samples(&loading, spec, session_dir, err) < 0 ||
	    find_sessions(&loading, spec, err) < 0)
		return -1;
	int result, attempts = 0;
	do
		result = load_sessions(&loading, err);
	while (loading.moved && ++attempts < MAX_ATTEMPTS);
	OP_EACH(warning, &loading.warnings)
		op_warn(log, "%s", *warning);
	return result;
}
