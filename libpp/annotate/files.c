#include "libpp/annotate/files.h"

#include "libop/cleanup.h"
#include "libop/extent.h"
#include "libop/file.h"

/* The fit of a file that was found by all of its name. */
#define EXACT SIZE_MAX

struct inode {
	uint64_t device, number;
};

/* One way in which debug information writes a file's name. */
struct spelling {
	uintptr_t key;
	const char *recorded;
	uint32_t image, id;
	struct pp_source_file file;
	struct inode inode;
	size_t fit; /* bytes at the end of the name that led to the file */
};

/* A file that was found, and the name that fits it best. */
struct claim {
	struct inode inode;
	size_t fit;
	const char *name; /* NULL if two fit alike */
};

struct finder {
	struct pp_source_files *files;
	const struct pp_profile *profile;
	const struct pp_source_search *search;
	time_t *build_times; /* by image; 0 until it is needed */
	bool out_of_memory;
};

bool pp_source_files_add(struct pp_source_files *files, const char *name,
			 uint32_t image)
{
	if (!files->spellings.key_size)
		files->spellings = OP_TABLE(struct spelling, uintptr_t);
	uintptr_t key = (uintptr_t)name;
	struct spelling *spelling = op_table_get(&files->spellings, &key);
	if (spelling && !spelling->recorded) {
		spelling->recorded = name;
		spelling->image = image;
	}
	return spelling;
}

uint32_t pp_source_files_id(const struct pp_source_files *files,
			    const char *name)
{
	uintptr_t key = (uintptr_t)name;
	const struct spelling *spelling =
		files->spellings.count ? op_table_find(&files->spellings, &key)
				       : NULL;
	return spelling ? spelling->id : OP_NONE;
}

const struct pp_source_file *
pp_source_files_spelling(const struct pp_source_files *files, uint32_t index)
{
	if (index >= files->spellings.count)
		return NULL;
	const struct spelling *spelling = op_table_at(&files->spellings, index);
	return &spelling->file;
}

/* A copy with no empty or "." components, and ".." only at the start. */
static char *simplify(const char *path)
{
	char *copy = malloc(strlen(path) + 2);
	if (!copy)
		return NULL;
	copy[0] = '/';
	char *root = copy + (*path == '/'), *fixed = root, *end = root;
	for (size_t size; *path; path += size + (path[size] == '/')) {
		size = strcspn(path, "/");
		bool up = size == 2 && op_starts_with(path, "..");
		if (up && end > fixed) {
			for (end--; end > fixed && end[-1] != '/';)
				end--;
		} else if (size > 1 || (size && *path != '.')) {
			end = mempcpy(end, path, size);
			*end++ = '/';
			fixed = up ? end : fixed;
		}
	}
	end[end > root ? -1 : 0] = '\0';
	return copy;
}

/* Takes @text, which is NULL if memory ran out. */
static const char *keep(struct finder *finder, char *text)
{
	const char *kept =
		text ? op_pool_add(&finder->files->strings, text) : NULL;
	finder->out_of_memory |= !kept;
	free(text);
	return kept ? kept : "";
}

static time_t build_time(struct finder *finder, uint32_t image)
{
	const char *path = finder->profile->names.binaries[image].path;
	struct stat status;
	if (!finder->build_times[image] && path && stat(path, &status) == 0)
		finder->build_times[image] = status.st_mtime;
	return finder->build_times[image];
}

/* Whether @name, in @directory unless that is "", is a file to read. */
static bool try_path(struct finder *finder, struct spelling *spelling,
		     const char *directory, const char *name, size_t fit)
{
	bool slash = *directory && !op_ends_with(directory, "/");
	OP_AUTO_FREE char *path =
		op_format("%s%s%s", directory, slash ? "/" : "",
			  name + (*directory && *name == '/'));
	finder->out_of_memory |= !path;
	struct stat status;
	OP_AUTO_CLOSE int fd =
		path ? op_file_open_regular(AT_FDCWD, path, &status) : -1;
	struct pp_source_file *file = &spelling->file;
	if (fd < 0) {
		if (errno == EINVAL || errno == EISDIR)
			file->trouble = "is not a regular file";
		else if (errno == EACCES)
			file->trouble = "may not be read";
		return false;
	}
	if ((uint64_t)status.st_size > PP_MAX_SOURCE_SIZE) {
		file->trouble = "is over the limit of 256 MiB";
		return false;
	}
	time_t built = build_time(finder, spelling->image);
	file->path = keep(finder, OP_TAKE(path));
	/* Reproducible builds set a time of 0 or 1, which says nothing. */
	file->newer = built > 1 && status.st_mtime > built;
	file->guessed = fit != EXACT;
	file->mode = status.st_mode;
	spelling->inode = (struct inode){ status.st_dev, status.st_ino };
	spelling->fit = fit;
	return true;
}

