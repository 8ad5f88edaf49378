/* Deciding which ranges of code to list for the sampled addresses. */
#include "libop/eh_frame.h"
#include "libpp/annotate/assembly.h"
#include "libpp/symbols/binary.h"

/* Bytes shown around a sample that is in no known function. */
#define CONTEXT 32
/* x86 decoding falls into step within a few instructions. */
#define LEAD 64

struct planner {
	struct pp_assembly *assembly;
	struct pp_listed_image *listed;
	const struct op_image *record;
	struct pp_elf_file file;
	struct op_eh_frame unwind;
};

static void planner_free(struct planner *planner)
{
	op_eh_frame_close(&planner->unwind);
	pp_elf_file_close(&planner->file);
}

/* In a file, by offset: overlays share their addresses. */
static bool holds(const struct planner *planner,
		  const struct pp_section *section, uint64_t address,
		  uint64_t offset)
{
	return pp_is_kernel_code(planner->record)
		       ? address - section->address < section->size
		       : offset - section->position < section->size &&
				 offset - section->position ==
					 address - section->address;
}

static bool find_section(const struct planner *planner, uint64_t address,
			 uint64_t offset, struct pp_section *found)
{
	const struct op_elf *elf = &planner->file.elf;
	OP_EACH(section, &elf->sections) {
		*found = (struct pp_section){ section->name, section->address,
					      section->size, section->offset };
		if (section->flags & SHF_EXECINSTR &&
		    section->type != SHT_NOBITS &&
		    (elf->type != ET_REL || !strcmp(section->name, ".text")) &&
		    holds(planner, found, address, offset))
			return true;
	}
	OP_EACH(segment, &elf->segments) {
		*found = (struct pp_section){ "LOAD", segment->address,
					      segment->file_size,
					      segment->offset };
		if (segment->type == PT_LOAD && segment->flags & PF_X &&
		    holds(planner, found, address, offset))
			return true;
	}
	return false;
}

/* The range from @before bytes below @address to @after above, if there. */
static struct pp_code_range range_around(const struct pp_section *section,
					 uint64_t address, uint64_t before,
					 uint64_t after)
{
	uint64_t inside = address - section->address;
	before = OP_MIN(before, inside);
	after = OP_MIN(after, section->size - inside);
	return (struct pp_code_range){
		.address = address - before,
		.size = before + after,
		.position = section->position + inside - before,
	};
}

static void choose_range(struct planner *planner, struct pp_listing *listing,
			 uint64_t address)
{
	const struct pp_symbol *symbol = pp_function_symbol(
		planner->assembly->profile, listing->function);
	const struct pp_section *section = &listing->section;
	struct op_fde bounds = { .start = symbol->address,
				 .end = symbol->address + symbol->size };
	if ((symbol->name && address - symbol->address < symbol->size) ||
	    op_eh_frame_find(&planner->unwind, address, &bounds) ==
		    OP_FDE_FOUND) {
		listing->range =
			range_around(section, address, address - bounds.start,
				     bounds.end - address);
		return;
	}
	listing->range = range_around(section, address, CONTEXT, CONTEXT);
	listing->range.lead =
		OP_MIN(listing->range.address - section->address, LEAD);
	listing->guessed = true;
}

/* Whether @listing covers @address, after growing if it is a guess. */
static bool reaches(struct pp_listing *listing, uint64_t address)
{
	struct pp_code_range *range = &listing->range;
	uint64_t inside = address - range->address;
	if (!listing->guessed)
		return inside < range->size;
	if (inside >= range->size + CONTEXT ||
	    address - listing->section.address >= listing->section.size)
		return false;
	range->size =
		range_around(&listing->section, address, inside, CONTEXT).size;
	return true;
}

static bool takes_in(const struct planner *planner, struct pp_listing *listing,
		     uint32_t location)
{
	const struct pp_profile *profile = planner->assembly->profile;
	uint64_t address = pp_place_at(profile, location)->address;
	return holds(planner, &listing->section, address,
		     pp_location_at(&profile->dataset, location)->offset) &&
	       reaches(listing, address);
}

static bool keep_listing(struct planner *planner, struct pp_listing *listing)
{
	struct pp_assembly *assembly = planner->assembly;
	OP_EACH(detail, &listing->details)
		if (!pp_sums_add_counts(&assembly->by_listing, listing->image,
					planner->listed->listings.count,
					detail->counts))
			return false;
	listing->section.name =
		op_pool_add(&assembly->strings, listing->section.name);
	return listing->section.name &&
	       OP_APPEND(&planner->listed->listings, *listing);
}

