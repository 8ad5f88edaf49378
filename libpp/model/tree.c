#include "libpp/model/tree.h"

#include "libop/cleanup.h"

struct node_key {
	uint32_t parent, frame;
};

/* The tree node that a stack's node led to when it was last met. */
struct memo {
	uint32_t context; /* plus one */
	uint32_t node;
};

struct builder {
	struct pp_tree *tree;
	struct pp_profile *profile;
	enum pp_tree_style style;
	struct memo *memos;	  /* by stack node */
	struct memo *frame_memos; /* by location: its function's frame */
	OP_ARRAY(uint32_t) chain;
};

static void release(struct builder *builder)
{
	free(builder->memos);
	free(builder->frame_memos);
	op_array_free(&builder->chain);
}

static uint32_t frame_id(struct pp_tree *tree, enum pp_frame_kind kind,
			 uint32_t id, const char *name)
{
	struct pp_frame frame = { kind, id, { .whole_key = 0 } };
	frame.name = name;
	return id == OP_NONE ? OP_NONE : op_table_intern(&tree->frames, &frame);
}

/* OP_NONE for either gives OP_NONE, so a chain of calls needs one check. */
static uint32_t child(struct op_table *nodes, uint32_t parent, uint32_t frame)
{
	if (parent == OP_NONE || frame == OP_NONE)
		return OP_NONE;
	return op_table_intern(nodes, &(struct node_key){ parent, frame });
}

static bool add_root(struct op_table *nodes, uint32_t frame)
{
	return frame != OP_NONE &&
	       op_table_get(nodes, &(struct node_key){ OP_NONE, frame });
}

static uint32_t function_frame(struct builder *builder, uint32_t context,
			       uint32_t location)
{
	struct pp_profile *profile = builder->profile;
	struct memo *memo = &builder->frame_memos[location];
	if (memo->context == context + 1)
		return memo->node;
	const struct pp_symbol *symbol =
		&profile->names.symbols
			 .items[pp_place_at(profile, location)->symbol];
	memo->context = context + 1;
	if (builder->style == PP_TREE_OF_NAMES)
		memo->node = frame_id(builder->tree, PP_FRAME_NAMED,
				      symbol->image, symbol->name);
	else
		memo->node = frame_id(
			builder->tree, PP_FRAME_FUNCTION,
			pp_profile_function(profile, context, location), NULL);
	return memo->node;
}

/* Go down from @parent through the frames that @location stands for. */
static uint32_t descend(struct builder *builder, uint32_t parent,
			uint32_t context, uint32_t location)
{
	struct pp_tree *tree = builder->tree;
	const struct pp_profile *profile = builder->profile;
	uint32_t node = child(&tree->nodes, parent,
			      function_frame(builder, context, location));
	if (builder->style != PP_TREE_OF_NAMES)
		return node;
	const struct pp_place *place = pp_place_at(profile, location);
	uint32_t image = profile->names.symbols.items[place->symbol].image;
	for (uint32_t i = place->inline_count; i--;) {
		const char *name =
			profile->names.inlines.items[place->first_inline + i]
				.name;
		node = child(&tree->nodes, node,
			     frame_id(tree, PP_FRAME_NAMED, image, name));
	}
	return node;
}

/* Where a stack that ends in the reserved node @end starts in the tree. */
static uint32_t start_of(struct builder *builder,
			 const struct pp_sample *sample, uint32_t end)
{
	struct pp_tree *tree = builder->tree;
	const struct pp_dataset *dataset = &builder->profile->dataset;
	const struct pp_context *context =
		pp_context_at(dataset, sample->row.context);
	uint32_t app =
		child(&tree->nodes, sample->class,
		      frame_id(tree, PP_FRAME_APP, context->who.app, NULL));
	/* Every SPU program of one host has a main() of its own. */
	uint32_t image = pp_location_at(dataset, sample->row.location)->image;
	if (builder->style == PP_TREE_OF_NAMES && image != context->who.app &&
	    dataset->images.items[image].record.is_spu)
		app = child(&tree->nodes, app,
			    frame_id(tree, PP_FRAME_APP, image, NULL));
	return pp_is_truncated(builder->profile, sample, end)
		       ? child(&tree->nodes, app,
			       frame_id(tree, PP_FRAME_TRUNCATED, 0, NULL))
		       : app;
}

