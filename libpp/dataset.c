#include "libpp/dataset.h"

#include "libop/store/codec.h"

const char *const pp_label_names[OP_LABEL_KINDS] = {
	[OP_LABEL_CGROUP] = "cgroup",
	[OP_LABEL_STATE] = "state",
	[OP_LABEL_FUTEX] = "futex",
	[OP_LABEL_TASK] = "task",
};

void pp_dataset_init(struct pp_dataset *dataset)
{
	*dataset = (struct pp_dataset){
		.machine = { "", "", "", "", "", 0 },
		.contexts = OP_TABLE(struct pp_context, struct pp_context),
		.locations = OP_TABLE(struct op_location, struct op_location),
		.nodes = OP_TABLE(struct op_node, struct op_node),
		.tasks = OP_TASK_TABLE,
		.rows = OP_TABLE(struct pp_row, struct pp_row_key),
	};
	op_activity_init(&dataset->activity);
}

void pp_dataset_free(struct pp_dataset *dataset)
{
	op_array_free(&dataset->events);
	OP_EACH(image, &dataset->images)
		op_array_free(&image->saved);
	op_array_free(&dataset->images);
	op_pool_free(&dataset->labels);
	op_table_free(&dataset->contexts);
	op_table_free(&dataset->locations);
	op_table_free(&dataset->nodes);
	op_table_free(&dataset->rows);
	op_array_free(&dataset->slices);
	op_array_free(&dataset->arcs);
	op_tasks_free(&dataset->tasks);
	op_activity_free(&dataset->activity);
	op_array_free(&dataset->sessions);
	op_pool_free(&dataset->strings);
	op_pool_free(&dataset->image_keys);
	pp_dataset_init(dataset);
}

/* Point @text at the dataset's own copy. */
static bool keep(struct pp_dataset *dataset, const char **text)
{
	return (*text = op_pool_add(&dataset->strings, *text));
}

bool pp_dataset_machine(struct pp_dataset *dataset,
			const struct op_machine *machine)
{
	if (*dataset->machine.cpu_name)
		return true;
	struct op_machine copy = *machine;
	if (!keep(dataset, &copy.host) || !keep(dataset, &copy.architecture) ||
	    !keep(dataset, &copy.kernel) || !keep(dataset, &copy.boot_id) ||
	    !keep(dataset, &copy.cpu_name))
		return false;
	dataset->machine = copy;
	return true;
}

uint32_t pp_dataset_event(struct pp_dataset *dataset,
			  const struct op_event *event)
{
	struct op_event copy = *event;
	if (!keep(dataset, &copy.name) || !keep(dataset, &copy.description))
		return OP_NONE;
	const uint32_t modes = OP_EVENT_KERNEL | OP_EVENT_USER |
			       OP_EVENT_NO_STACKS | OP_EVENT_NO_PREEMPTION;
	OP_EACH(known, &dataset->events)
		if (known->name == copy.name && known->count == copy.count &&
		    (copy.count || known->frequency == copy.frequency) &&
		    known->unit_mask == copy.unit_mask &&
		    (known->flags & modes) == (copy.flags & modes))
			return known - dataset->events.items;
	return OP_APPEND(&dataset->events, copy) ? dataset->events.count - 1
						 : OP_NONE;
}

uint32_t pp_dataset_image(struct pp_dataset *dataset,
			  const struct op_image *image, const char *archive)
{
	/* One build is one image, wherever each boot happened to load it. */
	struct op_image constant = *image;
	if (image->identity.kind)
		constant.start = constant.end = 0;
	OP_AUTO_BUFFER struct op_buffer key = { 0 };
	op_put_image(&key, &constant);
	op_put_string(&key, archive);

	struct pp_image added = { .record = *image, .archive = archive };
	if (key.failed || !keep(dataset, &added.record.path) ||
	    (archive && !keep(dataset, &added.archive)) ||
	    !OP_RESERVE(&dataset->images, dataset->images.count + 1))
		return OP_NONE;
	uint32_t id = op_pool_intern(&dataset->image_keys, key.bytes, key.size);
	if (id == dataset->images.count)
		dataset->images.items[dataset->images.count++] = added;
	return id;
}

