#include "daemon/tasks/tasks.h"

#include "daemon/counter.h"
#include "daemon/tasks/handover.h"
#include "daemon/tasks/program.h"
#include "libop/cleanup.h"
#include "libop/clock.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

#define ANNOUNCEMENT "/memfd:" ITT_FILE_NAME " (deleted)"
#define PAUSED_LABEL "(paused)"

/* A ring holds half a second of a million tasks a second. */
#define BUSY_INTERVAL (25 * OP_MILLISECOND)
#define IDLE_INTERVAL (100 * OP_MILLISECOND)
/* How long after its time a sample may still reach its ring. */
#define SAMPLE_DELAY (10 * OP_MILLISECOND)

#define MIB ((size_t)1 << 20)
#define MAX_PROGRAMS 2048

/* What may be taken of the recorder. A task is 32 bytes to read. */
struct limits {
	size_t bytes_per_second, memory;
	uint32_t programs;
};

static const struct limits own_limits = { 2048 * MIB, 512 * MIB, MAX_PROGRAMS };
static const struct limits guests_limits = { 128 * MIB, 64 * MIB, 256 };

struct user {
	uint32_t uid;
	uint32_t programs;
	bool is_guest;
	size_t memory;
	int64_t bytes; /* that may be read now */
	uint64_t refilled;
};

struct entry {
	uint32_t pid;
	uint32_t uid;
	struct opd_inode inode;
	size_t charged;	    /* to its user's memory */
	uint64_t last_exit; /* of any of its threads */
	uint64_t busy_until;
	bool may_be_gone, is_gone;
	struct opd_task_program program;
};

void opd_tasks_init(struct opd_tasks *tasks, struct opd_counter *counter)
{
	*tasks = (struct opd_tasks){ .counter = counter,
				     .missed = OP_TABLE(uint64_t, uint64_t),
				     .programs =
					     OP_TABLE(struct entry, uint32_t),
				     .users = OP_TABLE(struct user, uint32_t) };
}

void opd_tasks_release(struct opd_tasks *tasks)
{
	OP_TABLE_EACH(struct entry, entry, &tasks->programs)
		opd_task_program_close(&entry->program);
	op_table_free(&tasks->programs);
	op_table_free(&tasks->users);
	op_table_free(&tasks->missed);
}

static uint64_t *account(const struct opd_tasks *tasks, enum op_account which)
{
	return &tasks->counter->recording->accounts.of[which];
}

static struct limits limits_of(const struct opd_tasks *tasks,
			       const struct user *user)
{
	if (!user->is_guest)
		return own_limits;
	uint32_t guests = 0;
	OP_TABLE_EACH(const struct user, other, &tasks->users)
		guests += other->is_guest;
	guests = OP_MAX(guests, 1);
	return (struct limits){ guests_limits.bytes_per_second / guests,
				guests_limits.memory / guests,
				guests_limits.programs };
}

/* Bring the user's memory and the count of losses up to date with @entry. */
static struct user *charge(struct opd_tasks *tasks, struct entry *entry)
{
	struct opd_task_ledger *ledger = &entry->program.ledger;
	struct user *user = op_table_find(&tasks->users, &entry->uid);
	user->memory += ledger->memory - entry->charged;
	entry->charged = ledger->memory;
	*account(tasks, OP_ACCOUNT_LOST_TASK_EVENTS) += ledger->lost;
	ledger->lost = 0;
	return user;
}

static void read_program(struct opd_tasks *tasks, struct entry *entry)
{
	uint64_t now = op_clock(CLOCK_MONOTONIC);
	struct user *user = charge(tasks, entry);
	struct limits limits = limits_of(tasks, user);
	/* Half a second's worth can be saved up. */
	uint64_t waited = OP_MIN(now - user->refilled, OP_SECOND);
	user->bytes += (int64_t)(limits.bytes_per_second * waited / OP_SECOND);
	user->bytes = OP_MIN(user->bytes, (int64_t)limits.bytes_per_second / 2);
	user->refilled = now;

	size_t others = user->memory - entry->charged;
	struct opd_task_allowance allowance = {
		user->bytes, limits.memory - OP_MIN(others, limits.memory)
	};
	if (opd_task_program_read(&entry->program, now, &allowance))
		entry->busy_until = now + OP_SECOND;
	user->bytes = allowance.bytes;
	charge(tasks, entry);
}

