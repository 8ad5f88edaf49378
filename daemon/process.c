#include "daemon/process.h"

#include "daemon/procfs.h"
#include "daemon/tasks/tasks.h"
#include "libop/cleanup.h"
#include "libop/clock.h"

#include <signal.h>
#include <stdio.h>

#define DELETED_SUFFIX " (deleted)"
/* /proc is asked for a cgroup this often, and less often among many processes.
 */
#define CGROUP_INTERVAL (200 * OP_MILLISECOND)
/* A program that ends sooner than this is gone before /proc can be asked. */
#define CGROUP_AFTER_EXEC (5 * OP_MILLISECOND)
#define CGROUP_BACKOFF OP_SECOND
#define PROCESSES_PER_INTERVAL 128

/* Samples arrive after the exit record, up to when the process is reaped. */
enum life {
	LIVING,
	EXITING,
	REAPED,
};

void opd_processes_init(struct opd_processes *processes)
{
	processes->table = OP_TABLE(struct opd_process, uint32_t);
	opd_binaries_init(&processes->binaries);
	opd_cgroups_init(&processes->cgroups);
}

/* Point @slot at @binary, which may be NULL, and keep the references right. */
static void assign(struct opd_binary **slot, struct opd_binary *binary)
{
	if (binary)
		binary->references++;
	if (*slot)
		(*slot)->references--;
	*slot = binary;
}

static void unmap_all(struct opd_process *process)
{
	OP_EACH(mapping, &process->mappings)
		mapping->binary->references--;
	op_array_free(&process->mappings);
	assign(&process->anonymous, NULL);
}

static void reset(struct opd_process *process)
{
	unmap_all(process);
	assign(&process->app, NULL);
	*process = (struct opd_process){ .pid = process->pid };
}

void opd_processes_forget(struct opd_processes *processes)
{
	OP_TABLE_EACH(struct opd_process, process, &processes->table)
		reset(process);
	op_table_clear(&processes->table);
}

void opd_processes_release(struct opd_processes *processes)
{
	opd_processes_forget(processes);
	op_table_free(&processes->table);
	opd_binaries_release(&processes->binaries);
	opd_cgroups_release(&processes->cgroups);
}

/* Put @added in place of whatever it covers; the kernel reports no unmaps. */
static void insert(struct opd_process *process, struct opd_mapping added)
{
	if (!OP_RESERVE(&process->mappings, process->mappings.count + 2)) {
		unmap_all(process);
		return;
	}
	struct opd_mapping *items = process->mappings.items;
	size_t count = process->mappings.count;
	const struct opd_mapping *floor =
		OP_FIND_FLOOR(&process->mappings, added.start);
	size_t first =
		floor ? (size_t)(floor - items) + (floor->end <= added.start)
		      : 0;
	size_t after = first;
	while (after < count && items[after].start < added.end)
		after++;

	struct opd_mapping pieces[3];
	size_t piece_count = 0;
	if (first < after && items[first].start < added.start) {
		pieces[piece_count] = items[first];
		pieces[piece_count++].end = added.start;
	}
	pieces[piece_count++] = added;
	if (first < after && items[after - 1].end > added.end) {
		struct opd_mapping rest = items[after - 1];
		rest.offset += added.end - rest.start;
		rest.start = added.end;
		pieces[piece_count++] = rest;
	}
	for (size_t i = 0; i < piece_count; i++)
		pieces[i].binary->references++;
	for (size_t i = first; i < after; i++)
		items[i].binary->references--;
	memmove(items + first + piece_count, items + after,
		(count - after) * sizeof(*items));
	memcpy(items + first, pieces, piece_count * sizeof(*items));
	process->mappings.count = count - (after - first) + piece_count;
}

/* Shared and huge anonymous memory has names like a file's. */
static bool names_a_file(const char *name)
{
	return name[0] == '/' && name[1] != '/' &&
	       !op_starts_with(name, "/dev/zero") &&
	       !op_starts_with(name, "/anon_hugepage") &&
	       !op_starts_with(name, "/SYSV");
}

/* JITs that keep code from being writable map such a file twice. */
static bool is_scratch_file(const char *name)
{
	return op_ends_with(name, DELETED_SUFFIX) ||
	       op_starts_with(name, "/dev/shm/");
}

/* The path in @record, for the caller to free. */
static char *path_in(const struct opd_mapping_record *record)
{
	size_t length = strlen(record->name);
	if (op_ends_with(record->name, DELETED_SUFFIX))
		length -= strlen(DELETED_SUFFIX);
	return strndup(record->name, length);
}

