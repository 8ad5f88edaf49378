/*
 * Finds each image's files, groups the images of one build into a target, has
 * the targets read, and hands what was learned back to each location.
 */
#include "libpp/symbols/resolve.h"

#include "libop/cleanup.h"
#include "libpp/symbols/generated.h"
#include "libpp/symbols/target.h"

#include <inttypes.h>

#define DIGIT_BITS 11
#define DIGIT_VALUES (1U << DIGIT_BITS)

struct image_state {
	struct pp_found found;
	bool used;
	uint32_t target;   /* or OP_NONE */
	uint32_t nameless; /* its symbol for code with no name, or OP_NONE */
};

/* A location that a target answers for. */
struct question {
	uint64_t offset;
	uint32_t target, location;
};

struct resolver {
	const struct pp_request *request;
	struct pp_names *names;
	struct image_state *images;
	OP_ARRAY(struct pp_target) targets;
	struct question *questions; /* by target, then offset */
	size_t question_count;
	/* What the targets point into. */
	uint64_t *offsets;
	struct pp_place *places;
};

static void resolver_free(struct resolver *resolver)
{
	for (size_t i = 0;
	     resolver->images && i < resolver->request->image_count; i++)
		pp_found_free(&resolver->images[i].found);
	OP_EACH(target, &resolver->targets)
		op_array_free(&target->functions);
	op_array_free(&resolver->targets);
	free(resolver->images);
	free(resolver->questions);
	free(resolver->offsets);
	free(resolver->places);
}

struct build {
	struct build_key {
		struct op_identity identity;
		uint64_t embedded_offset;
	} key;
	uint32_t target;
};

/* Whether other images of the same build can stand in for it. */
static bool is_shareable(const struct pp_image *image)
{
	return image->record.kind == OP_IMAGE_FILE &&
	       image->record.identity.kind && !image->saved.count;
}

static struct build_key build_of(const struct pp_image *image)
{
	return (struct build_key){ image->record.identity,
				   image->record.embedded_offset };
}

static bool says_more(const struct pp_found *a, const struct pp_found *b)
{
	if (!a->dwarf_size != !b->dwarf_size)
		return a->dwarf_size != 0;
	return a->symbols_size > b->symbols_size;
}

static bool join_target(struct resolver *resolver, struct op_table *builds,
			const struct pp_image *image, struct image_state *state)
{
	state->target = resolver->targets.count;
	if (is_shareable(image)) {
		struct build_key key = build_of(image);
		uint32_t known = builds->count;
		struct build *build = op_table_get(builds, &key);
		if (!build)
			return false;
		if (builds->count > known)
			build->target = state->target;
		state->target = build->target;
	}
	struct pp_target own = { .request = resolver->request,
				 .image = image,
				 .found = &state->found };
	if (state->target >= resolver->targets.count)
		return OP_APPEND(&resolver->targets, own);
	struct pp_target *shared = &resolver->targets.items[state->target];
	if (says_more(own.found, shared->found))
		*shared = own;
	return true;
}

static int find_targets(struct resolver *resolver, const struct op_log *log,
			struct op_error *err)
{
	const struct pp_request *request = resolver->request;
	PP_AUTO_LOCATOR struct pp_locator locator = {
		.search = request->search,
		.server.log = log,
		.names_suffice = !request->symbol_lines && !request->lines &&
				 !request->inlines,
	};
	OP_AUTO_TABLE struct op_table builds =
		OP_TABLE(struct build, struct build_key);
	for (size_t i = 0; i < request->location_count; i++)
		resolver->images[request->locations[i].image].used = true;
	for (size_t i = 0; i < request->image_count; i++) {
		struct image_state *state = &resolver->images[i];
		const struct pp_image *image = &request->images[i];
		state->target = state->nameless = OP_NONE;
		if (state->used &&
		    pp_locate(&locator, image, &state->found, err) < 0)
			return -1;
		if (state->found.state == PP_BINARY_FOUND &&
		    !join_target(resolver, &builds, image, state))
			return op_out_of_memory(err);
	}
	OP_EACH(target, &resolver->targets)
		if (target->image->record.is_spu &&
		    !target->found->symbols_size)
			op_warn(log,
				"the SPU image %s is stripped, so its samples "
				"have "
				"no symbols; link or embed it without "
				"stripping it",
				pp_image_title(target->image));
	/* A build that is gone from one path may have run from another too. */
	for (size_t i = 0; i < request->image_count; i++) {
		struct image_state *state = &resolver->images[i];
		if (!state->found.warning)
			continue;
		struct build_key key = build_of(&request->images[i]);
		const struct build *build = op_table_find(&builds, &key);
		if (build && is_shareable(&request->images[i]))
			state->target = build->target;
		else
			op_warn(log, "%s", state->found.warning);
	}
	return 0;
}

