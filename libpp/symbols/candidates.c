#include "libpp/symbols/candidates.h"

#include "libop/cleanup.h"
#include "libop/file.h"
#include "libpp/symbols/binary.h"

#include <fts.h>

#define DEBUG_DIRECTORY "/usr/lib/debug"
#define KERNEL_NAME "vmlinux"

/* Prefixes for absolute paths; "" is this machine's own root. */
struct roots {
	const char *items[2];
	size_t count;
};

static struct roots roots_of(const struct pp_locator *locator,
			     const struct pp_image *image)
{
	struct roots roots = { 0 };
	const char *root = locator->search ? locator->search->root : NULL;
	if (image->archive)
		roots.items[roots.count++] = image->archive;
	if (root)
		roots.items[roots.count++] = root;
	/*
	 * An archive reports alike on every machine. And with no identity to
	 * check, our file of the same name could pass for the one under --root.
	 */
	if (!image->archive && (!root || image->record.identity.kind))
		roots.items[roots.count++] = "";
	return roots;
}

/* Takes @path, which is NULL if memory ran out. */
static bool add(op_list *paths, char *path)
{
	if (path && OP_APPEND(paths, path))
		return true;
	free(path);
	return false;
}

static int compare_base_names(const void *a, const void *b)
{
	const char *const *left = a, *const *right = b;
	int order = strcmp(op_base_name(*left), op_base_name(*right));
	return order ? order : strcmp(*left, *right);
}

static bool index_directory(op_list *index, char *directory)
{
	char *start[] = { directory, NULL };
	int options = FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT;
	FTS *walk = fts_open(start, options, NULL);
	if (!walk)
		return errno != ENOMEM;
	bool ok = true;
	for (FTSENT *entry; ok && (entry = fts_read(walk));)
		if (entry->fts_info != FTS_D && entry->fts_info != FTS_DP)
			ok = op_list_add(index, entry->fts_path);
	fts_close(walk);
	return ok;
}

static bool build_index(struct pp_locator *locator)
{
	if (locator->indexed || !locator->search)
		return true;
	locator->indexed = true;
	OP_EACH(directory, &locator->search->image_path)
		if (!index_directory(&locator->index, *directory))
			return false;
	OP_SORT(&locator->index, compare_base_names);
	return true;
}

