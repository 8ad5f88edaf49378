/* Selecting the samples and sorting them into classes. */
#include "libpp/model/profile.h"

#include "libop/cleanup.h"
#include "libpp/select/load.h"
#include "libpp/symbols/spu.h"

#include <inttypes.h>

/* Losses above this share get a warning, as in OProfile. */
#define NOTABLE_LOSS 0.0001
#define PAGE_MASK UINT64_C(0xfff)

const struct pp_merge_choice pp_merge_choices[PP_MERGE_CHOICES] = {
	{ "cpu", PP_MERGE_CPU },
	{ "tid", PP_MERGE_TID },
	{ "tgid", PP_MERGE_TGID },
	{ "lib", PP_MERGE_LIB },
	{ "unitmask", PP_MERGE_UNIT_MASK },
	{ "all", PP_MERGE_ALL },
};

/* Microseconds of waiting would swamp the samples of a plain report. */
static bool wants_waits(const struct pp_profile *profile,
			const struct pp_spec *spec)
{
	return profile->query->needs & PP_NEED_WAITS ||
	       spec->values[PP_TERM_EVENT].count ||
	       spec->values[PP_TERM_STATE].count ||
	       spec->values[PP_TERM_FUTEX].count;
}

static bool is_selected(const struct pp_profile *profile, uint32_t context,
			uint32_t location)
{
	const struct pp_dataset *dataset = &profile->dataset;
	uint32_t image = pp_location_at(dataset, location)->image;
	return pp_selects(&profile->selector, context, image) &&
	       (!profile->query->exclude_dependent ||
		pp_dataset_owner(dataset, pp_context_at(dataset, context),
				 image) == image);
}

static int select_samples(struct pp_profile *profile,
			  const struct pp_spec *spec, struct op_error *err)
{
	const struct pp_dataset *dataset = &profile->dataset;
	bool with_waits = wants_waits(profile, spec);
	if (pp_selector_init(&profile->selector, spec, dataset, err) < 0)
		return -1;
	if (!OP_RESERVE(&profile->samples, dataset->rows.count))
		return op_out_of_memory(err);
	OP_TABLE_EACH(const struct pp_row, row, &dataset->rows) {
		if (!is_selected(profile, row->key.context,
				 row->key.location) ||
		    (!with_waits &&
		     pp_context_is_wait(
			     dataset,
			     pp_context_at(dataset, row->key.context))))
			continue;
		uint32_t image =
			pp_location_at(dataset, row->key.location)->image;
		profile->samples.items[profile->samples.count++] =
			(struct pp_sample){
				.row = row->key,
				.owner = pp_profile_owner(
					profile, row->key.context, image),
				.tally = row->tally,
			};
	}
	OP_EACH(arc, &dataset->arcs)
		if (is_selected(profile, arc->context, arc->caller) &&
		    !OP_APPEND(&profile->arcs, *arc))
			return op_out_of_memory(err);
	return 0;
}

