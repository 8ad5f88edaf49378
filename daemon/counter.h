/*
 * From one sample to one row: the path that every sample takes. Once an address
 * has been seen in an epoch, it costs no allocation, system call or string
 * work.
 */
#ifndef OPD_COUNTER_H
#define OPD_COUNTER_H

#include "daemon/kernel.h"
#include "daemon/process.h"
#include "daemon/tasks/tasks.h"
#include "libop/settings.h"

struct opd_sample {
	uint64_t address;
	uint64_t weight;
	uint64_t time;	 /* CLOCK_MONOTONIC */
	uint64_t cgroup; /* its ID, or 0 */
	uint32_t event, cpu;
	uint32_t pid, tid;
	bool in_kernel;
	/* The rest is read only when stacks are recorded. */
	struct op_cursor kernel_chain; /* u64s, innermost first */
	bool kernel_chain_cut;
	bool has_user_state;
	struct opd_user_state user;
};

/** An instruction whose image the source knows by itself. */
struct opd_spot {
	/** NULL in the kernel, and in user code of which nothing is known. */
	const struct op_image *image;
	struct opd_image_id *stored;
	uint64_t offset; /* in the kernel, the address */
	bool in_kernel;
};

/** Where a sample fell, in place of its address, registers and stack. */
struct opd_trail {
	struct opd_spot app;
	/** The sampled instruction, then the return addresses, outwards. */
	const struct opd_spot *frames;
	size_t count;
};

struct opd_counter {
	const struct op_settings *settings;
	struct opd_recording *recording;
	struct opd_processes processes;
	struct opd_kernel kernel;
	struct opd_tasks tasks;
	struct opd_waits *waits; /* borrowed; NULL without --waits */

	/* Private. */
	struct op_table kernel_places; /* by address, for one epoch */
	uint32_t kernel_places_epoch;
	uint64_t modules_checked;
	struct opd_image_id no_mapping, bpf;
	struct op_location frames[OP_MAX_STACK_DEPTH];
};

/** @settings and @recording must outlive @counter. */
void opd_counter_init(struct opd_counter *counter,
		      const struct op_settings *settings,
		      struct opd_recording *recording);
void opd_counter_release(struct opd_counter *counter);

/** The kernel made @size bytes of code at @start or, with no @name, freed them.
 */
void opd_counter_note_code(struct opd_counter *counter, uint64_t start,
			   uint64_t size, const char *name);

/** No module has come or gone up to @time, so none need be looked at. */
void opd_counter_trust_modules(struct opd_counter *counter, uint64_t time);

/** Call when a module has come or gone, before its names are lost. */
void opd_counter_check_modules(struct opd_counter *counter);

/** Count @sample: in a row, or else in the account that says why not. */
void opd_count(struct opd_counter *counter, const struct opd_sample *sample);

/**
 * Likewise for a sample that is at @trail. No process is looked at. Returns
 * whether it was attributed, and if so, to which @row.
 */
bool opd_count_trail(struct opd_counter *counter,
		     const struct opd_sample *sample,
		     const struct opd_trail *trail, struct op_row_key *row);

/**
 * The short way for a sample that differs from an attributed one in its offset
 * alone, which is set in that one's @row. Not after a flush.
 */
static inline void opd_count_again(struct opd_counter *counter,
				   const struct op_row_key *row,
				   uint64_t weight)
{
	struct opd_recording *recording = counter->recording;
	bool counted = op_writer_count(recording->writer, row,
				       (struct op_tally){ 1, weight });
	recording->accounts
		.of[counted ? OP_ACCOUNT_ATTRIBUTED : OP_ACCOUNT_NO_MEMORY]++;
}

/*
 * The steps of counting, for waits, whose rows are complete only later. They
 * keep no accounts, and the image filter goes by the application alone.
 */

/** Describe @who took @sample: attributed, filtered, or no memory. */
enum op_account opd_counter_context(struct opd_counter *counter,
				    const struct opd_sample *sample,
				    struct op_context *who);

/** Likewise for the durations of tasks. It reads no process from /proc. */
enum op_account opd_counter_program(struct opd_counter *counter, uint32_t pid,
				    uint32_t tid, struct op_context *who);

/**
 * Unless it is filtered, also fill in @key but for its context, and if user
 * frames are walked their @footprint.
 */
enum op_account opd_counter_locate(struct opd_counter *counter,
				   const struct opd_sample *sample,
				   struct op_context *who,
				   struct op_row_key *key,
				   struct opd_footprint *footprint);

/** Where the address of @sample is; in the image OP_NONE without memory. */
struct op_location opd_counter_place(struct opd_counter *counter,
				     const struct opd_sample *sample);

#endif
