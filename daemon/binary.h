/*
 * The code that processes map: one object for each version of a file, shared
 * by all its mappings. A file is held open from when it is mapped or sampled
 * until a flush has passed without either, so that it can be identified,
 * unwound and, if it is deleted meanwhile, copied into the session. It stays
 * open beyond that only where that keeps no file system from being unmounted.
 */
#ifndef OPD_BINARY_H
#define OPD_BINARY_H

#include "daemon/jit/jit.h"
#include "daemon/mapped_file.h"
#include "daemon/recording.h"
#include "daemon/unwind/unwind.h"
#include "libop/table.h"

/** An image's ID in the writer, and what else holds for one epoch. */
struct opd_image_id {
	uint32_t epoch_number; /* of the recording; 0: never assigned */
	uint32_t id;
	bool wanted; /* by the image filter */
};

struct opd_binary {
	struct op_image image; /* owns the path */
	struct opd_image_id stored;
	uint32_t references; /* once 0, a sweep may free it */
	bool ready;	     /* opd_binary_prepare() has nothing to do */
	bool introduced;     /* nor has opd_binary_introduce() */
	bool is_elf;	     /* `elf` can be read now */
	struct op_elf elf;
	struct opd_jit
		*jit; /* of anonymous code, once opd_binary_jit() is called */

	/* Private. */
	struct opd_unwind_table *rules;
	struct op_buffer memory; /* a vDSO's contents */
	struct opd_inode inode;
	uint64_t path_hash;   /* of the path that the kernel gave */
	struct opd_site site; /* where it was last met */
	uint64_t born; /* when an anonymous one's process was known to run */
	struct stat status; /* when it was first opened */
	int fd;
	bool by_path; /* the open file has been found at the image's path */
	bool fetched; /* it is on FUSE, and that was tried */
	bool seen;    /* `status` is set */
	bool in_use;  /* mapped or sampled since the last sweep */
	uint32_t sampled_in, copied_in; /* session numbers */
};

struct opd_binaries {
	OP_ARRAY(struct opd_binary *) all;
	struct op_table current;    /* by inode and path: the newest version */
	struct opd_binary *vdso[2]; /* for 32-bit and 64-bit processes */
	struct opd_jit_budget jit_budget;
	uint64_t root_device;
};

void opd_binaries_init(struct opd_binaries *binaries);
void opd_binaries_release(struct opd_binaries *binaries);

/*
 * These three give a binary that lasts until the next sweep, and for as long
 * as its `references` are not 0. NULL when memory runs out.
 */

/**
 * The file that was mapped at @site. @time is when, by CLOCK_MONOTONIC, and has
 * it opened now; 0 is for an old mapping, whose file can wait for a sample.
 */
struct opd_binary *opd_binaries_file(struct opd_binaries *binaries,
				     const char *path,
				     const struct opd_inode *inode,
				     const struct opd_site *site,
				     uint64_t time);
struct opd_binary *opd_binaries_vdso(struct opd_binaries *binaries,
				     const struct opd_site *site);
/** A new one, for all the anonymous code of a process that began by @born. */
struct opd_binary *opd_binaries_anonymous(struct opd_binaries *binaries,
					  uint32_t tgid, uint64_t born);

/** The names of an anonymous binary, whose process has the thread @tid; or
 * NULL. */
struct opd_jit *opd_binary_jit(struct opd_binaries *binaries,
			       struct opd_binary *binary, uint32_t tid);

/** Open and identify @binary, as far as possible, as the program at @site. */
void opd_binary_introduce(struct opd_binary *binary,
			  const struct opd_site *site);

/** Likewise for a sample at @site, and keep it if no report could find it. */
void opd_binary_prepare(struct opd_binary *binary, const struct opd_site *site,
			struct opd_recording *recording);

/** A prepared binary's unwind rules; NULL if it cannot be read. */
struct opd_unwind_table *opd_binary_rules(struct opd_binary *binary);

/** Whether it has been read, and found not to be ELF. */
static inline bool opd_binary_is_data(const struct opd_binary *binary)
{
	return binary->fd >= 0 && !binary->is_elf;
}

/** Whether a prepared binary is a JIT's: memory, or a file that is not ELF. */
static inline bool opd_binary_is_generated(const struct opd_binary *binary)
{
	return binary->image.kind == OP_IMAGE_ANONYMOUS ||
	       opd_binary_is_data(binary);
}

/** Before a flush: save what is vanishing, close and free what is idle. */
void opd_binaries_sweep(struct opd_binaries *binaries,
			struct opd_recording *recording);

#endif
