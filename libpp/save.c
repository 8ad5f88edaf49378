#include "libpp/save.h"

#include "libop/cleanup.h"
#include "libop/event.h"
#include "libop/file.h"
#include "libop/store/writer.h"

/* What contexts must have in common to share an epoch. A table key. */
struct group {
	uint32_t first_event; /* in saving.events */
	uint32_t separate, stacks;
};

struct saving {
	const struct pp_dataset *dataset;
	const struct pp_save_filter *filter;
	OP_ARRAY(struct op_event) events; /* those in use, in their order */
	uint32_t *event_of;		  /* by the dataset's ID: in `events` */
	struct op_table groups;		  /* in order of their events */
};

/* One epoch's IDs by the dataset's; OP_NONE until they are needed. */
struct epoch {
	const struct saving *saving;
	const struct group *group;
	struct op_writer *writer;
	uint32_t *images, *nodes;
	OP_ARRAY(uint32_t) chain; /* nodes on their way into the writer */
	struct op_flush flush;
	struct op_epoch_directory directory;
};

static void free_saving(struct saving *saving)
{
	op_array_free(&saving->events);
	free(saving->event_of);
	op_table_free(&saving->groups);
}

static void free_epoch(struct epoch *epoch)
{
	op_writer_destroy(epoch->writer);
	free(epoch->images);
	free(epoch->nodes);
	op_array_free(&epoch->chain);
	op_flush_free(&epoch->flush);
	op_epoch_directory_close(&epoch->directory);
}

static uint32_t *unset_ids(size_t count)
{
	size_t size = (count + 1) * sizeof(uint32_t);
	uint32_t *ids = malloc(size);
	return ids ? memset(ids, 0xff, size) : NULL;
}

static bool is_kept(const struct saving *saving, uint32_t context,
		    uint32_t location)
{
	const struct pp_save_filter *filter = saving->filter;
	return !filter ||
	       filter->keeps(filter->data, context,
			     pp_location_at(saving->dataset, location)->image);
}

static struct group group_of(const struct saving *saving, uint32_t id)
{
	const struct pp_context *context = pp_context_at(saving->dataset, id);
	uint32_t event = saving->event_of[context->who.event];
	return (struct group){ event - event % OP_MAX_EVENTS, context->separate,
			       context->stacks };
}

static int compare_groups(const void *left, const void *right)
{
	const struct group *a = left, *b = right;
	return a->first_event != b->first_event
		       ? OP_COMPARE(a->first_event, b->first_event)
		       : memcmp(a, b, sizeof(*a));
}

static bool find_events(struct saving *saving, const bool *used_contexts)
{
	const struct pp_dataset *dataset = saving->dataset;
	if (!(saving->event_of = unset_ids(dataset->events.count)))
		return false;
	for (uint32_t i = 0; i < dataset->contexts.count; i++)
		if (used_contexts[i])
			saving->event_of[pp_context_at(dataset, i)->who.event] =
				0;
	for (size_t i = 0; i < dataset->events.count; i++) {
		/* Even unused, off-cpu says why samples have their threads. */
		if (saving->event_of[i] == OP_NONE &&
		    !(dataset->events.items[i].flags & OP_EVENT_OFF_CPU))
			continue;
		saving->event_of[i] = saving->events.count;
		if (!OP_APPEND(&saving->events, dataset->events.items[i]))
			return false;
	}
	return true;
}

/* Set the flags in @kept of the contexts whose activity is to be saved. */
static bool mark_activity(const struct saving *saving, bool *kept)
{
	const struct pp_dataset *dataset = saving->dataset;
	const struct pp_save_filter *filter = saving->filter;
	OP_AUTO_FREE bool *active =
		calloc(dataset->contexts.count + 1, sizeof(*active));
	if (!active)
		return false;
	op_activity_mark(&dataset->activity, active);
	for (uint32_t i = 0; i < dataset->contexts.count; i++) {
		const struct op_context *who = &pp_context_at(dataset, i)->who;
		/* A team of several processes goes with any part of it. */
		kept[i] |=
			active[i] && (!filter || who->tgid == OP_NONE ||
				      filter->keeps(filter->data, i, who->app));
	}
	return true;
}

