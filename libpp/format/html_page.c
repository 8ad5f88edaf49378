/* Reducing one profile, or two, to the tables of a page. */
#include "libpp/format/html_page.h"

#include "libop/cleanup.h"
#include "libpp/model/tree.h"

#include <math.h>

/* What is shown of a symbol's code. */
enum {
	SHOW_LINES = 1 << 0,
	SHOW_ADDRESSES = 1 << 1,
};

/* The stack of a node of the dataset, as last found below `root`. */
struct known_node {
	uint32_t root, stack;
};

/* Takes one side into the page. After a failure, every ID that it gives is 0.
 */
struct builder {
	struct pp_page *page;
	enum pp_side side;
	const struct pp_profile *profile;
	uint8_t *shown; /* by symbol */
	bool *is_app;	/* by image */
	struct known_node *nodes;
	uint32_t *app_stacks; /* by image; 0 until it is needed */
	OP_ARRAY(uint32_t) chain;
	bool failed;
};

static void release(struct builder *builder)
{
	free(builder->shown);
	free(builder->is_app);
	free(builder->nodes);
	free(builder->app_stacks);
	op_array_free(&builder->chain);
}

static uint32_t intern(struct builder *builder, struct op_table *table,
		       const void *key)
{
	uint32_t id = op_table_intern(table, key);
	builder->failed |= id == OP_NONE;
	return builder->failed ? 0 : id;
}

static const char *keep(struct builder *builder, const char *text)
{
	const char *kept =
		text ? op_pool_add(&builder->page->strings, text) : NULL;
	builder->failed |= text && !kept;
	return kept;
}

const char *pp_page_image_name(const struct pp_page *page, enum pp_side side,
			       uint32_t image)
{
	const char *name = op_base_name(pp_image_title(
		&page->profiles[side]->dataset.images.items[image]));
	return side == PP_BEFORE && page->renamed &&
			       strcmp(name, page->renamed) == 0
		       ? page->new_name
		       : name;
}

static uint32_t add_frame(struct builder *builder, struct pp_page_frame frame)
{
	frame.name = keep(builder, frame.name);
	frame.image = keep(builder, frame.image);
	return intern(builder, &builder->page->frames, &frame);
}

static enum pp_page_kind kind_of(const struct builder *builder, uint32_t id)
{
	const struct pp_image *image =
		&builder->profile->dataset.images.items[id];
	if (pp_image_is_kernel(image))
		return PP_PAGE_KERNEL;
	if (image->record.kind == OP_IMAGE_ANONYMOUS)
		return PP_PAGE_JIT;
	return builder->is_app[id] ? PP_PAGE_PROGRAM : PP_PAGE_LIBRARY;
}

static uint32_t function_frame(struct builder *builder, uint32_t id)
{
	struct pp_page *page = builder->page;
	uint32_t *known = &page->frame_of_symbol[builder->side][id];
	if (*known != OP_NONE)
		return *known;
	const struct pp_symbol *symbol =
		&builder->profile->names.symbols.items[id];
	struct pp_page_frame frame = { symbol->name,
				       pp_page_image_name(page, builder->side,
							  symbol->image),
				       kind_of(builder, symbol->image), id };
	/* These pair by name: between two builds, and between processes. */
	if (page->profiles[PP_BEFORE] || frame.kind == PP_PAGE_JIT)
		frame.host = 0;
	return *known = add_frame(builder, frame);
}

static uint32_t add_site(struct builder *builder, uint32_t image,
			 struct pp_source source, uint64_t address)
{
	struct pp_page_site site = { .address = address };
	if (source.file && source.line) {
		struct pp_page_file file = { source.file, image };
		site.file = intern(builder, &builder->page->files, &file) + 1;
		site.line = source.line;
	}
	return intern(builder, &builder->page->sites, &site);
}

static uint32_t add_stack(struct builder *builder, uint32_t parent,
			  uint32_t frame, uint32_t site)
{
	return intern(builder, &builder->page->stacks,
		      &(struct pp_page_stack){ parent, frame, site });
}

static uint32_t add_group(struct builder *builder, uint32_t parent,
			  const char *name)
{
	struct pp_page_frame frame = { name, "", PP_PAGE_GROUP, 0 };
	return add_stack(builder, parent, add_frame(builder, frame), 0);
}

static uint32_t add_image(struct builder *builder, uint32_t parent,
			  uint32_t image)
{
	return add_group(
		builder, parent,
		pp_page_image_name(builder->page, builder->side, image));
}

