/* The record layouts are those of perf_event_open(2). */
#include "daemon/perf/stream.h"

#include "daemon/waits/waits.h"
#include "libop/clock.h"

#include <sys/sysmacros.h>

/* Throttling lasts until the next tick; any longer, the task was not running.
 */
#define LONGEST_TICK (10 * OP_MILLISECOND)

/* Take the addresses that follow the marker @context, if it is next. */
static struct op_cursor read_chain_part(struct op_cursor *chain,
					uint64_t context)
{
	struct op_cursor ahead = *chain;
	if (op_read_u64(&ahead) != context)
		return op_read_part(chain, 0);
	*chain = ahead;
	size_t size = 0;
	while (op_cursor_left(&ahead) && op_read_u64(&ahead) < PERF_CONTEXT_MAX)
		size += sizeof(uint64_t);
	return op_read_part(chain, size);
}

static void read_stack(const struct opd_stream *stream, struct op_cursor *in,
		       struct opd_sample *sample)
{
	uint64_t length = op_read_u64(in);
	struct op_cursor chain = op_read_part(
		in, OP_MIN(length, OPD_MAX_RECORD_SIZE) * sizeof(uint64_t));
	sample->kernel_chain = read_chain_part(&chain, PERF_CONTEXT_KERNEL);
	sample->kernel_chain_cut =
		sample->kernel_chain.size / sizeof(uint64_t) >=
		stream->max_chain;
	struct opd_user_state *user = &sample->user;
	*user = (struct opd_user_state){
		.chain = read_chain_part(&chain, PERF_CONTEXT_USER),
		.in_kernel = sample->in_kernel,
	};
	if (!(stream->sample_type & PERF_SAMPLE_REGS_USER)) {
		sample->has_user_state = user->chain.size;
		return;
	}
	uint64_t abi = op_read_u64(in);
	sample->has_user_state = abi != PERF_SAMPLE_REGS_ABI_NONE;
	if (!sample->has_user_state)
		return;
	user->wide = abi == PERF_SAMPLE_REGS_ABI_64;
	user->registers = op_read_part(
		in, __builtin_popcountll(opd_unwind_register_mask()) *
			    sizeof(uint64_t));
	user->stack = op_read_part(in, op_read_u64(in));
	uint64_t copied = user->stack.size ? op_read_u64(in) : 0;
	user->stack.size = OP_MIN(user->stack.size, copied);
}

static void count_sample(const struct opd_stream *stream,
			 const struct opd_record *record,
			 struct opd_counter *counter)
{
	struct op_cursor in = record->body;
	unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct opd_sample sample; /* too large to clear for each one */
	sample.event = stream->event;
	sample.cpu = stream->cpu;
	sample.in_kernel = mode == PERF_RECORD_MISC_KERNEL;
	sample.address = op_read_u64(&in);
	sample.pid = op_read_u32(&in);
	sample.tid = op_read_u32(&in);
	sample.time = op_read_u64(&in) + stream->clock_offset;
	sample.weight = stream->sample_type & PERF_SAMPLE_PERIOD
				? op_read_u64(&in)
				: stream->period;
	sample.weight += sample.weight * stream->unseen / OPD_UNSEEN_UNIT;
	if (stream->sample_type & PERF_SAMPLE_CALLCHAIN)
		read_stack(stream, &in, &sample);
	sample.cgroup = 0;
	if (stream->sample_type & PERF_SAMPLE_CGROUP) { /* the last field */
		op_cursor_seek(&in, in.size - sizeof(uint64_t));
		sample.cgroup = op_read_u64(&in);
	}
	/* A guest's or a hypervisor's address means nothing in our maps. */
	if (!sample.in_kernel && mode != PERF_RECORD_MISC_USER)
		sample.address = 0;
	if (in.failed)
		counter->recording->accounts.of[OP_ACCOUNT_LOST]++;
	else if (stream->stops)
		opd_waits_stop(counter->waits, &sample);
	else
		opd_count(counter, &sample);
}

static void apply_mapping(struct op_cursor in, bool has_inode, uint64_t time,
			  struct opd_processes *processes)
{
	struct opd_mapping_record mapping = { .time = time };
	mapping.pid = op_read_u32(&in);
	mapping.site.tid = op_read_u32(&in);
	mapping.site.start = op_read_u64(&in);
	mapping.site.end = mapping.site.start + op_read_u64(&in);
	mapping.offset = op_read_u64(&in);
	if (has_inode) {
		uint32_t major = op_read_u32(&in);
		uint32_t minor = op_read_u32(&in);
		mapping.inode.device = makedev(major, minor);
		mapping.inode.number = op_read_u64(&in);
		mapping.inode.generation = op_read_u64(&in);
		op_read_u64(&in); /* protection and flags */
	}
	mapping.name = op_read_string(&in);
	if (in.failed)
		return;
	if (!has_inode)
		mapping.inode = opd_mapped_file_inode(mapping.name,
						      &mapping.site, time);
	opd_processes_map(processes, &mapping);
}