static int explain_emptiness(const struct pp_profile *profile,
			     const struct pp_spec *spec, struct op_error *err)
{
	const struct pp_dataset *dataset = &profile->dataset;
	const char *session = dataset->sessions.items[0];
	if (!dataset->rows.count) {
		op_reject(err, "no samples in %s", session);
		if (dataset->accounts.of[OP_ACCOUNT_PAUSED])
			return op_advise(err, "The program had paused the "
					      "recording, and not resumed it.");
		if (dataset->accounts.of[OP_ACCOUNT_FILTERED])
			return op_advise(err,
					 "The image filter left them all out; "
					 "`opcontrol --image=all` clears it.");
		return op_advise(
			err, "Record some with `operf COMMAND` or `opcontrol "
			     "--start`; "
			     "a very short run needs a higher --frequency.");
	}
	op_reject(err, "no samples in %s match the profile specification",
		  session);
	const op_list *names = &spec->values[PP_TERM_ANY_IMAGE];
	OP_EACH(name, names)
		if (strchr(*name, ':') && !strchr(*name, '*'))
			return op_advise(
				err,
				"\"%s\" starts with no known tag, so "
				"it was taken for an image. Braces need "
				"blanks around them.",
				*name);
	if (dataset->activity.threads.count && !wants_waits(profile, spec))
		return op_advise(err, "For the time that was spent waiting, "
				      "give event:" OP_OFF_CPU_NAME
				      " or --threads.");
	if (spec->values[PP_TERM_TASK].count)
		return op_advise(err, "task: matches the whole of DOMAIN/NAME; "
				      "`opreport --tasks` lists those that "
				      "were recorded.");
	if (spec->values[PP_TERM_CPU].count ||
	    spec->values[PP_TERM_TID].count || spec->values[PP_TERM_TGID].count)
		op_advise(err, "cpu:, tid: and tgid: need data that was "
			       "recorded with that separation.");
	if (spec->values[PP_TERM_CGROUP].count)
		op_advise(err, "`opreport --cgroups` lists its cgroups.");
	return op_advise(err, "`opreport -f` with no specification lists the "
			      "events and images that it has.");
}

static uint32_t merged_event(const struct pp_profile *profile, uint32_t id)
{
	const struct op_event *events = profile->dataset.events.items;
	uint32_t first = 0;
	while (events[first].name != events[id].name ||
	       events[first].count != events[id].count)
		first++;
	return profile->query->merge & PP_MERGE_UNIT_MASK ? first : id;
}

static struct pp_class class_for(const struct pp_profile *profile,
				 uint32_t context)
{
	const struct pp_context *recorded =
		pp_context_at(&profile->dataset, context);
	const struct op_context *who = &recorded->who;
	unsigned merge = profile->query->merge;
	/* --waits stores threads, but they get columns only on request. */
	if (pp_wait_flags(&profile->dataset) &&
	    !(recorded->separate & OP_SEPARATE_THREAD))
		merge |= PP_MERGE_TGID;
	return (struct pp_class){
		.event = merged_event(profile, who->event),
		.tgid = merge & PP_MERGE_TGID ? OP_NONE : who->tgid,
		.tid = merge & (PP_MERGE_TGID | PP_MERGE_TID) ? OP_NONE
							      : who->tid,
		.cpu = merge & PP_MERGE_CPU ? OP_NONE : who->cpu,
	};
}

static int compare_classes(const void *left, const void *right)
{
	const struct pp_class *a = left, *b = right;
	if (a->event != b->event)
		return OP_COMPARE(a->event, b->event);
	if (a->tgid != b->tgid)
		return OP_COMPARE(a->tgid, b->tgid);
	return a->tid != b->tid ? OP_COMPARE(a->tid, b->tid)
				: OP_COMPARE(a->cpu, b->cpu);
}

static unsigned axes_between(const struct pp_class *a, const struct pp_class *b)
{
	return PP_AXIS_EVENT * (a->event != b->event) |
	       PP_AXIS_TGID * (a->tgid != b->tgid) |
	       PP_AXIS_TID * (a->tid != b->tid) |
	       PP_AXIS_CPU * (a->cpu != b->cpu);
}

