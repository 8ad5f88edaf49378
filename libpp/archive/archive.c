/*
 * A session is loaded and saved anew rather than copied. That is a consistent
 * snapshot while it is being recorded, and holds nothing but what was selected.
 */
#include "libpp/archive/archive.h"

#include "libop/cleanup.h"
#include "libop/file.h"
#include "libop/path.h"
#include "libop/session.h"
#include "libop/store/layout.h"
#include "libpp/archive/contents.h"
#include "libpp/archive/directory.h"
#include "libpp/save.h"

#include <sys/file.h>

#define SESSIONS OP_SYSTEM_SESSION_DIR "/" OP_SAMPLES "/"
/* In a session: it is a copy, which may be replaced. */
#define MARK "archived"
#define STAGE ".oparchive"
#define LEFT_OUT "(left out)"

struct archiver {
	struct pp_packer packer;
	char *path;    /* canonical */
	int sessions;  /* open and locked, once there is something to write */
	op_list names; /* of the sessions that are done */
};

static void release(struct archiver *archiver)
{
	op_close_at(&archiver->packer.root);
	op_pool_free(&archiver->packer.claimed);
	op_pool_free(&archiver->packer.sources);
	op_pool_free(&archiver->packer.listed);
	free(archiver->path);
	op_close_at(&archiver->sessions);
	op_list_free(&archiver->names);
}

/* Stacks pass through excluded images, of which not even the name may stay. */
static void hide_excluded(struct pp_profile *profile,
			  const struct pp_spec *spec)
{
	OP_EACH(image, &profile->dataset.images) {
		if (!op_list_matches(&spec->values[PP_TERM_IMAGE_EXCLUDE],
				     image->record.path))
			continue;
		image->record = (struct op_image){ .kind = OP_IMAGE_LABEL,
						   .path = LEFT_OUT };
		image->saved.count = 0;
		image->copy = NULL;
	}
}

static bool mark_name(struct op_table *used, const struct pp_dataset *dataset,
		      uint32_t image, uint64_t offset)
{
	const struct op_symbol *saved =
		pp_saved_at(&dataset->images.items[image], offset);
	return !saved || op_table_get(used, &(struct op_location){
						    saved->offset, image, 0 });
}

/* By location, as a function of generated code has many names and lines. */
static bool mark_names(struct op_table *used, const struct pp_profile *profile)
{
	const struct pp_dataset *dataset = &profile->dataset;
	for (uint32_t id = 0; id < dataset->locations.count; id++) {
		const struct op_location *at = pp_location_at(dataset, id);
		if (pp_is_resolved(profile, id) &&
		    (!mark_name(used, dataset, at->image, at->offset) ||
		     !mark_name(used, dataset, at->image,
				at->offset | OP_LINE_OFFSETS)))
			return false;
	}
	return true;
}

static bool drop_unused_names(struct pp_profile *profile)
{
	OP_AUTO_TABLE struct op_table used =
		OP_TABLE(struct op_location, struct op_location);
	if (!mark_names(&used, profile))
		return false;
	for (uint32_t id = 0; id < profile->dataset.images.count; id++) {
		struct pp_image *image = &profile->dataset.images.items[id];
		size_t kept = 0;
		OP_EACH(saved, &image->saved)
			if (op_table_find(&used,
					  &(struct op_location){ saved->offset,
								 id, 0 }))
				image->saved.items[kept++] = *saved;
		image->saved.count = kept;
	}
	return true;
}

/* Some code as one context ran it: the unit of selection. A table key. */
struct part {
	uint32_t context, image;
};

static bool has_part(const void *parts, uint32_t context, uint32_t image)
{
	return op_table_find(parts, &(struct part){ context, image });
}

static bool add_part(struct op_table *parts, const struct pp_dataset *dataset,
		     uint32_t context, uint32_t location)
{
	struct part part = { context,
			     pp_location_at(dataset, location)->image };
	return op_table_get(parts, &part);
}

static bool find_parts(struct op_table *parts, const struct pp_profile *profile)
{
	OP_EACH(sample, &profile->samples)
		if (!add_part(parts, &profile->dataset, sample->row.context,
			      sample->row.location))
			return false;
	OP_EACH(arc, &profile->arcs)
		if (!add_part(parts, &profile->dataset, arc->context,
			      arc->caller))
			return false;
	/* The times of threads are saved as their applications' parts. */
	for (uint32_t id = 0; id < profile->dataset.contexts.count; id++) {
		const struct pp_context *context =
			pp_context_at(&profile->dataset, id);
		struct part part = { id, context->who.app };
		if (pp_context_is_wait(&profile->dataset, context) &&
		    pp_selects(&profile->selector, id, part.image) &&
		    !op_table_get(parts, &part))
			return false;
	}
	/* And so are the durations of tasks. */
	OP_TABLE_EACH(const struct op_task_row, row, &profile->dataset.tasks) {
		uint32_t id = row->key.context;
		struct part part = {
			id, pp_context_at(&profile->dataset, id)->who.app
		};
		if (pp_selects_program(&profile->selector, id) &&
		    !op_table_get(parts, &part))
			return false;
	}
	return true;
}

