/* Whole sessions, built beside their final place and then renamed to it. */
#include "libop/cleanup.h"
#include "libop/extent.h"
#include "libop/file.h"
#include "libop/path.h"
#include "libop/session.h"
#include "libpp/oprofile/import.h"
#include "libpp/save.h"
#include "libpp/select/load.h"

#include <fts.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#define OWN_SAMPLES "/" OP_SAMPLES
#define ARCHIVED_SAMPLES OP_SYSTEM_SESSION_DIR OWN_SAMPLES

struct importer {
	const struct pp_import *import;
	char *input, *output; /* canonical */
	char *draft;	      /* the output, until it is complete */
	size_t sessions, warnings;
	struct op_log log; /* counts the warnings */
};

static void release(struct importer *importer)
{
	free(importer->input);
	free(importer->output);
	free(importer->draft);
}

static void count_warning(void *context, const char *text)
{
	struct importer *importer = context;
	importer->warnings++;
	op_warn(importer->import->log, "%s", text);
}

/* Convert the session at @path to @name in the draft's directory @samples. */
static int convert_session(struct importer *importer, const char *path,
			   const char *samples, const char *name,
			   struct op_error *err)
{
	OP_AUTO_CLOSE int dir = op_directory_open(AT_FDCWD, path);
	if (dir < 0)
		return errno == ENOTDIR /* a log */
			       ? 0
			       : op_fail(err, errno, "cannot read %s", path);
	struct pp_session session = { .dir = dir,
				      .path = path,
				      .with_stacks = true,
				      .log = &importer->log };
	PP_AUTO_DATASET struct pp_dataset dataset;
	pp_dataset_init(&dataset);
	if (pp_load_oprofile(&dataset, &session, err) < 0)
		return -1;
	if (!dataset.rows.count) {
		op_warn(&importer->log,
			"%s is left out: it has no samples from OProfile",
			path);
		return 0;
	}
	pp_dataset_finish(&dataset);
	OP_AUTO_FREE char *parent = op_format("%s%s", importer->draft, samples);
	OP_AUTO_FREE char *target =
		op_format("%s%s/%s", importer->draft, samples, name);
	if (!parent || !target)
		return op_out_of_memory(err);
	if (op_directory_create(parent, 0700, err) < 0 ||
	    pp_save(&dataset, NULL, target, err) < 0)
		return -1;
	importer->sessions++;
	op_warn(importer->import->progress,
		"session %s: %" PRIu64 " samples, %zu arcs", name,
		dataset.accounts.of[OP_ACCOUNT_ATTRIBUTED], dataset.arcs.count);
	return 0;
}

static int convert_sessions(struct importer *importer, const char *samples,
			    struct op_error *err)
{
	OP_AUTO_FREE char *parent = op_format("%s%s", importer->input, samples);
	OP_AUTO_LIST op_list names = { 0 };
	if (!parent)
		return op_out_of_memory(err);
	if (op_directory_list(AT_FDCWD, parent, &names, err) < 0)
		return -1;
	OP_EACH(name, &names) {
		OP_AUTO_FREE char *path = op_format("%s/%s", parent, *name);
		if (!path)
			return op_out_of_memory(err);
		if (convert_session(importer, path, samples, *name, err) < 0)
			return -1;
	}
	return 0;
}

/* With its mtime, which is all that tells it from another build. */
static bool copy_file(const char *source, const char *target)
{
	struct stat status;
	OP_AUTO_CLOSE int in = op_file_open_regular(AT_FDCWD, source, &status);
	if (in < 0)
		return false;
	OP_AUTO_CLOSE int out =
		open(target, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
		     status.st_mode & 0777);
	struct op_extent whole = op_extent_of_file(in, status.st_size);
	const struct timespec times[] = { status.st_atim, status.st_mtim };
	return out >= 0 && op_extent_copy(&whole, out) &&
	       futimens(out, times) == 0 && fsync(out) == 0;
}

static bool copy_entry(const FTSENT *entry, const char *target)
{
	char link[PATH_MAX + 1] = "";
	switch (entry->fts_info) {
	case FTS_D:
		return mkdir(target, 0777) == 0 || errno == EEXIST;
	case FTS_F:
		return copy_file(entry->fts_path, target);
	case FTS_SL:
		return readlink(entry->fts_path, link, PATH_MAX) >= 0 &&
		       symlink(link, target) == 0;
	case FTS_DP:
	case FTS_DEFAULT: /* a FIFO or the like is no binary */
		return true;
	default:
		errno = entry->fts_errno;
		return false;
	}
}

