/* Where threads stop, and charging their waits to those stacks. */
#include "daemon/waits/thread.h"

#include "libop/clock.h"

#include <inttypes.h>
#include <stdio.h>

/* A program may have a futex for each request that it ever served. */
#define FUTEXES_PER_FLUSH 4096

/* The operations of futex(2) that wait, and the flags beside them. */
enum {
	FUTEX_OP_WAIT = 0,
	FUTEX_OP_LOCK_PI = 6,
	FUTEX_OP_WAIT_BITSET = 9,
	FUTEX_OP_WAIT_REQUEUE_PI = 11,
	FUTEX_OP_LOCK_PI2 = 13,
	FUTEX_OP_PRIVATE = 128,
	FUTEX_OP_FLAGS = FUTEX_OP_PRIVATE | 256,
};

struct futex_label {
	uint64_t address;
	uint32_t label;
};

struct kernel_chain {
	uint64_t hash;
	uint32_t switching; /* frames at its start that every wait has */
	bool in_futex;
};

void opd_stops_init(struct opd_waits *waits)
{
	waits->futex_labels = OP_TABLE(struct futex_label, uint64_t);
	waits->kernel_chains = OP_TABLE(struct kernel_chain, uint64_t);
}

static bool store_names(struct opd_waits *waits, struct op_writer *writer)
{
	static const struct op_image no_stack = { .kind = OP_IMAGE_LABEL,
						  .path = OP_NO_STACK_NAME };
	struct opd_wait_names *names = &waits->names;
	op_table_clear(&waits->futex_labels);
	waits->generation++;
	const uint32_t ids[] = {
		names->serial = op_writer_label(writer, OP_STATE_SERIAL),
		names->preempted = op_writer_label(writer, OP_STATE_PREEMPTED),
		names->blocked = op_writer_label(writer, OP_STATE_BLOCKED),
		names->join = op_writer_label(writer, OP_FUTEX_JOIN),
		names->many = op_writer_label(writer, OP_FUTEX_MANY),
		names->no_stack = op_writer_image(writer, &no_stack),
	};
	for (size_t i = 0; i < OP_COUNT_OF(ids); i++)
		if (ids[i] == OP_NONE)
			return false;
	return true;
}

const struct opd_wait_names *opd_wait_names(struct opd_waits *waits)
{
	const struct opd_recording *recording = waits->counter->recording;
	if (!recording->writer || recording->full ||
	    (waits->names.epoch_number != recording->epoch_number &&
	     !store_names(waits, recording->writer)))
		return NULL;
	waits->names.epoch_number = recording->epoch_number;
	return &waits->names;
}

static const char *kernel_name(struct opd_kernel *kernel, uint64_t address)
{
	const struct opd_kernel_part *part = opd_kernel_part(kernel, address);
	struct op_symbol symbol;
	return part && opd_kernel_symbol(part, address, &symbol) ? symbol.name
								 : "";
}

static bool is_switching(const char *name)
{
	return op_starts_with(name, "__schedule") ||
	       strcmp(name, "schedule") == 0 ||
	       op_starts_with(name, "preempt_schedule") ||
	       op_starts_with(name, "perf_") || op_starts_with(name, "__perf_");
}

/* The number of the call is in no register of x86, so its code has to tell. */
static bool is_futex_call(const char *name)
{
	return strcmp(name, "do_futex") == 0 ||
	       strcmp(name, "futex_wait_restart") == 0 ||
	       op_ends_with(name, "sys_futex") ||
	       op_ends_with(name, "sys_futex_time32");
}

static struct kernel_chain read_chain(struct opd_waits *waits,
				      struct op_cursor in)
{
	struct kernel_chain chain = { .hash = op_hash(in.bytes, in.size) };
	struct kernel_chain *known =
		op_table_find(&waits->kernel_chains, &chain.hash);
	if (known)
		return *known;
	for (uint32_t depth = 0; op_cursor_left(&in); depth++) {
		const char *name = kernel_name(&waits->counter->kernel,
					       op_read_u64(&in) - (depth > 0));
		chain.switching += chain.switching == depth &&
				   op_cursor_left(&in) && is_switching(name);
		chain.in_futex |= is_futex_call(name);
	}
	if ((known = op_table_get(&waits->kernel_chains, &chain.hash)))
		*known = chain;
	return chain;
}

