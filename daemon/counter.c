#include "daemon/counter.h"

#include "daemon/waits/waits.h"
#include "libop/clock.h"

/*
 * How stale the list of modules may be, for an address inside one or none,
 * where the kernel's announcements do not reach us.
 */
#define MODULE_CHECK_INTERVAL OP_SECOND
#define STRAY_CHECK_INTERVAL (100 * OP_MILLISECOND)

/* An address, resolved. Its image is OP_NONE if memory ran out. */
struct place {
	struct op_location location;
	bool wanted;
	bool mapped;
};

struct kernel_key {
	uint64_t address;
	uint64_t is_return;
};

struct kernel_place {
	struct kernel_key key;
	struct place place;
};

/* One sample on its way. */
struct visit {
	struct opd_counter *counter;
	const struct opd_sample *sample;
	struct opd_process *process;	 /* or NULL */
	const struct opd_trail *trail;	 /* or NULL */
	struct opd_footprint *footprint; /* or NULL */
};

void opd_counter_init(struct opd_counter *counter,
		      const struct op_settings *settings,
		      struct opd_recording *recording)
{
	*counter = (struct opd_counter){
		.settings = settings,
		.recording = recording,
		.kernel_places =
			OP_TABLE(struct kernel_place, struct kernel_key),
	};
	opd_processes_init(&counter->processes);
	opd_tasks_init(&counter->tasks, counter);
	counter->processes.tasks = &counter->tasks;
	opd_kernel_init(&counter->kernel, settings->vmlinux);
}

void opd_counter_release(struct opd_counter *counter)
{
	opd_tasks_release(&counter->tasks);
	opd_processes_release(&counter->processes);
	opd_kernel_release(&counter->kernel);
	op_table_free(&counter->kernel_places);
}

static void store_image(const struct opd_counter *counter,
			const struct op_image *image,
			struct opd_image_id *stored)
{
	const op_list *filter = &counter->settings->image_filter;
	stored->id = op_writer_image(counter->recording->writer, image);
	stored->wanted = !filter->count || op_list_matches(filter, image->path);
	stored->epoch_number =
		stored->id == OP_NONE ? 0 : counter->recording->epoch_number;
}

static inline struct place place_in(const struct opd_counter *counter,
				    const struct op_image *image,
				    struct opd_image_id *stored,
				    uint64_t offset)
{
	if (stored->epoch_number != counter->recording->epoch_number)
		store_image(counter, image, stored);
	return (struct place){ { offset, stored->id, 0 },
			       stored->wanted,
			       image->kind != OP_IMAGE_LABEL };
}

static struct place nowhere(struct opd_counter *counter)
{
	static const struct op_image image = { .kind = OP_IMAGE_LABEL,
					       .path = OP_NO_MAPPING_NAME };
	return place_in(counter, &image, &counter->no_mapping, 0);
}

static void name_generated(const struct visit *visit, struct opd_binary *binary,
			   struct op_location *location)
{
	struct opd_counter *counter = visit->counter;
	struct opd_jit *jit = opd_binary_jit(&counter->processes.binaries,
					     binary, visit->sample->tid);
	if (!jit)
		location->image = OP_NONE;
	if (location->image != OP_NONE)
		location->offset =
			opd_jit_offset(jit, counter->recording, location->image,
				       location->offset, visit->sample->time);
}

static inline struct place place_in_binary(const struct visit *visit,
					   const struct opd_mapping *mapping,
					   uint64_t offset)
{
	struct opd_binary *binary = mapping->binary;
	if (!binary->ready) {
		struct opd_site site = { visit->sample->tid, mapping->start,
					 mapping->end };
		opd_binary_prepare(binary, &site, visit->counter->recording);
	}
	struct place place = place_in(visit->counter, &binary->image,
				      &binary->stored, offset);
	if (binary->image.kind == OP_IMAGE_ANONYMOUS)
		name_generated(visit, binary, &place.location);
	return place;
}

static inline const struct opd_mapping *mapping_at(const struct visit *visit,
						   uint64_t address)
{
	return visit->process ? opd_process_mapping(visit->process, address)
			      : NULL;
}

static inline struct place user_place(const struct visit *visit,
				      const struct opd_mapping *mapping,
				      uint64_t address)
{
	return mapping ? place_in_binary(visit, mapping,
					 address - mapping->start +
						 mapping->offset)
		       : nowhere(visit->counter);
}