/* The program @pid, read at least up to @time; or NULL. */
static inline struct entry *program_at(struct opd_tasks *tasks, uint32_t pid,
				       uint64_t time)
{
	struct entry *entry = op_table_find(&tasks->programs, &pid);
	if (entry && entry->program.read_at < time)
		read_program(tasks, entry);
	return entry;
}

static uint32_t label_of(const struct opd_tasks *tasks,
			 struct opd_task_name *name)
{
	const struct opd_recording *recording = tasks->counter->recording;
	if (!name)
		return OP_NONE;
	if (name->label_epoch != recording->epoch_number ||
	    name->label == OP_NONE) {
		name->label = op_writer_label(recording->writer, name->text);
		name->label_epoch = recording->epoch_number;
	}
	return name->label;
}

static bool save_sum(struct opd_tasks *tasks, struct opd_task_program *program,
		     const struct opd_task_sum *sum)
{
	struct op_context who;
	enum op_account account = opd_counter_program(
		tasks->counter, program->pid,
		sum->key.tid ? sum->key.tid : program->pid, &who);
	if (account != OP_ACCOUNT_ATTRIBUTED)
		return account == OP_ACCOUNT_FILTERED;
	struct op_task_row row = { .figures = sum->figures };
	if (sum->key.thread_name)
		row.key.thread_name = label_of(
			tasks,
			opd_task_program_name(program, sum->key.thread_name));
	struct opd_task_name *name =
		opd_task_program_name(program, sum->key.name);
	uint32_t label = label_of(tasks, name);
	if (label == OP_NONE || row.key.thread_name == OP_NONE)
		return false;
	row.key.kind = name->kind == ITT_NAME_FRAME ? OP_FRAME : OP_TASK;
	who.labels[OP_LABEL_TASK] = label;
	row.key.context =
		op_writer_context(tasks->counter->recording->writer, &who);
	return row.key.context != OP_NONE &&
	       op_tasks_add(op_writer_tasks(tasks->counter->recording->writer),
			    &row);
}

static void save_sums(struct opd_tasks *tasks, struct entry *entry)
{
	const struct opd_recording *recording = tasks->counter->recording;
	struct opd_task_program *program = &entry->program;
	OP_TABLE_EACH(const struct opd_task_sum, sum, &program->ledger.sums)
		if (recording->full || !recording->writer ||
		    !save_sum(tasks, program, sum))
			program->ledger.lost += sum->figures.begun +
						sum->figures.durations.count;
	opd_task_program_clear_sums(program);
	charge(tasks, entry);
}

/* The program is over at @time. Moves the last entry to its place. */
static void finish(struct opd_tasks *tasks, struct entry *entry, uint64_t time)
{
	read_program(tasks, entry);
	opd_task_program_end(&entry->program, time);
	save_sums(tasks, entry);
	opd_task_program_close(&entry->program);
	struct user *user = op_table_find(&tasks->users, &entry->uid);
	user->memory -= entry->charged;
	user->programs--;
	op_table_remove(&tasks->programs,
			op_table_index(&tasks->programs, &entry->pid));
}

void opd_tasks_start(struct opd_tasks *tasks)
{
	if (tasks->options.wanted)
		tasks->since = op_clock(CLOCK_MONOTONIC);
}

void opd_tasks_stop(struct opd_tasks *tasks)
{
	uint64_t now = op_clock(CLOCK_MONOTONIC);
	while (tasks->programs.count)
		finish(tasks, op_table_at(&tasks->programs, 0), now);
	op_table_free(&tasks->missed);
	tasks->since = 0;
}

