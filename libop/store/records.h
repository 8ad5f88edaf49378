/*
 * What a session holds, as the writer takes it and the reader gives it back.
 * doc/store.md has the bytes. Enumerations here are stored: add to their ends
 * and never renumber. Strings are borrowed and never NULL.
 */
#ifndef OP_STORE_RECORDS_H
#define OP_STORE_RECORDS_H

#include "libop/identity.h"

enum op_separate {
	/* The application is always stored; these two tell reports to show it.
	 */
	OP_SEPARATE_LIBRARY = 1 << 0,
	OP_SEPARATE_KERNEL = 1 << 1,
	OP_SEPARATE_THREAD = 1 << 2,
	OP_SEPARATE_CPU = 1 << 3,
};

enum op_event_flag {
	OP_EVENT_KERNEL = 1 << 0,
	OP_EVENT_USER = 1 << 1,
	OP_EVENT_TIMER = 1 << 2,    /* weights are nanoseconds */
	OP_EVENT_STAND_IN = 1 << 3, /* a timer, as there was no cycle counter */
	/* Counts are microseconds of waiting. The next three qualify it. */
	OP_EVENT_OFF_CPU = 1 << 8,
	OP_EVENT_NO_STACKS = 1 << 9,	  /* for want of privilege */
	OP_EVENT_NO_PREEMPTION = 1 << 10, /* the kernel does not tell of it */
	OP_EVENT_NO_FUTEXES = 1 << 11, /* without kernel names or registers */
};

#define OP_OFF_CPU_NAME "off-cpu"

/** The name of the event in data from OProfile's timer mode. */
#define OP_OPROFILE_TIMER "TIMER"

struct op_event {
	const char *name;
	const char *description;
	uint64_t count;	    /* events per sample; 0 if it varied */
	uint64_t frequency; /* samples per second, if that was what was set */
	uint64_t unit_mask;
	uint32_t flags; /* enum op_event_flag bits */
};

struct op_machine {
	const char *host;
	const char *architecture; /* as `uname -m` */
	const char *kernel;	  /* as `uname -r` */
	const char *boot_id;
	const char *cpu_name;
	uint64_t cpu_khz; /* 0 if unknown */
};

enum op_stack_kind {
	OP_STACKS_NONE,
	OP_STACKS_WHOLE, /* rows have a caller node */
	OP_STACKS_PAIRS, /* OProfile's caller-callee arcs */
};

/** What holds for a whole epoch. */
struct op_epoch_header {
	struct op_machine machine;
	uint32_t separate; /* enum op_separate bits */
	uint32_t stacks;   /* enum op_stack_kind */
	const struct op_event *events;
	uint32_t event_count;
};

/* The kind of an image decides what its offsets count from. */
enum op_image_kind {
	OP_IMAGE_FILE,	    /* the start of the ELF image */
	OP_IMAGE_KERNEL,    /* _stext, the start of .text */
	OP_IMAGE_MODULE,    /* the start of the module's text */
	OP_IMAGE_VDSO,	    /* the start of the ELF image */
	OP_IMAGE_ANONYMOUS, /* `start`, which is 0 for all of one process */
	OP_IMAGE_LABEL,	    /* nothing: it is a bucket */
};

#define OP_NO_MAPPING_NAME "(no mapping)"
#define OP_NO_STACK_NAME "(no stack)" /* of a wait */

/** One build of a binary under one path. */
struct op_image {
	uint32_t kind;	  /* enum op_image_kind */
	const char *path; /* absolute for a file; else a name */
	struct op_identity identity;
	uint64_t embedded_offset; /* of the ELF image inside the file */
	uint64_t start, end; /* run-time range: kernel, module, anonymous */
	uint32_t tgid;	     /* the process of an anonymous image */
	/**
	 * Seconds; identifies OProfile's files. For all the anonymous code of a
	 * process, any number that tells it from others with that tgid.
	 */
	uint64_t mtime;
	bool is_spu; /* it ran on one of a Cell's SPUs */
};

/*
 * In all the anonymous code of a process, an offset is an address with a
 * generation above it, since addresses are reused. With OP_LINE_OFFSETS added,
 * it leads to a symbol whose name is the code's "FILE:LINE".
 */
#define OP_ADDRESS_BITS 48
#define OP_ADDRESS_MASK ((UINT64_C(1) << OP_ADDRESS_BITS) - 1)
#define OP_LAST_GENERATION 0x7fff
#define OP_LINE_OFFSETS (UINT64_C(1) << 63)

static inline uint64_t op_generation_offset(uint16_t generation,
					    uint64_t address)
{
	return (uint64_t)generation << OP_ADDRESS_BITS | address;
}

static inline bool op_image_has_generations(const struct op_image *image)
{
	return image->kind == OP_IMAGE_ANONYMOUS && image->mtime && !image->end;
}

/** Where @offset was at run time, in an image that has no binary to ask. */
static inline uint64_t op_image_address(const struct op_image *image,
					uint64_t offset)
{
	return op_image_has_generations(image) ? offset & OP_ADDRESS_MASK
					       : image->start + offset;
}