static void account_for_the_rest(struct pp_dataset *dataset,
				 const struct op_table *parts)
{
	uint64_t *of = dataset->accounts.of;
	OP_TABLE_EACH(const struct pp_row, row, &dataset->rows) {
		uint32_t image =
			pp_location_at(dataset, row->key.location)->image;
		if (has_part(parts, row->key.context, image) ||
		    pp_context_is_wait(
			    dataset, pp_context_at(dataset, row->key.context)))
			continue;
		const char *path = dataset->images.items[image].record.path;
		uint64_t *from = &of[strcmp(path, OP_NO_MAPPING_NAME)
					     ? OP_ACCOUNT_ATTRIBUTED
					     : OP_ACCOUNT_NO_MAPPING];
		uint64_t count = OP_MIN(*from, row->tally.count);
		*from -= count;
		of[OP_ACCOUNT_FILTERED] += count;
	}
}

/* opannotate tells by a binary's time whether its sources have changed. */
static int date_copies(int session, const struct pp_dataset *dataset)
{
	OP_AUTO_CLOSE int copies =
		op_directory_open(session, OP_COPIES_DIRECTORY);
	OP_EACH(image, &dataset->images) {
		char name[OP_IDENTITY_TEXT_SIZE];
		struct stat status;
		if (!image->copy)
			continue;
		op_identity_text(&image->record.identity, name);
		if (stat(image->copy, &status) < 0 ||
		    utimensat(copies, name,
			      (struct timespec[]){ status.st_atim,
						   status.st_mtim },
			      0) < 0)
			return -1;
	}
	return 0;
}

static int save_session(const struct archiver *archiver,
			const struct pp_dataset *dataset,
			const struct op_table *parts, const char *name,
			struct op_error *err)
{
	OP_AUTO_FREE char *path =
		op_format("%s" SESSIONS STAGE, archiver->path);
	if (!path)
		return op_out_of_memory(err);
	if (op_remove_tree(archiver->sessions, STAGE, err) < 0 ||
	    pp_save(dataset, &(struct pp_save_filter){ has_part, parts }, path,
		    err) < 0)
		return -1;
	OP_AUTO_CLOSE int staged = op_directory_open(archiver->sessions, STAGE);
	if (staged < 0 || date_copies(staged, dataset) < 0)
		return op_fail(err, errno, "cannot write %s", path);
	if (op_file_replace(staged, MARK, "", 0, 0600, err) < 0 ||
	    op_remove_tree(archiver->sessions, name, err) < 0)
		return -1;
	if (renameat(archiver->sessions, STAGE, archiver->sessions, name) < 0)
		return op_fail(err, errno, "cannot rename %s", path);
	return 0;
}

static int open_archive(struct archiver *archiver, struct op_error *err)
{
	if (archiver->sessions >= 0)
		return 0;
	if (op_directory_create(archiver->path, 0700, err) < 0)
		return -1;
	archiver->packer.root = op_directory_open(AT_FDCWD, archiver->path);
	if (archiver->packer.root < 0)
		return op_fail(err, errno, "cannot open %s", archiver->path);
	archiver->sessions =
		pp_archive_open_parent(archiver->packer.root, SESSIONS, err);
	if (archiver->sessions < 0)
		return op_wrap(err, "%s", archiver->path);
	/* Two runs take turns, where the file system has locks. */
	flock(archiver->sessions, LOCK_EX);
	return 0;
}

/* See that nothing but an earlier copy has the place of the session @name. */
static int check_place(struct archiver *archiver, const char *name,
		       struct op_error *err)
{
	OP_AUTO_LIST op_list names = { 0 };
	OP_AUTO_FREE char *mark = op_format("%s/" MARK, name);
	if (!mark)
		return op_out_of_memory(err);
	if (op_directory_list(archiver->sessions, ".", &names, err) < 0)
		return -1;
	bool exists = op_list_has(&names, name);
	if (exists && faccessat(archiver->sessions, mark, F_OK, 0) < 0) {
		op_reject(err,
			  "%s" SESSIONS "%s was not written by this "
			  "oparchive, and is left as it is",
			  archiver->path, name);
		return op_advise(err, "Choose another directory.");
	}
	archiver->packer.may_replace = exists && names.count == 1;
	return 0;
}