static bool find_classes(struct pp_profile *profile)
{
	const struct pp_dataset *dataset = &profile->dataset;
	uint32_t count = dataset->contexts.count;
	OP_AUTO_FREE bool *used = calloc(count + 1, sizeof(*used));
	profile->class_of_context = calloc(count + 1, sizeof(uint32_t));
	if (!used || !profile->class_of_context)
		return false;
	OP_EACH(sample, &profile->samples)
		used[sample->row.context] = true;
	OP_EACH(arc, &profile->arcs)
		used[arc->context] = true;

	OP_AUTO_TABLE struct op_table seen =
		OP_TABLE(struct pp_class, struct pp_class);
	for (uint32_t context = 0; context < count; context++) {
		if (!used[context])
			continue;
		struct pp_class class = class_for(profile, context);
		if (!op_table_find(&seen, &class) &&
		    (!op_table_get(&seen, &class) ||
		     !OP_APPEND(&profile->classes, class)))
			return false;
		if (profile->stacks != OP_STACKS_WHOLE &&
		    pp_context_at(dataset, context)->stacks)
			profile->stacks =
				pp_context_at(dataset, context)->stacks;
	}
	OP_SORT(&profile->classes, compare_classes);
	for (uint32_t context = 0; context < count; context++) {
		struct pp_class class = class_for(profile, context);
		const struct pp_class *found =
			used[context] ? bsearch(&class, profile->classes.items,
						profile->classes.count,
						sizeof(class), compare_classes)
				      : NULL;
		profile->class_of_context[context] =
			found ? found - profile->classes.items : OP_NONE;
	}
	OP_EACH(class, &profile->classes)
		profile->axes |= axes_between(class, profile->classes.items);
	OP_EACH(sample, &profile->samples)
		sample->class = pp_profile_class(profile, sample->row.context);
	return true;
}

struct range {
	uint64_t start, end;
};

static char *full_name(const struct pp_image *image, struct range sampled)
{
	const struct op_image *record = &image->record;
	if (record->kind == OP_IMAGE_ANONYMOUS) {
		struct range range =
			record->end
				? (struct range){ record->start, record->end }
				: sampled;
		return op_format("%s (tgid:%" PRIu32 " range:0x%" PRIx64
				 "-0x%" PRIx64 ")",
				 record->path, record->tgid, range.start,
				 range.end);
	}
	if (image->name)
		return strdup(image->name);
	bool archived = image->archive && record->kind == OP_IMAGE_FILE;
	return op_format("%s%s", archived ? image->archive : "", record->path);
}

static bool name_images(struct pp_profile *profile)
{
	struct pp_dataset *dataset = &profile->dataset;
	OP_AUTO_FREE struct range *sampled =
		calloc(dataset->images.count + 1, sizeof(*sampled));
	profile->image_names = calloc(dataset->images.count + 1,
				      sizeof(*profile->image_names));
	if (!sampled || !profile->image_names)
		return false;
	/* Of the rows alone, so that every report gives an image the same name.
	 */
	OP_TABLE_EACH(const struct pp_row, row, &dataset->rows) {
		const struct op_location *location =
			pp_location_at(dataset, row->key.location);
		struct range *range = &sampled[location->image];
		uint64_t address = op_image_address(
			&dataset->images.items[location->image].record,
			location->offset);
		if (!range->end || address < range->start)
			range->start = address & ~PAGE_MASK;
		range->end = OP_MAX(range->end, (address | PAGE_MASK) + 1);
	}
	for (size_t i = 0; i < dataset->images.count; i++) {
		const struct pp_image *image = &dataset->images.items[i];
		OP_AUTO_FREE char *name = full_name(image, sampled[i]);
		const char *full =
			name ? op_pool_add(&dataset->strings, name) : NULL;
		if (!full)
			return false;
		profile->image_names[i] =
			(struct pp_image_name){ op_base_name(full), full };
	}
	return true;
}

static bool add_up(struct pp_profile *profile)
{
	OP_EACH(sample, &profile->samples)
		if ((profile->query->counts_hidden ||
		     pp_is_shown(profile, sample)) &&
		    !pp_sums_add(&profile->totals, 0, 0, sample->class,
				 sample->tally))
			return false;
	if (!pp_sums_finish(&profile->totals))
		return false;
	profile->total = pp_sums_counts(&profile->totals, 0);
	return true;
}

