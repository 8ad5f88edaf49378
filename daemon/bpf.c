#include "daemon/bpf.h"

#include "libop/cleanup.h"
#include "libop/crc.h"

#include <linux/bpf.h>
#include <sys/syscall.h>

/* A program's name holds a hash of its code, so it can stand for an address. */
#define SIZE_BITS 24
#define MAX_FUNCTIONS_OF_PROGRAM 256

const struct op_image opd_bpf_image = { .kind = OP_IMAGE_MODULE,
					.path = "[bpf]" };

static void set_name(struct opd_bpf_function *function, const char *name)
{
	free(function->name);
	function->name = strdup(name);
	function->offset =
		op_crc64(0, name, strlen(name)) >> (SIZE_BITS + 1) << SIZE_BITS;
}

/* Remove what the range covers, and return the index for a function there. */
static size_t clear(opd_bpf_functions *functions, uint64_t start, uint64_t size)
{
	struct opd_bpf_function *items = functions->items;
	const struct opd_bpf_function *floor = OP_FIND_FLOOR(functions, start);
	size_t first = floor ? (size_t)(floor - items) +
				       (start - floor->start >= floor->size)
			     : 0;
	size_t after = first;
	for (; after < functions->count && items[after].start < start + size;
	     after++)
		free(items[after].name);
	if (after > first)
		memmove(items + first, items + after,
			(functions->count - after) * sizeof(*items));
	functions->count -= after - first;
	return first;
}

static struct opd_bpf_function *insert(opd_bpf_functions *functions,
				       uint64_t start, uint64_t size)
{
	size_t index = clear(functions, start, size);
	if (!size || size >> SIZE_BITS || start + size < start ||
	    !OP_RESERVE(functions, functions->count + 1))
		return NULL;
	struct opd_bpf_function *slot = &functions->items[index];
	memmove(slot + 1, slot, (functions->count++ - index) * sizeof(*slot));
	*slot = (struct opd_bpf_function){ .start = start, .size = size };
	return slot;
}

void opd_bpf_set(opd_bpf_functions *functions, uint64_t start, uint64_t size,
		 const char *name)
{
	struct opd_bpf_function *function = NULL;
	if (name)
		function = insert(functions, start, size);
	else
		clear(functions, start, size);
	if (function)
		set_name(function, name);
}

static int call_bpf(int command, union bpf_attr *attr)
{
	return (int)syscall(SYS_bpf, command, attr, sizeof(*attr));
}

static bool list_program(opd_bpf_functions *functions, uint32_t id)
{
	uint64_t starts[MAX_FUNCTIONS_OF_PROGRAM] = { 0 };
	uint32_t sizes[MAX_FUNCTIONS_OF_PROGRAM] = { 0 };
	struct bpf_prog_info info = {
		.nr_jited_ksyms = MAX_FUNCTIONS_OF_PROGRAM,
		.nr_jited_func_lens = MAX_FUNCTIONS_OF_PROGRAM,
		.jited_ksyms = (uintptr_t)starts,
		.jited_func_lens = (uintptr_t)sizes,
	};
	union bpf_attr attr;
	memset(&attr, 0, sizeof(attr));
	attr.prog_id = id;
	OP_AUTO_CLOSE int fd = call_bpf(BPF_PROG_GET_FD_BY_ID, &attr);
	attr.info.bpf_fd = fd;
	attr.info.info_len = sizeof(info);
	attr.info.info = (uintptr_t)&info;
	if (fd < 0 || call_bpf(BPF_OBJ_GET_INFO_BY_FD, &attr) < 0)
		return false;
	bool any = false;
	for (size_t i = 0; i < MAX_FUNCTIONS_OF_PROGRAM && starts[i]; i++) {
		struct opd_bpf_function *known =
			OP_FIND_FLOOR(functions, starts[i]);
		if (!known || known->start != starts[i] ||
		    known->size != sizes[i])
			any |= insert(functions, starts[i], sizes[i]) != NULL;
	}
	return any;
}

bool opd_bpf_list(opd_bpf_functions *functions)
{
	bool any = false;
	union bpf_attr attr;
	memset(&attr, 0, sizeof(attr));
	for (; call_bpf(BPF_PROG_GET_NEXT_ID, &attr) == 0;
	     attr.start_id = attr.next_id)
		any |= list_program(functions, attr.next_id);
	return any;
}

void opd_bpf_name(opd_bpf_functions *functions, uint64_t start,
		  const char *name)
{
	struct opd_bpf_function *function = OP_FIND_FLOOR(functions, start);
	if (function && function->start == start)
		set_name(function, name);
}

const struct opd_bpf_function *opd_bpf_find(const opd_bpf_functions *functions,
					    uint64_t address)
{
	const struct opd_bpf_function *function =
		OP_FIND_FLOOR(functions, address);
	return function && function->name &&
			       address - function->start < function->size
		       ? function
		       : NULL;
}

void opd_bpf_release(opd_bpf_functions *functions)
{
	OP_EACH(function, functions)
		free(function->name);
	op_array_free(functions);
}
