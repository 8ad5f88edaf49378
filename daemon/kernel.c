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

static void forget_names(struct opd_kernel_part *part)
{
	op_array_free(&part->symbols);
	op_buffer_free(&part->names);
}

/* All but the BPF programs, which the kernel's records keep up to date. */
static void forget_parts(struct opd_kernel *kernel)
{
	forget_names(&kernel->core);
	OP_EACH(module, &kernel->modules)
		forget_names(module);
	op_array_free(&kernel->modules);
	op_pool_free(&kernel->module_names);
	opd_bpf_functions bpf = kernel->bpf;
	opd_kernel_init(kernel, kernel->vmlinux);
	kernel->bpf = bpf;
}

void opd_kernel_release(struct opd_kernel *kernel)
{
	forget_parts(kernel);
	opd_bpf_release(&kernel->bpf);
}

static bool is_same_module(const struct opd_kernel_part *module,
			   const struct op_image *image)
{
	return !module->until && module->start == image->start &&
	       strcmp(module->image.path, image->path) == 0 &&
	       op_identity_equal(&module->image.identity, &image->identity);
}

static void list_module(struct opd_kernel *kernel, const char *name,
			uint64_t start, uint64_t size)
{
	OP_AUTO_FREE char *notes =
		op_format("/sys/module/%s/notes/.note.gnu.build-id", name);
	struct opd_kernel_part added = {
		.start = start,
		.image = { .kind = OP_IMAGE_MODULE,
			   .path = op_pool_add(&kernel->module_names, name),
			   .identity = read_build_id(notes),
			   .start = start,
			   .end = start + size },
		.listed = true,
	};
	if (!added.image.path)
		return;
	OP_EACH(module, &kernel->modules)
		if (is_same_module(module, &added.image)) {
			module->listed = true;
			return;
		}
	(void)OP_APPEND(&kernel->modules, added); /* else it has no mapping */
}

/* Returns a hash of which modules lie where; lists them in @kernel if given. */
static uint64_t parse_modules(struct opd_kernel *kernel, FILE *modules)
{
	uint64_t hash = 1;
	OP_AUTO_FREE char *line = NULL;
	size_t line_size = 0;
	while (modules && getline(&line, &line_size, modules) > 0) {
		char name[128], state[16];
		uint64_t size, start;
		if (sscanf(line, "%127s %" SCNu64 " %*s %*s %15s %" SCNx64,
			   name, &size, state, &start) != 4 ||
		    !start || strcmp(state, "Unloading") == 0)
			continue;
		/* Not the size, which shrinks once the module has started. */
		hash += op_hash(name, strlen(name)) * (start | 1);
		if (kernel)
			list_module(kernel, name, start, size);
	}
	return hash;
}

static bool awaits_names(const struct opd_kernel_part *module)
{
	return module->listed && !module->named;
}

/* Whether a new module has the place of @gone, whose time is then not its. */
static bool hand_over(struct opd_kernel *kernel,
		      const struct opd_kernel_part *gone)
{
	bool taken = false;
	OP_EACH(module, &kernel->modules)
		if (awaits_names(module) && module->start < gone->image.end &&
		    gone->start < module->image.end) {
			module->since = OP_MAX(module->since, gone->until);
			taken = true;
		}
	return taken;
}

static void update_modules(struct opd_kernel *kernel, FILE *modules,
			   uint64_t now)
{
	OP_EACH(module, &kernel->modules)
		module->listed = false;
	kernel->modules_hash = parse_modules(kernel, modules);
	for (size_t i = kernel->modules.count; i--;) {
		struct opd_kernel_part *module = &kernel->modules.items[i];
		if (module->listed)
			continue;
		if (!module->until)
			module->until = now;
		if (hand_over(kernel, module)) {
			forget_names(module);
			*module =
				kernel->modules.items[--kernel->modules.count];
		}
	}
	OP_SORT(&kernel->modules, op_compare_leading_u64);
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
	if (kernel->core.named && !strchr(line, '\t'))
		return true;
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
	if (!part || part->named || !is_function(type, name))
		return true;
	if (part == &kernel->core && strcmp(name, "_stext") == 0)
		part->start = address;
	struct opd_kernel_symbol symbol = { address, part->names.size };
	op_put_string(&part->names, name);
	return !part->names.failed && OP_APPEND(&part->symbols, symbol);
}