static struct opd_binary *anonymous_of(struct opd_processes *processes,
				       struct opd_process *process)
{
	if (!process->anonymous)
		assign(&process->anonymous,
		       opd_binaries_anonymous(&processes->binaries,
					      process->pid, process->born));
	return process->anonymous;
}

/*
 * An exec maps its program first; a process that only renamed itself would map
 * a library. The old mappings may stay, as new code always gets new ones.
 */
static bool confirms_exec(const struct opd_process *process,
			  const struct opd_binary *file)
{
	if (!*process->doubtful_name || !file)
		return false;
	const char *name = op_base_name(file->image.path);
	if (strncmp(name, process->doubtful_name,
		    sizeof(process->doubtful_name) - 1) == 0)
		return true;
	/* Run through a link or for a script. Some libraries can be run too. */
	return !strstr(name, ".so") && file->is_elf &&
	       (file->elf.type == ET_EXEC ||
		op_elf_segment(&file->elf, PT_INTERP));
}

static struct opd_jit *jit_of(struct opd_processes *processes,
			      struct opd_process *process, uint32_t tid)
{
	struct opd_binary *anonymous = anonymous_of(processes, process);
	return anonymous ? opd_binary_jit(&processes->binaries, anonymous, tid)
			 : NULL;
}

static void follow_dump(struct opd_processes *processes,
			struct opd_process *process,
			const struct opd_mapping_record *record,
			const char *path)
{
	struct stat status;
	int fd = opd_mapped_file_open(path, &record->inode, &record->site,
				      &status);
	struct opd_jit *jit =
		fd < 0 ? NULL : jit_of(processes, process, record->site.tid);
	if (jit)
		opd_jit_add_dump(jit, op_take_fd(&fd));
	op_close_at(&fd);
}

/* NULL if it holds generated code rather than a binary. */
static struct opd_binary *map_file(struct opd_processes *processes,
				   struct opd_process *process,
				   const struct opd_mapping_record *record,
				   bool is_app)
{
	OP_AUTO_FREE char *path = path_in(record);
	if (!path)
		return NULL;
	if (!is_app && opd_jit_is_dump(path)) {
		follow_dump(processes, process, record, path);
		return NULL;
	}
	struct opd_binary *file =
		opd_binaries_file(&processes->binaries, path, &record->inode,
				  &record->site, record->time);
	bool execed = confirms_exec(process, file);
	process->in_exec |= execed;
	*process->doubtful_name = '\0';
	if (is_app || execed) {
		assign(&process->app, file);
		process->awaits_app = false;
	} else if (file && !file->is_elf && is_scratch_file(record->name) &&
		   (opd_binary_is_data(file) ||
		    op_starts_with(path, "/memfd:"))) {
		return NULL;
	}
	return file;
}

static void apply_mapping(struct opd_processes *processes,
			  struct opd_process *process,
			  const struct opd_mapping_record *record, bool is_app)
{
	struct opd_mapping mapping = { record->site.start, record->site.end,
				       record->offset, NULL };
	if (mapping.start >= mapping.end ||
	    (processes->tasks && opd_tasks_map(processes->tasks, record)))
		return;
	if (names_a_file(record->name)) {
		mapping.binary = map_file(processes, process, record, is_app);
	} else if (strcmp(record->name, "[vdso]") == 0) {
		mapping.binary =
			opd_binaries_vdso(&processes->binaries, &record->site);
		mapping.offset = 0;
	}
	if (!mapping.binary) {
		mapping.binary = anonymous_of(processes, process);
		mapping.offset = mapping.start;
		/* It may be gone by the time that its samples are read. */
		if (record->time && *record->name != '[')
			jit_of(processes, process, record->site.tid);
	}
	if (mapping.binary)
		insert(process, mapping);
	else
		unmap_all(process);
}

struct scan {
	struct opd_processes *processes;
	struct opd_process *process;
};

static void apply_scanned(void *context,
			  const struct opd_mapping_record *record,
			  bool is_program)
{
	const struct scan *scan = context;
	struct opd_mapping_record timed = *record;
	if (scan->processes->eager || is_scratch_file(record->name))
		timed.time = op_clock(CLOCK_MONOTONIC);
	apply_mapping(scan->processes, scan->process, &timed,
		      is_program || !scan->process->app);
}

struct opd_process *opd_processes_get(struct opd_processes *processes,
				      uint32_t pid)
{
	struct opd_process *process = op_table_find(&processes->table, &pid);
	/* Idle, reaped, or outside our PID namespace: not one process. */
	if (process || (pid_t)pid <= 0)
		return process;
	struct scan scan = { processes, op_table_get(&processes->table, &pid) };
	if (!scan.process)
		return NULL;
	if (!opd_procfs_read_mappings(pid, apply_scanned, &scan))
		scan.process->life = EXITING;
	return scan.process;
}

