/*
 * The running kernel's code: its own text and its modules', with the names
 * from /proc/kallsyms. They are read while recording, since a reboot or a
 * module's unloading moves them.
 */
#ifndef OPD_KERNEL_H
#define OPD_KERNEL_H

#include "daemon/binary.h"
#include "daemon/bpf.h"
#include "libop/pool.h"

#include <stdio.h>

struct opd_kernel_symbol {
	uint64_t address;
	uint32_t name; /* an offset in its part's names */
};

/** The kernel's own text, or a module's. */
struct opd_kernel_part {
	uint64_t start;
	struct op_image image;
	struct opd_image_id stored;
	OP_ARRAY(struct opd_kernel_symbol) symbols; /* sorted */
	struct op_buffer names;
	/** Samples outside these times may be another module's. 0: no limit. */
	uint64_t since, until;
	bool listed, named; /* private */
};

/** A zeroed one is empty. */
struct opd_kernel {
	struct opd_kernel_part core;
	OP_ARRAY(struct opd_kernel_part) modules; /* sorted */
	opd_bpf_functions bpf;
	struct op_pool module_names;
	uint64_t modules_hash;
	const char *vmlinux;
};

/** Describe the kernel, to be called @vmlinux (borrowed) unless that is NULL.
 */
void opd_kernel_init(struct opd_kernel *kernel, const char *vmlinux);

/**
 * Read the names and the modules. Where addresses are hidden from us, all
 * kernel code is one image with no names, OProfile's "no-vmlinux".
 */
void opd_kernel_load(struct opd_kernel *kernel);

/**
 * Catch up with the modules at time @now, and @with_bpf with the programs, and
 * say whether any had changed. A module that has gone is kept, for its samples
 * that are still waiting, until another takes its place.
 */
bool opd_kernel_refresh(struct opd_kernel *kernel, uint64_t now, bool with_bpf);

/** Whether @part is known to have been in its place at @time. */
static inline bool
opd_kernel_part_was_loaded(const struct opd_kernel_part *part, uint64_t time)
{
	return time >= part->since && (!part->until || time < part->until);
}

/** The part that holds @address, or NULL. Valid until the next refresh. */
struct opd_kernel_part *opd_kernel_part(struct opd_kernel *kernel,
					uint64_t address);

/** The function around @address, with its offset in @part. */
bool opd_kernel_symbol(const struct opd_kernel_part *part, uint64_t address,
		       struct op_symbol *symbol);

void opd_kernel_release(struct opd_kernel *kernel);

/** What opd_kernel_load() does, on the text of the two files. For tests. */
void opd_kernel_parse(struct opd_kernel *kernel, FILE *kallsyms, FILE *modules);

#endif