/* Digits past the 64 bits of the offset are those of the target. */
static inline uint32_t digit_of(const struct question *question, unsigned shift)
{
	uint64_t rest = shift < 64 ? question->offset >> shift
				   : question->target >> (shift - 66);
	return rest % DIGIT_VALUES;
}

/* A radix sort: qsort() would take longer than reading the symbols. */
static bool sort_questions(struct resolver *resolver, struct question all_bits)
{
	size_t count = resolver->question_count;
	OP_AUTO_FREE struct question *spare = calloc(count + 1, sizeof(*spare));
	if (!spare)
		return false;
	for (unsigned shift = 0; shift < 96; shift += DIGIT_BITS) {
		if (!digit_of(&all_bits, shift))
			continue;
		struct question *from = resolver->questions;
		uint32_t next[DIGIT_VALUES + 1] = { 0 };
		for (size_t i = 0; i < count; i++)
			next[digit_of(&from[i], shift) + 1]++;
		for (size_t i = 1; i < DIGIT_VALUES; i++)
			next[i] += next[i - 1];
		for (size_t i = 0; i < count; i++)
			spare[next[digit_of(&from[i], shift)]++] = from[i];
		resolver->questions = spare;
		spare = from;
	}
	return true;
}

static bool gather_questions(struct resolver *resolver)
{
	const struct pp_request *request = resolver->request;
	struct question all_bits = { 0 };
	resolver->questions = calloc(request->location_count + 1,
				     sizeof(*resolver->questions));
	if (!resolver->questions)
		return false;
	for (size_t i = 0; i < request->location_count; i++) {
		const struct op_location *location = &request->locations[i];
		uint32_t target = resolver->images[location->image].target;
		if (target == OP_NONE)
			continue;
		resolver->questions[resolver->question_count++] =
			(struct question){ location->offset, target, i };
		all_bits.offset |= location->offset;
		all_bits.target |= target;
	}
	return sort_questions(resolver, all_bits);
}

static struct pp_place unknown_place(const struct pp_image *image,
				     uint64_t offset)
{
	return (struct pp_place){ .address = op_image_address(&image->record,
							      offset),
				  .symbol = OP_NONE };
}

static bool deal_offsets(struct resolver *resolver)
{
	size_t count = resolver->question_count, dealt = 0;
	resolver->offsets = calloc(count + 1, sizeof(*resolver->offsets));
	resolver->places = calloc(count + 1, sizeof(*resolver->places));
	if (!resolver->offsets || !resolver->places)
		return false;
	for (size_t i = 0; i < count; i++) {
		const struct question *question = &resolver->questions[i];
		struct pp_target *target =
			&resolver->targets.items[question->target];
		if (!target->count) {
			target->offsets = &resolver->offsets[dealt];
			target->places = &resolver->places[dealt];
		} else if (resolver->offsets[dealt - 1] == question->offset) {
			continue;
		}
		resolver->offsets[dealt] = question->offset;
		resolver->places[dealt++] =
			unknown_place(target->image, question->offset);
		target->count++;
	}
	return true;
}

/* Images of one build share functions, but each has symbols of its own. */
struct image_symbol {
	struct image_function {
		uint32_t image, function;
	} key;
	uint32_t symbol;
};

/* No blank, colon or bracket, which programs that parse reports split at. */
static bool name_by_address(struct resolver *resolver, struct pp_symbol *symbol)
{
	const char *path = resolver->request->images[symbol->image].record.path;
	OP_AUTO_FREE char *name =
		op_format("%s@0x%" PRIx64, op_base_name(path), symbol->address);
	symbol->by_address = true;
	symbol->raw_name = symbol->name =
		name ? op_pool_add(&resolver->names->strings, name) : NULL;
	return symbol->name != NULL;
}

static uint32_t symbol_of(struct resolver *resolver, struct op_table *known,
			  const struct pp_target *target,
			  struct image_function key)
{
	uint32_t count = known->count;
	struct image_symbol *entry = op_table_get(known, &key);
	if (!entry)
		return OP_NONE;
	if (known->count > count) {
		struct pp_symbol symbol = target->functions.items[key.function];
		symbol.image = key.image;
		entry->symbol = resolver->names->symbols.count;
		if ((!*symbol.name && !name_by_address(resolver, &symbol)) ||
		    !OP_APPEND(&resolver->names->symbols, symbol))
			return OP_NONE;
	}
	return entry->symbol;
}

