#include "libpp/format/xml_outline.h"

#include "libop/cleanup.h"
#include "libpp/model/graph.h"

/* A program that a process ran; with app OP_NONE, the first of them. */
struct program {
	struct program_key {
		uint32_t tgid, app;
	} key;
	uint32_t first;
};

struct builder {
	struct pp_outline *outline;
	const struct pp_profile *profile;
	bool by_process;
	uint32_t *class_of; /* by the profile's class */
	struct op_table programs;
	struct pp_graph graph;

	/* The answer of the last find_symbol_node(). */
	uint32_t function, class, node;
};

static void release(struct builder *builder)
{
	free(builder->class_of);
	op_table_free(&builder->programs);
	pp_graph_free(&builder->graph);
}

static int compare_classes(const void *left, const void *right)
{
	const struct pp_outline_class *a = left, *b = right;
	return a->event != b->event ? OP_COMPARE(a->event, b->event)
				    : OP_COMPARE(a->cpu, b->cpu);
}

static bool find_classes(struct builder *builder)
{
	const struct pp_profile *profile = builder->profile;
	struct pp_outline *outline = builder->outline;
	builder->class_of = calloc(profile->classes.count, sizeof(uint32_t));
	if (!builder->class_of ||
	    !OP_RESERVE(&outline->classes, profile->classes.count))
		return false;
	struct pp_outline_class *all = outline->classes.items;
	size_t count = 0;
	OP_EACH(class, &profile->classes) {
		all[count++] =
			(struct pp_outline_class){ class->event, class->cpu };
		builder->by_process |= class->tgid != OP_NONE;
	}
	op_sort(all, count, sizeof(*all), compare_classes);
	for (size_t i = 0; i < count; i++)
		if (!i || compare_classes(&all[i], &all[i - 1]))
			all[outline->classes.count++] = all[i];
	for (size_t i = 0; i < count; i++) {
		const struct pp_class *class = &profile->classes.items[i];
		struct pp_outline_class key = { class->event, class->cpu };
		const struct pp_outline_class *found =
			bsearch(&key, all, outline->classes.count, sizeof(key),
				compare_classes);
		builder->class_of[i] = found - all;
	}
	return true;
}

static bool find_programs(struct builder *builder)
{
	const struct pp_profile *profile = builder->profile;
	struct op_table *programs = &builder->programs;
	for (uint32_t id = 0; id < profile->dataset.contexts.count; id++) {
		uint32_t class = pp_profile_class(profile, id);
		if (class == OP_NONE)
			continue;
		uint32_t tgid = profile->classes.items[class].tgid;
		uint32_t app = pp_context_at(&profile->dataset, id)->who.app;
		uint32_t known = programs->count;
		struct program *any = op_table_get(
			programs, &(struct program_key){ tgid, OP_NONE });
		if (any && programs->count > known)
			any->first = app;
		if (!any ||
		    !op_table_get(programs, &(struct program_key){ tgid, app }))
			return false;
	}
	return true;
}

static const struct program *find_program(const struct builder *builder,
					  uint32_t tgid, uint32_t app)
{
	return op_table_find(&builder->programs,
			     &(struct program_key){ tgid, app });
}

/* OP_NONE when memory runs out, here or for an earlier node of the path. */
static uint32_t descend(struct builder *builder, uint32_t parent,
			enum pp_outline_kind kind, uint32_t subject,
			uint32_t task)
{
	struct pp_outline_key key = { parent, kind, subject, task };
	return parent == OP_NONE && kind > PP_OUTLINE_PROCESS
		       ? OP_NONE
		       : op_table_intern(&builder->outline->nodes, &key);
}

static uint32_t find_thread_node(struct builder *builder, uint32_t owner,
				 const struct pp_class *class)
{
	/* Code that is not filed under its application has itself as owner. */
	uint32_t app =
		find_program(builder, class->tgid, owner)
			? owner
			: find_program(builder, class->tgid, OP_NONE)->first;
	uint32_t process = descend(builder, PP_OUTLINE_ROOT, PP_OUTLINE_PROCESS,
				   app, class->tgid);
	return descend(builder, process, PP_OUTLINE_THREAD, 0, class->tid);
}