uint32_t pp_dataset_context(struct pp_dataset *dataset,
			    const struct pp_context *context)
{
	if (context->who.event == OP_NONE || context->who.app == OP_NONE)
		return OP_NONE;
	for (size_t i = 0; i < OP_LABEL_KINDS; i++)
		if (context->who.labels[i] == OP_NONE)
			return OP_NONE;
	return op_table_intern(&dataset->contexts, context);
}

uint32_t pp_dataset_location(struct pp_dataset *dataset, uint32_t image,
			     uint64_t offset)
{
	struct op_location location = { offset, image, 0 };
	return image == OP_NONE
		       ? OP_NONE
		       : op_table_intern(&dataset->locations, &location);
}

uint32_t pp_dataset_node(struct pp_dataset *dataset, struct op_node node)
{
	if (node.parent == OP_NONE || node.location == OP_NONE)
		return OP_NONE;
	uint32_t index = op_table_intern(&dataset->nodes, &node);
	return index == OP_NONE ? OP_NONE : OP_NODE_FIRST + index;
}

bool pp_dataset_count(struct pp_dataset *dataset, struct pp_row_key key,
		      struct op_tally tally)
{
	if (key.context == OP_NONE || key.location == OP_NONE ||
	    key.caller == OP_NONE)
		return false;
	struct pp_row *row = op_table_get(&dataset->rows, &key);
	if (row)
		op_tally_add(&row->tally, tally);
	return row;
}

bool pp_dataset_symbol(struct pp_dataset *dataset, uint32_t image,
		       const struct op_symbol *symbol)
{
	struct op_symbol copy = *symbol;
	return image != OP_NONE && keep(dataset, &copy.name) &&
	       OP_APPEND(&dataset->images.items[image].saved, copy);
}

void pp_dataset_finish(struct pp_dataset *dataset)
{
	OP_EACH(image, &dataset->images) {
		OP_SORT(&image->saved, op_compare_leading_u64);
		/* Each epoch has saved the names that it needed. */
		size_t kept = 0;
		OP_EACH(symbol, &image->saved) {
			const struct op_symbol *last =
				kept ? &image->saved.items[kept - 1] : NULL;
			if (!last || symbol->offset - last->offset >=
					     OP_MAX(last->size, 1))
				image->saved.items[kept++] = *symbol;
		}
		image->saved.count = kept;
	}
}

int pp_compare_images(const struct pp_dataset *dataset, uint32_t a, uint32_t b)
{
	if (a == b)
		return 0;
	const struct op_image *left = &dataset->images.items[a].record;
	const struct op_image *right = &dataset->images.items[b].record;
	int order = strcmp(left->path, right->path);
	if (!order)
		order = memcmp(&left->identity, &right->identity,
			       sizeof(left->identity));
	if (!order)
		order = OP_COMPARE(left->embedded_offset,
				   right->embedded_offset);
	if (!order)
		order = OP_COMPARE(left->tgid, right->tgid);
	return order ? order : OP_COMPARE(left->start, right->start);
}

uint32_t pp_dataset_owner(const struct pp_dataset *dataset,
			  const struct pp_context *context, uint32_t image)
{
	const struct pp_image *code = &dataset->images.items[image];
	uint32_t needed = pp_image_is_kernel(code) ? OP_SEPARATE_KERNEL
						   : OP_SEPARATE_LIBRARY;
	return context->separate & needed ||
			       code->record.kind == OP_IMAGE_ANONYMOUS ||
			       pp_context_is_wait(dataset, context)
		       ? context->who.app
		       : image;
}

uint32_t pp_wait_flags(const struct pp_dataset *dataset)
{
	uint32_t flags = 0;
	OP_EACH(event, &dataset->events)
		if (event->flags & OP_EVENT_OFF_CPU)
			flags |= event->flags;
	return flags;
}