static void warn_of_losses(const struct pp_dataset *dataset, bool by_task,
			   const struct op_log *log)
{
	const uint64_t *of = dataset->accounts.of;
	uint64_t lost = of[OP_ACCOUNT_LOST] + of[OP_ACCOUNT_DISK_FULL] +
			of[OP_ACCOUNT_NO_MEMORY];
	/* Losses come before any filter, so they are a share of all. */
	uint64_t taken = lost + of[OP_ACCOUNT_ATTRIBUTED] +
			 of[OP_ACCOUNT_NO_MAPPING] + of[OP_ACCOUNT_FILTERED] +
			 of[OP_ACCOUNT_PAUSED];
	if ((double)lost > (double)taken * NOTABLE_LOSS)
		op_warn(log,
			"%" PRIu64 " of %" PRIu64
			" samples were lost while recording; "
			"`opreport --stats` says where",
			lost, taken);
	if (of[OP_ACCOUNT_LOST_TASK_EVENTS] && by_task)
		op_warn(log,
			"%" PRIu64 " begins and ends of tasks were lost "
			"while recording, so counts are low and some samples "
			"have no task",
			of[OP_ACCOUNT_LOST_TASK_EVENTS]);
	if (of[OP_ACCOUNT_MISSED_PROGRAMS] && by_task)
		op_warn(log,
			"the tasks of %" PRIu64 " processes are missing: "
			"they ended at once, or were too many",
			of[OP_ACCOUNT_MISSED_PROGRAMS]);
	if (of[OP_ACCOUNT_UNDECODED])
		op_warn(log, "the driver's stream was damaged while recording; "
			     "`opreport --stats` says how much of it");
	if (of[OP_ACCOUNT_THROTTLED_NS])
		op_warn(log, "the kernel throttled sampling, which skews the "
			     "shares; record at a lower rate");
}

int pp_profile_build(struct pp_profile *profile, const struct pp_spec *spec,
		     const struct pp_query *query, const struct op_log *log,
		     struct op_error *err)
{
	*profile = (struct pp_profile){ .query = query };
	pp_dataset_init(&profile->dataset);
	unsigned parts = (query->needs & PP_NEED_CALLS ? PP_LOAD_STACKS : 0) |
			 (query->needs & PP_NEED_SLICES ? PP_LOAD_SLICES : 0);
	if (pp_load(&profile->dataset, spec, query->session_dir, parts, log,
		    err) < 0 ||
	    pp_settle_spu_images(&profile->dataset, &query->search, err) < 0 ||
	    select_samples(profile, spec, err) < 0)
		return -1;
	bool by_task = query->needs & PP_NEED_TASKS ||
		       spec->values[PP_TERM_TASK].count;
	if (!query->shows_losses)
		warn_of_losses(&profile->dataset, by_task, log);
	else if (!profile->dataset.rows.count)
		return 0;
	bool has_threads = query->needs & PP_NEED_WAITS &&
			   profile->dataset.activity.threads.count;
	bool has_tasks =
		query->needs & PP_NEED_TASKS && profile->dataset.tasks.count;
	if (!profile->samples.count && !has_threads && !has_tasks) {
		explain_emptiness(profile, spec, err);
		err->code = ENODATA;
		return -1;
	}
	if (!find_classes(profile) || !name_images(profile))
		return op_out_of_memory(err);
	if (query->needs && pp_profile_resolve(profile, log, err) < 0)
		return -1;
	return add_up(profile) ? 0 : op_out_of_memory(err);
}

void pp_profile_free(struct pp_profile *profile)
{
	pp_dataset_free(&profile->dataset);
	pp_selector_free(&profile->selector);
	free(profile->image_names);
	op_array_free(&profile->classes);
	op_array_free(&profile->samples);
	op_array_free(&profile->arcs);
	pp_names_free(&profile->names);
	op_table_free(&profile->functions);
	pp_sums_free(&profile->details);
	free(profile->class_of_context);
	free(profile->place_of_location);
	free(profile->hidden_symbols);
	pp_sums_free(&profile->totals);
	pp_sums_free(&profile->selves);
}