static uint32_t find_symbol_node(struct builder *builder, uint32_t function,
				 uint32_t class)
{
	if (function == builder->function &&
	    (!builder->by_process || class == builder->class))
		return builder->node;
	const struct pp_profile *profile = builder->profile;
	uint32_t owner = pp_function_at(profile, function)->owner;
	uint32_t node =
		builder->by_process
			? find_thread_node(builder, owner,
					   &profile->classes.items[class])
			: descend(builder, PP_OUTLINE_ROOT, PP_OUTLINE_BINARY,
				  owner, 0);
	node = descend(builder, node, PP_OUTLINE_MODULE,
		       pp_function_symbol(profile, function)->image, 0);
	builder->function = function;
	builder->class = class;
	builder->node = descend(builder, node, PP_OUTLINE_SYMBOL, function, 0);
	return builder->node;
}

/* Add to a symbol and to all that holds it. Returns its node, or OP_NONE. */
static uint32_t add_samples(struct builder *builder, uint32_t function,
			    struct pp_cell cell)
{
	struct pp_outline *outline = builder->outline;
	uint32_t symbol = find_symbol_node(builder, function, cell.class);
	for (uint32_t node = symbol, parent; node != OP_NONE; node = parent) {
		parent = pp_outline_node(outline, node)->key.parent;
		if (!pp_sums_add(&outline->children, parent, node,
				 builder->class_of[cell.class], cell.tally))
			return OP_NONE;
	}
	return symbol;
}

static bool mention(struct pp_outline *outline, uint32_t function)
{
	if (outline->symbol_of_function[function] != OP_NONE)
		return true;
	outline->symbol_of_function[function] = outline->symbols.count;
	return OP_APPEND(&outline->symbols,
			 (struct pp_outline_symbol){ .function = function });
}

static bool add_calls(struct builder *builder, uint32_t function,
		      const struct pp_sums *from, struct pp_sums *to)
{
	struct pp_sum_range arcs = pp_sums_of(from, function);
	OP_EACH(arc, &arcs) {
		if (!mention(builder->outline, arc->minor))
			return false;
		OP_EACH(cell, &arc->counts) {
			/* The function may have no samples in this thread. */
			uint32_t node = add_samples(
				builder, function,
				(struct pp_cell){ .class = cell->class });
			if (node == OP_NONE ||
			    !pp_sums_add(to, node, arc->minor,
					 builder->class_of[cell->class],
					 cell->tally))
				return false;
		}
	}
	return true;
}

static int compare_details(const void *left, const void *right)
{
	const struct pp_outline_detail *a = left, *b = right;
	if (a->node != b->node)
		return OP_COMPARE(a->node, b->node);
	return a->address != b->address ? OP_COMPARE(a->address, b->address)
					: OP_COMPARE(a->class, b->class);
}

static bool add_details(struct builder *builder, uint32_t function)
{
	const struct pp_profile *profile = builder->profile;
	struct pp_outline *outline = builder->outline;
	struct pp_sum_range sums = pp_sums_of(&profile->details, function);
	size_t first = outline->details.count;
	OP_EACH(sum, &sums) {
		OP_EACH(cell, &sum->counts) {
			struct pp_outline_detail detail = {
				.address = pp_place_at(profile, sum->minor)
						   ->address,
				.count = cell->tally.count,
				.location = sum->minor,
				.class = builder->class_of[cell->class],
				.node = find_symbol_node(builder, function,
							 cell->class),
			};
			if (!OP_APPEND(&outline->details, detail))
				return false;
		}
	}
	size_t count = outline->details.count - first;
	if (count && builder->by_process)
		qsort(&outline->details.items[first], count,
		      sizeof(*outline->details.items), compare_details);
	for (size_t i = 0; i < count; i++) {
		struct pp_outline_node *node = pp_outline_node(
			outline, outline->details.items[first + i].node);
		if (!node->detail_count++)
			node->first_detail = i;
	}
	outline->symbols.items[outline->symbol_of_function[function]] =
		(struct pp_outline_symbol){ function, first, count };
	return true;
}

