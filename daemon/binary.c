#include "daemon/binary.h"

#include "daemon/fetch.h"
#include "daemon/mounts.h"
#include "libop/cleanup.h"
#include "libop/clock.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/auxv.h>

#define MAX_VDSO_SIZE ((size_t)1 << 20)
/* Past this, all cached unwind rules are dropped and read again as needed. */
#define MAX_RULES_MEMORY ((size_t)16 << 20)

struct version_key {
	struct opd_inode inode;
	uint64_t path_hash;
};

struct version {
	struct version_key key;
	struct opd_binary *binary;
};

void opd_binaries_init(struct opd_binaries *binaries)
{
	struct stat root;
	*binaries = (struct opd_binaries){
		.current = OP_TABLE(struct version, struct version_key),
		.root_device = stat("/", &root) == 0 ? root.st_dev : 0,
	};
}

static void destroy(struct opd_binary *binary)
{
	opd_unwind_table_destroy(binary->rules);
	opd_jit_destroy(binary->jit);
	op_elf_close(&binary->elf);
	op_buffer_free(&binary->memory);
	op_close_at(&binary->fd);
	free((char *)binary->image.path);
	free(binary);
}

void opd_binaries_release(struct opd_binaries *binaries)
{
	OP_EACH(binary, &binaries->all)
		destroy(*binary);
	op_array_free(&binaries->all);
	op_table_free(&binaries->current);
}

static struct opd_binary *create(struct opd_binaries *binaries,
				 enum op_image_kind kind, const char *path)
{
	OP_AUTO_FREE struct opd_binary *binary = calloc(1, sizeof(*binary));
	OP_AUTO_FREE char *copy = strdup(path);
	if (!binary || !copy || !OP_APPEND(&binaries->all, binary))
		return NULL;
	binary->image =
		(struct op_image){ .kind = kind, .path = OP_TAKE(copy) };
	binary->fd = -1;
	return OP_TAKE(binary);
}

/* The change time, unlike mtime, cannot be set back by `cp -p` or `touch`. */
static bool untouched(const struct stat *before, const struct stat *now)
{
	return before->st_size == now->st_size &&
	       op_nanoseconds(before->st_ctim) == op_nanoseconds(now->st_ctim);
}

static bool is_identified(const struct opd_binary *binary)
{
	uint8_t kind = binary->image.identity.kind;
	return kind != OP_IDENTITY_NONE && kind != OP_IDENTITY_UNREAD;
}

static bool has_identity(int fd, const struct stat *status,
			 const struct op_identity *identity)
{
	OP_AUTO_ELF struct op_elf elf;
	struct op_error ignored;
	if (op_elf_open(&elf, op_extent_of_file(fd, status->st_size),
			&ignored) < 0)
		return false;
	struct op_identity found = op_elf_identity(&elf);
	return op_identity_equal(&found, identity);
}

/* Whether the open file still has the code that @binary stands for. */
static bool is_same_version(const struct opd_binary *binary, int fd,
			    const struct stat *status)
{
	if (untouched(&binary->status, status))
		return true;
	if (is_identified(binary))
		return has_identity(fd, status, &binary->image.identity);
	/* Renaming and unlinking move the change time alone. */
	return binary->status.st_size == status->st_size &&
	       op_nanoseconds(binary->status.st_mtim) ==
		       op_nanoseconds(status->st_mtim);
}

/* Whether the file was rewritten, or its inode reused, after it was mapped. */
static bool written_since(const struct stat *status, uint64_t time)
{
	return op_is_stamped_since(status->st_mtim, time) &&
	       op_is_stamped_since(status->st_ctim, time);
}

/* Whether the open file's own path, for us, is the one that it is stored under.
 */
static bool is_at_its_path(const struct opd_binary *binary)
{
	char path[PATH_MAX];
	opd_path_of(binary->fd, path, sizeof(path));
	return strcmp(path, binary->image.path) == 0;
}

