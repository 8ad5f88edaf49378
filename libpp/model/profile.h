/*
 * The profile: the selected samples, each with its class (its column) and its
 * function. Every output format reads this one model, so their totals agree.
 */
#ifndef PP_PROFILE_H
#define PP_PROFILE_H

#include "libpp/model/sums.h"
#include "libpp/select/spec.h"
#include "libpp/symbols/resolve.h"

#define PP_NO_SYMBOLS "(no symbols)"

enum pp_merge {
	PP_MERGE_CPU = 1 << 0,
	PP_MERGE_TID = 1 << 1,
	PP_MERGE_TGID = 1 << 2, /* implies PP_MERGE_TID */
	PP_MERGE_LIB = 1 << 3,
	PP_MERGE_UNIT_MASK = 1 << 4,
	PP_MERGE_ALL = (1 << 5) - 1,
};

#define PP_MERGE_CHOICES 6

/** The words of --merge; "all" is the last. */
extern const struct pp_merge_choice {
	const char *name;
	unsigned bits;
} pp_merge_choices[PP_MERGE_CHOICES];

/** What a report needs worked out. Each but the first implies the first. */
enum pp_need {
	PP_NEED_FUNCTIONS = 1 << 0,
	PP_NEED_SYMBOL_LINES = 1 << 1, /* pp_symbol.source */
	PP_NEED_LINES = 1 << 2,	       /* pp_place.source */
	PP_NEED_DETAILS = 1 << 3,      /* pp_profile.details */
	PP_NEED_CALLS = 1 << 4,	       /* callers and arcs, with their places */
	PP_NEED_INLINES = 1 << 5,      /* pp_place's inlined functions */
	PP_NEED_SLICES = 1 << 6,       /* pp_row_key.slice */
	/** The event off-cpu, which otherwise has to be asked for by name. */
	PP_NEED_WAITS = 1 << 8,
	PP_NEED_TASKS = 1 << 9, /* which will do where there are no samples */
};

/** What the user asked for, besides the specification. Zero: the defaults. */
struct pp_query {
	const char *session_dir;
	struct pp_search search;
	unsigned merge; /* enum pp_merge bits */
	bool exclude_dependent;
	op_list include_symbols, exclude_symbols; /* names or globs */
	enum pp_demangling demangling;
	unsigned needs; /* enum pp_need bits */
	/** So they need no warning, and a session may have no samples left. */
	bool shows_losses;
	/** Figures include callees, so the totals keep hidden functions. */
	bool counts_hidden;
};

/** One column. What is merged or was not separated is OP_NONE. A table key. */
struct pp_class {
	uint32_t event; /* in the dataset */
	uint32_t tgid, tid, cpu;
};

enum pp_axis {
	PP_AXIS_EVENT = 1 << 0,
	PP_AXIS_TGID = 1 << 1,
	PP_AXIS_TID = 1 << 2,
	PP_AXIS_CPU = 1 << 3,
};

/** A selected row of the dataset. */
struct pp_sample {
	struct pp_row_key row;
	uint32_t class;
	uint32_t owner;	   /* the image that it is filed under */
	uint32_t function; /* with PP_NEED_FUNCTIONS */
	struct op_tally tally;
};

/** A symbol under one owner: a row of `opreport -l`. */
struct pp_function {
	uint32_t owner, symbol; /* the key */
	/** Left out by name, and from the totals but for `counts_hidden`. */
	bool hidden;
	struct pp_counts self;
};

/** How reports name an image. */
struct pp_image_name {
	const char *base, *full;
};

/** It owns all that it points to, but for the query. */
struct pp_profile {
	const struct pp_query *query;
	struct pp_dataset dataset;
	struct pp_selector selector;
	struct pp_image_name *image_names; /* by image */
	OP_ARRAY(struct pp_class) classes; /* in order of their fields */
	unsigned axes; /* enum pp_axis bits: in what the classes differ */
	struct pp_counts total;
	/** Those of hidden functions too. */
	OP_ARRAY(struct pp_sample) samples;
	/** With PP_NEED_CALLS: OProfile's selected arcs. */
	OP_ARRAY(struct op_arc) arcs;
	/** Some selected context has this kind of stacks; the best, if several.
	 */
	enum op_stack_kind stacks;

	/* With PP_NEED_FUNCTIONS. */
	struct pp_names names;
	struct op_table functions; /* of struct pp_function */
	/** With PP_NEED_DETAILS: by function and location, in order of address.
	 */
	struct pp_sums details;

	/* Private. */
	uint32_t *class_of_context;
	uint32_t *place_of_location;
	bool *hidden_symbols;
	struct pp_sums totals, selves;
};

#define PP_AUTO_PROFILE OP_AUTO(pp_profile_free)

/**
 * Load, select and resolve. @query must outlive @profile, which the caller
 * frees after a failure too. Fails with ENODATA if no sample is selected.
 */