static struct place app_place(const struct visit *visit)
{
	struct opd_counter *counter = visit->counter;
	const struct opd_spot *known = visit->trail ? &visit->trail->app : NULL;
	if (known && known->image)
		return place_in(counter, known->image, known->stored, 0);
	struct opd_binary *app = visit->process ? visit->process->app : NULL;
	if (app && !app->introduced)
		opd_binary_introduce(
			app, &(struct opd_site){ .tid = visit->sample->tid });
	if (app)
		return place_in(counter, &app->image, &app->stored, 0);
	if (!visit->sample->in_kernel)
		return nowhere(counter);
	struct opd_kernel_part *core = &counter->kernel.core;
	return place_in(counter, &core->image, &core->stored, 0);
}

static void refresh_kernel(struct opd_counter *counter, bool with_bpf)
{
	counter->modules_checked = op_clock(CLOCK_MONOTONIC);
	if (opd_kernel_refresh(&counter->kernel, counter->modules_checked,
			       with_bpf))
		op_table_clear(&counter->kernel_places);
}

void opd_counter_trust_modules(struct opd_counter *counter, uint64_t time)
{
	counter->modules_checked = time;
}

void opd_counter_check_modules(struct opd_counter *counter)
{
	refresh_kernel(counter, false);
}

/* False if @address is in a module that may not have been there at @time. */
static bool check_module(struct opd_counter *counter, uint64_t address,
			 uint64_t time)
{
	const struct opd_kernel_part *part =
		opd_kernel_part(&counter->kernel, address);
	if (part == &counter->kernel.core)
		return true;
	bool in_bpf = opd_bpf_find(&counter->kernel.bpf, address);
	bool in_module = part && !part->until;
	uint64_t interval = in_module || in_bpf ? MODULE_CHECK_INTERVAL
						: STRAY_CHECK_INTERVAL;
	if (time >= counter->modules_checked + interval) {
		refresh_kernel(counter, !in_module);
		part = opd_kernel_part(&counter->kernel, address);
		in_bpf = opd_bpf_find(&counter->kernel.bpf, address);
	}
	return in_bpf || !part || opd_kernel_part_was_loaded(part, time);
}

static struct place named_place(const struct opd_counter *counter,
				struct place place,
				const struct op_symbol *symbol)
{
	uint32_t image = place.location.image;
	if (image != OP_NONE &&
	    !op_writer_symbol(counter->recording->writer, image, symbol))
		place.location.image = OP_NONE;
	return place;
}

static struct place bpf_place(struct opd_counter *counter,
			      const struct opd_bpf_function *function,
			      struct kernel_key key)
{
	uint64_t within = key.address - function->start;
	uint64_t offset = function->offset + within - (key.is_return && within);
	return named_place(
		counter,
		place_in(counter, &opd_bpf_image, &counter->bpf, offset),
		&(struct op_symbol){ function->offset, function->size,
				     function->name });
}

void opd_counter_note_code(struct opd_counter *counter, uint64_t start,
			   uint64_t size, const char *name)
{
	/* As with the kernel's own code, hidden addresses mean no names. */
	if (!counter->kernel.core.start)
		return;
	opd_bpf_set(&counter->kernel.bpf, start, size, name);
	counter->kernel_places_epoch = 0;
}

/* Resolve a kernel address that is new to the epoch, and save its name. */
static struct place name_kernel_place(struct opd_counter *counter,
				      struct kernel_key key)
{
	struct opd_kernel *kernel = &counter->kernel;
	const struct opd_bpf_function *function =
		opd_bpf_find(&kernel->bpf, key.address);
	if (function)
		return bpf_place(counter, function, key);
	struct opd_kernel_part *part = opd_kernel_part(kernel, key.address);
	if (!part)
		return nowhere(counter);
	struct op_symbol symbol;
	bool named = opd_kernel_symbol(part, key.address, &symbol);
	uint64_t offset = key.address - part->start;
	/* A function's first byte is where an interrupt came, not a return. */
	if (key.is_return && named && offset > symbol.offset)
		offset--;
	/* With no names, addresses would only give away where the kernel is. */
	struct place place = place_in(counter, &part->image, &part->stored,
				      part->start ? offset : 0);
	return named ? named_place(counter, place, &symbol) : place;
}