/* Whether a report would find this build under its path. */
static bool is_findable(struct opd_binary *binary)
{
	if (binary->image.kind != OP_IMAGE_FILE)
		return false;
	if (binary->by_path && is_at_its_path(binary))
		return true;
	struct stat status;
	OP_AUTO_CLOSE int fd = opd_untrusted_open(binary->image.path, &status);
	if (fd < 0)
		return false;
	/* Another namespace's mount can have a path just like ours. */
	binary->by_path = opd_is_same_file(&status, &binary->status);
	return binary->by_path ||
	       has_identity(fd, &status, &binary->image.identity);
}

/* A file in a chroot or a bind mount goes by the path that we have for it. */
static void seek_outer_path(struct opd_binary *binary)
{
	char seen[PATH_MAX];
	opd_path_of(binary->fd, seen, sizeof(seen));
	char *path = opd_path_leads_to(seen, &binary->status)
			     ? strdup(seen)
			     : opd_mounts_outer_path(binary->site.tid, seen,
						     &binary->status);
	if (!path)
		return;
	free((char *)binary->image.path);
	binary->image.path = path;
	binary->stored.epoch_number = 0;
}

static void adopt(struct opd_binary *binary, int fd, const struct stat *status)
{
	binary->fd = fd;
	binary->status = *status;
	struct op_extent extent = op_extent_of_file(fd, status->st_size);
	struct op_error ignored;
	if (binary->seen) {
		binary->elf.extent = extent;
		binary->is_elf = binary->elf.segments.count;
		return;
	}
	binary->seen = true;
	binary->is_elf = op_elf_open(&binary->elf, extent, &ignored) == 0;
	/* Hashing a file without a build ID can wait for its first sample. */
	if (binary->is_elf)
		binary->image.identity = op_elf_build_id(&binary->elf);
	if (binary->is_elf && !binary->by_path && status->st_nlink &&
	    binary->site.tid && !opd_path_leads_to(binary->image.path, status))
		seek_outer_path(binary);
}

static int open_file(struct opd_binary *binary, const struct opd_site *site,
		     struct stat *status)
{
	return opd_mapped_file_find(binary->image.path, &binary->inode, site,
				    status, &binary->by_path);
}

/* Whether a new mapping of @binary's inode is of this version; holds it open.
 */
static bool serves(struct opd_binary *binary, const struct opd_site *site,
		   uint64_t time)
{
	struct stat status;
	OP_AUTO_CLOSE int fd = -1;
	binary->in_use = true;
	binary->site = *site;
	if (binary->fd >= 0)
		return fstat(binary->fd, &status) == 0 &&
		       (written_since(&status, time) ||
			is_same_version(binary, binary->fd, &status));
	fd = open_file(binary, site, &status);
	if (fd < 0)
		return true;
	if (written_since(&status, time)) {
		/* What was mapped is gone: nothing may be taken for it. */
		binary->seen = true;
		return true;
	}
	if (binary->seen && !is_same_version(binary, fd, &status))
		return false;
	adopt(binary, op_take_fd(&fd), &status);
	return true;
}

struct opd_binary *opd_binaries_file(struct opd_binaries *binaries,
				     const char *path,
				     const struct opd_inode *inode,
				     const struct opd_site *site, uint64_t time)
{
	struct version_key key = { *inode, op_hash(path, strlen(path)) };
	struct version *version = op_table_get(&binaries->current, &key);
	if (!version)
		return NULL;
	if (version->binary && (!time || serves(version->binary, site, time)))
		return version->binary;
	version->binary = create(binaries, OP_IMAGE_FILE, path);
	if (!version->binary)
		return NULL;
	version->binary->inode = *inode;
	version->binary->path_hash = key.path_hash;
	if (time)
		serves(version->binary, site, time);
	return version->binary;
}

static bool is_wide(const struct opd_site *site)
{
	return site->start > UINT32_MAX;
}