static bool try_search_dirs(struct finder *finder, struct spelling *spelling,
			    const char *name, size_t fit)
{
	OP_EACH(directory, &finder->search->search_dirs)
		if (try_path(finder, spelling, *directory, name, fit))
			return true;
	return false;
}

static bool try_base_dirs(struct finder *finder, struct spelling *spelling)
{
	const char *name = spelling->file.name;
	OP_EACH(directory, &finder->search->base_dirs) {
		OP_AUTO_FREE char *base = simplify(*directory);
		finder->out_of_memory |= !base;
		if (!base || !op_starts_with(name, base))
			continue;
		const char *rest = name + strlen(base);
		if ((*rest == '/' || strcmp(base, "/") == 0) &&
		    try_search_dirs(finder, spelling, rest, EXACT))
			return true;
	}
	return false;
}

static bool try_recorded_path(struct finder *finder, struct spelling *spelling)
{
	const struct pp_profile *profile = finder->profile;
	const char *roots[] = {
		profile->dataset.images.items[spelling->image].archive,
		profile->query->search.root,
		"",
	};
	/* With links, ".." may lead elsewhere than the simple name says. */
	const char *names[] = { spelling->recorded, spelling->file.name };
	for (size_t i = 0; i < OP_COUNT_OF(roots); i++)
		for (size_t j = 0; roots[i] && j < OP_COUNT_OF(names); j++)
			if (try_path(finder, spelling, roots[i], names[j],
				     EXACT))
				return true;
	return false;
}

static void find_file(struct finder *finder, struct spelling *spelling)
{
	const char *name = keep(finder, simplify(spelling->recorded));
	spelling->file = (struct pp_source_file){ .name = name,
						  .trouble = "was not found",
						  .image = spelling->image };
	if (try_base_dirs(finder, spelling) ||
	    try_recorded_path(finder, spelling) ||
	    try_search_dirs(finder, spelling, name, EXACT))
		return;
	for (const char *tail = name; *tail && (tail = strchr(tail + 1, '/'));)
		if (try_search_dirs(finder, spelling, tail, strlen(tail)))
			return;
}

static bool stake_claim(struct op_table *claims,
			const struct spelling *spelling)
{
	struct claim *claim = op_table_get(claims, &spelling->inode);
	if (claim && spelling->fit > claim->fit)
		*claim = (struct claim){ spelling->inode, spelling->fit,
					 spelling->file.name };
	else if (claim && spelling->fit == claim->fit &&
		 spelling->file.name != claim->name)
		claim->name = NULL;
	return claim;
}

/* a/util.c and b/util.c must not both be shown on the one util.c at hand. */
static void settle_claim(const struct op_table *claims,
			 struct spelling *spelling)
{
	const struct claim *claim = op_table_find(claims, &spelling->inode);
	if (spelling->fit == EXACT || claim->name == spelling->file.name)
		return;
	spelling->file = (struct pp_source_file){
		.name = spelling->file.name,
		.trouble = "cannot be told from another file of that name",
	};
}

static bool assign_id(struct pp_source_files *files, struct op_table *ids,
		      struct spelling *spelling)
{
	const struct inode missing = { UINT64_MAX,
				       (uintptr_t)spelling->file.name };
	spelling->id = op_table_intern(
		ids, spelling->file.path ? &spelling->inode : &missing);
	if (spelling->id == files->count)
		return OP_APPEND(files, spelling->file);
	if (spelling->id != OP_NONE)
		files->items[spelling->id].newer |= spelling->file.newer;
	return spelling->id != OP_NONE;
}

