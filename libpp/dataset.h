/*
 * Recorded data in memory, summed over epochs and sessions and whatever format
 * it came in. Loaders add to it; equal records get one ID. Functions that
 * return an ID give OP_NONE when memory runs out. Nothing added is borrowed.
 */
#ifndef PP_DATASET_H
#define PP_DATASET_H

#include "libop/error.h"
#include "libop/pool.h"
#include "libop/store/activity.h"
#include "libop/store/tasks.h"
#include "libpp/image.h"

/** A context with the settings that it was recorded under. A table key. */
struct pp_context {
	struct op_context who; /* the IDs are the dataset's */
	uint32_t separate;     /* enum op_separate bits */
	uint32_t stacks;       /* enum op_stack_kind */
};

struct pp_row_key {
	uint32_t context, location;
	uint32_t caller; /* a node; OP_NODE_ROOT unless stacks were loaded */
	uint32_t slice;	 /* from 1; 0 if it has no time, or none was loaded */
};

struct pp_row {
	struct pp_row_key key;
	struct op_tally tally;
};

#define PP_MAX_SLICES 128

/** One flush, or several that follow each other. CLOCK_REALTIME. */
struct pp_slice {
	uint64_t end, start; /* `end` is the key */
};

struct pp_dataset {
	struct op_machine machine; /* the first one met; else all "" */
	OP_ARRAY(struct op_event) events;
	OP_ARRAY(struct pp_image) images;
	struct op_pool labels;	   /* by op_pool_number() */
	struct op_table contexts;  /* of struct pp_context */
	struct op_table locations; /* of struct op_location */
	struct op_table nodes;	   /* of struct op_node, from OP_NODE_FIRST */
	struct op_table rows;	   /* of struct pp_row */
	OP_ARRAY(struct pp_slice) slices; /* in order of their ends */
	OP_ARRAY(struct op_arc) arcs;
	struct op_activity activity;
	struct op_table tasks; /* an OP_TASK_TABLE */

	struct op_accounts accounts;
	uint64_t damaged_samples;
	uint64_t first_time, last_time; /* CLOCK_REALTIME; 0 if unknown */
	/** The paths of the sessions that it was loaded from. */
	OP_ARRAY(const char *) sessions;
	struct op_pool strings;

	/* Private. */
	struct op_pool image_keys;
	unsigned slice_bits; /* ends that differ only in these share a slice */
};

#define PP_AUTO_DATASET OP_AUTO(pp_dataset_free)

void pp_dataset_init(struct pp_dataset *dataset);

/** Leaves it empty, as pp_dataset_init() does. */
void pp_dataset_free(struct pp_dataset *dataset);

/** Describe the machine, unless that is done. False when memory runs out. */
OP_MUST_CHECK bool pp_dataset_machine(struct pp_dataset *dataset,
				      const struct op_machine *machine);

uint32_t pp_dataset_event(struct pp_dataset *dataset,
			  const struct op_event *event);

/** @archive is the root of the archive that is being read, or NULL. */
uint32_t pp_dataset_image(struct pp_dataset *dataset,
			  const struct op_image *image, const char *archive);

uint32_t pp_dataset_context(struct pp_dataset *dataset,
			    const struct pp_context *context);
uint32_t pp_dataset_location(struct pp_dataset *dataset, uint32_t image,
			     uint64_t offset);
uint32_t pp_dataset_node(struct pp_dataset *dataset, struct op_node node);

/** Add to a row. False when memory runs out, or an ID in @key is OP_NONE. */
OP_MUST_CHECK bool pp_dataset_count(struct pp_dataset *dataset,
				    struct pp_row_key key,
				    struct op_tally tally);

OP_MUST_CHECK bool pp_dataset_symbol(struct pp_dataset *dataset, uint32_t image,
				     const struct op_symbol *symbol);

/**
 * Make slices for @count @flushes. To stay within PP_MAX_SLICES, neighbours are
 * joined, along with their rows; the order of the calls makes no difference.
 * False when memory runs out.
 */
OP_MUST_CHECK bool pp_dataset_add_slices(struct pp_dataset *dataset,
					 const struct op_slice *flushes,
					 size_t count);

/** The slice, for a row's key, of the flush that ended at @wall_end. */
uint32_t pp_dataset_slice(const struct pp_dataset *dataset, uint64_t wall_end);

/** After the last loader: put the saved names in order. */
void pp_dataset_finish(struct pp_dataset *dataset);

static inline const struct pp_context *
pp_context_at(const struct pp_dataset *dataset, uint32_t id)
{
	return op_table_at(&dataset->contexts, id);
}

/** What exports call each kind of label. */
extern const char *const pp_label_names[OP_LABEL_KINDS];

/** The label of @kind that @context has, or "". */
static inline const char *pp_label_of(const struct pp_dataset *dataset,
				      uint32_t context, enum op_label_kind kind)
{
	return op_pool_numbered(
		&dataset->labels,
		pp_context_at(dataset, context)->who.labels[kind]);
}

/** Whether the rows of @context count microseconds of waiting. */
static inline bool pp_context_is_wait(const struct pp_dataset *dataset,
				      const struct pp_context *context)
{
	return dataset->events.items[context->who.event].flags &
	       OP_EVENT_OFF_CPU;
}

/** The flags of the event off-cpu; 0 if waits were not recorded. */
uint32_t pp_wait_flags(const struct pp_dataset *dataset);

static inline const struct op_location *
pp_location_at(const struct pp_dataset *dataset, uint32_t id)
{
	return op_table_at(&dataset->locations, id);
}

/** @id is OP_NODE_FIRST or above. */
static inline const struct op_node *pp_node_at(const struct pp_dataset *dataset,
					       uint32_t id)
{
	return op_table_at(&dataset->nodes, id - OP_NODE_FIRST);
}

static inline bool pp_image_is_kernel(const struct pp_image *image)
{
	return image->record.kind == OP_IMAGE_KERNEL ||
	       image->record.kind == OP_IMAGE_MODULE;
}

/** Orders images by what they are, whatever order they were loaded in. */
int pp_compare_images(const struct pp_dataset *dataset, uint32_t a, uint32_t b);

/**
 * The image that code in @image is filed under: the application if it was
 * recorded with that kind of separation or is a wait, else @image itself.
 */
uint32_t pp_dataset_owner(const struct pp_dataset *dataset,
			  const struct pp_context *context, uint32_t image);

#endif