struct opd_binary *opd_binaries_vdso(struct opd_binaries *binaries,
				     const struct opd_site *site)
{
	struct opd_binary **vdso = &binaries->vdso[is_wide(site)];
	if (!*vdso && (*vdso = create(binaries, OP_IMAGE_VDSO, "[vdso]")))
		(*vdso)->references = 1;
	return *vdso;
}

struct opd_binary *opd_binaries_anonymous(struct opd_binaries *binaries,
					  uint32_t tgid, uint64_t born)
{
	struct opd_binary *binary =
		create(binaries, OP_IMAGE_ANONYMOUS, "anon");
	if (!binary)
		return NULL;
	binary->image.tgid = tgid;
	binary->image.mtime = op_clock(CLOCK_MONOTONIC);
	binary->born = born ? born : binary->image.mtime;
	return binary;
}

struct opd_jit *opd_binary_jit(struct opd_binaries *binaries,
			       struct opd_binary *binary, uint32_t tid)
{
	if (!binary->jit)
		binary->jit = opd_jit_create(&binary->image, tid, binary->born,
					     &binaries->jit_budget);
	return binary->jit;
}

/* Our own vDSO serves every process of our word size, living or not. */
static void load_vdso(struct opd_binary *binary, const struct opd_site *site)
{
	bool like_ours = is_wide(site) == (sizeof(void *) == 8);
	char path[32] = "/proc/self/mem";
	if (!like_ours)
		snprintf(path, sizeof(path), "/proc/%" PRIu32 "/mem",
			 site->tid);
	uint64_t start = like_ours ? getauxval(AT_SYSINFO_EHDR) : site->start;
	uint64_t size = OP_MIN(site->end - site->start, MAX_VDSO_SIZE);
	OP_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct op_extent mapping = { .fd = fd, .start = start, .size = size };
	struct op_error ignored;
	op_elf_close(&binary->elf);
	binary->is_elf =
		fd >= 0 && op_extent_load(&mapping, 0, size, &binary->memory) &&
		op_elf_open(&binary->elf,
			    op_extent_of_memory(binary->memory.bytes, size),
			    &ignored) == 0;
}

static void reopen(struct opd_binary *binary, const struct opd_site *site)
{
	struct stat status;
	OP_AUTO_CLOSE int fd = open_file(binary, site, &status);
	if (fd < 0 && !binary->fetched &&
	    opd_device_may_block(binary->inode.device, site->tid)) {
		binary->fetched = true;
		fd = opd_fetch(binary->image.path, &binary->inode, site,
			       &status);
	}
	if (fd >= 0 && (!binary->seen || is_same_version(binary, fd, &status)))
		adopt(binary, op_take_fd(&fd), &status);
}

void opd_binary_introduce(struct opd_binary *binary,
			  const struct opd_site *site)
{
	binary->introduced = binary->in_use = true;
	if (site->end || !binary->site.tid)
		binary->site = *site;
	if (binary->image.kind == OP_IMAGE_VDSO && !binary->is_elf)
		load_vdso(binary, site);
	if (binary->image.kind == OP_IMAGE_FILE && binary->fd < 0)
		reopen(binary, site);
	if (is_identified(binary))
		return;
	if (binary->is_elf)
		binary->image.identity = op_elf_identity(&binary->elf);
	/* Whatever a report finds at that path may be another file. */
	if (!binary->image.identity.kind &&
	    binary->image.kind == OP_IMAGE_FILE && site->tid)
		binary->image.identity =
			op_identity_make(OP_IDENTITY_UNREAD, "", 1);
	/* It may have been stored before its identity was known. */
	binary->stored.epoch_number = 0;
}

/* Mapping a file takes the right to read it, or else to execute it. */
static bool could_be_read(const struct stat *status)
{
	mode_t readable =
		(status->st_mode & (S_IRUSR | S_IRGRP | S_IROTH)) >> 2;
	return geteuid() != 0 ||
	       !(status->st_mode & (S_IXUSR | S_IXGRP | S_IXOTH) & ~readable);
}