static struct place kernel_place(const struct visit *visit, uint64_t address,
				 bool is_return)
{
	struct opd_counter *counter = visit->counter;
	if (counter->kernel_places_epoch != counter->recording->epoch_number) {
		op_table_clear(&counter->kernel_places);
		counter->kernel_places_epoch = counter->recording->epoch_number;
	}
	if (!check_module(counter, address, visit->sample->time))
		return nowhere(counter);
	struct kernel_place entry = { .key = { address, is_return } };
	struct kernel_place *known =
		op_table_find(&counter->kernel_places, &entry.key);
	if (known)
		return known->place;
	entry.place = name_kernel_place(counter, entry.key);
	if (entry.place.location.image != OP_NONE &&
	    (known = op_table_get(&counter->kernel_places, &entry.key)))
		*known = entry;
	return entry.place;
}

static inline struct place trail_place(const struct visit *visit, size_t index)
{
	const struct opd_spot *spot = &visit->trail->frames[index];
	if (spot->in_kernel)
		return kernel_place(visit, spot->offset, index != 0);
	return spot->image ? place_in(visit->counter, spot->image, spot->stored,
				      spot->offset - (index && spot->offset))
			   : nowhere(visit->counter);
}

static inline struct place sampled_place(const struct visit *visit)
{
	uint64_t address = visit->sample->address;
	if (visit->trail)
		return trail_place(visit, 0);
	return visit->sample->in_kernel
		       ? kernel_place(visit, address, false)
		       : user_place(visit, mapping_at(visit, address), address);
}

static bool locate_for_unwinder(void *context, uint64_t address,
				struct opd_code *code)
{
	const struct visit *visit = context;
	const struct opd_mapping *mapping = mapping_at(visit, address);
	if (!mapping)
		return false;
	struct opd_binary *binary = mapping->binary;
	code->location = user_place(visit, mapping, address).location;
	code->table = opd_binary_rules(binary);
	code->generated = opd_binary_is_generated(binary);
	return true;
}

static enum op_account add_kernel_frames(const struct visit *visit,
					 struct opd_frames *frames)
{
	struct op_cursor chain = visit->sample->kernel_chain;
	op_read_u64(&chain); /* the sampled address */
	while (op_cursor_left(&chain)) {
		if (frames->count == frames->limit)
			return OP_ACCOUNT_STACK_TOO_DEEP;
		frames->items[frames->count++] =
			kernel_place(visit, op_read_u64(&chain), true).location;
	}
	return visit->sample->kernel_chain_cut ? OP_ACCOUNT_STACK_TOO_DEEP
					       : OP_ACCOUNT_STACK_WHOLE;
}

static enum op_account add_user_frames(struct visit *visit,
				       struct opd_frames *frames)
{
	const struct opd_sample *sample = visit->sample;
	if (!sample->has_user_state)
		return sample->in_kernel ? OP_ACCOUNT_STACK_WHOLE
					 : OP_ACCOUNT_STACK_NO_RULE;
	size_t before = frames->count;
	struct opd_address_space space = { locate_for_unwinder, visit };
	enum op_account ending = opd_unwind(&sample->user, &space, frames);
	if (!visit->process || !visit->process->in_exec)
		return ending;
	/* Inside exec the registers are still those of a program that is gone.
	 */
	if (frames->count == before && sample->in_kernel)
		return OP_ACCOUNT_STACK_WHOLE;
	visit->process->in_exec = false;
	return ending;
}

/* A trail that fills the depth was most likely cut there by the kernel. */
static enum op_account add_trail_frames(const struct visit *visit,
					struct opd_frames *frames)
{
	frames->count = OP_MIN(visit->trail->count, frames->limit);
	for (size_t i = 1; i < frames->count; i++)
		frames->items[i] = trail_place(visit, i).location;
	return frames->count == frames->limit ? OP_ACCOUNT_STACK_TOO_DEEP
					      : OP_ACCOUNT_STACK_WHOLE;
}

static enum op_account add_frames(struct visit *visit,
				  struct opd_frames *frames)
{
	if (visit->trail)
		return add_trail_frames(visit, frames);
	enum op_account ending = visit->sample->in_kernel
					 ? add_kernel_frames(visit, frames)
					 : OP_ACCOUNT_STACK_WHOLE;
	return ending == OP_ACCOUNT_STACK_WHOLE ? add_user_frames(visit, frames)
						: ending;
}