static uint64_t futex_in(const struct opd_waits *waits,
			 const struct opd_sample *sample)
{
	uint64_t arguments[OPD_CALL_ARGUMENTS];
	if (!sample->has_user_state ||
	    !opd_unwind_arguments(&sample->user, arguments))
		return OPD_NO_FUTEX;
	uint32_t operation = (uint32_t)arguments[1] & ~FUTEX_OP_FLAGS;
	if (operation == FUTEX_OP_LOCK_PI || operation == FUTEX_OP_LOCK_PI2 ||
	    operation == FUTEX_OP_WAIT_REQUEUE_PI)
		return arguments[0];
	if (operation != FUTEX_OP_WAIT && operation != FUTEX_OP_WAIT_BITSET)
		return OPD_NO_FUTEX;
	/*
	 * The kernel clears a thread's ID as it ends, and wakes that futex as a
	 * shared one: without the private flag.
	 */
	const struct opd_thread *awaited =
		opd_thread_find(waits, (uint32_t)arguments[2]);
	bool joins = awaited && awaited->pid == sample->pid &&
		     !(arguments[1] & FUTEX_OP_PRIVATE);
	return joins ? OPD_FUTEX_JOIN : arguments[0];
}

static void use_stop(const struct opd_waits *waits, struct opd_stop *stop,
		     const struct opd_known_stop *known,
		     const struct opd_sample *sample)
{
	opd_stop_clear(stop);
	stop->epoch_number = waits->names.epoch_number;
	stop->who = known->who;
	stop->key = known->key;
	if (known->in_futex)
		stop->futex = futex_in(waits, sample);
}

/* Fill in the rest of @known, and use it. */
static void work_out(struct opd_waits *waits, struct opd_stop *stop,
		     struct opd_known_stop *known,
		     const struct opd_sample *sample)
{
	known->footprint.complete = false;
	enum op_account account =
		opd_counter_locate(waits->counter, sample, &known->who,
				   &known->key, &known->footprint);
	if (account == OP_ACCOUNT_ATTRIBUTED) {
		use_stop(waits, stop, known, sample);
		return;
	}
	known->footprint.complete = false;
	opd_stop_clear(stop);
	stop->filtered = account == OP_ACCOUNT_FILTERED;
}

void opd_stop_set(struct opd_waits *waits, struct opd_thread *thread,
		  const struct opd_sample *sample, bool in_futex)
{
	struct opd_known_stop known = { .in_futex = in_futex };
	if (opd_wait_names(waits))
		work_out(waits, &thread->stop, &known, sample);
}

static void note_stop(struct opd_waits *waits, struct opd_stop *stop,
		      const struct opd_sample *sample)
{
	uint64_t hash =
		op_hash(sample->kernel_chain.bytes, sample->kernel_chain.size);
	hash = op_hash_mix(hash, (uint64_t)sample->tid << 32 | sample->cpu);
	hash = op_hash_mix(op_hash_mix(hash, sample->cgroup),
			   waits->generation);
	hash = op_hash_mix(hash, opd_footprint_key(&sample->user));
	struct opd_known_stop *known = &waits->known[hash % OPD_KNOWN_STOPS];
	if (known->hash == hash &&
	    opd_footprint_fits(&known->footprint, &sample->user)) {
		use_stop(waits, stop, known, sample);
		return;
	}
	/* As in wchan, the wait is named after what called the scheduler. */
	struct opd_sample trimmed = *sample;
	struct kernel_chain chain = read_chain(waits, sample->kernel_chain);
	if (chain.switching) {
		op_read_bytes(&trimmed.kernel_chain,
			      chain.switching * sizeof(uint64_t));
		struct op_cursor first = trimmed.kernel_chain;
		trimmed.address = op_read_u64(&first) - 1;
	}
	known->hash = hash;
	known->in_futex = chain.in_futex;
	work_out(waits, stop, known, &trimmed);
}