/* Copy all of an archive but its session directory. */
static int copy_binaries(const struct importer *importer, struct op_error *err)
{
	char *start[] = { importer->input, NULL };
	FTS *walk = fts_open(start, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
	if (!walk)
		return op_fail(err, errno, "cannot read %s", importer->input);
	int result = 0;
	for (FTSENT *entry; result == 0 && (entry = fts_read(walk));) {
		const char *inside = entry->fts_path + strlen(importer->input);
		OP_AUTO_FREE char *target =
			op_format("%s%s", importer->draft, inside);
		if (strcmp(inside, OP_SYSTEM_SESSION_DIR) == 0)
			fts_set(walk, entry, FTS_SKIP);
		else if (!target || !copy_entry(entry, target))
			result = op_fail(err, errno, "cannot copy %s",
					 entry->fts_path);
	}
	if (result == 0 && errno) /* from fts_read() */
		result = op_fail(err, errno, "cannot read %s", importer->input);
	fts_close(walk);
	return result;
}

static bool input_has(const struct importer *importer, const char *inside)
{
	OP_AUTO_FREE char *path = op_format("%s%s", importer->input, inside);
	return path && access(path, F_OK) == 0;
}

static int fill_draft(struct importer *importer, struct op_error *err)
{
	int result = 0;
	bool is_archive = input_has(importer, ARCHIVED_SAMPLES);
	if (is_archive)
		result = convert_sessions(importer, ARCHIVED_SAMPLES, err);
	else if (input_has(importer, OWN_SAMPLES))
		result = convert_sessions(importer, OWN_SAMPLES, err);
	else if (op_session_is_oprofile(AT_FDCWD, importer->input))
		result = convert_session(importer, importer->input, OWN_SAMPLES,
					 OP_CURRENT, err);
	if (result < 0)
		return -1;
	if (importer->sessions)
		return is_archive ? copy_binaries(importer, err) : 0;
	op_reject(err, "%s has no samples from OProfile",
		  importer->import->input);
	return op_advise(err, "Give a session directory, which has samples/ in "
			      "it, one of its sessions, or an archive.");
}

static int check_paths(const struct importer *importer, struct op_error *err)
{
	const struct pp_import *import = importer->import;
	/* What is left of ".." follows a directory that does not exist. */
	if (strstr(importer->output, "/../") ||
	    op_ends_with(importer->output, "/.."))
		return op_fail(err, ENOENT, "cannot create %s", import->output);
	size_t length = strlen(importer->input);
	if (length == 1 || (op_starts_with(importer->output, importer->input) &&
			    strchr("/", importer->output[length])))
		return op_reject(err,
				 "%s is inside %s, which is to stay as it is: "
				 "give another --output",
				 import->output, import->input);
	OP_AUTO_LIST op_list names = { 0 };
	bool is_free =
		op_directory_list(AT_FDCWD, importer->output, &names, err) == 0
			? !names.count
			: access(importer->output, F_OK) < 0;
	return is_free ? 0
		       : op_reject(err, "%s exists: give a new --output",
				   import->output);
}

static int start_draft(struct importer *importer, struct op_error *err)
{
	const char *output = importer->output;
	OP_AUTO_FREE char *parent =
		strndup(output, op_base_name(output) - output);
	importer->draft = op_format("%s.partial-XXXXXX", output);
	if (!parent || !importer->draft)
		return op_out_of_memory(err);
	if (op_directory_create(parent, 0777, err) < 0)
		return -1;
	return mkdtemp(importer->draft)
		       ? 0
		       : op_fail(err, errno, "cannot create %s", output);
}

/* rename() replaces nothing but an empty directory. */
static int publish(const struct importer *importer, struct op_error *err)
{
	return rename(importer->draft, importer->output) == 0
		       ? 0
		       : op_fail(err, errno, "cannot create %s",
				 importer->output);
}

int pp_import_directory(const struct pp_import *import, struct op_error *err)
{
	OP_AUTO(release)
	struct importer importer = { .import = import,
				     .input = op_path_canonical(import->input),
				     .output =
					     op_path_canonical(import->output),
				     .log = { count_warning, &importer } };
	if (!importer.input || !importer.output)
		return op_fail(err, errno, "cannot convert %s", import->input);
	if (check_paths(&importer, err) < 0 || start_draft(&importer, err) < 0)
		return -1;
	if (fill_draft(&importer, err) < 0 || publish(&importer, err) < 0) {
		struct op_error removal;
		return op_remove_tree(AT_FDCWD, importer.draft, &removal) < 0
			       ? op_advise(err, "%s", removal.message)
			       : -1;
	}
	if (importer.warnings)
		op_warn(import->log, "%s lacks what is named above: keep %s",
			import->output, import->input);
	return 0;
}