/* The node of the sample's caller, or OP_NONE; @ending says how it ends. */
static uint32_t store_callers(struct visit *visit, enum op_account *ending)
{
	struct opd_counter *counter = visit->counter;
	/* The first frame is the sampled address itself, which the row holds.
	 */
	struct opd_frames frames = {
		.items = counter->frames,
		.footprint = visit->footprint,
		.count = visit->sample->in_kernel,
		.limit = OP_MIN(counter->settings->depth + 1,
				OP_MAX_STACK_DEPTH),
	};
	*ending = add_frames(visit, &frames);
	return op_writer_stack(counter->recording->writer, frames.items + 1,
			       frames.count ? frames.count - 1 : 0,
			       *ending == OP_ACCOUNT_STACK_WHOLE
				       ? OP_NODE_ROOT
				       : OP_NODE_TRUNCATED);
}

static inline uint32_t cgroup_label(const struct visit *visit)
{
	const struct opd_sample *sample = visit->sample;
	struct opd_processes *processes = &visit->counter->processes;
	struct opd_process *process = visit->process;
	if (!process)
		return OP_NO_LABEL;
	if ((sample->cgroup != process->cgroup.id && sample->cgroup) ||
	    sample->time > process->cgroup.due)
		opd_processes_place(processes, process, sample->tid,
				    sample->cgroup, sample->time);
	return opd_cgroups_label(&processes->cgroups, process->cgroup.number,
				 visit->counter->recording);
}

static inline struct op_context context_of(const struct visit *visit,
					   uint32_t app)
{
	const struct opd_counter *counter = visit->counter;
	const struct opd_sample *sample = visit->sample;
	uint32_t separate = counter->settings->separate;
	bool by_thread = separate & OP_SEPARATE_THREAD || counter->waits;
	/* A reaped task's IDs are -1: file it with the idle task's, 0. */
	bool has_ids = sample->pid != OP_NONE && sample->tid != OP_NONE;
	struct op_context context = {
		.event = sample->event,
		.app = app,
		.tgid = by_thread ? has_ids * sample->pid : OP_NONE,
		.tid = by_thread ? has_ids * sample->tid : OP_NONE,
		.cpu = separate & OP_SEPARATE_CPU ? sample->cpu : OP_NONE,
		.labels[OP_LABEL_CGROUP] = cgroup_label(visit),
	};
	return context;
}

static inline uint32_t context_id(const struct visit *visit,
				  const struct op_context *context)
{
	const struct opd_recording *recording = visit->counter->recording;
	struct opd_known_context *last =
		visit->process ? &visit->process->last : NULL;
	if (last && last->epoch_number == recording->epoch_number &&
	    memcmp(&last->context, context, sizeof(*context)) == 0)
		return last->id;
	uint32_t id = op_writer_context(recording->writer, context);
	if (last && id != OP_NONE)
		*last = (struct opd_known_context){ *context,
						    recording->epoch_number,
						    id };
	return id;
}

static uint32_t store_context(const struct visit *visit, uint32_t app,
			      uint32_t task)
{
	const struct opd_counter *counter = visit->counter;
	const struct opd_sample *sample = visit->sample;
	struct op_context context = context_of(visit, app);
	if (context.labels[OP_LABEL_CGROUP] == OP_NONE)
		return OP_NONE;
	context.labels[OP_LABEL_TASK] = task;
	uint32_t *state = &context.labels[OP_LABEL_STATE];
	if (counter->waits &&
	    (*state = opd_waits_state_label(counter->waits, sample)) == OP_NONE)
		return OP_NONE;
	return context_id(visit, &context);
}

static enum op_account store_sample(struct visit *visit, struct op_row_key *key)
{
	struct opd_counter *counter = visit->counter;
	const struct opd_sample *sample = visit->sample;
	uint32_t task = opd_tasks_label(&counter->tasks, sample->pid,
					sample->tid, sample->time);
	if (task >= OPD_PAUSED)
		return task == OP_NONE ? OP_ACCOUNT_NO_MEMORY
				       : OP_ACCOUNT_PAUSED;
	struct place place = sampled_place(visit);
	struct place app = app_place(visit);
	if (place.location.image == OP_NONE || app.location.image == OP_NONE)
		return OP_ACCOUNT_NO_MEMORY;
	/* As in OProfile, the filter takes in what is filed under a program. */
	uint32_t under_app =
		sample->in_kernel ? OP_SEPARATE_KERNEL : OP_SEPARATE_LIBRARY;
	if (!place.wanted &&
	    !(app.wanted && counter->settings->separate & under_app))
		return OP_ACCOUNT_FILTERED;