/* Add the files named @name, or all that start with it unless @whole. */
static bool add_indexed(struct pp_locator *locator, const char *name,
			bool whole, op_list *paths)
{
	if (!build_index(locator))
		return false;
	char **files = locator->index.items;
	size_t low = 0, length = strlen(name) + whole;
	for (size_t high = locator->index.count; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (strcmp(op_base_name(files[middle]), name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < locator->index.count &&
	       strncmp(op_base_name(files[low]), name, length) == 0;
	     low++)
		if (!op_list_add(paths, files[low]))
			return false;
	return true;
}

/* The kernel spells a module's dashes as underscores. */
static bool add_module_files(struct pp_locator *locator, const char *name,
			     op_list *paths)
{
	if (!build_index(locator))
		return false;
	OP_EACH(path, &locator->index) {
		const char *file = op_base_name(*path), *rest = name;
		while (*rest &&
		       (*rest == *file || (*rest == '_' && *file == '-')))
			rest++, file++;
		if (!*rest && strcmp(file, ".ko") == 0 &&
		    !op_list_add(paths, *path))
			return false;
	}
	return true;
}

static bool add_by_build_id(const char *root,
			    const struct op_identity *identity, op_list *paths)
{
	char id[OP_IDENTITY_TEXT_SIZE];
	if (identity->kind != OP_IDENTITY_BUILD_ID)
		return true;
	op_identity_text(identity, id);
	return add(paths, op_format("%s%s/.build-id/%.2s/%s.debug", root,
				    DEBUG_DIRECTORY, id, id + 2));
}

static bool add_debug_kernels(const char *root, op_list *paths)
{
	OP_AUTO_FREE char *boot = op_format("%s%s/boot", root, DEBUG_DIRECTORY);
	OP_AUTO_LIST op_list names = { 0 };
	struct op_error err;
	if (!boot)
		return false;
	if (op_directory_list(AT_FDCWD, boot, &names, &err) < 0)
		return err.code != ENOMEM;
	OP_EACH(name, &names)
		if (op_starts_with(*name, KERNEL_NAME) &&
		    !add(paths, op_format("%s/%s", boot, *name)))
			return false;
	return true;
}

bool pp_list_direct_paths(const struct pp_locator *locator,
			  const struct pp_image *image, op_list *paths)
{
	struct roots roots = roots_of(locator, image);
	const char *path = image->record.path;
	bool absolute = path[0] == '/';
	for (size_t i = 0; i < roots.count; i++)
		if ((absolute || roots.items[i][0]) &&
		    !add(paths, op_format("%s%s%s", roots.items[i],
					  absolute ? "" : "/", path)))
			return false;
	return !image->copy || op_list_add(paths, image->copy);
}

bool pp_list_searched_paths(struct pp_locator *locator,
			    const struct pp_image *image, op_list *paths)
{
	const struct op_image *record = &image->record;
	const char *name = op_base_name(record->path);
	if (!add_indexed(locator, name, true, paths))
		return false;
	if (record->kind == OP_IMAGE_MODULE &&
	    !add_module_files(locator, name, paths))
		return false;
	if (!pp_is_kernel_code(record) || !record->identity.kind)
		return true;

	bool kernel = record->kind == OP_IMAGE_KERNEL;
	if (kernel && !add_indexed(locator, KERNEL_NAME, false, paths))
		return false;
	struct roots roots = roots_of(locator, image);
	for (size_t i = 0; i < roots.count; i++)
		if (!add_by_build_id(roots.items[i], &record->identity,
				     paths) ||
		    (kernel && !add_debug_kernels(roots.items[i], paths)))
			return false;
	return true;
}

/* Add @link in the directory of @prefix@path, and in .debug below it. */
static bool add_beside(const char *prefix, const char *path, const char *link,
		       op_list *paths)
{
	int length = (int)(op_base_name(path) - path);
	return add(paths, op_format("%s%.*s%s", prefix, length, path, link)) &&
	       add(paths,
		   op_format("%s%.*s.debug/%s", prefix, length, path, link));
}

static bool add_linked(const char *root, const char *path, const char *link,
		       op_list *paths)
{
	int length = (int)(op_base_name(path) - path);
	return add_beside(root, path, link, paths) &&
	       add(paths, op_format("%s%s%.*s%s", root, DEBUG_DIRECTORY, length,
				    path, link));
}

/* Archives keep a debug file under the name that it was found by. */
static bool add_archived(const char *binary, const struct op_identity *identity,
			 op_list *paths)
{
	char id[OP_IDENTITY_TEXT_SIZE];
	if (identity->kind != OP_IDENTITY_BUILD_ID)
		return true;
	int length = (int)(op_base_name(binary) - binary);
	return add(paths, op_format("%.*s.debug/%s.debug", length, binary,
				    op_identity_text(identity, id) + 2));
}

bool pp_list_debug_paths(struct pp_locator *locator,
			 const struct pp_image *image, const char *binary,
			 const struct op_identity *identity, const char *link,
			 op_list *paths)
{
	struct roots roots = roots_of(locator, image);
	const char *path = image->record.path;
	for (size_t i = 0; i < roots.count; i++)
		if (!add_by_build_id(roots.items[i], identity, paths))
			return false;
	if (image->archive && !add_archived(binary, identity, paths))
		return false;
	if (*link) {
		if (!add_beside("", binary, link, paths) ||
		    !add_indexed(locator, link, true, paths))
			return false;
		for (size_t i = 0; path[0] == '/' && i < roots.count; i++)
			if (!add_linked(roots.items[i], path, link, paths))
				return false;
	}
	/* A copy of the binary that was not stripped serves as well. */
	return pp_list_direct_paths(locator, image, paths) &&
	       pp_list_searched_paths(locator, image, paths);
}

bool pp_list_common_paths(struct pp_locator *locator,
			  const struct pp_image *image, const char *owner,
			  const struct op_identity *identity, const char *link,
			  op_list *paths)
{
	struct roots roots = roots_of(locator, image);
	for (size_t i = 0; i < roots.count; i++)
		if ((link[0] == '/' &&
		     !add(paths, op_format("%s%s", roots.items[i], link))) ||
		    !add_by_build_id(roots.items[i], identity, paths))
			return false;
	/* A relative link counts from the file, not from a symbolic link to it.
	 */
	OP_AUTO_FREE char *real = realpath(owner, NULL);
	const char *name = op_base_name(link);
	return add_beside("", real ? real : owner, link, paths) &&
	       add_beside("", owner, name, paths) &&
	       add_indexed(locator, name, true, paths);
}

bool pp_list_served_paths(struct pp_locator *locator,
			  const struct pp_image *image,
			  enum pp_served_file file,
			  const struct op_identity *identity, op_list *paths)
{
	return image->archive ||
	       pp_server_fetch(&locator->server, file, identity, paths);
}

void pp_locator_free(struct pp_locator *locator)
{
	op_list_free(&locator->index);
	pp_builds_free(&locator->builds);
	pp_server_close(&locator->server);
}