static void apply_renaming(struct op_cursor in, struct opd_processes *processes)
{
	uint32_t pid = op_read_u32(&in);
	bool main_thread = op_read_u32(&in) == pid;
	const char *name = op_read_string(&in);
	if (main_thread && !in.failed)
		opd_processes_exec_or_rename(processes, pid, name);
}

static void apply_kernel_symbol(struct op_cursor in,
				struct opd_counter *counter)
{
	uint64_t start = op_read_u64(&in);
	uint32_t size = op_read_u32(&in);
	op_read_u16(&in); /* its kind */
	bool freed = op_read_u16(&in) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
	const char *name = op_read_string(&in);
	if (!in.failed)
		opd_counter_note_code(counter, start, size,
				      freed ? NULL : name);
}

static void apply_change(const struct opd_stream *stream,
			 const struct opd_record *record,
			 struct opd_processes *processes)
{
	processes->now = opd_record_time(stream, record);
	if (opd_record_is_mapping(record)) {
		apply_mapping(record->body, record->type == PERF_RECORD_MMAP2,
			      processes->now, processes);
		return;
	}
	struct op_cursor in = record->body;
	uint32_t pid = op_read_u32(&in);
	uint32_t parent = op_read_u32(&in);
	bool main_thread = op_read_u32(&in) == pid;
	if (record->type == PERF_RECORD_COMM && stream->execs_unmarked)
		apply_renaming(record->body, processes);
	else if (record->type == PERF_RECORD_COMM &&
		 record->misc & PERF_RECORD_MISC_COMM_EXEC)
		opd_processes_exec(processes, pid);
	else if (record->type == PERF_RECORD_FORK && main_thread)
		opd_processes_fork(processes, parent, pid);
	else if (record->type == PERF_RECORD_EXIT && main_thread)
		opd_processes_exit(processes, pid);
}

/* First, as the durations of tasks are filed under the program that ends. */
static void tell_tasks(const struct opd_stream *stream,
		       const struct opd_record *record, struct opd_tasks *tasks)
{
	struct op_cursor in = record->body;
	uint64_t time = opd_record_time(stream, record);
	uint32_t pid = op_read_u32(&in);
	op_read_u32(&in);
	uint32_t tid = op_read_u32(&in);
	if (record->type == PERF_RECORD_EXIT)
		opd_tasks_exit(tasks, pid, tid, time);
	else if ((record->type == PERF_RECORD_FORK && tid == pid) ||
		 (record->type == PERF_RECORD_COMM &&
		  record->misc & PERF_RECORD_MISC_COMM_EXEC))
		opd_tasks_replace(tasks, pid, time);
}

void opd_stream_note_lost(struct opd_stream *stream, uint64_t total,
			  struct opd_counter *counter)
{
	if (total <= stream->lost_counted)
		return;
	bool changes = stream->event == OPD_CHANGES;
	enum op_account account = changes	  ? OP_ACCOUNT_LOST_RECORDS
				  : stream->stops ? OP_ACCOUNT_LOST_WAIT_STACKS
						  : OP_ACCOUNT_LOST;
	counter->recording->accounts.of[account] +=
		total - stream->lost_counted;
	stream->lost_counted = total;
	if (changes)
		opd_processes_forget(&counter->processes);
}

/* Inlined, its large frame would be set up for every sample too. */
__attribute__((noinline)) static void
apply_other(struct opd_stream *stream, const struct opd_record *record,
	    struct opd_counter *counter)
{
	if (counter->waits && stream->event == OPD_CHANGES)
		opd_waits_apply(counter->waits, stream, record);
	struct op_accounts *accounts = &counter->recording->accounts;
	struct op_cursor in = record->body;
	uint64_t first = op_read_u64(&in);
	switch (record->type) {
	case PERF_RECORD_LOST:
		stream->lost_reported += op_read_u64(&in);
		opd_stream_note_lost(stream, stream->lost_reported, counter);
		break;
	case PERF_RECORD_LOST_SAMPLES:
		accounts->of[OP_ACCOUNT_LOST] += first;
		break;
	case PERF_RECORD_THROTTLE:
		stream->throttled_since = first;
		break;
	case PERF_RECORD_UNTHROTTLE:
		if (stream->throttled_since)
			accounts->of[OP_ACCOUNT_THROTTLED_NS] += OP_MIN(
				first - stream->throttled_since, LONGEST_TICK);
		stream->throttled_since = 0;
		break;
	case PERF_RECORD_KSYMBOL:
		apply_kernel_symbol(record->body, counter);
		break;
	case PERF_RECORD_CGROUP:
		opd_cgroups_add(&counter->processes.cgroups, first,
				op_read_string(&in));
		break;
	default:
		if (opd_tasks_any(&counter->tasks))
			tell_tasks(stream, record, &counter->tasks);
		apply_change(stream, record, &counter->processes);
	}
}

void opd_record_apply(struct opd_stream *stream,
		      const struct opd_record *record,
		      struct opd_counter *counter)
{
	if (record->type == PERF_RECORD_SAMPLE && stream->event != OPD_CHANGES)
		count_sample(stream, record, counter);
	else
		apply_other(stream, record, counter);
}