	*key = (struct op_row_key){
		.offset = place.location.offset,
		.image = place.location.image,
		.context = store_context(visit, app.location.image, task),
	};
	enum op_account ending = OP_ACCOUNT_STACK_WHOLE;
	if (counter->settings->depth)
		key->caller = store_callers(visit, &ending);
	if (key->context == OP_NONE || key->caller == OP_NONE ||
	    !op_writer_count(counter->recording->writer, key,
			     (struct op_tally){ 1, sample->weight }))
		return OP_ACCOUNT_NO_MEMORY;
	if (counter->settings->depth)
		counter->recording->accounts.of[ending]++;
	return place.mapped ? OP_ACCOUNT_ATTRIBUTED : OP_ACCOUNT_NO_MAPPING;
}

static inline enum op_account count(struct visit *visit, struct op_row_key *row)
{
	struct opd_recording *recording = visit->counter->recording;
	enum op_account account = recording->full ? OP_ACCOUNT_DISK_FULL
						  : store_sample(visit, row);
	recording->accounts.of[account]++;
	return account;
}

static inline struct visit visit_of(struct opd_counter *counter,
				    const struct opd_sample *sample)
{
	return (struct visit){ .counter = counter,
			       .sample = sample,
			       .process = opd_processes_get(&counter->processes,
							    sample->pid) };
}

void opd_count(struct opd_counter *counter, const struct opd_sample *sample)
{
	struct visit visit = visit_of(counter, sample);
	struct op_row_key row;
	count(&visit, &row);
}

bool opd_count_trail(struct opd_counter *counter,
		     const struct opd_sample *sample,
		     const struct opd_trail *trail, struct op_row_key *row)
{
	struct visit visit = { .counter = counter,
			       .sample = sample,
			       .trail = trail };
	return count(&visit, row) == OP_ACCOUNT_ATTRIBUTED;
}

static enum op_account describe(const struct visit *visit,
				struct op_context *who)
{
	struct place app = app_place(visit);
	*who = context_of(visit, app.location.image);
	if (app.location.image == OP_NONE ||
	    who->labels[OP_LABEL_CGROUP] == OP_NONE)
		return OP_ACCOUNT_NO_MEMORY;
	return app.wanted ? OP_ACCOUNT_ATTRIBUTED : OP_ACCOUNT_FILTERED;
}

enum op_account opd_counter_context(struct opd_counter *counter,
				    const struct opd_sample *sample,
				    struct op_context *who)
{
	struct visit visit = visit_of(counter, sample);
	return describe(&visit, who);
}

enum op_account opd_counter_program(struct opd_counter *counter, uint32_t pid,
				    uint32_t tid, struct op_context *who)
{
	struct opd_sample sample = { .pid = pid,
				     .tid = tid,
				     .cpu = OP_NONE,
				     .time = op_clock(CLOCK_MONOTONIC) };
	struct visit visit = {
		.counter = counter,
		.sample = &sample,
		.process = op_table_find(&counter->processes.table, &pid),
	};
	return describe(&visit, who);
}

enum op_account opd_counter_locate(struct opd_counter *counter,
				   const struct opd_sample *sample,
				   struct op_context *who,
				   struct op_row_key *key,
				   struct opd_footprint *footprint)
{
	struct visit visit = visit_of(counter, sample);
	visit.footprint = footprint;
	enum op_account account = describe(&visit, who), ending;
	if (account != OP_ACCOUNT_ATTRIBUTED)
		return account;
	struct op_location place = sampled_place(&visit).location;
	*key = (struct op_row_key){ .offset = place.offset,
				    .image = place.image,
				    .caller = store_callers(&visit, &ending) };
	return key->image == OP_NONE || key->caller == OP_NONE
		       ? OP_ACCOUNT_NO_MEMORY
		       : account;
}

struct op_location opd_counter_place(struct opd_counter *counter,
				     const struct opd_sample *sample)
{
	struct visit visit = visit_of(counter, sample);
	return sampled_place(&visit).location;
}
