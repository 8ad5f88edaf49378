#include "libpp/symbols/builds.h"

#include "libpp/symbols/binary.h"

#include <fts.h>
#include <sys/stat.h>

struct pp_build {
	struct op_identity identity;
	char *path;
};

static bool add_file(struct pp_builds *builds, const char *path)
{
	PP_AUTO_ELF_FILE struct pp_elf_file file = { 0 };
	struct op_error ignored;
	if (pp_elf_file_open(&file, path, 0, &ignored) < 0)
		return true;
	struct op_identity identity = op_elf_build_id(&file.elf);
	if (!identity.kind)
		return true;
	struct pp_build *build = OP_PUSH(&builds->files);
	if (build)
		*build = (struct pp_build){ identity, strdup(path) };
	return build && build->path;
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* Not into other mounts: a live root has /proc, where a read may do things. */
static bool add_directory(struct pp_builds *builds, const char *directory)
{
	char *start[] = { (char *)directory, NULL };
	int options = FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_XDEV;
	FTS *walk = fts_open(start, options, compare_names);
	if (!walk)
		return errno != ENOMEM;
	bool ok = true;
	for (FTSENT *entry; ok && (entry = fts_read(walk));)
		if (entry->fts_info == FTS_F && entry->fts_statp->st_size)
			ok = add_file(builds, entry->fts_path);
	fts_close(walk);
	return ok;
}

static bool build_index(struct pp_builds *builds,
			const struct pp_search *search)
{
	builds->indexed = true;
	OP_EACH(directory, &search->image_path)
		if (!add_directory(builds, *directory))
			return false;
	/* This machine's own root is no sysroot, and would take minutes. */
	return !search->root || !search->root[strspn(search->root, "/")] ||
	       add_directory(builds, search->root);
}

bool pp_builds_list(struct pp_builds *builds, const struct pp_search *search,
		    const struct op_identity *identity, op_list *paths)
{
	if (!search || identity->kind != OP_IDENTITY_BUILD_ID)
		return true;
	if (!builds->indexed && !build_index(builds, search))
		return false;
	OP_EACH(file, &builds->files)
		if (op_identity_equal(&file->identity, identity) &&
		    !op_list_add(paths, file->path))
			return false;
	return true;
}

void pp_builds_free(struct pp_builds *builds)
{
	OP_EACH(file, &builds->files)
		free(file->path);
	op_array_free(&builds->files);
}
