/* The futexes that threads waited on, and what each one is for. */
#include "libop/cleanup.h"
#include "libpp/model/threads.h"

/* A library's own function is among the first few frames of a waiter. */
#define TELLING_FRAMES 6

struct futex_key {
	uint32_t label, tgid;
	uint32_t tid; /* or OP_NONE for the futex itself */
};

struct futex_place {
	struct futex_key key;
	uint32_t index; /* in pp_threads.futexes, plus one */
};

/* Stacks through the same functions are one, whichever calls they made. */
struct stack_key {
	uint64_t functions; /* a hash */
	uint64_t futex;
};

struct stack_sum {
	struct stack_key key;
	bool inherits_priority; /* which only a lock does */
	struct pp_waiting_stack stack;
};

struct builder {
	struct pp_threads *threads;
	const struct pp_profile *profile;
	struct op_table places, stacks;
};

static void release(struct builder *builder)
{
	op_table_free(&builder->places);
	op_table_free(&builder->stacks);
}

const char *pp_futex_kind_name(enum pp_futex_kind kind)
{
	static const char *const names[] = {
		[PP_FUTEX_LOCK] = "lock",
		[PP_FUTEX_OTHER] = "other",
		[PP_FUTEX_CONDITION] = "condition",
		[PP_FUTEX_SEMAPHORE] = "semaphore",
		[PP_FUTEX_BARRIER] = "barrier",
		[PP_FUTEX_JOIN] = "join",
	};
	return names[kind];
}

/* Parts of the names in glibc, musl, libgomp, Rust and Go. */
static const struct {
	const char *part;
	enum pp_futex_kind kind;
} signs[] = {
	{ "lll_lock_wait", PP_FUTEX_LOCK },
	{ "mutex_lock", PP_FUTEX_LOCK },
	{ "mutex_cond_lock", PP_FUTEX_LOCK },
	{ "mutex_timedlock", PP_FUTEX_LOCK },
	{ "mutex_clocklock", PP_FUTEX_LOCK },
	{ "pthread_rwlock_", PP_FUTEX_LOCK },
	{ "_contended", PP_FUTEX_LOCK },
	{ "runtime.lock", PP_FUTEX_LOCK },
	{ "pthread_cond_", PP_FUTEX_CONDITION },
	{ "Condvar", PP_FUTEX_CONDITION },
	{ "runtime.notesleep", PP_FUTEX_CONDITION },
	{ "runtime.notetsleep", PP_FUTEX_CONDITION },
	{ "sem_wait", PP_FUTEX_SEMAPHORE },
	{ "sem_timedwait", PP_FUTEX_SEMAPHORE },
	{ "sem_clockwait", PP_FUTEX_SEMAPHORE },
	{ "barrier_wait", PP_FUTEX_BARRIER },
	{ "pthread_join", PP_FUTEX_JOIN },
	{ "pthread_timedjoin", PP_FUTEX_JOIN },
	{ "pthread_clockjoin", PP_FUTEX_JOIN },
};

static const char *name_at(const struct pp_profile *profile, uint32_t location)
{
	uint32_t symbol = pp_place_at(profile, location)->symbol;
	return pp_symbol_name(&profile->names.symbols.items[symbol]);
}

static bool is_priority_lock(const struct pp_profile *profile,
			     uint32_t location)
{
	return op_starts_with(name_at(profile, location), "futex_lock_pi");
}

static enum pp_futex_kind kind_by_name(const struct pp_profile *profile,
				       uint32_t location)
{
	const char *name = name_at(profile, location);
	for (size_t i = 0; i < OP_COUNT_OF(signs); i++)
		if (strstr(name, signs[i].part))
			return signs[i].kind;
	return PP_FUTEX_OTHER;
}

/* The innermost name decides: a condition's waiter also waits for its mutex. */
static enum pp_futex_kind kind_of(const struct pp_profile *profile,
				  const struct stack_sum *sum)
{
	if (sum->inherits_priority)
		return PP_FUTEX_LOCK;
	enum pp_futex_kind kind = kind_by_name(profile, sum->stack.location);
	uint32_t id = sum->stack.caller;
	for (int depth = 1; kind == PP_FUTEX_OTHER && id >= OP_NODE_FIRST &&
			    depth < TELLING_FRAMES;
	     depth++) {
		const struct op_node *node = pp_node_at(&profile->dataset, id);
		kind = kind_by_name(profile, node->location);
		id = node->parent;
	}
	return kind;
}

