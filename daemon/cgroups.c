#include "daemon/cgroups.h"

#include "daemon/mounts.h"
#include "libop/cleanup.h"
#include "libop/clock.h"
#include "libop/file.h"

#include <dirent.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#define MAX_MEMBERSHIP_SIZE 16384
#define MAX_DEPTH 64
#define WALK_INTERVAL OP_SECOND
#define SPARE_CGROUPS 8192

/* The low half of an ID is its directory's inode number, on any machine. */
struct known_id {
	uint32_t id;
	uint32_t number;
};

void opd_cgroups_init(struct opd_cgroups *cgroups)
{
	*cgroups = (struct opd_cgroups){ .ids = OP_TABLE(struct known_id,
							 uint32_t) };
}

void opd_cgroups_release(struct opd_cgroups *cgroups)
{
	op_pool_free(&cgroups->paths);
	op_array_free(&cgroups->labels);
	op_table_free(&cgroups->ids);
	opd_cgroups_init(cgroups);
}

static uint32_t number_of(struct opd_cgroups *cgroups, const char *path)
{
	uint32_t number = op_pool_number(&cgroups->paths,
					 strcmp(path, "/") == 0 ? "" : path);
	return number == OP_NONE ? 0 : number;
}

void opd_cgroups_add(struct opd_cgroups *cgroups, uint64_t id, const char *path)
{
	struct known_id *known = op_table_get(&cgroups->ids, &(uint32_t){ id });
	if (known)
		known->number = number_of(cgroups, path);
}

static bool has_word(const char *list, const char *word)
{
	size_t length = strlen(word);
	for (const char *at = list; (at = strstr(at, word)); at++)
		if ((at == list || at[-1] == ',') &&
		    (!at[length] || at[length] == ','))
			return true;
	return false;
}

/* Takes over @fd, the directory of the cgroup @path. */
// NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_DEPTH
static void walk(struct opd_cgroups *cgroups, int fd, const char *path,
		 unsigned depth)
{
	struct stat status;
	DIR *directory =
		fd < 0 || fstat(fd, &status) < 0 ? NULL : fdopendir(fd);
	if (!directory) {
		op_close_at(&fd);
		return;
	}
	opd_cgroups_add(cgroups, status.st_ino, path);
	for (const struct dirent *entry;
	     depth < MAX_DEPTH && (entry = readdir(directory));) {
		const char *name = entry->d_name;
		if (entry->d_type != DT_DIR || strcmp(name, ".") == 0 ||
		    strcmp(name, "..") == 0)
			continue;
		OP_AUTO_FREE char *below = op_format("%s/%s", path, name);
		if (below && strlen(below) < PATH_MAX)
			walk(cgroups, op_directory_open(fd, name), below,
			     depth + 1);
	}
	closedir(directory);
}

/* The IDs are of the v1 hierarchy that has perf_event, or else of v2's. */
struct hierarchy {
	char *point, *root;
	bool any_v1;
};

static bool note_hierarchy(void *context, const struct opd_mount *mount)
{
	struct hierarchy *best = context;
	bool v1 = strcmp(mount->type, "cgroup") == 0;
	best->any_v1 |= v1;
	if (v1 ? has_word(mount->options, "perf_event")
	       : !best->point && strcmp(mount->type, "cgroup2") == 0) {
		free(best->point);
		free(best->root);
		best->point = strdup(mount->point);
		best->root = strdup(mount->root);
	}
	return false;
}

static void read_ids(struct opd_cgroups *cgroups)
{
	uint64_t now = op_clock(CLOCK_MONOTONIC);
	if (now < cgroups->next_walk)
		return;
	cgroups->next_walk = now + WALK_INTERVAL;
	struct hierarchy best = { 0 };
	opd_mounts_search(0, note_hierarchy, &best);
	if (best.point && best.root)
		walk(cgroups, op_directory_open(AT_FDCWD, best.point),
		     best.root, 0);
	cgroups->ids_suffice = best.point && !best.any_v1;
	if (!cgroups->walked_count)
		cgroups->walked_count = cgroups->ids.count;
	free(best.point);
	free(best.root);
}

/* OP_NONE if it is unknown; then it is not sought again. */
static uint32_t number_by_id(struct opd_cgroups *cgroups, uint32_t id)
{
	struct known_id *known = op_table_find(&cgroups->ids, &id);
	if (!known && (known = op_table_get(&cgroups->ids, &id))) {
		known->number = OP_NONE;
		read_ids(cgroups);
		known = op_table_find(&cgroups->ids, &id);
	}
	return known ? known->number : OP_NONE;
}

const char *opd_cgroups_choose(char *text)
{
	/* After v2's, whose list is empty. */
	static const char *const preferred[] = { "perf_event", "name=systemd",
						 "cpu",	       "cpuacct",
						 "pids",       "memory" };
	const char *best = "";
	size_t best_rank = SIZE_MAX;
	for (char *line; (line = strsep(&text, "\n"));) {
		strsep(&line, ":");
		const char *controllers = strsep(&line, ":");
		if (!line || strcmp(line, "/") == 0)
			continue;
		size_t rank = !!*controllers;
		while (rank && rank <= OP_COUNT_OF(preferred) &&
		       !has_word(controllers, preferred[rank - 1]))
			rank++;
		if (rank < best_rank) {
			best = line;
			best_rank = rank;
		}
	}
	return best;
}

static uint32_t number_by_proc(struct opd_cgroups *cgroups, uint32_t tid)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/%" PRIu32 "/cgroup", tid);
	OP_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	char text[MAX_MEMBERSHIP_SIZE];
	ssize_t size = fd < 0 ? -1 : read(fd, text, sizeof(text));
	if (size <= 0 || text[size - 1] != '\n')
		return 0;
	text[size - 1] = '\0';
	return number_of(cgroups, opd_cgroups_choose(text));
}

void opd_cgroups_place(struct opd_cgroups *cgroups,
		       struct opd_membership *member, uint32_t tid, uint64_t id,
		       uint64_t time, uint64_t next)
{
	uint32_t number = id ? number_by_id(cgroups, id) : OP_NONE;
	if (number != OP_NONE && (number || cgroups->ids_suffice)) {
		*member = (struct opd_membership){ id, UINT64_MAX, number };
		return;
	}
	if (member->due == UINT64_MAX) {
		member->number = 0;
	} else if (number == 0 && time <= member->due) {
		member->id = id;
		return;
	}
	/* A task that is ending seems to be in the root. */
	number = number_by_proc(cgroups, tid);
	*member = (struct opd_membership){ id, next,
					   number ? number : member->number };
}

uint32_t opd_cgroups_store(struct opd_cgroups *cgroups, uint32_t number,
			   const struct opd_recording *recording)
{
	while (cgroups->labels.count <= number)
		if (!OP_PUSH(&cgroups->labels))
			return OP_NONE;
	uint32_t id = op_writer_label(
		recording->writer, op_pool_numbered(&cgroups->paths, number));
	if (id != OP_NONE)
		cgroups->labels.items[number] =
			(struct opd_cgroup_label){ recording->epoch_number,
						   id };
	return id;
}

bool opd_cgroups_sweep(struct opd_cgroups *cgroups)
{
	if (OP_MAX(cgroups->ids.count, cgroups->paths.table.count) <
	    2 * cgroups->walked_count + SPARE_CGROUPS)
		return false;
	opd_cgroups_release(cgroups);
	return true;
}