static bool plan_function(struct planner *planner, uint32_t function)
{
	const struct pp_profile *profile = planner->assembly->profile;
	struct pp_sum_range details = pp_sums_of(&profile->details, function);
	for (size_t i = 0; i < details.count;) {
		const struct pp_sum *first = &details.items[i++];
		uint64_t address = pp_place_at(profile, first->minor)->address;
		uint64_t offset =
			pp_location_at(&profile->dataset, first->minor)->offset;
		struct pp_listing listing = { .image = planner->listed->image,
					      .function = function,
					      .details = { first, 1 } };
		if (!find_section(planner, address, offset, &listing.section)) {
			if (!pp_sums_add_counts(&planner->assembly->unlisted,
						listing.image, 0,
						first->counts))
				return false;
			continue;
		}
		choose_range(planner, &listing, address);
		for (; i < details.count &&
		       takes_in(planner, &listing, details.items[i].minor);
		     i++)
			listing.details.count++;
		listing.offset = offset - (address - listing.range.address);
		if (!keep_listing(planner, &listing))
			return false;
	}
	return true;
}

static const char *explain_absence(const struct op_image *record)
{
	switch (record->kind) {
	case OP_IMAGE_KERNEL:
		return "the kernel's code needs a vmlinux; record with "
		       "--vmlinux=FILE, or give its directory with "
		       "--image-path";
	case OP_IMAGE_ANONYMOUS:
		return "its code was made at run time and is in no file";
	case OP_IMAGE_LABEL:
		return "these samples have no address";
	default:
		return "its binary cannot be read; give the directory of the "
		       "recorded build with --image-path or --root";
	}
}

static bool plan_image(struct pp_assembly *assembly,
		       struct pp_listed_image *listed,
		       struct pp_sum_range functions)
{
	const struct pp_profile *profile = assembly->profile;
	const char *path = profile->names.binaries[listed->image].path;
	OP_AUTO(planner_free)
	struct planner planner = {
		.assembly = assembly,
		.listed = listed,
		.record = &profile->dataset.images.items[listed->image].record,
		.unwind.elf = &planner.file.elf,
	};
	struct op_error ignored;
	if (!path ||
	    pp_elf_file_open(&planner.file, path,
			     planner.record->embedded_offset, &ignored) < 0) {
		listed->trouble = explain_absence(planner.record);
		return pp_sums_add_counts(&assembly->unlisted, listed->image, 0,
					  listed->counts);
	}
	listed->wide = planner.file.elf.wide;
	listed->trouble =
		planner.record->is_spu
			? "the SPU ran them from its stack, or from an overlay "
			  "that the kernel could not name"
			: "its file has no code at their addresses; give the "
			  "directory of the whole binary with --image-path";
	OP_EACH(function, &functions)
		if (!plan_function(&planner, function->minor))
			return false;
	return true;
}

static int compare_addresses(const void *left, const void *right)
{
	const struct pp_listing *a = left, *b = right;
	return OP_COMPARE(a->range.address, b->range.address);
}

static void select_listings(const struct pp_assembly *assembly,
			    struct pp_listed_image *listed, double threshold)
{
	struct pp_sum_range sums =
		pp_sums_of(&assembly->by_listing, listed->image);
	size_t kept = 0;
	OP_EACH(sum, &sums) {
		struct pp_listing listing = listed->listings.items[sum->minor];
		listing.counts = sum->counts;
		if (pp_counts_reach(listing.counts, assembly->profile->total,
				    threshold))
			listed->listings.items[kept++] = listing;
	}
	listed->listings.count = kept;
	OP_SORT(&listed->listings, compare_addresses);
}

static bool group_functions(struct pp_assembly *assembly,
			    struct pp_sums *functions)
{
	const struct pp_profile *profile = assembly->profile;
	for (uint32_t id = 0; id < profile->functions.count; id++) {
		const struct pp_function *function =
			pp_function_at(profile, id);
		uint32_t image = pp_function_symbol(profile, id)->image;
		if (!function->hidden &&
		    (!pp_sums_add_counts(functions, image, id,
					 function->self) ||
		     !pp_sums_add_counts(&assembly->by_image, image, 0,
					 function->self)))
			return false;
	}
	return pp_sums_finish(functions) && pp_sums_finish(&assembly->by_image);
}

bool pp_assembly_plan(struct pp_assembly *assembly, double threshold)
{
	PP_AUTO_SUMS struct pp_sums functions = { 0 };
	if (!group_functions(assembly, &functions))
		return false;
	OP_EACH(total, &assembly->by_image) {
		if (!pp_counts_reach(total->counts, assembly->profile->total,
				     threshold))
			continue;
		struct pp_listed_image *listed = OP_PUSH(&assembly->images);
		if (!listed)
			return false;
		listed->image = total->major;
		listed->counts = total->counts;
		if (!plan_image(assembly, listed,
				pp_sums_of(&functions, total->major)))
			return false;
	}
	if (!pp_sums_finish(&assembly->by_listing))
		return false;
	OP_EACH(listed, &assembly->images)
		select_listings(assembly, listed, threshold);
	return true;
}