/** A name saved while recording, for code that has no file to ask later. */
struct op_symbol {
	uint64_t offset, size;
	const char *name;
};

/** What a sample can be labelled with. A label is a string. */
enum op_label_kind {
	OP_LABEL_CGROUP, /* its path; none for the root */
	OP_LABEL_STATE,	 /* with --waits: one of OP_STATE_*, or none */
	OP_LABEL_FUTEX, /* of a wait: an address in hex, or one of OP_FUTEX_* */
	OP_LABEL_TASK,	/* "domain/name" */
	OP_LABEL_KINDS
};

#define OP_STATE_SERIAL "serial" /* the rest of its team was blocked */
#define OP_STATE_PREEMPTED "preempted"
#define OP_STATE_BLOCKED "blocked"

#define OP_FUTEX_JOIN "join" /* any that stands for the end of a thread */
#define OP_FUTEX_MANY "many" /* those past the limit of one flush */

/** The ID of the empty label, which stands for none. */
#define OP_NO_LABEL 0

/** Who ran. Thread and CPU are OP_NONE unless they were separated; with --waits
 * the thread is always known.
 */
struct op_context {
	uint32_t event; /* index in the header's events */
	uint32_t app;	/* image ID */
	uint32_t tgid, tid, cpu;
	uint32_t labels[OP_LABEL_KINDS]; /* label IDs */
};

/** An instruction; for a caller, the last byte of its call. A table key. */
struct op_location {
	uint64_t offset;
	uint32_t image;
	uint32_t zero;
};

/* Stacks are chains of nodes that end in one of these two. */
enum {
	OP_NODE_ROOT,	   /* the outermost frame was reached, or no stacks */
	OP_NODE_TRUNCATED, /* the frames further out are unknown */
	OP_NODE_FIRST,	   /* the first ID of a real node */
};

/** One caller. A parent's ID is always below its child's. */
struct op_node {
	uint32_t parent;
	uint32_t location;
};

/** Samples, and the events or nanoseconds that they stand for. */
struct op_tally {
	uint64_t count, weight;
};

static inline void op_tally_add(struct op_tally *sum, struct op_tally more)
{
	sum->count += more.count;
	sum->weight += more.weight;
}

struct op_row_key {
	uint64_t offset;
	uint32_t image;
	uint32_t context;
	uint32_t caller; /* node ID */
	uint32_t zero;
};

struct op_row {
	struct op_row_key key;
	struct op_tally tally;
};

/** How often a call was seen, where only pairs of frames are known. */
struct op_arc {
	uint32_t context;
	uint32_t caller, callee; /* location IDs */
	uint64_t count;
};

enum op_account {
	/* Every sample is in exactly one of these six, or is paused. */
	OP_ACCOUNT_ATTRIBUTED,
	OP_ACCOUNT_NO_MAPPING, /* has a row, in the image "(no mapping)" */
	OP_ACCOUNT_LOST,       /* by the kernel: the ring was full */
	OP_ACCOUNT_FILTERED,   /* left out by the image filter */
	OP_ACCOUNT_DISK_FULL,
	OP_ACCOUNT_NO_MEMORY,

	OP_ACCOUNT_LOST_RECORDS, /* of mappings, processes and switches */
	OP_ACCOUNT_THROTTLED_NS,

	/* Every stored stack is in exactly one of these five. */
	OP_ACCOUNT_STACK_WHOLE,
	OP_ACCOUNT_STACK_TOO_DEEP,  /* more frames than were asked for */
	OP_ACCOUNT_STACK_TOO_LARGE, /* ran past the end of the stack copy */
	OP_ACCOUNT_STACK_NO_RULE,   /* no unwind data and no frame pointer */
	OP_ACCOUNT_STACK_BAD_RULE,  /* damaged unwind data or stack */

	/* Words from /dev/oprofile that are part of no whole record. */
	OP_ACCOUNT_UNDECODED,
	OP_ACCOUNT_MULTIPLEXED_NS,   /* that events waited for a counter */
	OP_ACCOUNT_LOST_WAIT_STACKS, /* the waits count, with no stack */

	OP_ACCOUNT_PAUSED, /* samples left out at their program's request */
	OP_ACCOUNT_LOST_TASK_EVENTS, /* begins and ends */
	OP_ACCOUNT_MISSED_PROGRAMS,  /* whose tasks could not be read */
	OP_ACCOUNT_COUNT
};

struct op_accounts {
	uint64_t of[OP_ACCOUNT_COUNT];
};

static inline void op_accounts_add(struct op_accounts *sum,
				   const struct op_accounts *more)
{
	for (size_t i = 0; i < OP_ACCOUNT_COUNT; i++)
		sum->of[i] += more->of[i];
}

/** The time that one flush covers, in nanoseconds. */
struct op_slice {
	uint64_t sequence;   /* counts up through an epoch, from 1 */
	uint64_t start, end; /* CLOCK_MONOTONIC of the header's boot */
	uint64_t wall_end;   /* CLOCK_REALTIME at `end` */
};

#endif