static bool add_function(struct builder *builder,
			 const struct pp_ranked *ranked)
{
	struct pp_outline *outline = builder->outline;
	uint32_t function = ranked->function;
	OP_EACH(cell, &ranked->counts)
		if (add_samples(builder, function, *cell) == OP_NONE)
			return false;
	return mention(outline, function) && add_details(builder, function) &&
	       add_calls(builder, function, &builder->graph.callers,
			 &outline->callers) &&
	       add_calls(builder, function, &builder->graph.callees,
			 &outline->callees);
}

/*
 * Eclipse reads the first binary alone, so programs go before the libraries
 * and the kernel; and the schema wants a binary's own symbols before modules.
 */
static bool goes_first(const struct builder *builder,
		       const struct pp_outline_key *key)
{
	if (key->kind == PP_OUTLINE_BINARY)
		return find_program(builder, OP_NONE, key->subject);
	return key->kind == PP_OUTLINE_MODULE && !builder->by_process &&
	       pp_outline_node(builder->outline, key->parent)->key.subject ==
		       key->subject;
}

/* Symbols were added in the user's order. */
static int compare_children(const void *left, const void *right, void *context)
{
	const struct builder *builder = context;
	const struct pp_sum *a = left, *b = right;
	const struct pp_outline_key *first =
		&pp_outline_node(builder->outline, a->minor)->key;
	const struct pp_outline_key *second =
		&pp_outline_node(builder->outline, b->minor)->key;
	if (first->kind == PP_OUTLINE_THREAD)
		return OP_COMPARE(first->task, second->task);
	int order = 0;
	if (first->kind != PP_OUTLINE_SYMBOL) {
		order = goes_first(builder, second) -
			goes_first(builder, first);
		if (!order)
			order = OP_COMPARE(pp_counts_total(b->counts).count,
					   pp_counts_total(a->counts).count);
	}
	return order ? order : OP_COMPARE(a->minor, b->minor);
}

static int compare_calls(const void *left, const void *right, void *context)
{
	const struct pp_sum *a = left, *b = right;
	return pp_order_compare(
		&(struct pp_order){ 0 },
		&(struct pp_ranked){ context, a->minor, a->counts },
		&(struct pp_ranked){ context, b->minor, b->counts });
}

static bool add_functions(struct builder *builder, const struct pp_order *order)
{
	const struct pp_profile *profile = builder->profile;
	struct pp_outline *outline = builder->outline;
	size_t size = profile->functions.count * sizeof(uint32_t);
	OP_AUTO_ARRAY pp_ranking ranking = { 0 };
	if (!(outline->symbol_of_function = malloc(size)) ||
	    !pp_rank_functions(&ranking, profile, NULL, order))
		return false;
	memset(outline->symbol_of_function, 0xff, size);
	OP_EACH(ranked, &ranking)
		if (!add_function(builder, ranked))
			return false;
	return pp_sums_finish(&outline->children) &&
	       pp_sums_finish(&outline->callers) &&
	       pp_sums_finish(&outline->callees);
}

int pp_outline_build(struct pp_outline *outline, const struct pp_report *report,
		     struct op_error *err)
{
	OP_AUTO(release)
	struct builder builder = {
		.outline = outline,
		.profile = report->profile,
		.programs = OP_TABLE(struct program, struct program_key),
		.function = OP_NONE,
	};
	outline->nodes =
		OP_TABLE(struct pp_outline_node, struct pp_outline_key);
	if (report->style->call_graph &&
	    pp_graph_build(&builder.graph, report->profile, err) < 0)
		return -1;
	if (!find_classes(&builder) || !find_programs(&builder) ||
	    !add_functions(&builder, &report->style->order))
		return op_out_of_memory(err);
	pp_sums_sort_each(&outline->children, compare_children, &builder);
	pp_sums_sort_each(&outline->callers, compare_calls, report->profile);
	pp_sums_sort_each(&outline->callees, compare_calls, report->profile);
	return 0;
}

void pp_outline_free(struct pp_outline *outline)
{
	op_array_free(&outline->classes);
	op_table_free(&outline->nodes);
	pp_sums_free(&outline->children);
	pp_sums_free(&outline->callers);
	pp_sums_free(&outline->callees);
	op_array_free(&outline->symbols);
	free(outline->symbol_of_function);
	op_array_free(&outline->details);
}
