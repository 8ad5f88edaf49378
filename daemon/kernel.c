#include "daemon/kernel.h"

#include "libop/cleanup.h"
#include "libop/file.h"

#include <inttypes.h>

#define MAX_NOTES_SIZE 65536
/* The last function of a module ends no later than its page. */
#define TEXT_ALIGNMENT 4096

static struct op_identity read_build_id(const char *path)
{
	OP_AUTO_BUFFER struct op_buffer notes = { .big_endian =
							  OP_HOST_BIG_ENDIAN };
	struct op_error ignored;
	if (!path ||
	    op_file_read(AT_FDCWD, path, MAX_NOTES_SIZE, &notes, &ignored) < 0)
		return (struct op_identity){ 0 };
	return op_elf_notes_build_id(op_buffer_cursor(&notes), 4);
}

void opd_kernel_init(struct opd_kernel *kernel, const char *vmlinux)
{
	*kernel = (struct opd_kernel){
		.core.image = { .kind = OP_IMAGE_KERNEL,
				.path = "no-vmlinux",
				.end = UINT64_MAX },
		.vmlinux = vmlinux,
	};
}

/* All but the BPF programs, which the kernel's records keep up to date. */
static void forget_names(struct opd_kernel *kernel)
{
	op_array_free(&kernel->core.symbols);
	OP_EACH(module, &kernel->modules)
		op_array_free(&module->symbols);
	op_array_free(&kernel->modules);
	op_buffer_free(&kernel->names);
	op_pool_free(&kernel->module_names);
	opd_bpf_functions bpf = kernel->bpf;
	opd_kernel_init(kernel, kernel->vmlinux);
	kernel->bpf = bpf;
}

void opd_kernel_release(struct opd_kernel *kernel)
{
	forget_names(kernel);
	opd_bpf_release(&kernel->bpf);
}

/* Returns a hash of which modules lie where; adds them to @kernel if given. */
static uint64_t parse_modules(struct opd_kernel *kernel, FILE *modules)
{
	uint64_t hash = 0;
	OP_AUTO_FREE char *line = NULL;
	size_t line_size = 0;
	while (modules && getline(&line, &line_size, modules) > 0) {
		char name[128];
		uint64_t size, start;
		if (sscanf(line, "%127s %" SCNu64 " %*s %*s %*s %" SCNx64, name,
			   &size, &start) != 3 ||
		    !start)
			continue;
		hash += op_hash(name, strlen(name)) * (start | 1) + size;
		if (!kernel)
			continue;
		OP_AUTO_FREE char *notes = op_format(
			"/sys/module/%s/notes/.note.gnu.build-id", name);
		struct opd_kernel_part module = {
			.start = start,
			.image = { .kind = OP_IMAGE_MODULE,
				   .path = op_pool_add(&kernel->module_names,
						       name),
				   .identity = read_build_id(notes),
				   .start = start,
				   .end = start + size },
		};
		if (!module.image.path || !OP_APPEND(&kernel->modules, module))
			break;
	}
	return hash;
}

/* Text, leaving out the padding before functions and ARM's mapping symbols. */
static bool is_function(char type, const char *name)
{
	return type && strchr("tTwW", type) && name[0] != '$' &&
	       !op_starts_with(name, "__pfx_") && !op_starts_with(name, ".L");
}

/* The part for a symbol with @tag: "[module]", or NULL for the kernel's own. */
static struct opd_kernel_part *part_for(struct opd_kernel *kernel,
					uint64_t address, const char *tag)
{
	if (!tag)
		return &kernel->core;
	struct opd_kernel_part *module =
		OP_FIND_FLOOR(&kernel->modules, address);
	if (!module || address >= module->image.end || *tag++ != '[')
		return NULL;
	size_t length = strlen(module->image.path);
	return strncmp(tag, module->image.path, length) == 0 &&
			       tag[length] == ']'
		       ? module
		       : NULL;
}

/* A line is "ADDRESS TYPE NAME", and for a module a tab and "[MODULE]". */
static bool parse_symbol(struct opd_kernel *kernel, char *line)
{
	char *rest;
	uint64_t address = strtoull(line, &rest, 16);
	if (!address || strnlen(rest, 4) < 4)
		return true;
	char type = rest[1];
	rest += 3;
	const char *name = strsep(&rest, "\t\n");
	struct opd_kernel_part *part =
		part_for(kernel, address, rest && *rest ? rest : NULL);
	if (!part)
		opd_bpf_name(&kernel->bpf, address, name);
	if (!part || !is_function(type, name))
		return true;
	if (part == &kernel->core && strcmp(name, "_stext") == 0)
		part->start = address;
	struct opd_kernel_symbol symbol = { address, kernel->names.size };
	op_put_string(&kernel->names, name);
	return !kernel->names.failed && OP_APPEND(&part->symbols, symbol);
}

