/* Has the planned listings disassembled, and puts the samples on them. */
#include "libpp/annotate/assembly.h"

#include "libop/cleanup.h"
#include "libpp/annotate/lines.h"
#include "libpp/model/order.h"

static bool ask_for(const struct pp_profile *profile,
		    const struct pp_listed_image *listed,
		    struct pp_disassembly *binary)
{
	const struct pp_binary *found = &profile->names.binaries[listed->image];
	binary->path = found->path;
	binary->debug_path = found->debug_path;
	binary->embedded_offset = profile->dataset.images.items[listed->image]
					  .record.embedded_offset;
	OP_EACH(listing, &listed->listings) {
		if (!OP_APPEND(&binary->ranges, listing->range))
			return false;
		if (!listing->guessed)
			continue;
		OP_EACH(detail, &listing->details)
			if (!OP_APPEND(&binary->anchors,
				       pp_place_at(profile, detail->minor)
					       ->address))
				return false;
	}
	OP_SORT(&binary->anchors, op_compare_leading_u64);
	return true;
}

static int disassemble(struct pp_assembly *assembly,
		       const op_list *objdump_arguments, struct op_error *err)
{
	OP_EACH(listed, &assembly->images) {
		if (!listed->listings.count)
			continue;
		struct pp_disassembly *binary = OP_PUSH(&assembly->binaries);
		if (!binary || !ask_for(assembly->profile, listed, binary))
			return op_out_of_memory(err);
	}
	return pp_disassemble(assembly->binaries.items,
			      assembly->binaries.count, objdump_arguments, err);
}

/* There must be room in assembly->instructions, which listings point into. */
static void take_instructions(struct pp_assembly *assembly,
			      struct pp_listed_image *listed,
			      struct pp_disassembly *binary)
{
	listed->format = binary->format;
	listed->failed = binary->failure != NULL;
	if (listed->failed)
		listed->trouble = binary->failure;
	OP_EACH(decoded, &binary->instructions) {
		struct pp_listing *listing =
			&listed->listings.items[decoded->range];
		struct pp_instruction *next =
			&assembly->instructions
				 .items[assembly->instructions.count++];
		*next = (struct pp_instruction){ .address = decoded->address,
						 .text = decoded->text,
						 .remarks = decoded->remarks,
						 .file = OP_NONE };
		if (!listing->instructions.count++)
			listing->instructions.items = next;
	}
	op_array_free(&binary->instructions);
}

/* A sample inside an instruction, as after a skipped prefix, counts for it. */
static bool count_detail(struct pp_assembly *assembly,
			 const struct pp_listing *listing,
			 const struct pp_sum *detail)
{
	uint64_t address =
		pp_place_at(assembly->profile, detail->minor)->address;
	const struct pp_instruction *holder =
		OP_FIND_FLOOR(&listing->instructions, address);
	if (!holder || address - holder->address >= PP_MAX_INSTRUCTION_SIZE)
		return pp_sums_add_counts(&assembly->unlisted, listing->image,
					  0, detail->counts);
	return pp_sums_add_counts(&assembly->by_instruction,
				  holder - assembly->instructions.items, 0,
				  detail->counts);
}

static bool fill_listings(struct pp_assembly *assembly)
{
	size_t total = 0;
	OP_EACH(binary, &assembly->binaries)
		total += binary->instructions.count;
	if (!OP_RESERVE(&assembly->instructions, total))
		return false;
	size_t answered = 0;
	OP_EACH(listed, &assembly->images) {
		if (listed->listings.count)
			take_instructions(
				assembly, listed,
				&assembly->binaries.items[answered++]);
		size_t kept = 0;
		OP_EACH(listing, &listed->listings) {
			OP_EACH(detail, &listing->details)
				if (!count_detail(assembly, listing, detail))
					return false;
			if (listing->instructions.count)
				listed->listings.items[kept++] = *listing;
		}
		listed->listings.count = kept;
	}
	if (!pp_sums_finish(&assembly->by_instruction) ||
	    !pp_sums_finish(&assembly->unlisted))
		return false;
	OP_EACH(sum, &assembly->by_instruction)
		assembly->instructions.items[sum->major].counts = sum->counts;
	OP_EACH(listed, &assembly->images)
		listed->unlisted =
			pp_sums_counts(&assembly->unlisted, listed->image);
	return true;
}