static bool add_sample(struct builder *builder, const struct pp_sample *sample)
{
	const struct pp_dataset *dataset = &builder->profile->dataset;
	uint32_t context = sample->row.context;
	uint32_t id = sample->row.caller;
	for (; id >= OP_NODE_FIRST && builder->memos[id].context != context + 1;
	     id = pp_node_at(dataset, id)->parent)
		if (!OP_APPEND(&builder->chain, id))
			return false;
	uint32_t node = id >= OP_NODE_FIRST ? builder->memos[id].node
					    : start_of(builder, sample, id);
	while (builder->chain.count) {
		id = builder->chain.items[--builder->chain.count];
		node = descend(builder, node, context,
			       pp_node_at(dataset, id)->location);
		builder->memos[id] = (struct memo){ context + 1, node };
	}
	node = descend(builder, node, context, sample->row.location);
	if (node != OP_NONE)
		op_tally_add(&pp_tree_node(builder->tree, node)->self,
			     sample->tally);
	return node != OP_NONE;
}

/* By nothing that depends on the order of rows, which an archive changes. */
static int compare_frames(const struct pp_tree *tree, const struct pp_frame *a,
			  const struct pp_frame *b)
{
	if (a->kind != b->kind)
		return OP_COMPARE(a->kind, b->kind);
	if (a->kind != PP_FRAME_NAMED && a->kind != PP_FRAME_APP)
		return 0;
	int by_name = strcmp(a->name ? a->name : "", b->name ? b->name : "");
	return by_name ? by_name
		       : pp_compare_images(tree->dataset, a->id, b->id);
}

static int compare_siblings(const void *left, const void *right, void *tree)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	int order = OP_COMPARE(pp_tree_node(tree, b)->total.weight,
			       pp_tree_node(tree, a)->total.weight);
	if (!order)
		order = compare_frames(tree, pp_tree_frame(tree, a),
				       pp_tree_frame(tree, b));
	return order ? order : OP_COMPARE(a, b);
}

static bool link_children(struct pp_tree *tree)
{
	OP_TABLE_EACH(struct pp_tree_node, node, &tree->nodes)
		node->first_child = node->next_sibling = OP_NONE;
	for (uint32_t id = tree->nodes.count; id--;) {
		struct pp_tree_node *node = pp_tree_node(tree, id);
		if (node->parent == OP_NONE)
			continue;
		node->next_sibling =
			pp_tree_node(tree, node->parent)->first_child;
		pp_tree_node(tree, node->parent)->first_child = id;
	}
	OP_AUTO_ARRAY OP_ARRAY(uint32_t) children = { 0 };
	OP_TABLE_EACH(struct pp_tree_node, node, &tree->nodes) {
		children.count = 0;
		for (uint32_t id = node->first_child; id != OP_NONE;
		     id = pp_tree_node(tree, id)->next_sibling)
			if (!OP_APPEND(&children, id))
				return false;
		if (children.count < 2)
			continue;
		qsort_r(children.items, children.count, sizeof(uint32_t),
			compare_siblings, tree);
		uint32_t *link = &node->first_child;
		OP_EACH(id, &children) {
			*link = *id;
			link = &pp_tree_node(tree, *id)->next_sibling;
		}
		*link = OP_NONE;
	}
	return true;
}

static void add_up(struct pp_tree *tree)
{
	for (uint32_t id = tree->nodes.count; id--;) {
		struct pp_tree_node *node = pp_tree_node(tree, id);
		op_tally_add(&node->total, node->self);
		if (node->parent != OP_NONE)
			op_tally_add(&pp_tree_node(tree, node->parent)->total,
				     node->total);
	}
}

