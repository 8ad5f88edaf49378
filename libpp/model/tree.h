/*
 * The profile's stacks as trees of frames. There is a root for each class, so
 * that a node needs one tally. A parent's ID is below its children's.
 */
#ifndef PP_TREE_H
#define PP_TREE_H

#include "libpp/model/profile.h"

#define PP_TRUNCATED "[truncated]"

enum pp_frame_kind {
	PP_FRAME_FUNCTION,  /* `id` is a function of the profile */
	PP_FRAME_NAMED,	    /* all code of image `id` with one name */
	PP_FRAME_APP,	    /* `id` is an image */
	PP_FRAME_TRUNCATED, /* stands for the unknown outer frames */
	PP_FRAME_CLASS,	    /* a root; `id` is a class */
};

/** What a node stands for. A table key. */
struct pp_frame {
	uint32_t kind; /* enum pp_frame_kind */
	uint32_t id;
	union {
		const char *name; /* PP_FRAME_NAMED; NULL for nameless code */
		uint64_t whole_key;
	};
};

struct pp_tree_node {
	uint32_t parent; /* OP_NONE for a root */
	uint32_t frame;
	/* OP_NONE where there is none. Siblings are linked hottest first. */
	uint32_t first_child, next_sibling;
	struct op_tally self, total;
};

struct pp_tree {
	const struct pp_dataset *dataset; /* borrowed */
	struct op_table frames;		  /* of struct pp_frame */
	struct op_table
		nodes; /* of struct pp_tree_node; roots come first, by class */
};

enum pp_tree_style {
	/** Frames are the profile's functions, hidden or not. */
	PP_TREE_OF_FUNCTIONS,
	/** Frames are names, inlined ones too; hidden functions' samples are
	 * out. */
	PP_TREE_OF_NAMES,
};

#define PP_AUTO_TREE OP_AUTO(pp_tree_free)

/**
 * Build class, application, outermost frame ... sampled frame, from a profile
 * with PP_NEED_CALLS. In a tree of names, an SPU image is an application below
 * its host. The profile gains the functions that are only callers. Free @tree
 * after a failure too.
 */
OP_MUST_CHECK int pp_tree_build(struct pp_tree *tree,
				struct pp_profile *profile,
				enum pp_tree_style style, struct op_error *err);

/**
 * Turn @tree into class, sampled frame, its callers ... application. A node
 * under @threshold percent of its class is given no children.
 */
OP_MUST_CHECK int pp_tree_invert(struct pp_tree *tree, double threshold,
				 struct op_error *err);

/** Accepts a zeroed one. */
void pp_tree_free(struct pp_tree *tree);

static inline struct pp_tree_node *pp_tree_node(const struct pp_tree *tree,
						uint32_t id)
{
	return op_table_at(&tree->nodes, id);
}

static inline const struct pp_frame *pp_tree_frame(const struct pp_tree *tree,
						   uint32_t node)
{
	return op_table_at(&tree->frames, pp_tree_node(tree, node)->frame);
}

/** A walk in depth, without recursion. Start it as { .node = ROOT }. */
struct pp_walk {
	uint32_t node;
	uint32_t depth; /* of `node`; the root's is 0 */
	bool leaving;	/* each node is entered, and left after its children */
	bool skip;	/* set on entering a node to pass over its children */
};

/** Take the next step; false once back at the root. */
static inline bool pp_walk_next(const struct pp_tree *tree,
				struct pp_walk *walk)
{
	const struct pp_tree_node *node = pp_tree_node(tree, walk->node);
	if (!walk->leaving && !walk->skip && node->first_child != OP_NONE)
		*walk = (struct pp_walk){ node->first_child, walk->depth + 1,
					  false, false };
	else if (!walk->leaving)
		walk->leaving = true;
	else if (node->next_sibling != OP_NONE)
		*walk = (struct pp_walk){ node->next_sibling, walk->depth,
					  false, false };
	else
		*walk = (struct pp_walk){ node->parent, walk->depth - 1, true,
					  false };
	return walk->depth;
}

#endif