static int prepare(struct archiver *archiver, const char *session,
		   struct op_error *err)
{
	const char *name = op_base_name(session);
	OP_AUTO_FREE char *inside = op_format("%s" SESSIONS, archiver->path);
	if (!inside)
		return op_out_of_memory(err);
	if (op_starts_with(session, inside)) {
		op_reject(err, "%s holds the session that is to be archived",
			  archiver->path);
		return op_advise(err, "Choose another directory.");
	}
	if (op_list_has(&archiver->names, name)) {
		op_reject(err, "two sessions are named %s", name);
		return op_advise(err, "Give each an archive of its own.");
	}
	return open_archive(archiver, err) < 0
		       ? -1
		       : check_place(archiver, name, err);
}

static int archive_profile(struct archiver *archiver,
			   struct pp_profile *profile, struct op_error *err)
{
	struct pp_packer *packer = &archiver->packer;
	struct pp_dataset *dataset = &profile->dataset;
	OP_AUTO_FREE char *session =
		op_path_canonical(dataset->sessions.items[0]);
	OP_AUTO_TABLE struct op_table parts =
		OP_TABLE(struct part, struct part);
	if (!session || !find_parts(&parts, profile) ||
	    !drop_unused_names(profile) ||
	    (!archiver->path && !pp_packer_list(packer, session)))
		return op_out_of_memory(err);
	if (archiver->path && prepare(archiver, session, err) < 0)
		return -1;
	if (!op_list_add(&archiver->names, op_base_name(session)))
		return op_out_of_memory(err);
	account_for_the_rest(dataset, &parts);
	hide_excluded(profile, packer->request->spec);
	if ((packer->request->with_sources &&
	     pp_pack_sources(packer, profile, err) < 0) ||
	    pp_pack_binaries(packer, profile, err) < 0)
		return -1;
	return archiver->path ? save_session(archiver, dataset, &parts,
					     op_base_name(session), err)
			      : 0;
}

/* With @name NULL, the specification is taken whole. */
static int archive_session(struct archiver *archiver, char **name,
			   struct op_error *err)
{
	const struct pp_archive_request *request = archiver->packer.request;
	struct pp_spec spec = *request->spec;
	if (name)
		spec.values[PP_TERM_SESSION] = (op_list){ name, 1, 1 };
	struct pp_query query = *request->query;
	query.demangling = PP_DEMANGLE_NONE;
	query.merge = PP_MERGE_ALL;
	query.needs =
		PP_NEED_CALLS | PP_NEED_WAITS | PP_NEED_TASKS | PP_NEED_SLICES;
	if (request->with_sources)
		query.needs |= PP_SOURCES_NEED;
	PP_AUTO_PROFILE struct pp_profile profile = { 0 };
	if (pp_profile_build(&profile, &spec, &query, request->log, err) == 0)
		return archive_profile(archiver, &profile, err);
	/* Of several sessions, some may have nothing that is selected. */
	if (!name || err->code != ENODATA)
		return -1;
	op_warn(request->log,
		"session:%s is left out, as none of its samples "
		"is selected",
		*name);
	return 0;
}

static int choose_path(struct archiver *archiver, const char *directory,
		       struct op_error *err)
{
	if (!*directory)
		return op_reject(err, "the archive's directory has no name");
	if (!(archiver->path = op_path_canonical(directory)))
		return op_fail(err, errno, "cannot use %s", directory);
	/* That would be a way to "/" that does not look like one. */
	if (strstr(archiver->path, "/../") ||
	    op_ends_with(archiver->path, "/.."))
		return op_fail(err, ENOENT, "cannot use %s", directory);
	if (strcmp(archiver->path, "/") != 0)
		return 0;
	return op_reject(err, "an archive in / would lie on top of its "
			      "originals: choose another directory");
}

int pp_archive(const struct pp_archive_request *request, struct op_error *err)
{
	OP_AUTO(release)
	struct archiver archiver = {
		.packer = { .request = request, .root = -1 }, .sessions = -1
	};
	if (request->directory &&
	    choose_path(&archiver, request->directory, err) < 0)
		return -1;
	const op_list *values = request->spec->values;
	if (values[PP_TERM_SESSION].count <= 1)
		return archive_session(&archiver, NULL, err);
	OP_EACH(name, &values[PP_TERM_SESSION])
		if (!op_list_has(&values[PP_TERM_SESSION_EXCLUDE], *name) &&
		    archive_session(&archiver, name, err) < 0)
			return -1;
	return archiver.names.count
		       ? 0
		       : op_reject(
				 err,
				 "no samples match the profile specification");
}
