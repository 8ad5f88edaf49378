/* From the epochs of the store to the dataset, whose IDs are its own. */
#include "libop/cleanup.h"
#include "libop/clock.h"
#include "libop/file.h"
#include "libop/store/layout.h"
#include "libop/store/reader.h"
#include "libpp/progress.h"
#include "libpp/select/load.h"

/* In seconds, on FAT. */
#define FILE_TIME_STEP 2

/* An epoch's IDs as the dataset's. A lost record's is OP_NONE. */
struct translation {
	struct pp_dataset *dataset;
	const struct pp_session *session;
	const struct op_epoch *epoch;
	uint32_t *images, *contexts, *locations, *nodes;
};

static void release(struct translation *ids)
{
	free(ids->images);
	free(ids->contexts);
	free(ids->locations);
	free(ids->nodes);
}

static bool find_copy(struct translation *ids, struct pp_image *image)
{
	if (image->copy || !image->record.identity.kind)
		return true;
	char name[OP_IDENTITY_TEXT_SIZE];
	OP_AUTO_FREE char *path =
		op_format("%s/" OP_COPIES_DIRECTORY "/%s", ids->session->path,
			  op_identity_text(&image->record.identity, name));
	return path &&
	       (access(path, F_OK) < 0 ||
		(image->copy = op_pool_add(&ids->dataset->strings, path)));
}

static bool add_images(struct translation *ids)
{
	struct pp_dataset *dataset = ids->dataset;
	OP_EACH(image, &ids->epoch->images) {
		uint32_t id = pp_dataset_image(dataset, &image->record,
					       ids->session->archive);
		if (id == OP_NONE ||
		    !find_copy(ids, &dataset->images.items[id]))
			return false;
		ids->images[image - ids->epoch->images.items] = id;
	}
	OP_EACH(saved, &ids->epoch->symbols)
		if (!pp_dataset_symbol(dataset, ids->images[saved->image],
				       &saved->symbol))
			return false;
	return true;
}

static bool add_contexts(struct translation *ids)
{
	const struct op_epoch_header *header = &ids->epoch->header;
	uint32_t events[OP_MAX_EVENTS];
	for (uint32_t i = 0; i < header->event_count; i++)
		events[i] = pp_dataset_event(ids->dataset, &header->events[i]);
	OP_EACH(who, &ids->epoch->contexts) {
		uint32_t id = OP_NONE;
		if (who->event != OP_NONE) {
			struct pp_context context = { *who, header->separate,
						      header->stacks };
			context.who.event = events[who->event];
			context.who.app = ids->images[who->app];
			for (size_t i = 0; i < OP_LABEL_KINDS; i++)
				context.who.labels[i] = op_pool_number(
					&ids->dataset->labels,
					ids->epoch->labels
						.items[who->labels[i]]);
			if ((id = pp_dataset_context(ids->dataset, &context)) ==
			    OP_NONE)
				return false;
		}
		ids->contexts[who - ids->epoch->contexts.items] = id;
	}
	return true;
}

static bool add_tasks(struct translation *ids)
{
	OP_EACH(stored, &ids->epoch->tasks) {
		struct op_task_row row = *stored;
		row.key.context = ids->contexts[row.key.context];
		row.key.thread_name = op_pool_number(
			&ids->dataset->labels,
			ids->epoch->labels.items[row.key.thread_name]);
		if (row.key.thread_name == OP_NONE ||
		    !op_tasks_add(&ids->dataset->tasks, &row))
			return false;
	}
	return true;
}

static bool add_locations(struct translation *ids)
{
	OP_EACH(location, &ids->epoch->locations) {
		bool lost = location->image == OP_NONE;
		uint32_t id =
			lost ? OP_NONE
			     : pp_dataset_location(ids->dataset,
						   ids->images[location->image],
						   location->offset);
		if (!lost && id == OP_NONE)
			return false;
		ids->locations[location - ids->epoch->locations.items] = id;
	}
	return true;
}

static bool add_calls(struct translation *ids)
{
	OP_EACH(node, &ids->epoch->nodes) {
		size_t index = node - ids->epoch->nodes.items;
		uint32_t id = index == OP_NODE_ROOT ? OP_NODE_ROOT
						    : OP_NODE_TRUNCATED;
		if (node->location != OP_NONE)
			id = pp_dataset_node(
				ids->dataset,
				(struct op_node){
					ids->nodes[node->parent],
					ids->locations[node->location] });
		if (id == OP_NONE)
			return false;
		ids->nodes[index] = id;
	}
	OP_EACH(arc, &ids->epoch->arcs)
		if (!OP_APPEND(&ids->dataset->arcs,
			       (struct op_arc){ ids->contexts[arc->context],
						ids->locations[arc->caller],
						ids->locations[arc->callee],
						arc->count }))
			return false;
	return true;
}

