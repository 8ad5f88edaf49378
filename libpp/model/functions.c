/* Giving the selected samples their functions. */
#include "libop/buffer.h"
#include "libop/cleanup.h"
#include "libpp/model/profile.h"

#include <fnmatch.h>

typedef OP_ARRAY(struct op_location) location_list;

struct function_key {
	uint32_t owner, symbol;
};

/* Have @location resolved, once. */
static void want(struct pp_profile *profile, location_list *wanted,
		 uint32_t location)
{
	if (pp_is_resolved(profile, location))
		return;
	profile->place_of_location[location] = wanted->count;
	wanted->items[wanted->count++] =
		*pp_location_at(&profile->dataset, location);
}

static bool list_locations(struct pp_profile *profile, location_list *wanted)
{
	const struct pp_dataset *dataset = &profile->dataset;
	size_t count = dataset->locations.count;
	OP_AUTO_FREE bool *visited =
		calloc(OP_NODE_FIRST + dataset->nodes.count, sizeof(*visited));
	profile->place_of_location = malloc(count * sizeof(uint32_t));
	if (!visited || !profile->place_of_location ||
	    !OP_RESERVE(wanted, count))
		return false;
	memset(profile->place_of_location, 0xff, count * sizeof(uint32_t));
	OP_EACH(sample, &profile->samples) {
		want(profile, wanted, sample->row.location);
		for (uint32_t id = sample->row.caller;
		     id >= OP_NODE_FIRST && !visited[id];
		     id = pp_node_at(dataset, id)->parent) {
			visited[id] = true;
			want(profile, wanted,
			     pp_node_at(dataset, id)->location);
		}
	}
	OP_EACH(arc, &profile->arcs) {
		want(profile, wanted, arc->caller);
		want(profile, wanted, arc->callee);
	}
	return true;
}

static bool is_called(const struct pp_symbol *symbol, const char *name,
		      bool as_glob)
{
	const char *printed = pp_symbol_name(symbol);
	if (as_glob)
		return fnmatch(name, printed, 0) == 0;
	return strcmp(name, printed) == 0 ||
	       (symbol->raw_name && strcmp(name, symbol->raw_name) == 0);
}

/* C++ names hold * and []: a name is a glob only if no symbol has it as it is.
 */
static void mark_symbols(struct pp_profile *profile, const op_list *names,
			 bool hidden)
{
	OP_EACH(name, names) {
		bool found = false;
		for (int as_glob = 0; as_glob < 2 && !found; as_glob++) {
			for (size_t i = 0; i < profile->names.symbols.count;
			     i++) {
				if (is_called(&profile->names.symbols.items[i],
					      *name, as_glob)) {
					profile->hidden_symbols[i] = hidden;
					found = true;
				}
			}
		}
	}
}

static bool hide_symbols(struct pp_profile *profile)
{
	const struct pp_query *query = profile->query;
	size_t count = profile->names.symbols.count;
	profile->hidden_symbols = calloc(count + 1, sizeof(bool));
	if (!profile->hidden_symbols)
		return false;
	memset(profile->hidden_symbols, query->include_symbols.count != 0,
	       count);
	mark_symbols(profile, &query->include_symbols, false);
	mark_symbols(profile, &query->exclude_symbols, true);
	return true;
}

bool pp_split_symbols(op_list *names, const char *text)
{
	OP_AUTO_BUFFER struct op_buffer escaped = { 0 };
	int depth = 0;
	for (const char *letter = text; *letter; letter++) {
		/* The brackets of "operator<" and "operator->" never close. */
		bool in_operator = false;
		for (const char *back = letter;
		     back > text && !in_operator && strchr("<>-=", *back);
		     back--)
			in_operator = back - text >= 8 &&
				      strncmp(back - 8, "operator", 8) == 0;
		if (!in_operator)
			depth += (*letter == '(' || *letter == '<') -
				 (*letter == ')' || *letter == '>');
		op_put_bytes(&escaped, "\\",
			     *letter == ',' && depth > 0 && letter[-1] != '\\');
		op_put_bytes(&escaped, letter, 1);
	}
	op_put_string(&escaped, "");
	return !escaped.failed &&
	       op_list_split(names, (const char *)escaped.bytes);
}

uint32_t pp_profile_function(struct pp_profile *profile, uint32_t context,
			     uint32_t location)
{
	uint32_t image = pp_location_at(&profile->dataset, location)->image;
	struct function_key key = { pp_profile_owner(profile, context, image),
				    pp_place_at(profile, location)->symbol };
	uint32_t id = op_table_intern(&profile->functions, &key);
	if (id != OP_NONE)
		pp_function_at(profile, id)->hidden =
			profile->hidden_symbols[key.symbol];
	return id;
}