/* Put the function at @location, and those inlined there, on @stack. */
static uint32_t push(struct builder *builder, uint32_t stack, uint32_t location,
		     bool sampled)
{
	const struct pp_profile *profile = builder->profile;
	const struct pp_place *place = pp_place_at(profile, location);
	const struct pp_symbol *symbol =
		&profile->names.symbols.items[place->symbol];
	uint32_t host = function_frame(builder, place->symbol);
	unsigned shown = builder->shown[place->symbol];
	if (!symbol->name) {
		/* A tower of one image's nameless frames says no more than one.
		 */
		const struct pp_page_stack *top =
			op_table_at(&builder->page->stacks, stack);
		stack = top->frame == host ? top->parent : stack;
		shown = sampled ? shown : 0;
	}
	for (uint32_t depth = place->inline_count + 1; depth--;) {
		struct pp_activation active =
			pp_activation_at(profile, place, depth);
		struct pp_page_frame inlined = { active.name, NULL,
						 PP_PAGE_INLINED, host };
		uint64_t address =
			!depth && shown & SHOW_ADDRESSES ? place->address : 0;
		stack = add_stack(builder, stack,
				  depth == place->inline_count
					  ? host
					  : add_frame(builder, inlined),
				  shown ? add_site(builder, symbol->image,
						   active.source, address)
					: 0);
	}
	return stack;
}

static uint32_t callers_of(struct builder *builder,
			   const struct pp_sample *sample, uint32_t root)
{
	const struct pp_dataset *dataset = &builder->profile->dataset;
	uint32_t id = sample->row.caller;
	for (; id >= OP_NODE_FIRST && builder->nodes[id].root != root;
	     id = pp_node_at(dataset, id)->parent)
		builder->failed |= !OP_APPEND(&builder->chain, id);
	uint32_t stack = id >= OP_NODE_FIRST ? builder->nodes[id].stack
			 : pp_is_truncated(builder->profile, sample, id)
				 ? add_group(builder, root, PP_TRUNCATED)
				 : root;
	while (builder->chain.count) {
		id = builder->chain.items[--builder->chain.count];
		stack = push(builder, stack, pp_node_at(dataset, id)->location,
			     false);
		builder->nodes[id] = (struct known_node){ root, stack };
	}
	return stack;
}

static uint32_t app_of(const struct pp_profile *profile,
		       const struct pp_sample *sample)
{
	return pp_context_at(&profile->dataset, sample->row.context)->who.app;
}

static uint32_t add_context(struct builder *builder, uint32_t id)
{
	return intern(builder, &builder->page->contexts,
		      &(struct pp_page_context){ builder->side, id });
}

static void add_sample(struct builder *builder, const struct pp_sample *sample)
{
	const struct pp_profile *profile = builder->profile;
	uint32_t app = app_of(profile, sample);
	uint32_t image = pp_function_symbol(profile, sample->function)->image;
	if (!builder->app_stacks[app])
		builder->app_stacks[app] = add_image(builder, 0, app);
	uint32_t stack = builder->app_stacks[app];
	if (profile->stacks == OP_STACKS_WHOLE)
		stack = callers_of(builder, sample, stack);
	else if (image != app)
		stack = add_image(builder, stack, image);
	struct pp_page_row_key key = {
		add_context(builder, sample->row.context),
		builder->side == PP_AFTER ? sample->row.slice : 0,
		push(builder, stack, sample->row.location, true),
	};
	struct pp_page_row *row = op_table_get(&builder->page->rows, &key);
	builder->failed |= !row;
	if (row)
		op_tally_add(&row->tally, sample->tally);
}

static void add_arc(struct builder *builder, const struct op_arc *arc)
{
	const struct pp_profile *profile = builder->profile;
	struct pp_page_arc own = {
		add_context(builder, arc->context),
		function_frame(builder,
			       pp_place_at(profile, arc->caller)->symbol),
		function_frame(builder,
			       pp_place_at(profile, arc->callee)->symbol),
		pp_arc_tally(profile, arc),
	};
	builder->failed |= !OP_APPEND(&builder->page->arcs, own);
}

static void choose_hot_functions(struct builder *builder, double threshold)
{
	const struct pp_profile *profile = builder->profile;
	struct pp_page *page = builder->page;
	OP_TABLE_EACH(const struct pp_function, function, &profile->functions) {
		if (function->hidden || !function->self.count ||
		    !pp_counts_reach(function->self, profile->total, threshold))
			continue;
		const struct pp_symbol *symbol =
			&profile->names.symbols.items[function->symbol];
		struct pp_page_hot hot = { function->symbol,
					   add_site(builder, symbol->image,
						    symbol->source, 0) };
		builder->shown[function->symbol] = SHOW_LINES;
		builder->failed |= !OP_APPEND(&page->hot, hot);
	}
	OP_EACH(listed, &page->assembly.images)
		OP_EACH(listing, &listed->listings)
			builder->shown[pp_function_at(profile,
						      listing->function)
					       ->symbol] |= SHOW_ADDRESSES;
}

