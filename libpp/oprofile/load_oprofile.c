/* From the sample files of one of OProfile's sessions to the dataset. */
#include "libop/cleanup.h"
#include "libop/events/catalogue.h"
#include "libop/losses.h"
#include "libpp/oprofile/images.h"
#include "libpp/oprofile/jit.h"

#include <inttypes.h>

#define TEXT_SIZE 48
#define MAX_MHZ 1e6
#define TIMER_CPU_TYPE 4

/* OProfile's list of CPU types was renumbered in 1.0. */
static const struct cpu {
	uint32_t old_type, type; /* OP_NONE: not in those releases */
	const char *name, *architecture, *processor;
} cpus[] = {
	{ TIMER_CPU_TYPE, TIMER_CPU_TYPE, "CPU with timer interrupt", "",
	  "timer" },
	{ 43, OP_NONE, "Cell Broadband Engine", "ppc64", "cell-be" },
	{ 79, 67, "Intel Haswell", "i386", "haswell" },
	{ 81, 69, "AMD64 generic", "x86_64", "generic" },
};

const char *pp_oprofile_processor(const char *cpu_name)
{
	for (size_t i = 0; i < OP_COUNT_OF(cpus); i++)
		if (strcmp(cpu_name, cpus[i].name) == 0)
			return cpus[i].processor;
	return NULL;
}

struct loader {
	struct pp_dataset *dataset;
	const struct pp_session *session;
	struct pp_scan scan;
	struct pp_file_images *images; /* by file */
	/* Locations that are return addresses, and were never sampled. */
	struct op_table returns;
	struct op_pool jit_strings, jit_paths;
	OP_ARRAY(pp_jit_symbols) jit_files; /* by ID in jit_paths */
};

static void release(struct loader *loader)
{
	pp_scan_free(&loader->scan);
	free(loader->images);
	op_table_free(&loader->returns);
	op_pool_free(&loader->jit_strings);
	op_pool_free(&loader->jit_paths);
	OP_EACH(symbols, &loader->jit_files)
		op_array_free(symbols);
	op_array_free(&loader->jit_files);
}

static bool add_machine(struct pp_dataset *dataset, const uint64_t *header)
{
	char unknown[TEXT_SIZE];
	uint64_t type = header[PP_FIELD_CPU_TYPE];
	snprintf(unknown, sizeof(unknown),
		 "type %" PRIu64 " in OProfile's list", type);
	struct op_machine machine = { "", "", "", "", unknown, 0 };
	bool old = header[PP_FIELD_VERSION] < PP_VERSION_1_0;
	for (size_t i = 0; i < OP_COUNT_OF(cpus); i++) {
		if (type == (old ? cpus[i].old_type : cpus[i].type)) {
			machine.cpu_name = cpus[i].name;
			machine.architecture = cpus[i].architecture;
		}
	}
	double mhz;
	memcpy(&mhz, &header[PP_FIELD_CPU_SPEED], sizeof(mhz));
	if (mhz > 0 && mhz < MAX_MHZ)
		machine.cpu_khz = (uint64_t)(mhz * 2000 + 1) / 2;
	return pp_dataset_machine(dataset, &machine);
}

static uint32_t add_event(struct pp_dataset *dataset,
			  const struct pp_scanned_file *file)
{
	char code[TEXT_SIZE];
	snprintf(code, sizeof(code), "Hardware event 0x%02" PRIx64,
		 file->contents.header[PP_FIELD_EVENT_CODE]);
	const char *description = op_event_describe(file->name.event);
	/* The files do not say whether a mode was left out. */
	struct op_event event = {
		.name = file->name.event,
		.description = description ? description : code,
		.count = file->name.count,
		.unit_mask = file->name.unit_mask,
		.flags = OP_EVENT_KERNEL | OP_EVENT_USER,
	};
	if (strcmp(event.name, OP_OPROFILE_TIMER) == 0)
		event.description = "Timer interrupts";
	return pp_dataset_event(dataset, &event);
}

static uint32_t add_context(struct loader *loader, size_t index)
{
	const struct pp_scanned_file *file = &loader->scan.files.items[index];
	const struct pp_sample_name *name = &file->name;
	bool by_thread = name->tgid != OP_NONE || name->tid != OP_NONE;
	struct pp_context context = {
		.who = { add_event(loader->dataset, file),
			 loader->images[index].app,
			 name->tgid,
			 name->tid,
			 name->cpu,
			 { OP_NO_LABEL } },
		/* Where they were not separated, each is its own application.
		 */
		.separate = OP_SEPARATE_LIBRARY | OP_SEPARATE_KERNEL |
			    (by_thread ? OP_SEPARATE_THREAD : 0) |
			    (name->cpu != OP_NONE ? OP_SEPARATE_CPU : 0),
		.stacks = loader->scan.has_arcs ? OP_STACKS_PAIRS
						: OP_STACKS_NONE,
	};
	return pp_dataset_context(loader->dataset, &context);
}

static struct op_location caller_of(const struct pp_file_images *images,
				    uint64_t key)
{
	return (struct op_location){ key >> 32, images->image, 0 };
}

/*
 * The user frame under a kernel one is where the program was interrupted, which
 * may be a function's first instruction.
 */
static bool callers_return(const struct pp_scanned_file *file)
{
	const uint64_t *header = file->contents.header;
	return header[PP_FIELD_IS_KERNEL] || !header[PP_FIELD_CALLEE_IS_KERNEL];
}

static bool note_returns(struct loader *loader, size_t index)
{
	const struct pp_scanned_file *file = &loader->scan.files.items[index];
	if (!file->name.callee.kind || !callers_return(file))
		return true;
	OP_EACH(entry, &file->contents.counts) {
		struct op_location caller =
			caller_of(&loader->images[index], entry->key);
		if (!op_table_get(&loader->returns, &caller))
			return false;
	}
	return true;
}