static int open_announced(const struct opd_tasks *tasks,
			  const struct opd_mapping_record *record,
			  struct stat *status)
{
	struct opd_handover *handover = tasks->options.handover;
	OP_AUTO_CLOSE int fd =
		handover ? opd_handover_take(handover, &record->inode) : -1;
	char path[64];
	snprintf(path, sizeof(path), "/proc/%" PRIu32 "/fd/%" PRIu64,
		 record->site.tid, record->offset / ITT_DESCRIPTOR_STEP);
	if (fd < 0)
		fd = opd_mapped_file_open(path, &record->inode, &record->site,
					  status);
	/* Only files in memory have seals, and reading them never blocks. */
	return fd >= 0 && fcntl(fd, F_GET_SEALS) >= 0 && fstat(fd, status) == 0
		       ? op_take_fd(&fd)
		       : -1;
}

static bool adopt(struct opd_tasks *tasks,
		  const struct opd_mapping_record *record)
{
	struct stat status;
	OP_AUTO_CLOSE int fd = open_announced(tasks, record, &status);
	if (fd < 0)
		return false;
	struct entry added = { .pid = record->pid,
			       .uid = status.st_uid,
			       .inode = record->inode };
	struct entry *entry = op_table_find(&tasks->programs, &added.pid);
	if (entry) /* its exec was missed, or it has two copies of libopitt */
		return false;
	struct user *user = op_table_get(&tasks->users, &added.uid);
	if (!user)
		return false;
	user->is_guest = added.uid != geteuid();
	if (user->programs >= limits_of(tasks, user).programs ||
	    (user->is_guest && tasks->programs.count >= MAX_PROGRAMS))
		return false;
	if (!opd_task_program_open(&added.program, op_take_fd(&fd), added.pid,
				   tasks->since) ||
	    !(entry = op_table_get(&tasks->programs, &added.pid))) {
		opd_task_program_close(&added.program);
		return false;
	}
	added.program.ledger.by_thread =
		tasks->counter->settings->separate & OP_SEPARATE_THREAD ||
		tasks->counter->waits;
	*entry = added;
	user->programs++;
	return true;
}

bool opd_tasks_map(struct opd_tasks *tasks,
		   const struct opd_mapping_record *record)
{
	if (strcmp(record->name, ANNOUNCEMENT) != 0)
		return false;
	const struct entry *known =
		op_table_find(&tasks->programs, &record->pid);
	uint64_t number = record->inode.number;
	if (!tasks->since || (known && known->inode.number == number) ||
	    op_table_find(&tasks->missed, &number) || adopt(tasks, record))
		return true;
	if (tasks->missed.count == MAX_PROGRAMS)
		op_table_clear(&tasks->missed);
	if (op_table_get(&tasks->missed, &number))
		++*account(tasks, OP_ACCOUNT_MISSED_PROGRAMS);
	return true;
}

/* /proc may have shown a program that is newer than the record of @time. */
static struct entry *program_before(struct opd_tasks *tasks, uint32_t pid,
				    uint64_t time)
{
	struct entry *entry = program_at(tasks, pid, time);
	return entry && (entry->program.created <= time ||
			 entry->program.created > entry->program.read_at)
		       ? entry
		       : NULL;
}

void opd_tasks_replace(struct opd_tasks *tasks, uint32_t pid, uint64_t time)
{
	struct entry *entry = program_before(tasks, pid, time);
	if (entry)
		finish(tasks, entry, time);
}

void opd_tasks_exit(struct opd_tasks *tasks, uint32_t pid, uint32_t tid,
		    uint64_t time)
{
	struct entry *entry = program_before(tasks, pid, time);
	if (!entry)
		return;
	opd_task_program_thread_ended(&entry->program, tid, time);
	entry->last_exit = time;
	entry->may_be_gone |= tid == pid;
}

/* A new session has its own counts of what is open. */
static void renew(struct opd_tasks *tasks)
{
	tasks->session_number = tasks->counter->recording->session_number;
	OP_TABLE_EACH(struct entry, entry, &tasks->programs)
		OP_EACH(thread, &entry->program.threads)
			opd_task_thread_renew(thread, &entry->program.ledger,
					      entry->program.read_at);
}

void opd_tasks_before_drain(struct opd_tasks *tasks)
{
	if (tasks->session_number != tasks->counter->recording->session_number)
		renew(tasks);
	tasks->drain_start = op_clock(CLOCK_MONOTONIC);
	/* All that the kernel has to tell of these will be in this drain. */
	OP_TABLE_EACH(struct entry, entry, &tasks->programs)
		entry->is_gone = entry->may_be_gone &&
				 kill((pid_t)entry->pid, 0) < 0 &&
				 errno == ESRCH;
}

