#include "libpp/oprofile/scan.h"

#include "libop/cleanup.h"
#include "libop/file.h"

/* Three paths are nested in one, and each level holds a descriptor. */
#define MAX_DEPTH 512
#define MAX_EVENTS 4096
#define ABI_PATH "../../" PP_ABI_FILE

struct walk {
	struct pp_scan *scan;
	const struct pp_session *session;
	const struct pp_abi *abi; /* NULL if there is none */
	struct op_error *err;
};

static void free_file(struct pp_scanned_file *file)
{
	free(file->path);
	free(file->parts);
	pp_sample_file_free(&file->contents);
}

/* Go on without @path, for the reason in the walk's error. */
static int leave_out(const struct walk *walk, const char *path)
{
	if (walk->err->code == ENOMEM)
		return -1;
	op_warn(walk->session->log, "%s/%s is left out: %s",
		walk->session->path, path, walk->err->message);
	return 0;
}

static int read_file(const struct walk *walk, int dir, const char *path)
{
	const char *name = op_base_name(path);
	/* The hidden ones are left by file managers. */
	if (name[0] == '.' || op_ends_with(name, PP_JIT_SUFFIX))
		return 0;
	OP_AUTO(free_file)
	struct pp_scanned_file file = { .path = strdup(path),
					.parts = strdup(path) };
	if (!file.path || !file.parts)
		return op_out_of_memory(walk->err);
	if (!pp_sample_name_parse(file.parts, &file.name))
		return op_reject(walk->err, "its name is not a sample file's");
	if (file.name.callee.kind) {
		walk->scan->has_arcs = true;
		if (!walk->session->with_stacks)
			return 0;
	}
	if (pp_sample_file_read(&file.contents, dir, name, walk->abi, NULL,
				walk->err) < 0)
		return -1;
	if (!file.contents.counts.count)
		return 0;
	if (!OP_APPEND(&walk->scan->files, file))
		return op_out_of_memory(walk->err);
	file = (struct pp_scanned_file){ 0 };
	return 0;
}

/* By descriptor, as the paths of a moved session may be over PATH_MAX. */
/* NOLINTNEXTLINE(misc-no-recursion): up to MAX_DEPTH */
static int visit(const struct walk *walk, int parent, const char *path,
		 unsigned depth)
{
	OP_AUTO_CLOSE int dir =
		openat(parent, op_base_name(path),
		       O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (dir < 0 && (errno == ENOTDIR || errno == ELOOP))
		return read_file(walk, parent, path);
	if (dir < 0)
		return op_fail(walk->err, errno, "cannot open it");
	if (depth == MAX_DEPTH)
		return op_reject(walk->err, "it is over %d directories deep",
				 MAX_DEPTH);
	OP_AUTO_LIST op_list names = { 0 };
	if (op_directory_list(dir, ".", &names, walk->err) < 0)
		return -1;
	OP_EACH(name, &names) {
		OP_AUTO_FREE char *child = op_format("%s/%s", path, *name);
		if (!child)
			return op_out_of_memory(walk->err);
		if (visit(walk, dir, child, depth + 1) < 0 &&
		    leave_out(walk, child) < 0)
			return -1;
	}
	return 0;
}

static int compare_events(const struct pp_sample_name *a,
			  const struct pp_sample_name *b)
{
	int order = strcmp(a->event, b->event);
	if (!order)
		order = OP_COMPARE(a->count, b->count);
	return order ? order : OP_COMPARE(a->unit_mask, b->unit_mask);
}

static int compare_files(const void *left, const void *right)
{
	const struct pp_scanned_file *a = left, *b = right;
	int order = compare_events(&a->name, &b->name);
	return order ? order : strcmp(a->path, b->path);
}

static size_t count_events(const struct pp_scan *scan)
{
	size_t count = 0;
	OP_EACH(file, &scan->files)
		count += !count || compare_events(&file[-1].name, &file->name);
	return count;
}

int pp_scan_session(struct pp_scan *scan, const struct pp_session *session,
		    struct op_error *err)
{
	static const char *const tops[] = { "{kern}", "{root}" };
	struct walk walk = { scan, session, NULL, err };
	struct pp_abi abi;
	if (pp_abi_read(session->dir, ABI_PATH, &abi, err) == 0)
		walk.abi = &abi;
	else if (err->code != ENOENT && leave_out(&walk, ABI_PATH) < 0)
		return -1;
	for (size_t i = 0; i < OP_COUNT_OF(tops); i++)
		if (visit(&walk, session->dir, tops[i], 0) < 0 &&
		    err->code != ENOENT && leave_out(&walk, tops[i]) < 0)
			return -1;
	OP_SORT(&scan->files, compare_files);
	if (count_events(scan) > MAX_EVENTS)
		return op_reject(err,
				 "%s has over %d events: move the files of "
				 "some to another session",
				 session->path, MAX_EVENTS);
	return 0;
}

void pp_scan_free(struct pp_scan *scan)
{
	OP_EACH(file, &scan->files)
		free_file(file);
	op_array_free(&scan->files);
}
