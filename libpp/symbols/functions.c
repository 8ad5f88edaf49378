/*
 * The job that names a target's offsets. Its reply is the number of functions;
 * for each its offset, size, raw name and printed name, or two empty ones; and
 * for each offset its function plus one, and its address minus the offset.
 */
#include "libop/cleanup.h"
#include "libpp/symbols/demangle.h"
#include "libpp/symbols/lookup.h"
#include "libpp/symbols/mini.h"
#include "libpp/symbols/spu.h"
#include "libpp/symbols/target.h"
#include "libpp/symbols/workers.h"

/* Naming an offset takes about as long as scanning this much of a table. */
#define COST_OF_OFFSET 1000

static bool find_saved(struct pp_lookup *lookup, const struct pp_image *image)
{
	for (size_t i = 0; i < lookup->count; i++) {
		if (lookup->owners[i] != OP_NONE)
			continue;
		const struct op_symbol *saved =
			pp_saved_at(image, lookup->offsets[i]);
		if (saved && !pp_lookup_claim(lookup, saved->offset,
					      saved->size, saved->name))
			return false;
	}
	return true;
}

static bool find_in_files(struct pp_lookup *lookup, const struct op_elf *debug)
{
	struct pp_symbol_table exports =
		pp_table_of(lookup->binary, SHT_DYNSYM);
	struct pp_symbol_table all = pp_table_of(lookup->binary, SHT_SYMTAB);
	struct pp_symbol_table separate = pp_table_of(debug, SHT_SYMTAB);
	if (separate.section &&
	    (!all.section || separate.section->size > all.section->size))
		all = separate;
	OP_AUTO(pp_mini_debug_close) struct pp_mini_debug mini = { 0 };
	if (!all.section && pp_mini_debug_open(&mini, lookup->binary))
		all = pp_table_of(&mini.elf, SHT_SYMTAB);
	if (lookup->image->kind == OP_IMAGE_FILE &&
	    !pp_find_plt_entries(lookup, all.section ? all : exports))
		return false;
	if (!pp_find_sized(lookup, all) || !pp_find_sized(lookup, exports))
		return false;
	if (lookup->image->kind == OP_IMAGE_VDSO &&
	    !pp_find_jump_targets(lookup, exports))
		return false;
	if (lookup->image->is_spu && !pp_find_spu_stack(lookup))
		return false;
	/* The overlay manager's labels would run on into data and stubs. */
	if (pp_has_overlays(lookup->binary))
		return true;
	return pp_find_go_functions(lookup) && pp_find_labels(lookup, all) &&
	       (pp_is_kernel_code(lookup->image) ||
		pp_find_unwind_ranges(lookup));
}

static void put_function(const struct pp_lookup *lookup, uint32_t index,
			 enum pp_demangling style, struct op_buffer *reply)
{
	const struct pp_function *function = &lookup->functions.items[index];
	const char *name = pp_function_name(lookup, index);
	op_put_uleb(reply, function->offset);
	op_put_uleb(reply, function->size);
	op_put_string(reply, name);
	pp_job_progress();
	pp_demangle(name, style, reply);
}

static void put_reply(const struct pp_target *target,
		      const struct pp_lookup *lookup, struct op_buffer *reply)
{
	op_put_uleb(reply, lookup->functions.count);
	for (uint32_t i = 0; i < lookup->functions.count; i++)
		put_function(lookup, i, target->request->demangling, reply);
	for (size_t i = 0; i < lookup->count; i++) {
		uint64_t offset = lookup->offsets[i], address;
		if (!lookup->binary ||
		    !pp_address_of(lookup->image, lookup->binary, offset,
				   &address))
			address = op_image_address(lookup->image, offset);
		op_put_uleb(reply, (uint32_t)(lookup->owners[i] + 1));
		op_put_sleb(reply, (int64_t)(address - offset));
	}
}

static int run(const void *input, struct op_buffer *reply, struct op_error *err)
{
	const struct pp_target *target = input;
	const struct op_image *record = &target->image->record;
	const struct pp_found *found = target->found;
	PP_AUTO_ELF_FILE struct pp_elf_file binary = { 0 };
	PP_AUTO_ELF_FILE struct pp_elf_file debug = { 0 };
	if (found->path && pp_elf_file_open(&binary, found->path,
					    record->embedded_offset, err) < 0)
		return -1;
	if (found->debug_path &&
	    pp_elf_file_open(&debug, found->debug_path, 0, err) < 0)
		return -1;

	PP_AUTO_LOOKUP struct pp_lookup lookup = {
		.image = record,
		.binary = found->path ? &binary.elf : NULL,
		.offsets = target->offsets,
		.count = target->count,
	};
	if (!pp_lookup_start(&lookup) || !find_saved(&lookup, target->image))
		return op_out_of_memory(err);
	if (found->path && !find_in_files(&lookup, &debug.elf))
		return op_reject(err, "its symbol table is damaged");
	put_reply(target, &lookup, reply);
	return 0;
}

static bool take_function(struct pp_target *target, struct op_cursor *in,
			  struct op_pool *strings)
{
	struct pp_symbol function = { .offset = op_read_uleb(in) };
	function.size = op_read_uleb(in);
	function.raw_name = op_pool_add(strings, op_read_string(in));
	function.name = op_pool_add(strings, op_read_string(in));
	return function.raw_name && function.name &&
	       OP_APPEND(&target->functions, function);
}

static bool take_reply(struct pp_target *target, struct op_cursor in,
		       struct op_pool *strings)
{
	for (uint64_t left = op_read_uleb(&in); left && !in.failed; left--)
		if (!take_function(target, &in, strings))
			return false;
	for (size_t i = 0; i < target->count; i++) {
		uint64_t owner = op_read_uleb(&in) - 1;
		uint64_t shift = op_read_sleb(&in);
		target->places[i].address = target->offsets[i] + shift;
		if (owner >= target->functions.count)
			continue;
		struct pp_symbol *function = &target->functions.items[owner];
		function->address = function->offset + shift;
		target->places[i].symbol = owner;
	}
	return true;
}

int pp_read_functions(struct pp_target *targets, size_t count,
		      struct pp_names *names, const struct op_log *log,
		      struct op_error *err)
{
	OP_AUTO_FREE struct pp_job *jobs = calloc(count + 1, sizeof(*jobs));
	if (!jobs)
		return op_out_of_memory(err);
	for (size_t i = 0; i < count; i++)
		jobs[i] = (struct pp_job){
			.run = run,
			.input = &targets[i],
			.cost = targets[i].found->symbols_size +
				targets[i].count * COST_OF_OFFSET,
		};
	int result = pp_run_jobs(jobs, count, PP_STALL_SECONDS, err);
	for (size_t i = 0; i < count; i++) {
		struct pp_target *target = &targets[i];
		struct op_cursor in = op_buffer_cursor(&jobs[i].reply);
		const char *path = target->found->path;
		target->unreadable = jobs[i].failed;
		if (result == 0 && jobs[i].failed)
			op_warn(log,
				"%s cannot be read (%s), so its samples have "
				"no symbols; reinstall or rebuild it",
				path ? path : target->image->record.path,
				op_read_string(&in));
		else if (result == 0 &&
			 !take_reply(target, in, &names->strings))
			result = op_out_of_memory(err);
		op_buffer_free(&jobs[i].reply);
	}
	return result;
}