/* The index of @context's futex, which counts its thread; or OP_NONE. */
static uint32_t futex_of(struct builder *builder, uint32_t context)
{
	const struct pp_dataset *dataset = &builder->profile->dataset;
	const struct op_context *who = &pp_context_at(dataset, context)->who;
	struct pp_threads *threads = builder->threads;
	struct futex_key key = { who->labels[OP_LABEL_FUTEX], who->tgid,
				 who->tid };
	uint32_t known = builder->places.count;
	uint32_t waiter = op_table_intern(&builder->places, &key);
	key.tid = OP_NONE;
	struct futex_place *place = op_table_get(&builder->places, &key);
	if (!place || waiter == OP_NONE)
		return OP_NONE;
	if (!place->index) {
		struct pp_futex futex = {
			.name = pp_label_of(dataset, context, OP_LABEL_FUTEX),
			.tgid = who->tgid,
			.app = who->app,
			.kind = PP_FUTEX_OTHER,
		};
		if (strcmp(futex.name, OP_FUTEX_JOIN) == 0)
			futex.kind = PP_FUTEX_JOIN;
		if (!OP_APPEND(&threads->futexes, futex))
			return OP_NONE;
		place->index = threads->futexes.count;
	}
	threads->futexes.items[place->index - 1].thread_count +=
		waiter == known;
	return place->index - 1;
}

static bool in_kernel(const struct pp_dataset *dataset, uint32_t location)
{
	return pp_image_is_kernel(
		&dataset->images
			 .items[pp_location_at(dataset, location)->image]);
}

static uint64_t hash_functions(const struct pp_profile *profile,
			       const struct pp_waiting_stack *stack)
{
	uint64_t hash = pp_place_at(profile, stack->location)->symbol;
	uint32_t id = stack->caller;
	while (id >= OP_NODE_FIRST) {
		const struct op_node *node = pp_node_at(&profile->dataset, id);
		hash = op_hash_mix(
			op_hash_mix(hash, 1),
			pp_place_at(profile, node->location)->symbol);
		id = node->parent;
	}
	return op_hash_mix(hash, id);
}

static bool add_sample(struct builder *builder, const struct pp_sample *sample)
{
	const struct pp_dataset *dataset = &builder->profile->dataset;
	if (!*pp_label_of(dataset, sample->row.context, OP_LABEL_FUTEX))
		return true;
	struct pp_waiting_stack stack = { sample->row.location,
					  sample->row.caller, 0 };
	bool lock = false;
	while (stack.caller >= OP_NODE_FIRST &&
	       in_kernel(dataset, stack.location)) {
		const struct op_node *node = pp_node_at(dataset, stack.caller);
		lock |= is_priority_lock(builder->profile, stack.location);
		stack.location = node->location;
		stack.caller = node->parent;
	}
	struct stack_key key = { hash_functions(builder->profile, &stack),
				 futex_of(builder, sample->row.context) };
	struct stack_sum *sum = op_table_get(&builder->stacks, &key);
	if (!sum || key.futex == OP_NONE)
		return false;
	stack.time = sum->stack.time + sample->tally.weight;
	sum->stack = stack;
	sum->inherits_priority |= lock;
	return true;
}

static int compare_stacks(const void *left, const void *right)
{
	const struct stack_sum *a = left, *b = right;
	return a->stack.time != b->stack.time
		       ? OP_COMPARE(b->stack.time, a->stack.time)
		       : OP_COMPARE(a->key.functions, b->key.functions);
}

static bool hand_out_stacks(struct builder *builder)
{
	op_sort(builder->stacks.entries, builder->stacks.count,
		sizeof(struct stack_sum), compare_stacks);
	OP_TABLE_EACH(const struct stack_sum, sum, &builder->stacks) {
		struct pp_futex *futex =
			&builder->threads->futexes.items[sum->key.futex];
		futex->time += sum->stack.time;
		if (futex->kind == PP_FUTEX_OTHER &&
		    strcmp(futex->name, OP_FUTEX_MANY) != 0)
			futex->kind = kind_of(builder->profile, sum);
		if (!OP_APPEND(&futex->stacks, sum->stack))
			return false;
	}
	return true;
}

static bool count_waits(struct builder *builder)
{
	const struct pp_profile *profile = builder->profile;
	OP_TABLE_EACH(const struct op_futex_waits, waits,
		      &profile->dataset.activity.futexes) {
		if (pp_profile_class(profile, waits->context) == OP_NONE)
			continue;
		uint32_t index = futex_of(builder, waits->context);
		if (index == OP_NONE)
			return false;
		struct pp_futex *futex =
			&builder->threads->futexes.items[index];
		futex->waits += waits->count;
		/* It may have begun before a reset. */
		uint64_t longest = OP_MIN(waits->longest, futex->time);
		futex->longest = OP_MAX(futex->longest, longest);
	}
	return true;
}

static int compare_futexes(const void *left, const void *right)
{
	const struct pp_futex *a = left, *b = right;
	return a->time != b->time ? OP_COMPARE(b->time, a->time)
				  : strcmp(a->name, b->name);
}

bool pp_threads_find_futexes(struct pp_threads *threads,
			     const struct pp_profile *profile)
{
	OP_AUTO(release)
	struct builder builder = {
		threads, profile,
		OP_TABLE(struct futex_place, struct futex_key),
		OP_TABLE(struct stack_sum, struct stack_key)
	};
	OP_EACH(sample, &profile->samples)
		if (!add_sample(&builder, sample))
			return false;
	if (!hand_out_stacks(&builder) || !count_waits(&builder))
		return false;
	OP_SORT(&threads->futexes, compare_futexes);
	return true;
}