void opd_waits_stop(struct opd_waits *waits, const struct opd_sample *sample)
{
	struct opd_thread *thread =
		opd_thread_get(waits, sample->pid, sample->tid, sample->time);
	if (!thread || thread->in_kernel || sample->time < thread->entered)
		return;
	/* It is running, whatever was missed. */
	if (thread->state >= OP_THREAD_UNKNOWN) {
		opd_thread_enter(waits, thread, OP_THREAD_RUNNING,
				 sample->time);
		thread->cpu = sample->cpu;
	}
	if (thread->state == OP_THREAD_RUNNING && opd_wait_names(waits))
		note_stop(waits, &thread->stop, sample);
}

static uint32_t futex_label(struct opd_waits *waits, uint64_t address)
{
	if (address == OPD_FUTEX_JOIN)
		return waits->names.join;
	struct op_table *labels = &waits->futex_labels;
	struct futex_label *known = labels->count < FUTEXES_PER_FLUSH
					    ? op_table_get(labels, &address)
					    : op_table_find(labels, &address);
	if (known && !known->label) {
		char text[24];
		snprintf(text, sizeof(text), "0x%" PRIx64, address);
		known->label = op_writer_label(
			waits->counter->recording->writer, text);
	}
	return known && known->label != OP_NONE ? known->label
						: waits->names.many;
}

static bool count_futex(struct opd_recording *recording,
			struct opd_thread *thread, uint32_t context,
			uint64_t time)
{
	struct op_futex_waits waits = { context,
					thread->stop.counted_in !=
						recording->session_number,
					time - thread->entered };
	thread->stop.counted_in = recording->session_number;
	return op_activity_futex(op_writer_activity(recording->writer), &waits);
}

/* Store @length microseconds of the wait up to @time, under the label @task. */
static void store_wait(struct opd_waits *waits, struct opd_thread *thread,
		       uint64_t time, uint64_t length, uint32_t task)
{
	struct opd_recording *recording = waits->counter->recording;
	struct opd_stop *stop = &thread->stop;
	if (task >= OPD_PAUSED)
		return;
	stop->who.labels[OP_LABEL_TASK] = task;
	bool blocked = thread->state == OP_THREAD_BLOCKED;
	bool on_futex = blocked && stop->futex != OPD_NO_FUTEX;
	stop->who.labels[OP_LABEL_STATE] =
		blocked ? waits->names.blocked : waits->names.preempted;
	stop->who.labels[OP_LABEL_FUTEX] =
		on_futex ? futex_label(waits, stop->futex) : OP_NO_LABEL;
	struct op_row_key key = stop->key;
	key.context = op_writer_context(recording->writer, &stop->who);
	if (key.context == OP_NONE ||
	    !op_writer_count(
		    recording->writer, &key,
		    (struct op_tally){ length, length * OP_MICROSECOND }) ||
	    (on_futex && !count_futex(recording, thread, key.context, time)))
		recording->accounts.of[OP_ACCOUNT_NO_MEMORY]++;
}

void opd_stop_charge(struct opd_waits *waits, struct opd_thread *thread,
		     uint64_t time, uint64_t paused)
{
	struct opd_tasks *tasks = &waits->counter->tasks;
	struct opd_stop *stop = &thread->stop;
	/* Rounding the two ends, and not the length, keeps sums unbiased. */
	uint64_t length =
		time / OP_MICROSECOND - thread->counted / OP_MICROSECOND;
	const struct opd_wait_names *names = opd_wait_names(waits);
	if (!length || !names || stop->filtered)
		return;
	if (stop->epoch_number != names->epoch_number)
		opd_stop_renew(waits, thread);
	if (stop->epoch_number != names->epoch_number)
		return;

	uint64_t recorded = time - OP_MIN(paused, time - thread->counted);
	recorded = recorded / OP_MICROSECOND - thread->counted / OP_MICROSECOND;
	if (recorded)
		store_wait(waits, thread, time, recorded,
			   opd_tasks_wait_label(tasks, thread->pid, thread->tid,
						time));
	if (recorded < length)
		store_wait(waits, thread, time, length - recorded,
			   opd_tasks_paused_label(tasks));
}
