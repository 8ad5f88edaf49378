/* The kernel's side of perf_events rings, and a collector to read them. */
#ifndef OP_TESTS_FAKE_KERNEL_H
#define OP_TESTS_FAKE_KERNEL_H

#include "daemon/perf/merge.h"

/* Above any pid_max, so that /proc has nothing to add. */
#define FAKE_PID 0x10000000
#define FAKE_PERIOD 1000

struct fake_cpu {
	struct opd_stream samples, changes;
};

struct fake_kernel {
	struct op_settings settings;
	struct opd_recording recording;
	struct opd_counter counter;
	struct opd_merge merge;
	struct fake_cpu *cpus;
	uint32_t cpu_count;
	struct op_event events[2]; /* with waits */
	struct op_epoch_header header;
	uint64_t now; /* each record takes the next nanosecond */
};

/** Records into the directory @session. These abort on any failure. */
struct fake_kernel *fake_kernel_create(uint32_t cpus, size_t ring_size,
				       const char *session);
void fake_kernel_destroy(struct fake_kernel *kernel);

/** Append raw bytes to a stream; false if they do not fit. */
bool fake_bytes(struct opd_stream *stream, const void *bytes, size_t size);

/** False if the ring is full. An @address with its top bit set is kernel code.
 */
bool fake_sample(struct fake_kernel *kernel, uint32_t cpu, uint32_t pid,
		 uint64_t address);

void fake_mmap(struct fake_kernel *kernel, uint32_t cpu, uint32_t pid,
	       const char *path, uint64_t start, uint64_t size,
	       uint64_t offset);
void fake_exec(struct fake_kernel *kernel, uint32_t cpu, uint32_t pid);
void fake_fork(struct fake_kernel *kernel, uint32_t cpu, uint32_t parent,
	       uint32_t child);
void fake_exit(struct fake_kernel *kernel, uint32_t cpu, uint32_t pid);
void fake_lost(struct fake_kernel *kernel, struct opd_stream *stream,
	       uint64_t count);

/** Follow threads as with --waits, without stacks. */
void fake_follow_waits(struct fake_kernel *kernel);

/* The bits that a record of a switch has in its header. */
enum fake_switch {
	FAKE_RESUMED = 0,
	FAKE_BLOCKED = PERF_RECORD_MISC_SWITCH_OUT,
	FAKE_PREEMPTED = FAKE_BLOCKED | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT,
};

void fake_switch(struct fake_kernel *kernel, uint32_t cpu, uint32_t pid,
		 enum fake_switch what);

/** Give the collector these as /proc/kallsyms and /proc/modules. */
void fake_kallsyms(struct fake_kernel *kernel, const char *kallsyms,
		   const char *modules);

void fake_drain(struct fake_kernel *kernel);

#endif