bool pp_source_files_locate(struct pp_source_files *files,
			    const struct pp_profile *profile,
			    const struct pp_source_search *search)
{
	OP_AUTO_FREE time_t *build_times =
		calloc(profile->dataset.images.count + 1, sizeof(time_t));
	struct finder finder = { files, profile, search, build_times, false };
	OP_AUTO_TABLE struct op_table claims =
		OP_TABLE(struct claim, struct inode);
	OP_AUTO_TABLE struct op_table ids =
		OP_TABLE(struct inode, struct inode);
	if (!build_times)
		return false;
	OP_TABLE_EACH(struct spelling, spelling, &files->spellings) {
		find_file(&finder, spelling);
		if (spelling->file.path && !stake_claim(&claims, spelling))
			return false;
	}
	OP_TABLE_EACH(struct spelling, spelling, &files->spellings) {
		if (spelling->file.path)
			settle_claim(&claims, spelling);
		if (!assign_id(files, &ids, spelling))
			return false;
	}
	return !finder.out_of_memory;
}

void pp_source_files_free(struct pp_source_files *files)
{
	free(files->items);
	op_table_free(&files->spellings);
	op_pool_free(&files->strings);
}

/* Whether @user, going by owners' and others' bits alone, can read @path. */
static bool is_open_to(uid_t user, const char *path)
{
	OP_AUTO_FREE char *real = realpath(path, NULL);
	for (mode_t bit = S_IROTH; real && *real; bit = S_IXOTH) {
		struct stat status;
		if (stat(real, &status) < 0 ||
		    !(status.st_uid == user || status.st_mode & bit))
			return false;
		*strrchr(real, '/') = '\0';
	}
	return real != NULL;
}

bool pp_source_may_be_sent(const struct pp_profile *profile, uint32_t image,
			   const char *source)
{
	const char *binary = profile->names.binaries[image].path;
	const char *copy = profile->dataset.images.items[image].copy;
	struct stat status;
	/* JIT code has no owner, and root's session has everyone's programs. */
	if (!binary || stat(binary, &status) < 0 ||
	    (!status.st_uid && copy && strcmp(binary, copy) == 0))
		return is_open_to((uid_t)-1, source);
	return !status.st_uid || status.st_uid == geteuid() ||
	       is_open_to(status.st_uid, source);
}

/* GCC and Clang end a line at a lone CR too. In UTF-16 a NUL follows it. */
static bool ends_line(const uint8_t *bytes, size_t left)
{
	return left == 1 || bytes[0] == '\n' ||
	       (bytes[0] == '\r' && bytes[1] != '\n' && bytes[1] != '\0');
}

static bool cut_lines(struct pp_source_text *text)
{
	const uint8_t *bytes = text->bytes.bytes;
	for (size_t i = 0, size = text->bytes.size; i < size; i++)
		if (ends_line(bytes + i, size - i) &&
		    !OP_APPEND(&text->ends, i + 1))
			return false;
	return true;
}

int pp_source_text_read(struct pp_source_text *text,
			const struct pp_source_file *file, struct op_error *err)
{
	if (!file->path)
		return 0;
	struct stat status;
	OP_AUTO_CLOSE int fd =
		op_file_open_regular(AT_FDCWD, file->path, &status);
	if (fd < 0)
		return op_fail(err, errno, "cannot read %s", file->path);
	/* By its size, so that nothing is drawn from a stream in /proc. */
	struct op_extent extent = op_extent_of_file(
		fd, OP_MIN((uint64_t)status.st_size, PP_MAX_SOURCE_SIZE));
	if (extent.size &&
	    !op_extent_load(&extent, 0, extent.size, &text->bytes))
		return op_fail(err, errno, "cannot read %s", file->path);
	return cut_lines(text) ? 0 : op_out_of_memory(err);
}

struct pp_source_line pp_source_line_at(const struct pp_source_text *text,
					uint32_t number)
{
	uint32_t start = number > 1 ? text->ends.items[number - 2] : 0;
	struct pp_source_line line = {
		.text = (const char *)text->bytes.bytes + start,
		.size = text->ends.items[number - 1] - start,
	};
	line.size -= line.text[line.size - 1] == '\n';
	line.carriage_return = line.size && line.text[line.size - 1] == '\r';
	line.size -= line.carriage_return;
	return line;
}

void pp_source_text_free(struct pp_source_text *text)
{
	op_buffer_free(&text->bytes);
	op_array_free(&text->ends);
}