static bool is_task_kept(const struct saving *saving, uint32_t context)
{
	const struct pp_save_filter *filter = saving->filter;
	return !filter ||
	       filter->keeps(filter->data, context,
			     pp_context_at(saving->dataset, context)->who.app);
}

static bool find_groups(struct saving *saving)
{
	const struct pp_dataset *dataset = saving->dataset;
	OP_AUTO_FREE bool *used =
		calloc(dataset->contexts.count + 1, sizeof(*used));
	if (!used)
		return false;
	OP_TABLE_EACH(const struct pp_row, row, &dataset->rows)
		used[row->key.context] |=
			is_kept(saving, row->key.context, row->key.location);
	OP_EACH(arc, &dataset->arcs)
		used[arc->context] |=
			is_kept(saving, arc->context, arc->caller);
	OP_TABLE_EACH(const struct op_task_row, row, &dataset->tasks)
		used[row->key.context] |=
			is_task_kept(saving, row->key.context);
	if (!mark_activity(saving, used) || !find_events(saving, used))
		return false;
	for (uint32_t i = 0; i < dataset->contexts.count; i++) {
		struct group group = group_of(saving, i);
		if (used[i] && !op_table_get(&saving->groups, &group))
			return false;
	}
	op_sort(saving->groups.entries, saving->groups.count,
		sizeof(struct group), compare_groups);
	return true;
}

static uint32_t image_id(struct epoch *epoch, uint32_t id)
{
	if (epoch->images[id] != OP_NONE)
		return epoch->images[id];
	const struct pp_image *image =
		&epoch->saving->dataset->images.items[id];
	uint32_t own = op_writer_image(epoch->writer, &image->record);
	OP_EACH(symbol, &image->saved)
		if (own == OP_NONE ||
		    !op_writer_symbol(epoch->writer, own, symbol))
			return OP_NONE;
	return epoch->images[id] = own;
}

static uint32_t context_id(struct epoch *epoch, uint32_t id)
{
	struct op_context who = pp_context_at(epoch->saving->dataset, id)->who;
	who.event = epoch->saving->event_of[who.event] % OP_MAX_EVENTS;
	who.app = image_id(epoch, who.app);
	for (enum op_label_kind kind = 0; kind < OP_LABEL_KINDS; kind++) {
		who.labels[kind] = op_writer_label(
			epoch->writer,
			pp_label_of(epoch->saving->dataset, id, kind));
		if (who.labels[kind] == OP_NONE)
			return OP_NONE;
	}
	return who.app == OP_NONE ? OP_NONE
				  : op_writer_context(epoch->writer, &who);
}

/* Its image is OP_NONE when memory runs out. */
static struct op_location location_of(struct epoch *epoch, uint32_t id)
{
	struct op_location location =
		*pp_location_at(epoch->saving->dataset, id);
	location.image = image_id(epoch, location.image);
	return location;
}

static uint32_t location_id(struct epoch *epoch, uint32_t id)
{
	struct op_location location = location_of(epoch, id);
	return location.image == OP_NONE
		       ? OP_NONE
		       : op_writer_location(epoch->writer, location);
}

static uint32_t node_id(struct epoch *epoch, uint32_t id)
{
	const struct pp_dataset *dataset = epoch->saving->dataset;
	for (; epoch->nodes[id] == OP_NONE;
	     id = pp_node_at(dataset, id)->parent)
		if (!OP_APPEND(&epoch->chain, id))
			return OP_NONE;
	uint32_t own = epoch->nodes[id];
	while (epoch->chain.count && own != OP_NONE) {
		id = epoch->chain.items[--epoch->chain.count];
		struct op_location call =
			location_of(epoch, pp_node_at(dataset, id)->location);
		own = epoch->nodes[id] =
			call.image == OP_NONE
				? OP_NONE
				: op_writer_node(epoch->writer, own, call);
	}
	return own;
}