static int compare_symbols(const void *left, const void *right)
{
	const struct opd_kernel_symbol *a = left, *b = right;
	return a->address != b->address ? OP_COMPARE(a->address, b->address)
					: OP_COMPARE(a->name, b->name);
}

static void finish_parts(struct opd_kernel *kernel)
{
	OP_EACH(module, &kernel->modules) {
		OP_SORT(&module->symbols, compare_symbols);
		if (!module->symbols.count)
			continue;
		/* The listed size includes data, which may lie elsewhere. */
		uint64_t last = module->symbols.items[module->symbols.count - 1]
					.address;
		module->image.end = OP_MIN(module->image.end,
					   (last | (TEXT_ALIGNMENT - 1)) + 1 +
						   TEXT_ALIGNMENT);
	}
	/* The kernel lists its own symbols in order. */
	struct opd_kernel_part *core = &kernel->core;
	core->image.path = kernel->vmlinux ? kernel->vmlinux : "/proc/kallsyms";
	core->image.start = core->start;
	core->image.end = core->symbols.items[core->symbols.count - 1].address;
}

void opd_kernel_parse(struct opd_kernel *kernel, FILE *kallsyms, FILE *modules)
{
	forget_names(kernel);
	uint64_t hash = parse_modules(kernel, modules);
	OP_SORT(&kernel->modules, op_compare_leading_u64);
	OP_AUTO_FREE char *line = NULL;
	size_t size = 0;
	bool whole = kallsyms;
	while (whole && getline(&line, &size, kallsyms) > 0)
		whole = parse_symbol(kernel, line);
	/* With some names missing, their neighbours would get the samples. */
	if (whole && feof(kallsyms) && kernel->core.start)
		finish_parts(kernel);
	else
		forget_names(kernel);
	kernel->modules_hash = hash;
}

void opd_kernel_load(struct opd_kernel *kernel)
{
	char block[16384];
	opd_bpf_list(&kernel->bpf);
	OP_AUTO_STREAM FILE *kallsyms = fopen("/proc/kallsyms", "re");
	OP_AUTO_STREAM FILE *modules = fopen("/proc/modules", "re");
	if (kallsyms)
		setvbuf(kallsyms, block, _IOFBF, sizeof(block));
	opd_kernel_parse(kernel, kallsyms, modules);
	if (kernel->core.start)
		kernel->core.image.identity =
			read_build_id("/sys/kernel/notes");
}

bool opd_kernel_refresh(struct opd_kernel *kernel, bool with_bpf)
{
	OP_AUTO_STREAM FILE *modules = fopen("/proc/modules", "re");
	if (parse_modules(NULL, modules) == kernel->modules_hash &&
	    !(with_bpf && opd_bpf_list(&kernel->bpf)))
		return false;
	opd_kernel_load(kernel);
	return true;
}

static bool holds(const struct opd_kernel_part *part, uint64_t address)
{
	return part && address >= part->start && address < part->image.end;
}

struct opd_kernel_part *opd_kernel_part(struct opd_kernel *kernel,
					uint64_t address)
{
	if (holds(&kernel->core, address))
		return &kernel->core;
	struct opd_kernel_part *module =
		OP_FIND_FLOOR(&kernel->modules, address);
	return holds(module, address) ? module : NULL;
}

bool opd_kernel_symbol(const struct opd_kernel *kernel,
		       const struct opd_kernel_part *part, uint64_t address,
		       struct op_symbol *symbol)
{
	const struct opd_kernel_symbol *found =
		OP_FIND_FLOOR(&part->symbols, address);
	if (!found)
		return false;
	bool is_last = found == part->symbols.items + part->symbols.count - 1;
	uint64_t end = is_last ? part->image.end : found[1].address;
	/* Of several names, the kernel lists the one that it prints first. */
	while (found > part->symbols.items &&
	       found[-1].address == found->address)
		found--;
	*symbol = (struct op_symbol){ found->address - part->start,
				      end - found->address,
				      (const char *)kernel->names.bytes +
					      found->name };
	return true;
}