OP_MUST_CHECK int pp_profile_build(struct pp_profile *profile,
				   const struct pp_spec *spec,
				   const struct pp_query *query,
				   const struct op_log *log,
				   struct op_error *err);

/** Accepts a zeroed one. */
void pp_profile_free(struct pp_profile *profile);

/** The image that the report files code in @image under, for @context. */
static inline uint32_t pp_profile_owner(const struct pp_profile *profile,
					uint32_t context, uint32_t image)
{
	const struct pp_dataset *dataset = &profile->dataset;
	return profile->query->merge & PP_MERGE_LIB
		       ? image
		       : pp_dataset_owner(dataset,
					  pp_context_at(dataset, context),
					  image);
}

/** How many classes from @first on have its event. */
static inline uint32_t pp_classes_of_event(const struct pp_profile *profile,
					   uint32_t first)
{
	const struct pp_class *classes = profile->classes.items;
	uint32_t end = first;
	while (end < profile->classes.count &&
	       classes[end].event == classes[first].event)
		end++;
	return end - first;
}

/** The class of a @context that has selected samples or arcs. */
static inline uint32_t pp_profile_class(const struct pp_profile *profile,
					uint32_t context)
{
	return profile->class_of_context[context];
}

/** Whether pp_place_at() has an answer for @location. */
static inline bool pp_is_resolved(const struct pp_profile *profile,
				  uint32_t location)
{
	return profile->place_of_location[location] != OP_NONE;
}

/** What is known of the @location of a sample, or with PP_NEED_CALLS a call. */
static inline const struct pp_place *
pp_place_at(const struct pp_profile *profile, uint32_t location)
{
	return &profile->names.places[profile->place_of_location[location]];
}

static inline struct pp_function *
pp_function_at(const struct pp_profile *profile, uint32_t id)
{
	return op_table_at(&profile->functions, id);
}

static inline const struct pp_symbol *
pp_function_symbol(const struct pp_profile *profile, uint32_t id)
{
	return &profile->names.symbols
			.items[pp_function_at(profile, id)->symbol];
}

static inline const char *pp_symbol_name(const struct pp_symbol *symbol)
{
	return symbol->name ? symbol->name : PP_NO_SYMBOLS;
}

/** One of the functions that are active at a place. */
struct pp_activation {
	const char *name; /* NULL for code with no name */
	struct pp_source source;
};

/** @depth 0 is the innermost; `inline_count` is the symbol's own function. */
static inline struct pp_activation
pp_activation_at(const struct pp_profile *profile, const struct pp_place *place,
		 uint32_t depth)
{
	const struct pp_names *names = &profile->names;
	uint32_t index = place->first_inline + depth;
	return (struct pp_activation){
		depth < place->inline_count
			? names->inlines.items[index].name
			: names->symbols.items[place->symbol].name,
		depth ? names->inlines.items[index - 1].call : place->source
	};
}

/** Whether the stack of @sample, which ends in the node @root, lacks frames. */
static inline bool pp_is_truncated(const struct pp_profile *profile,
				   const struct pp_sample *sample,
				   uint32_t root)
{
	/* Beside samples with stacks, one without must not pass for a root. */
	return root == OP_NODE_TRUNCATED ||
	       (profile->stacks == OP_STACKS_WHOLE &&
		pp_context_at(&profile->dataset, sample->row.context)->stacks !=
			OP_STACKS_WHOLE);
}

/** OProfile sampled by count alone, so an arc's weight follows from that. */
static inline struct op_tally pp_arc_tally(const struct pp_profile *profile,
					   const struct op_arc *arc)
{
	const struct pp_dataset *dataset = &profile->dataset;
	uint64_t period =
		dataset->events
			.items[pp_context_at(dataset, arc->context)->who.event]
			.count;
	return (struct op_tally){ arc->count, arc->count * OP_MAX(period, 1) };
}

static inline bool pp_is_shown(const struct pp_profile *profile,
			       const struct pp_sample *sample)
{
	return !profile->query->needs ||
	       !pp_function_at(profile, sample->function)->hidden;
}

/**
 * The function at @location for @context, added with no samples if it is new;
 * OP_NONE when memory runs out.
 */
uint32_t pp_profile_function(struct pp_profile *profile, uint32_t context,
			     uint32_t location);

/**
 * For readers that sum functions by name: make a name that several SPU images
 * have "NAME [IMAGE]". False when memory runs out.
 */
OP_MUST_CHECK bool pp_qualify_spu_names(struct pp_profile *profile);

/**
 * Append the symbol names in @text, which are separated by commas outside
 * brackets or written "\,". False when memory runs out.
 */
OP_MUST_CHECK bool pp_split_symbols(op_list *names, const char *text);

/** Private: the step of pp_profile_build() for PP_NEED_FUNCTIONS. */
OP_MUST_CHECK int pp_profile_resolve(struct pp_profile *profile,
				     const struct op_log *log,
				     struct op_error *err);

#endif
