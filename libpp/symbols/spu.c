#include "libpp/symbols/spu.h"

#include "libop/cleanup.h"
#include "libpp/symbols/locate.h"
#include "libpp/symbols/lookup.h"

#include <inttypes.h>

/* OProfile's name, after the library call that usually puts code there. */
#define STACK_BUCKET "__send_to_ppe(stack)"

static bool is_overlay(const struct op_elf *elf,
		       const struct op_elf_segment *segment)
{
	return elf->machine == EM_SPU && segment->type == PT_LOAD &&
	       segment->flags & OP_SPU_PF_OVERLAY;
}

bool pp_has_overlays(const struct op_elf *elf)
{
	OP_EACH(segment, &elf->segments)
		if (is_overlay(elf, segment))
			return true;
	return false;
}

bool pp_is_in_overlay(const struct op_elf *elf, uint64_t address)
{
	OP_EACH(segment, &elf->segments)
		if (is_overlay(elf, segment) &&
		    address - segment->address < segment->memory_size)
			return true;
	return false;
}

bool pp_find_spu_stack(struct pp_lookup *lookup)
{
	uint32_t bucket = OP_NONE;
	for (size_t i = pp_lookup_seek(lookup, OP_SPU_UNMAPPED);
	     i < lookup->count; i++) {
		uint64_t address = lookup->offsets[i] - OP_SPU_UNMAPPED;
		/* There, the kernel could not tell which overlay was loaded. */
		if (address >= OP_SPU_LOCAL_STORE ||
		    pp_is_in_overlay(lookup->binary, address))
			continue;
		if (bucket == OP_NONE)
			bucket =
				pp_lookup_add(lookup, OP_SPU_UNMAPPED,
					      OP_SPU_LOCAL_STORE, STACK_BUCKET);
		if (bucket == OP_NONE)
			return false;
		lookup->unnamed -= lookup->owners[i] == OP_NONE;
		lookup->owners[i] = bucket;
	}
	return true;
}

struct settler {
	struct pp_dataset *dataset;
	struct pp_locator locator;
	/* Of struct bearer: the names that are taken in each host. */
	struct op_table bearers;
	struct op_error *err;
};

struct bearer {
	struct bearer_key {
		const char *host, *name; /* pooled, so equal if the texts are */
	} key;
	uint64_t offset;
	bool shared;
};

/* Open the file of @image; @file stays closed if there is none. */
static int open_image(struct settler *settler, const struct pp_image *image,
		      struct pp_elf_file *file)
{
	PP_AUTO_FOUND struct pp_found found = { 0 };
	struct op_error ignored;
	if (pp_locate(&settler->locator, image, &found, settler->err) < 0)
		return -1;
	if (found.path &&
	    pp_elf_file_open(file, found.path, image->record.embedded_offset,
			     &ignored) < 0)
		pp_elf_file_close(file);
	return 0;
}

/* Takes @text, which is NULL if memory ran out. */
static int set_text(struct settler *settler, const char **field, char *text)
{
	OP_AUTO_FREE char *owned = text;
	*field = owned ? op_pool_add(&settler->dataset->strings, owned) : NULL;
	return *field ? 0 : op_out_of_memory(settler->err);
}

/* The offset is still the kernel's, which counts from some mapping. */
static int trace_offset(struct settler *settler, struct pp_image *image)
{
	struct op_image *record = &image->record;
	struct pp_image host = *image;
	host.record.embedded_offset = 0;
	PP_AUTO_ELF_FILE struct pp_elf_file file = { 0 };
	if (open_image(settler, &host, &file) < 0)
		return -1;
	if (!file.open)
		return 0;
	uint64_t offset;
	struct op_error reason;
	if (op_spu_trace(&file.elf, record->embedded_offset, &offset,
			 &reason) == 0) {
		record->embedded_offset = offset;
		return 0;
	}
	return set_text(
		settler, &image->fault,
		op_format("%s: %s, so its samples have no symbols; give the "
			  "directory of the recorded binary with --image-path "
			  "or --root",
			  record->path, reason.message));
}

static int name_by_offset(struct settler *settler, struct pp_image *image,
			  const char *stem)
{
	return set_text(
		settler, &image->name,
		op_format("%s@%#" PRIx64, stem, image->record.embedded_offset));
}

static int name_by_note(struct settler *settler, struct pp_image *image)
{
	PP_AUTO_ELF_FILE struct pp_elf_file file = { 0 };
	char note[OP_SPU_NAME_SIZE];
	if (open_image(settler, image, &file) < 0)
		return -1;
	if (!file.open || !*op_base_name(op_spu_name(&file.elf, note)))
		return name_by_offset(settler, image, image->record.path);
	if (set_text(settler, &image->name, strdup(note)) < 0)
		return -1;
	struct bearer_key key = { image->record.path, image->name };
	struct bearer *bearer = op_table_get(&settler->bearers, &key);
	if (!bearer)
		return op_out_of_memory(settler->err);
	bearer->shared |= bearer->offset &&
			  bearer->offset != image->record.embedded_offset;
	bearer->offset = image->record.embedded_offset;
	return 0;
}

static int settle_all(struct settler *settler)
{
	OP_EACH(image, &settler->dataset->images) {
		const struct op_image *record = &image->record;
		if (record->is_spu && ((!record->identity.kind &&
					trace_offset(settler, image) < 0) ||
				       (record->embedded_offset &&
					name_by_note(settler, image) < 0)))
			return -1;
	}
	/* Several in one host may all have been linked as a.out. */
	OP_EACH(image, &settler->dataset->images) {
		struct bearer_key key = { image->record.path, image->name };
		const struct bearer *bearer =
			op_table_find(&settler->bearers, &key);
		if (bearer && bearer->shared &&
		    name_by_offset(settler, image, image->name) < 0)
			return -1;
	}
	return 0;
}

int pp_settle_spu_images(struct pp_dataset *dataset,
			 const struct pp_search *search, struct op_error *err)
{
	struct settler settler = { .dataset = dataset,
				   .locator.search = search,
				   .bearers = OP_TABLE(struct bearer,
						       struct bearer_key),
				   .err = err };
	int result = settle_all(&settler);
	pp_locator_free(&settler.locator);
	op_table_free(&settler.bearers);
	return result;
}