/* Listings may overlap, and the resolver takes each location once. */
static bool list_locations(struct pp_assembly *assembly,
			   struct op_table *locations, uint32_t *ids)
{
	OP_EACH(listed, &assembly->images) {
		OP_EACH(listing, &listed->listings) {
			uint64_t shift =
				listing->offset - listing->range.address;
			OP_EACH(next, &listing->instructions) {
				struct op_location location = {
					.offset = next->address + shift,
					.image = listing->image,
				};
				uint32_t id =
					op_table_intern(locations, &location);
				if (id == OP_NONE)
					return false;
				ids[next - assembly->instructions.items] = id;
			}
		}
	}
	return true;
}

static int find_lines(struct pp_assembly *assembly,
		      const struct pp_source_search *search,
		      const struct op_log *log, struct op_error *err)
{
	const struct pp_profile *profile = assembly->profile;
	size_t count = assembly->instructions.count;
	OP_AUTO_TABLE struct op_table locations =
		OP_TABLE(struct op_location, struct op_location);
	OP_AUTO_FREE uint32_t *ids = calloc(count + 1, sizeof(*ids));
	if (!ids || !list_locations(assembly, &locations, ids))
		return op_out_of_memory(err);
	const struct pp_request request = {
		.images = profile->dataset.images.items,
		.image_count = profile->dataset.images.count,
		.locations = op_table_at(&locations, 0),
		.location_count = locations.count,
		.search = &profile->query->search,
		.demangling = PP_DEMANGLE_NONE,
		.lines = true,
	};
	if (pp_resolve(&request, &assembly->names, log, err) < 0)
		return -1;
	const struct pp_place *places = assembly->names.places;
	for (size_t i = 0; i < locations.count; i++)
		if (places[i].source.file &&
		    !pp_source_files_add(&assembly->files,
					 places[i].source.file,
					 request.locations[i].image))
			return op_out_of_memory(err);
	if (!pp_source_files_locate(&assembly->files, profile, search))
		return op_out_of_memory(err);
	for (size_t i = 0; i < count; i++) {
		struct pp_instruction *next = &assembly->instructions.items[i];
		struct pp_source source = places[ids[i]].source;
		next->file = pp_source_files_id(&assembly->files, source.file);
		next->line = source.line;
	}
	return 0;
}

static int compare_listings(const void *left, const void *right, void *profile)
{
	static const struct pp_order hottest_first;
	const struct pp_listing *a = left, *b = right;
	int order = pp_order_compare(
		&hottest_first,
		&(struct pp_ranked){ profile, a->function, a->counts },
		&(struct pp_ranked){ profile, b->function, b->counts });
	return order ? order : OP_COMPARE(a->range.address, b->range.address);
}

static int compare_images(const void *left, const void *right, void *context)
{
	const struct pp_listed_image *a = left, *b = right;
	const struct pp_profile *profile = context;
	int order = pp_compare_heat(profile, a->counts, b->counts);
	return order ? order
		     : strcmp(profile->image_names[a->image].full,
			      profile->image_names[b->image].full);
}

static void sort_hottest_first(struct pp_assembly *assembly)
{
	void *profile = (void *)assembly->profile;
	if (assembly->images.count)
		qsort_r(assembly->images.items, assembly->images.count,
			sizeof(struct pp_listed_image), compare_images,
			profile);
	OP_EACH(listed, &assembly->images)
		if (listed->listings.count)
			qsort_r(listed->listings.items, listed->listings.count,
				sizeof(struct pp_listing), compare_listings,
				profile);
}

int pp_assembly_build(struct pp_assembly *assembly,
		      const struct pp_profile *profile,
		      const struct pp_assembly_query *query,
		      const struct op_log *log, struct op_error *err)
{
	assembly->profile = profile;
	if (!pp_assembly_plan(assembly, query->threshold))
		return op_out_of_memory(err);
	if (disassemble(assembly, &query->objdump_arguments, err) < 0)
		return -1;
	if (!fill_listings(assembly))
		return op_out_of_memory(err);
	sort_hottest_first(assembly);
	return query->search && assembly->instructions.count
		       ? find_lines(assembly, query->search, log, err)
		       : 0;
}

void pp_assembly_free(struct pp_assembly *assembly)
{
	OP_EACH(listed, &assembly->images)
		op_array_free(&listed->listings);
	op_array_free(&assembly->images);
	pp_source_files_free(&assembly->files);
	OP_EACH(binary, &assembly->binaries)
		pp_disassembly_free(binary);
	op_array_free(&assembly->binaries);
	op_array_free(&assembly->instructions);
	pp_sums_free(&assembly->by_image);
	pp_sums_free(&assembly->by_listing);
	pp_sums_free(&assembly->by_instruction);
	pp_sums_free(&assembly->unlisted);
	pp_names_free(&assembly->names);
	op_pool_free(&assembly->strings);
}