static bool add_side(struct pp_page *page, enum pp_side side, double threshold)
{
	const struct pp_profile *profile = page->profiles[side];
	const struct pp_dataset *dataset = &profile->dataset;
	size_t symbols = profile->names.symbols.count + 1;
	OP_AUTO(release)
	struct builder builder = {
		.page = page,
		.side = side,
		.profile = profile,
		.shown = calloc(symbols, sizeof(uint8_t)),
		.is_app = calloc(dataset->images.count, sizeof(bool)),
		.nodes = calloc(OP_NODE_FIRST + dataset->nodes.count,
				sizeof(struct known_node)),
		.app_stacks = calloc(dataset->images.count, sizeof(uint32_t)),
	};
	page->frame_of_symbol[side] = malloc(symbols * sizeof(uint32_t));
	if (!builder.shown || !builder.is_app || !builder.nodes ||
	    !builder.app_stacks || !page->frame_of_symbol[side])
		return false;
	memset(page->frame_of_symbol[side], 0xff, symbols * sizeof(uint32_t));
	OP_EACH(sample, &profile->samples)
		builder.is_app[app_of(profile, sample)] = true;
	if (side == PP_AFTER)
		choose_hot_functions(&builder, threshold);
	OP_EACH(sample, &profile->samples)
		if (!builder.failed && pp_is_shown(profile, sample))
			add_sample(&builder, sample);
	OP_EACH(arc, &profile->arcs)
		add_arc(&builder, arc);
	return !builder.failed;
}

/* The name of the only application of @side; NULL if it has several. */
static const char *only_program(const struct pp_page *page, enum pp_side side)
{
	const struct pp_profile *profile = page->profiles[side];
	if (!profile->samples.count)
		return NULL;
	uint32_t app = app_of(profile, profile->samples.items);
	OP_EACH(sample, &profile->samples)
		if (app_of(profile, sample) != app)
			return NULL;
	return pp_page_image_name(page, side, app);
}

static bool add_roots(struct pp_page *page)
{
	return op_table_get(&page->frames,
			    &(struct pp_page_frame){ "all", "", PP_PAGE_GROUP,
						     0 }) &&
	       op_table_get(&page->sites, &(struct pp_page_site){ 0 }) &&
	       op_table_get(&page->stacks, &(struct pp_page_stack){ 0 });
}

#define TABLE_OF(type) OP_TABLE(struct type, struct type)

int pp_page_build(struct pp_page *page, const struct pp_report *report,
		  struct op_error *err)
{
	*page = (struct pp_page){
		.profiles = { report->baseline, report->profile },
		.frames = TABLE_OF(pp_page_frame),
		.sites = TABLE_OF(pp_page_site),
		.files = TABLE_OF(pp_page_file),
		.stacks = TABLE_OF(pp_page_stack),
		.contexts = TABLE_OF(pp_page_context),
		.rows = OP_TABLE(struct pp_page_row, struct pp_page_row_key),
	};
	double threshold = report->style->no_code
				   ? INFINITY
				   : report->style->order.threshold;
	if (pp_assembly_build(
		    &page->assembly, report->profile,
		    &(struct pp_assembly_query){ .threshold = threshold }, NULL,
		    err) < 0)
		return -1;
	/* As in the text report, one program on each side is the same one. */
	if (report->baseline && (page->new_name = only_program(page, PP_AFTER)))
		page->renamed = only_program(page, PP_BEFORE);
	if (!add_roots(page) || !add_side(page, PP_AFTER, threshold) ||
	    (report->baseline && !add_side(page, PP_BEFORE, threshold)))
		return op_out_of_memory(err);
	return 0;
}

void pp_page_free(struct pp_page *page)
{
	struct op_table *tables[] = { &page->frames,   &page->sites,
				      &page->files,    &page->stacks,
				      &page->contexts, &page->rows };
	for (size_t i = 0; i < OP_COUNT_OF(tables); i++)
		op_table_free(tables[i]);
	pp_assembly_free(&page->assembly);
	op_array_free(&page->arcs);
	op_array_free(&page->hot);
	free(page->frame_of_symbol[PP_BEFORE]);
	free(page->frame_of_symbol[PP_AFTER]);
	op_pool_free(&page->strings);
}
