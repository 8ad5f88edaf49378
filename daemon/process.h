/*
 * Which code lies where in each process. The source applies forks, execs and
 * mappings here in the order of their times, between the samples. When memory
 * runs out a mapping is forgotten, and its samples count as having none.
 */
#ifndef OPD_PROCESS_H
#define OPD_PROCESS_H

#include "daemon/binary.h"
#include "daemon/cgroups.h"

struct opd_mapping {
	uint64_t start, end;
	uint64_t offset; /* in the image, of `start` */
	struct opd_binary *binary;
};

struct opd_process {
	uint32_t pid;
	OP_ARRAY(struct opd_mapping) mappings; /* sorted, not overlapping */
	struct opd_binary *app; /* its program; NULL for a kernel thread */
	/** It has not been seen back in user code since its last exec. */
	bool in_exec;
	struct opd_membership cgroup;
	/** The context of its last sample, which is mostly that of its next. */
	struct opd_known_context {
		struct op_context context;
		uint32_t epoch_number, id;
	} last;

	/* Private. */
	struct opd_binary *anonymous;
	uint64_t born; /* or 0 if it was not seen */
	bool awaits_app;
	char doubtful_name[16]; /* taken by an exec or by a renaming */
	uint8_t life;		/* how far it is on its way out */
};

struct opd_processes {
	struct op_table table;
	struct opd_binaries binaries;
	struct opd_cgroups cgroups;
	struct opd_tasks *tasks; /* is shown each mapping; may be NULL */
	/** Open the files of running processes at once, not when they are
	 * sampled. */
	bool eager;
	size_t exits; /* since the last sweep */
	/** The time of the change that is being applied; set by the source. */
	uint64_t now;
	uint64_t changed; /* the time of the last new mapping */
};

/** An executable mapping, as the kernel describes it. */
struct opd_mapping_record {
	uint32_t pid;
	struct opd_site site;
	uint64_t offset;
	struct opd_inode inode;
	const char *name;
	uint64_t time; /* as for opd_binaries_file() */
};

void opd_processes_init(struct opd_processes *processes);
void opd_processes_release(struct opd_processes *processes);

/**
 * The process @pid, read from /proc if it is new; NULL if it has no PID here.
 * Valid until the next call of any function here.
 */
struct opd_process *opd_processes_get(struct opd_processes *processes,
				      uint32_t pid);

static inline const struct opd_mapping *
opd_process_mapping(const struct opd_process *process, uint64_t address)
{
	const struct opd_mapping *mapping =
		OP_FIND_FLOOR(&process->mappings, address);
	return mapping && address < mapping->end ? mapping : NULL;
}

/** Bring the cgroup of @process up to date for a sample with the cgroup @id. */
void opd_processes_place(struct opd_processes *processes,
			 struct opd_process *process, uint32_t tid, uint64_t id,
			 uint64_t time);

void opd_processes_fork(struct opd_processes *processes, uint32_t parent,
			uint32_t child);
void opd_processes_exec(struct opd_processes *processes, uint32_t pid);

/** For kernels that report the two alike. The next file mapped decides. */
void opd_processes_exec_or_rename(struct opd_processes *processes, uint32_t pid,
				  const char *name);
void opd_processes_map(struct opd_processes *processes,
		       const struct opd_mapping_record *record);

/** The main thread of @pid ended. Its other threads may go on. */
void opd_processes_exit(struct opd_processes *processes, uint32_t pid);

/** Read every running process, before any of them can change or end. */
void opd_processes_read_all(struct opd_processes *processes);

/** Trust nothing that is known: each process is read again when it is met. */
void opd_processes_forget(struct opd_processes *processes);

/** Free the processes that are gone. Drain the rings between two sweeps. */
void opd_processes_sweep(struct opd_processes *processes);

#endif