static void save_if_vanishing(struct opd_binary *binary,
			      struct opd_recording *recording)
{
	uint32_t session = recording->session_number;
	if (binary->sampled_in != session || binary->copied_in == session ||
	    !binary->is_elf || !is_identified(binary) || is_findable(binary))
		return;
	struct stat status;
	if (binary->fd >= 0 &&
	    (fstat(binary->fd, &status) < 0 || !could_be_read(&status) ||
	     !is_same_version(binary, binary->fd, &status)))
		return;
	if (opd_recording_keep(recording, &binary->image.identity,
			       binary->image.path, &binary->elf.extent))
		binary->copied_in = session;
}

void opd_binary_prepare(struct opd_binary *binary, const struct opd_site *site,
			struct opd_recording *recording)
{
	bool first = binary->sampled_in != recording->session_number;
	opd_binary_introduce(binary, site);
	binary->ready = true;
	binary->sampled_in = recording->session_number;
	if (first && binary->image.kind == OP_IMAGE_FILE)
		save_if_vanishing(binary, recording);
}

struct opd_unwind_table *opd_binary_rules(struct opd_binary *binary)
{
	if (!binary->is_elf)
		return NULL;
	if (!binary->rules)
		binary->rules = opd_unwind_table_create(&binary->elf);
	return binary->rules;
}

/*
 * An idle library may yet be upgraded, and its last user restarted, before we
 * look again. So it stays open if its file system is busy without us.
 */
static bool stays_open(const struct opd_binaries *binaries,
		       const struct opd_binary *binary, uint32_t session)
{
	struct stat status;
	if (binary->fd < 0 ||
	    (binary->copied_in == session && !binary->fetched))
		return false;
	return (binary->status.st_dev == binaries->root_device &&
		fstat(binary->fd, &status) == 0 && status.st_nlink) ||
	       opd_site_is_mapped(&binary->site);
}

static void close_file(struct opd_binary *binary)
{
	if (binary->image.kind != OP_IMAGE_FILE)
		return;
	binary->fetched &= binary->fd < 0; /* a failure is not repeated */
	op_close_at(&binary->fd);
	binary->elf.extent.fd = -1;
	binary->is_elf = false;
}

static void forget(struct opd_binaries *binaries, struct opd_binary *binary)
{
	struct version_key key = { binary->inode, binary->path_hash };
	uint32_t index = op_table_index(&binaries->current, &key);
	const struct version *version =
		index == OP_NONE ? NULL
				 : op_table_at(&binaries->current, index);
	if (version && version->binary == binary)
		op_table_remove(&binaries->current, index);
	destroy(binary);
}

static void bound_rules(struct opd_binaries *binaries)
{
	size_t memory = 0;
	OP_EACH(binary, &binaries->all)
		if ((*binary)->rules)
			memory += opd_unwind_table_memory((*binary)->rules);
	if (memory <= MAX_RULES_MEMORY)
		return;
	OP_EACH(binary, &binaries->all)
		opd_unwind_table_destroy(OP_TAKE((*binary)->rules));
}

void opd_binaries_sweep(struct opd_binaries *binaries,
			struct opd_recording *recording)
{
	size_t kept = 0;
	for (size_t i = 0; i < binaries->all.count; i++) {
		struct opd_binary *binary = binaries->all.items[i];
		save_if_vanishing(binary, recording);
		if (binary->jit && !binary->references)
			opd_jit_end(binary->jit);
		if (binary->jit)
			opd_jit_name_late(binary->jit, recording);
		if (!binary->in_use && !binary->references) {
			forget(binaries, binary);
			continue;
		}
		if (!binary->in_use &&
		    !stays_open(binaries, binary, recording->session_number))
			close_file(binary);
		binary->in_use = binary->ready = false;
		binaries->all.items[kept++] = binary;
	}
	binaries->all.count = kept;
	bound_rules(binaries);
}