void opd_processes_place(struct opd_processes *processes,
			 struct opd_process *process, uint32_t tid, uint64_t id,
			 uint64_t time)
{
	uint64_t interval =
		CGROUP_INTERVAL *
		(1 + processes->table.count / PROCESSES_PER_INTERVAL);
	/* Most moves come right after the start. */
	if (process->born && time > process->born)
		interval += OP_MIN((time - process->born) / 2, CGROUP_BACKOFF);
	opd_cgroups_place(&processes->cgroups, &process->cgroup, tid, id, time,
			  time + interval);
}

void opd_processes_fork(struct opd_processes *processes, uint32_t parent,
			uint32_t child)
{
	if (parent == child || !child)
		return;
	struct opd_process *known = opd_processes_get(processes, parent);
	/* The child may be gone before /proc can be asked about it. */
	if (known && !processes->cgroups.ids_suffice &&
	    processes->now > known->cgroup.due)
		opd_processes_place(processes, known, parent, 0,
				    processes->now);
	struct opd_process *to = op_table_get(&processes->table, &child);
	const struct opd_process *from =
		op_table_find(&processes->table, &parent);
	if (!to)
		return;
	reset(to);
	to->born = processes->now;
	if (!from)
		return;
	to->cgroup = from->cgroup;
	if (to->cgroup.due != UINT64_MAX)
		to->cgroup.due = OP_MIN(to->cgroup.due,
					processes->now + CGROUP_INTERVAL);
	assign(&to->app, from->app);
	if (!OP_RESERVE(&to->mappings, from->mappings.count))
		return;
	OP_EACH(mapping, &from->mappings) {
		struct opd_mapping copy = *mapping;
		if (copy.binary == from->anonymous)
			copy.binary = anonymous_of(processes, to);
		if (!copy.binary)
			continue;
		copy.binary->references++;
		to->mappings.items[to->mappings.count++] = copy;
	}
}

void opd_processes_exec(struct opd_processes *processes, uint32_t pid)
{
	struct opd_process *process =
		pid ? op_table_get(&processes->table, &pid) : NULL;
	if (!process)
		return;
	unmap_all(process);
	if (process->cgroup.due != UINT64_MAX)
		process->cgroup.due =
			OP_MIN(process->cgroup.due,
			       processes->now + CGROUP_AFTER_EXEC);
	if (!process->born)
		process->born = processes->now;
	/* The kernel maps the program first; until then the old one stands. */
	process->awaits_app = process->in_exec = true;
}

void opd_processes_exec_or_rename(struct opd_processes *processes, uint32_t pid,
				  const char *name)
{
	struct opd_process *process = opd_processes_get(processes, pid);
	if (process)
		snprintf(process->doubtful_name, sizeof(process->doubtful_name),
			 "%s", name);
}

void opd_processes_map(struct opd_processes *processes,
		       const struct opd_mapping_record *record)
{
	struct opd_process *process = opd_processes_get(processes, record->pid);
	processes->changed = record->time;
	if (process)
		apply_mapping(processes, process, record, process->awaits_app);
}

void opd_processes_exit(struct opd_processes *processes, uint32_t pid)
{
	struct opd_process *process = op_table_find(&processes->table, &pid);
	if (process && process->life == LIVING)
		process->life = EXITING;
	if (process && process->anonymous && process->anonymous->jit)
		opd_jit_end(process->anonymous->jit);
	processes->exits++;
}

void opd_processes_read_all(struct opd_processes *processes)
{
	OP_AUTO_ARRAY opd_ids pids = { 0 };
	struct op_error ignored; /* each is read at its first sample instead */
	if (opd_procfs_list_processes(&pids, &ignored) == 0)
		OP_EACH(pid, &pids)
			opd_processes_get(processes, *pid);
}

void opd_processes_sweep(struct opd_processes *processes)
{
	processes->exits = 0;
	if (opd_cgroups_sweep(&processes->cgroups))
		OP_TABLE_EACH(struct opd_process, process, &processes->table)
			process->cgroup = (struct opd_membership){ 0 };
	for (uint32_t i = processes->table.count; i--;) {
		struct opd_process *process = op_table_at(&processes->table, i);
		if (process->life == REAPED) {
			reset(process);
			op_table_remove(&processes->table, i);
		} else if (process->life == EXITING &&
			   kill((pid_t)process->pid, 0) < 0 && errno == ESRCH) {
			process->life = REAPED;
		}
	}
}