static int compare_symbols(const void *left, const void *right)
{
	const struct opd_kernel_symbol *a = left, *b = right;
	return a->address != b->address ? OP_COMPARE(a->address, b->address)
					: OP_COMPARE(a->name, b->name);
}

/* With some names missing, their neighbours would get the samples. */
static void finish_modules(struct opd_kernel *kernel, bool whole)
{
	OP_EACH(module, &kernel->modules) {
		if (module->named)
			continue;
		module->named = whole;
		if (!whole)
			forget_names(module);
		if (!module->symbols.count)
			continue;
		OP_SORT(&module->symbols, compare_symbols);
		/* The listed size includes data, which may lie elsewhere. */
		uint64_t last = module->symbols.items[module->symbols.count - 1]
					.address;
		module->image.end = OP_MIN(module->image.end,
					   (last | (TEXT_ALIGNMENT - 1)) + 1 +
						   TEXT_ALIGNMENT);
	}
}

/* The kernel lists its own symbols in order. */
static void finish_core(struct opd_kernel *kernel)
{
	struct opd_kernel_part *core = &kernel->core;
	core->image.path = kernel->vmlinux ? kernel->vmlinux : "/proc/kallsyms";
	core->image.start = core->start;
	core->image.end = core->symbols.items[core->symbols.count - 1].address;
	core->named = true;
}

/* Into the parts that have no names yet. False unless all were read. */
static bool parse_symbols(struct opd_kernel *kernel, FILE *kallsyms)
{
	OP_AUTO_FREE char *line = NULL;
	size_t size = 0;
	bool whole = kallsyms;
	while (whole && getline(&line, &size, kallsyms) > 0)
		whole = parse_symbol(kernel, line);
	return whole && feof(kallsyms);
}

void opd_kernel_parse(struct opd_kernel *kernel, FILE *kallsyms, FILE *modules)
{
	forget_parts(kernel);
	update_modules(kernel, modules, 0);
	if (parse_symbols(kernel, kallsyms) && kernel->core.start) {
		finish_core(kernel);
		finish_modules(kernel, true);
	} else {
		forget_parts(kernel);
	}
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

static bool modules_have_changed(const struct opd_kernel *kernel)
{
	OP_AUTO_STREAM FILE *modules = fopen("/proc/modules", "re");
	return modules && parse_modules(NULL, modules) != kernel->modules_hash;
}

/* Their names come last, so this takes about as long as the first reading. */
static void read_new_names(struct opd_kernel *kernel)
{
	OP_AUTO_STREAM FILE *kallsyms = fopen("/proc/kallsyms", "re");
	bool whole = parse_symbols(kernel, kallsyms);
	finish_modules(kernel, whole && !modules_have_changed(kernel));
}

bool opd_kernel_refresh(struct opd_kernel *kernel, uint64_t now, bool with_bpf)
{
	if (!kernel->core.start)
		return false;
	bool unnamed = with_bpf && opd_bpf_list(&kernel->bpf);
	if (!unnamed && !modules_have_changed(kernel))
		return false;
	OP_AUTO_STREAM FILE *modules = fopen("/proc/modules", "re");
	if (modules)
		update_modules(kernel, modules, now);
	OP_EACH(module, &kernel->modules)
		unnamed |= awaits_names(module);
	if (unnamed)
		read_new_names(kernel);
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

bool opd_kernel_symbol(const struct opd_kernel_part *part, uint64_t address,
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
				      (const char *)part->names.bytes +
					      found->name };
	return true;
}