static uint64_t interval_of(const struct entry *entry)
{
	return entry->program.read_at <= entry->busy_until ? BUSY_INTERVAL
							   : IDLE_INTERVAL;
}

void opd_tasks_after_drain(struct opd_tasks *tasks)
{
	for (uint32_t i = tasks->programs.count; i--;) {
		struct entry *entry = op_table_at(&tasks->programs, i);
		if (entry->is_gone) {
			finish(tasks, entry, entry->last_exit);
			continue;
		}
		if (entry->program.read_at + interval_of(entry) / 2 <
		    tasks->drain_start)
			read_program(tasks, entry);
		opd_task_program_trim(&entry->program,
				      tasks->drain_start - SAMPLE_DELAY);
	}
	/* Until then, starting programs anew would renew the allowance. */
	for (uint32_t i = tasks->users.count; i--;) {
		const struct user *user = op_table_at(&tasks->users, i);
		if (!user->programs &&
		    user->refilled + OP_SECOND < tasks->drain_start)
			op_table_remove(&tasks->users, i);
	}
}

uint64_t opd_tasks_patience(const struct opd_tasks *tasks)
{
	uint64_t patience = UINT64_MAX;
	OP_TABLE_EACH(const struct entry, entry, &tasks->programs)
		patience = OP_MIN(patience, interval_of(entry));
	return patience;
}

void opd_tasks_save(struct opd_tasks *tasks)
{
	OP_TABLE_EACH(struct entry, entry, &tasks->programs) {
		struct opd_task_program *program = &entry->program;
		read_program(tasks, entry);
		OP_EACH(thread, &program->threads)
			opd_task_thread_settle(thread, &program->ledger,
					       program->read_at);
		save_sums(tasks, entry);
		/* The record of its end may have been lost. */
		entry->may_be_gone |=
			kill((pid_t)entry->pid, 0) < 0 && errno == ESRCH;
	}
}

uint32_t opd_tasks_paused_label(const struct opd_tasks *tasks)
{
	return tasks->options.obeys_pauses
		       ? OPD_PAUSED
		       : op_writer_label(tasks->counter->recording->writer,
					 PAUSED_LABEL);
}

static uint32_t label_by_id(const struct opd_tasks *tasks, struct entry *entry,
			    uint32_t id)
{
	if (id == OPD_TASK_IGNORED)
		return opd_tasks_paused_label(tasks);
	return id ? label_of(tasks, opd_task_program_name(&entry->program, id))
		  : OP_NO_LABEL;
}

uint32_t opd_tasks_look_up(struct opd_tasks *tasks, uint32_t pid, uint32_t tid,
			   uint64_t time)
{
	struct entry *entry = program_at(tasks, pid, time);
	return entry ? label_by_id(
			       tasks, entry,
			       opd_task_program_at(&entry->program, tid, time))
		     : OP_NO_LABEL;
}

uint32_t opd_tasks_wait_label(struct opd_tasks *tasks, uint32_t pid,
			      uint32_t tid, uint64_t time)
{
	struct entry *entry =
		opd_tasks_any(tasks) ? program_at(tasks, pid, time) : NULL;
	return entry ? label_by_id(tasks, entry,
				   opd_task_program_open_at(&entry->program,
							    tid, time))
		     : OP_NO_LABEL;
}

uint64_t opd_tasks_paused(struct opd_tasks *tasks, uint32_t pid, uint64_t time)
{
	struct entry *entry =
		opd_tasks_any(tasks) ? program_at(tasks, pid, time) : NULL;
	return entry ? opd_task_program_paused(&entry->program, time) : 0;
}

const char *opd_tasks_thread_name(struct opd_tasks *tasks, uint32_t pid,
				  uint32_t tid, uint64_t time)
{
	struct entry *entry = program_at(tasks, pid, time);
	const struct opd_task_name *name =
		entry ? opd_task_program_thread_name(&entry->program, tid)
		      : NULL;
	return name ? name->text : NULL;
}
