/* Code that the kernel generates and names while it runs: BPF programs, mostly.
 */
#ifndef OPD_BPF_H
#define OPD_BPF_H

#include "libop/array.h"
#include "libop/store/records.h"

struct opd_bpf_function {
	uint64_t start, size;
	uint64_t offset; /* in the image; it depends on the name alone */
	char *name;	 /* NULL until it is known */
};

/** Sorted, and not overlapping. A zeroed one is empty. */
typedef OP_ARRAY(struct opd_bpf_function) opd_bpf_functions;

/** All of them make one image. */
extern const struct op_image opd_bpf_image;

/** Put a function in place of any that it covers; with a NULL @name, none. */
void opd_bpf_set(opd_bpf_functions *functions, uint64_t start, uint64_t size,
		 const char *name);

/**
 * Add the programs that are loaded now, where the kernel lets us ask. True if
 * any is new, and so awaits its name from /proc/kallsyms.
 */
bool opd_bpf_list(opd_bpf_functions *functions);

/** Name the listed function that starts at @start, if there is one. */
void opd_bpf_name(opd_bpf_functions *functions, uint64_t start,
		  const char *name);

/** The named function around @address, or NULL. */
const struct opd_bpf_function *opd_bpf_find(const opd_bpf_functions *functions,
					    uint64_t address);

void opd_bpf_release(opd_bpf_functions *functions);

#endif