static bool add_samples(struct loader *loader, size_t index)
{
	const struct pp_scanned_file *file = &loader->scan.files.items[index];
	if (file->name.callee.kind)
		return true;
	struct pp_dataset *dataset = loader->dataset;
	uint32_t image = loader->images[index].image;
	struct pp_row_key key = { .context = add_context(loader, index) };
	OP_EACH(entry, &file->contents.counts) {
		struct op_location sampled = { entry->key, image, 0 };
		uint32_t known = op_table_index(&loader->returns, &sampled);
		if (known != OP_NONE)
			op_table_remove(&loader->returns, known);
		key.location = pp_dataset_location(dataset, image, entry->key);
		struct op_tally tally = {
			entry->count, entry->count * OP_MAX(file->name.count, 1)
		};
		if (!pp_dataset_count(dataset, key, tally))
			return false;
		dataset->accounts.of[OP_ACCOUNT_ATTRIBUTED] += entry->count;
	}
	return true;
}

/* A call that never returns may be the last instruction of its function. */
static uint32_t add_frame(struct pp_dataset *dataset, struct op_location frame,
			  bool is_return)
{
	return pp_dataset_location(dataset, frame.image,
				   frame.offset - (is_return && frame.offset));
}

static bool add_arcs(struct loader *loader, size_t index)
{
	const struct pp_scanned_file *file = &loader->scan.files.items[index];
	if (!file->name.callee.kind)
		return true;
	struct pp_dataset *dataset = loader->dataset;
	const struct pp_file_images *images = &loader->images[index];
	struct op_arc arc = { .context = add_context(loader, index) };
	OP_EACH(entry, &file->contents.counts) {
		struct op_location callee = { (uint32_t)entry->key,
					      images->callee, 0 };
		arc.caller = add_frame(dataset, caller_of(images, entry->key),
				       callers_return(file));
		arc.callee =
			add_frame(dataset, callee,
				  op_table_find(&loader->returns, &callee));
		arc.count = entry->count;
		if (arc.context == OP_NONE || arc.caller == OP_NONE ||
		    arc.callee == OP_NONE || !OP_APPEND(&dataset->arcs, arc))
			return false;
	}
	return true;
}

/* The names in the TGID.jo beside @file's range. NULL when memory runs out. */
static const pp_jit_symbols *jit_symbols(struct loader *loader,
					 const struct pp_scanned_file *file)
{
	const struct pp_name_part *part = &file->name.image;
	OP_AUTO_FREE char *path = op_format(
		"%s/%.*s/%" PRIu32 PP_JIT_SUFFIX, loader->session->path,
		(int)(part->parent_end - file->parts), file->path, part->tgid);
	uint32_t id =
		path ? op_pool_intern(&loader->jit_paths, path, strlen(path))
		     : OP_NONE;
	if (id < loader->jit_files.count)
		return &loader->jit_files.items[id];
	pp_jit_symbols *symbols =
		id == OP_NONE ? NULL : OP_PUSH(&loader->jit_files);
	struct op_error err;
	if (symbols &&
	    pp_jit_read(path, symbols, &loader->jit_strings, &err) < 0) {
		symbols->count = 0;
		if (err.code != ENOENT)
			op_warn(loader->session->log, "%s is left out: %s",
				path, err.message);
	}
	return symbols;
}

/* Those that are needed alone, as a process can have thousands of ranges. */
static bool add_jit_names(struct loader *loader, size_t index)
{
	const struct pp_scanned_file *file = &loader->scan.files.items[index];
	if (file->name.image.kind != PP_PART_ANON)
		return true;
	const pp_jit_symbols *symbols = jit_symbols(loader, file);
	if (!symbols)
		return false;
	uint64_t start = file->name.image.start;
	OP_EACH(entry, &file->contents.counts) {
		uint64_t address =
			start +
			(file->name.callee.kind
				 ? (entry->key >> 32) - callers_return(file)
				 : entry->key);
		const struct op_symbol *found = OP_FIND_FLOOR(symbols, address);
		if (!found || address - found->offset >= found->size)
			continue;
		uint64_t first = OP_MAX(found->offset, start);
		struct op_symbol symbol = { first - start,
					    found->offset + found->size - first,
					    found->name };
		if (!pp_dataset_symbol(loader->dataset,
				       loader->images[index].image, &symbol))
			return false;
	}
	return true;
}

int pp_load_oprofile(struct pp_dataset *dataset,
		     const struct pp_session *session, struct op_error *err)
{
	static bool (*const steps[])(struct loader *,
				     size_t) = { note_returns, add_samples,
						 add_arcs, add_jit_names };
	OP_AUTO(release)
	struct loader loader = {
		.dataset = dataset,
		.session = session,
		.returns = OP_TABLE(struct op_location, struct op_location),
	};
	if (pp_scan_session(&loader.scan, session, err) < 0)
		return -1;
	op_add_oprofile_losses(session->dir, &dataset->accounts);
	size_t count = loader.scan.files.count;
	if (!count)
		return 0;
	loader.images = calloc(count, sizeof(*loader.images));
	if (!loader.images ||
	    !add_machine(dataset, loader.scan.files.items->contents.header) ||
	    !pp_add_oprofile_images(dataset, &loader.scan, session->archive,
				    loader.images))
		return op_out_of_memory(err);
	for (size_t step = 0; step < OP_COUNT_OF(steps); step++)
		for (size_t i = 0; i < count; i++)
			if (!steps[step](&loader, i))
				return op_out_of_memory(err);
	return 0;
}