static bool belongs(const struct epoch *epoch, uint32_t context,
		    uint32_t location)
{
	struct group group = group_of(epoch->saving, context);
	return compare_groups(&group, epoch->group) == 0 &&
	       is_kept(epoch->saving, context, location);
}

static bool add_rows(struct epoch *epoch, uint32_t slice)
{
	OP_TABLE_EACH(const struct pp_row, row, &epoch->saving->dataset->rows) {
		if (OP_MAX(row->key.slice, 1) != slice ||
		    !belongs(epoch, row->key.context, row->key.location))
			continue;
		struct op_location leaf = location_of(epoch, row->key.location);
		struct op_row_key key = { leaf.offset, leaf.image, 0, 0, 0 };
		key.context = context_id(epoch, row->key.context);
		key.caller = node_id(epoch, row->key.caller);
		if (key.image == OP_NONE || key.context == OP_NONE ||
		    key.caller == OP_NONE ||
		    !op_writer_count(epoch->writer, &key, row->tally))
			return false;
	}
	return true;
}

static bool add_arcs(struct epoch *epoch)
{
	OP_EACH(arc, &epoch->saving->dataset->arcs) {
		if (!belongs(epoch, arc->context, arc->caller))
			continue;
		struct op_arc own = { .count = arc->count };
		own.context = context_id(epoch, arc->context);
		own.caller = location_id(epoch, arc->caller);
		own.callee = location_id(epoch, arc->callee);
		if (own.context == OP_NONE || own.caller == OP_NONE ||
		    own.callee == OP_NONE ||
		    !op_writer_arc(epoch->writer, &own))
			return false;
	}
	return true;
}

static bool add_activity(struct epoch *epoch)
{
	const struct pp_dataset *dataset = epoch->saving->dataset;
	uint32_t count = dataset->contexts.count;
	OP_AUTO_FREE bool *kept = calloc(count + 1, sizeof(*kept));
	OP_AUTO_FREE uint32_t *ids = unset_ids(count);
	if (!kept || !ids || !mark_activity(epoch->saving, kept))
		return false;
	for (uint32_t i = 0; i < count; i++) {
		struct group group = group_of(epoch->saving, i);
		if (kept[i] && compare_groups(&group, epoch->group) == 0 &&
		    (ids[i] = context_id(epoch, i)) == OP_NONE)
			return false;
	}
	return op_activity_add(op_writer_activity(epoch->writer),
			       &dataset->activity, ids);
}

static bool add_tasks(struct epoch *epoch)
{
	const struct pp_dataset *dataset = epoch->saving->dataset;
	OP_TABLE_EACH(const struct op_task_row, row, &dataset->tasks) {
		struct group group = group_of(epoch->saving, row->key.context);
		if (compare_groups(&group, epoch->group) != 0 ||
		    !is_task_kept(epoch->saving, row->key.context))
			continue;
		struct op_task_row own = *row;
		own.key.context = context_id(epoch, row->key.context);
		own.key.thread_name = op_writer_label(
			epoch->writer, op_pool_numbered(&dataset->labels,
							row->key.thread_name));
		if (own.key.context == OP_NONE ||
		    own.key.thread_name == OP_NONE ||
		    !op_tasks_add(op_writer_tasks(epoch->writer), &own))
			return false;
	}
	return true;
}

static int copy_images(const struct epoch *epoch, struct op_error *err)
{
	const struct pp_dataset *dataset = epoch->saving->dataset;
	for (size_t i = 0; i < dataset->images.count; i++) {
		const struct pp_image *image = &dataset->images.items[i];
		if (epoch->images[i] == OP_NONE || !image->copy)
			continue;
		struct stat status;
		OP_AUTO_CLOSE int fd =
			op_file_open_regular(AT_FDCWD, image->copy, &status);
		if (fd < 0)
			return op_fail(err, errno, "cannot read %s",
				       image->copy);
		struct op_extent whole = op_extent_of_file(fd, status.st_size);
		if (op_store_copy_image(epoch->directory.session,
					&image->record.identity, &whole,
					err) < 0)
			return -1;
	}
	return 0;
}