static bool answer_questions(struct resolver *resolver)
{
	OP_AUTO_TABLE struct op_table known =
		OP_TABLE(struct image_symbol, struct image_function);
	size_t slot = 0;
	for (size_t i = 0; i < resolver->question_count; i++) {
		const struct question *question = &resolver->questions[i];
		slot += i && (question->target != question[-1].target ||
			      question->offset != question[-1].offset);
		struct pp_place *place =
			&resolver->names->places[question->location];
		*place = resolver->places[slot];
		if (place->symbol == OP_NONE)
			continue;
		struct image_function key = {
			resolver->request->locations[question->location].image,
			place->symbol
		};
		place->symbol = symbol_of(
			resolver, &known,
			&resolver->targets.items[question->target], key);
		if (place->symbol == OP_NONE)
			return false;
	}
	return true;
}

static bool add_nameless_symbols(struct resolver *resolver)
{
	const struct pp_request *request = resolver->request;
	struct pp_names *names = resolver->names;
	for (size_t i = 0; i < request->location_count; i++) {
		const struct op_location *location = &request->locations[i];
		const struct pp_image *image =
			&request->images[location->image];
		struct image_state *state = &resolver->images[location->image];
		if (state->target == OP_NONE)
			names->places[i] =
				unknown_place(image, location->offset);
		if (names->places[i].symbol != OP_NONE)
			continue;
		if (state->nameless == OP_NONE) {
			struct pp_symbol symbol = {
				.image = location->image,
				.address = image->record.start,
			};
			state->nameless = names->symbols.count;
			if (!OP_APPEND(&names->symbols, symbol))
				return false;
		}
		names->places[i].symbol = state->nameless;
	}
	return true;
}

static bool keep_path(struct pp_names *names, const char *path,
		      const char **kept)
{
	*kept = path ? op_pool_add(&names->strings, path) : NULL;
	return !path || *kept;
}

static bool describe_binaries(struct resolver *resolver)
{
	struct pp_names *names = resolver->names;
	for (size_t i = 0; i < resolver->request->image_count; i++) {
		const struct image_state *state = &resolver->images[i];
		struct pp_binary *binary = &names->binaries[i];
		binary->state = state->found.state;
		if (state->target == OP_NONE)
			continue;
		const struct pp_target *target =
			&resolver->targets.items[state->target];
		const struct pp_found *found =
			state->found.path ? &state->found : target->found;
		binary->state = target->unreadable ? PP_BINARY_UNREADABLE
						   : PP_BINARY_FOUND;
		binary->stripped =
			target->found->path && !target->found->symbols_size;
		if (!keep_path(names, found->path, &binary->path) ||
		    !keep_path(names, found->debug_path, &binary->debug_path))
			return false;
	}
	return true;
}

int pp_resolve(const struct pp_request *request, struct pp_names *names,
	       const struct op_log *log, struct op_error *err)
{
	OP_AUTO(resolver_free)
	struct resolver resolver = {
		.request = request,
		.names = names,
		.images = calloc(request->image_count + 1,
				 sizeof(*resolver.images)),
	};
	names->places =
		calloc(request->location_count + 1, sizeof(*names->places));
	names->binaries =
		calloc(request->image_count + 1, sizeof(*names->binaries));
	if (!resolver.images || !names->places || !names->binaries)
		return op_out_of_memory(err);
	if (find_targets(&resolver, log, err) < 0)
		return -1;
	if (!gather_questions(&resolver) || !deal_offsets(&resolver))
		return op_out_of_memory(err);

	struct pp_target *targets = resolver.targets.items;
	size_t count = resolver.targets.count;
	if (pp_read_functions(targets, count, names, log, err) < 0 ||
	    pp_read_sources(targets, count, names, log, err) < 0)
		return -1;
	if (!pp_finish_generated(targets, count, &names->strings) ||
	    !answer_questions(&resolver) || !add_nameless_symbols(&resolver) ||
	    !describe_binaries(&resolver))
		return op_out_of_memory(err);
	return 0;
}

void pp_names_free(struct pp_names *names)
{
	free(names->places);
	free(names->binaries);
	op_array_free(&names->symbols);
	op_array_free(&names->inlines);
	op_pool_free(&names->strings);
	*names = (struct pp_names){ 0 };
}