struct spu_name {
	const char *name, *image; /* `name`, which is pooled, is the key */
	bool shared;
};

static bool find_spu_names(const struct pp_profile *profile,
			   struct op_table *names)
{
	OP_EACH(symbol, &profile->names.symbols) {
		if (!symbol->name ||
		    !profile->dataset.images.items[symbol->image].record.is_spu)
			continue;
		const char *image = profile->image_names[symbol->image].base;
		struct spu_name *known = op_table_get(names, &symbol->name);
		if (!known)
			return false;
		known->shared |=
			known->image && strcmp(known->image, image) != 0;
		known->image = image;
	}
	return true;
}

bool pp_qualify_spu_names(struct pp_profile *profile)
{
	OP_AUTO_TABLE struct op_table names =
		OP_TABLE(struct spu_name, const char *);
	if (!find_spu_names(profile, &names))
		return false;
	OP_EACH(symbol, &profile->names.symbols) {
		const struct spu_name *known =
			op_table_find(&names, &symbol->name);
		if (!known || !known->shared)
			continue;
		OP_AUTO_FREE char *name =
			op_format("%s [%s]", symbol->name,
				  profile->image_names[symbol->image].base);
		if (!name || !(symbol->name = op_pool_add(
				       &profile->names.strings, name)))
			return false;
	}
	return true;
}

static bool count_functions(struct pp_profile *profile)
{
	profile->functions = OP_TABLE(struct pp_function, struct function_key);
	OP_EACH(sample, &profile->samples) {
		sample->function = pp_profile_function(
			profile, sample->row.context, sample->row.location);
		if (sample->function == OP_NONE ||
		    !pp_sums_add(&profile->selves, sample->function, 0,
				 sample->class, sample->tally))
			return false;
	}
	if (!pp_sums_finish(&profile->selves))
		return false;
	OP_EACH(sum, &profile->selves)
		pp_function_at(profile, sum->major)->self = sum->counts;
	return true;
}

static int compare_details(const void *left, const void *right, void *context)
{
	const struct pp_sum *a = left, *b = right;
	return OP_COMPARE(pp_place_at(context, a->minor)->address,
			  pp_place_at(context, b->minor)->address);
}

/* A row of details, and the first location that was found in it. */
struct detail {
	struct detail_key {
		uint64_t address;
		const char *file;
		uintptr_t line;
		uint64_t symbol;
	} key;
	uint32_t location;
};

/* One address of generated code has a location for each generation. */
static uint32_t detail_of(const struct pp_profile *profile,
			  struct op_table *known, uint32_t location)
{
	const struct pp_dataset *dataset = &profile->dataset;
	uint32_t image = pp_location_at(dataset, location)->image;
	if (!op_image_has_generations(&dataset->images.items[image].record))
		return location;
	const struct pp_place *place = pp_place_at(profile, location);
	struct detail_key key = { place->address, place->source.file,
				  place->source.line, place->symbol };
	uint32_t count = known->count;
	struct detail *detail = op_table_get(known, &key);
	if (known->count > count)
		detail->location = location;
	return detail ? detail->location : OP_NONE;
}

static bool count_details(struct pp_profile *profile)
{
	OP_AUTO_TABLE struct op_table known =
		OP_TABLE(struct detail, struct detail_key);
	OP_EACH(sample, &profile->samples) {
		uint32_t location =
			detail_of(profile, &known, sample->row.location);
		if (location == OP_NONE ||
		    !pp_sums_add(&profile->details, sample->function, location,
				 sample->class, sample->tally))
			return false;
	}
	if (!pp_sums_finish(&profile->details))
		return false;
	pp_sums_sort_each(&profile->details, compare_details, profile);
	return true;
}

int pp_profile_resolve(struct pp_profile *profile, const struct op_log *log,
		       struct op_error *err)
{
	const struct pp_query *query = profile->query;
	OP_AUTO_ARRAY location_list wanted = { 0 };
	if (!list_locations(profile, &wanted))
		return op_out_of_memory(err);
	struct pp_request request = {
		.images = profile->dataset.images.items,
		.image_count = profile->dataset.images.count,
		.locations = wanted.items,
		.location_count = wanted.count,
		.search = &query->search,
		.demangling = query->demangling,
		.symbol_lines = query->needs & PP_NEED_SYMBOL_LINES,
		.lines = query->needs & PP_NEED_LINES,
		.inlines = query->needs & PP_NEED_INLINES,
	};
	if (pp_resolve(&request, &profile->names, log, err) < 0)
		return -1;
	if (!hide_symbols(profile) || !count_functions(profile) ||
	    (query->needs & PP_NEED_DETAILS && !count_details(profile)))
		return op_out_of_memory(err);
	return 0;
}