/* A flush for each slice. What has no time goes in the first. */
static int cut_flushes(struct epoch *epoch, const struct op_accounts *accounts,
		       struct op_error *err)
{
	static const struct op_accounts none;
	const struct pp_dataset *dataset = epoch->saving->dataset;
	const struct pp_slice whole = { dataset->last_time,
					dataset->first_time };
	uint32_t count = OP_MAX(dataset->slices.count, 1);
	for (uint32_t i = 0; i < count; i++) {
		const struct pp_slice *span =
			dataset->slices.count ? &dataset->slices.items[i]
					      : &whole;
		struct op_slice slice = { .start = span->start - whole.start,
					  .end = span->end - whole.start,
					  .wall_end = span->end };
		OP_AUTO(op_flush_free) struct op_flush next = { 0 };
		if (!add_rows(epoch, i + 1))
			return op_out_of_memory(err);
		if (op_writer_cut(epoch->writer, slice,
				  i || !accounts ? &none : accounts,
				  i + 1 == count, &next, err) < 0)
			return -1;
		if (!op_flush_join(&epoch->flush, &next))
			return op_out_of_memory(err);
	}
	return 0;
}

static int write_epoch(const struct saving *saving, uint32_t id,
		       const char *path, struct op_error *err)
{
	const struct pp_dataset *dataset = saving->dataset;
	const struct group *group = op_table_at(&saving->groups, id);
	struct op_epoch_header header = {
		.machine = dataset->machine,
		.separate = group->separate,
		.stacks = group->stacks,
		.events = &saving->events.items[group->first_event],
		.event_count = OP_MIN(saving->events.count - group->first_event,
				      OP_MAX_EVENTS),
	};
	OP_AUTO(free_epoch)
	struct epoch epoch = {
		.saving = saving,
		.group = group,
		.writer = op_writer_create(&header),
		.images = unset_ids(dataset->images.count),
		.nodes = unset_ids(OP_NODE_FIRST + dataset->nodes.count),
		.directory = OP_EPOCH_DIRECTORY_CLOSED,
	};
	if (!epoch.writer || !epoch.images || !epoch.nodes)
		return op_out_of_memory(err);
	for (uint32_t node = 0; node < OP_NODE_FIRST; node++)
		epoch.nodes[node] = node;
	if (!add_arcs(&epoch) || !add_activity(&epoch) || !add_tasks(&epoch))
		return op_out_of_memory(err);

	if (cut_flushes(&epoch, id ? NULL : &dataset->accounts, err) < 0 ||
	    op_epoch_directory_create(&epoch.directory, path, err) < 0 ||
	    copy_images(&epoch, err) < 0)
		return -1;
	return op_flush_write(&epoch.flush, &epoch.directory, err);
}

int pp_save(const struct pp_dataset *dataset,
	    const struct pp_save_filter *filter, const char *path,
	    struct op_error *err)
{
	OP_AUTO(free_saving)
	struct saving saving = { .dataset = dataset,
				 .filter = filter,
				 .groups =
					 OP_TABLE(struct group, struct group) };
	if (!find_groups(&saving))
		return op_out_of_memory(err);
	if (mkdir(path, 0700) < 0)
		return op_fail(err, errno, "cannot create %s", path);
	for (uint32_t id = 0; id < saving.groups.count; id++) {
		if (write_epoch(&saving, id, path, err) == 0)
			continue;
		struct op_error removal;
		return op_remove_tree(AT_FDCWD, path, &removal) < 0
			       ? op_advise(err, "%s", removal.message)
			       : -1;
	}
	return 0;
}