int pp_tree_build(struct pp_tree *tree, struct pp_profile *profile,
		  enum pp_tree_style style, struct op_error *err)
{
	const struct pp_dataset *dataset = &profile->dataset;
	tree->dataset = dataset;
	tree->frames = OP_TABLE(struct pp_frame, struct pp_frame);
	tree->nodes = OP_TABLE(struct pp_tree_node, struct node_key);
	OP_AUTO(release)
	struct builder builder = {
		.tree = tree,
		.profile = profile,
		.style = style,
		.memos = calloc(OP_NODE_FIRST + dataset->nodes.count,
				sizeof(struct memo)),
		.frame_memos =
			calloc(dataset->locations.count, sizeof(struct memo)),
	};
	bool room = builder.memos && builder.frame_memos;
	for (uint32_t class = 0; room && class < profile->classes.count;
	     class ++)
		room = add_root(&tree->nodes,
				frame_id(tree, PP_FRAME_CLASS, class, NULL));
	OP_EACH(sample, &profile->samples)
		if (room && (style == PP_TREE_OF_FUNCTIONS ||
			     pp_is_shown(profile, sample)))
			room = add_sample(&builder, sample);
	if (room)
		add_up(tree);
	return room && link_children(tree) ? 0 : op_out_of_memory(err);
}

/* The samples of one node, on their way up its stack. */
struct climber {
	uint32_t from, to; /* in the old tree and the new */
	uint32_t root;
	struct op_tally tally;
};

typedef OP_ARRAY(struct climber) climber_list;

static bool start_climbers(const struct pp_tree *tree, struct pp_tree *inverted,
			   climber_list *climbers)
{
	for (uint32_t root = 0; root < tree->nodes.count &&
				pp_tree_node(tree, root)->parent == OP_NONE;
	     root++) {
		if (!add_root(&inverted->nodes,
			      pp_tree_node(tree, root)->frame))
			return false;
		pp_tree_node(inverted, root)->total =
			pp_tree_node(tree, root)->total;
		for (struct pp_walk walk = { .node = root };
		     pp_walk_next(tree, &walk);) {
			struct op_tally self =
				pp_tree_node(tree, walk.node)->self;
			if (!walk.leaving && self.count &&
			    !OP_APPEND(climbers,
				       (struct climber){ walk.node, root, root,
							 self }))
				return false;
		}
	}
	return true;
}

/* Add one level to the new tree, and keep the climbers that matter. */
static bool climb(const struct pp_tree *tree, struct pp_tree *inverted,
		  climber_list *climbers, double threshold)
{
	OP_EACH(climber, climbers) {
		const struct pp_tree_node *from =
			pp_tree_node(tree, climber->from);
		bool is_leaf = climber->to == climber->root;
		climber->to = child(&inverted->nodes, climber->to, from->frame);
		if (climber->to == OP_NONE)
			return false;
		struct pp_tree_node *to = pp_tree_node(inverted, climber->to);
		op_tally_add(&to->total, climber->tally);
		if (is_leaf)
			op_tally_add(&to->self, climber->tally);
		climber->from = from->parent;
	}
	size_t kept = 0;
	OP_EACH(climber, climbers)
		if (climber->from != climber->root &&
		    pp_percent(pp_tree_node(inverted, climber->to)->total,
			       pp_tree_node(inverted, climber->root)->total) >=
			    threshold)
			climbers->items[kept++] = *climber;
	climbers->count = kept;
	return true;
}

int pp_tree_invert(struct pp_tree *tree, double threshold, struct op_error *err)
{
	struct pp_tree inverted = { tree->dataset, tree->frames,
				    OP_TABLE(struct pp_tree_node,
					     struct node_key) };
	OP_AUTO_ARRAY climber_list climbers = { 0 };
	bool room = start_climbers(tree, &inverted, &climbers);
	while (room && climbers.count)
		room = climb(tree, &inverted, &climbers, threshold);
	op_table_free(&tree->nodes);
	*tree = inverted;
	return room && link_children(tree) ? 0 : op_out_of_memory(err);
}

void pp_tree_free(struct pp_tree *tree)
{
	op_table_free(&tree->frames);
	op_table_free(&tree->nodes);
}