static int add_row(void *context, const struct op_slice *slice,
		   const struct op_row *row, struct op_error *err)
{
	const struct translation *ids = context;
	struct pp_row_key key = {
		.context = ids->contexts[row->key.context],
		.location = pp_dataset_location(ids->dataset,
						ids->images[row->key.image],
						row->key.offset),
		.caller = ids->session->with_stacks
				  ? ids->nodes[row->key.caller]
				  : OP_NODE_ROOT,
		.slice = pp_dataset_slice(ids->dataset, slice->wall_end),
	};
	return pp_dataset_count(ids->dataset, key, row->tally)
		       ? 0
		       : op_out_of_memory(err);
}

static void add_totals(struct pp_dataset *dataset, const struct op_epoch *epoch)
{
	op_accounts_add(&dataset->accounts, &epoch->accounts);
	dataset->damaged_samples += epoch->damaged_samples;
	OP_EACH(slice, &epoch->slices) {
		uint64_t start = slice->wall_end - (slice->end - slice->start);
		if (slice->wall_end &&
		    (!dataset->first_time || start < dataset->first_time))
			dataset->first_time = start;
		dataset->last_time =
			OP_MAX(dataset->last_time, slice->wall_end);
	}
}

/* The index is written after its flush has ended; file times may be coarse. */
static bool ended_before(int epoch, uint64_t time)
{
	struct stat index;
	return time && fstatat(epoch, OP_INDEX_FILE, &index, 0) == 0 &&
	       (uint64_t)index.st_mtime + FILE_TIME_STEP < time / OP_SECOND;
}

static int load_epoch(struct pp_dataset *dataset,
		      const struct pp_session *session, const char *name,
		      struct op_error *err)
{
	OP_AUTO_FREE char *path = op_format("%s/%s", session->path, name);
	if (!path)
		return op_out_of_memory(err);
	OP_AUTO_CLOSE int dir = op_directory_open(session->dir, name);
	if (dir < 0)
		return op_fail(err, errno, "cannot read %s", path);
	if (ended_before(dir, session->since))
		return 0;
	OP_AUTO_EPOCH struct op_epoch epoch;
	if (op_epoch_read(&epoch, dir, path, session->since, session->log,
			  err) < 0)
		return -1;
	if (!epoch.header.event_count)
		return 0;
	OP_AUTO(release)
	struct translation ids = {
		.dataset = dataset,
		.session = session,
		.epoch = &epoch,
		.images = calloc(epoch.images.count + 1, sizeof(uint32_t)),
		.contexts = calloc(epoch.contexts.count + 1, sizeof(uint32_t)),
		.locations =
			calloc(epoch.locations.count + 1, sizeof(uint32_t)),
		.nodes = calloc(epoch.nodes.count + 1, sizeof(uint32_t)),
	};
	if (!ids.images || !ids.contexts || !ids.locations || !ids.nodes ||
	    !pp_dataset_machine(dataset, &epoch.header.machine) ||
	    !add_images(&ids) || !add_contexts(&ids) || !add_tasks(&ids) ||
	    !op_activity_add(&dataset->activity, &epoch.activity,
			     ids.contexts) ||
	    (session->with_slices &&
	     !pp_dataset_add_slices(dataset, epoch.slices.items,
				    epoch.slices.count)) ||
	    (session->with_stacks &&
	     (!add_locations(&ids) || !add_calls(&ids))))
		return op_out_of_memory(err);
	if (op_epoch_read_rows(&epoch, dir, add_row, &ids, err) < 0)
		return -1;
	add_totals(dataset, &epoch);
	return 0;
}

int pp_load_native(struct pp_dataset *dataset, const struct pp_session *session,
		   struct op_error *err)
{
	OP_AUTO_LIST op_list epochs = { 0 };
	if (op_list_epochs(session->dir, &epochs, err) < 0)
		return op_wrap(err, "%s", session->path);
	pp_progress_begin("Reading samples", epochs.count);
	OP_EACH(name, &epochs) {
		if (load_epoch(dataset, session, *name, err) < 0)
			return -1;
		pp_progress_step();
	}
	return 0;
}
