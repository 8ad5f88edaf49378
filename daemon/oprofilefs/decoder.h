/*
 * The stream of words that /dev/oprofile/buffer yields, into records. It takes
 * the bytes in pieces of any size, and does no I/O and no allocation.
 *
 * Records have no lengths, and a full buffer drops single words. So after a
 * record that is cut or unknown, words are skipped up to the next escape.
 */
#ifndef OPD_DECODER_H
#define OPD_DECODER_H

#include "libop/cursor.h"
#include "libop/settings.h"

/* A cookie stands for a file, but for these two. */
#define OPD_COOKIE_ANONYMOUS UINT64_C(0)
#define OPD_COOKIE_UNKNOWN UINT64_MAX

#define OPD_MAX_SPUS 256

struct opd_driver_task {
	uint32_t tid, tgid; /* OP_NONE if unknown */
	uint64_t app;	    /* a cookie */
};

struct opd_driver_frame {
	/** An address in the kernel or anonymous memory, else a file offset. */
	uint64_t position;
	uint64_t cookie;
	bool in_kernel;
};

/** A sample of an ordinary CPU. */
struct opd_driver_sample {
	struct opd_driver_task task;
	uint32_t cpu, counter;
	size_t depth; /* of `frames`: the sample itself, then its callers */
	struct opd_driver_frame frames[OP_MAX_STACK_DEPTH];
};

/** What runs on an SPU. */
struct opd_spu_context {
	struct opd_driver_task task;
	uint64_t holder;   /* the cookie of the file that holds the image */
	uint64_t distance; /* of the image from the start of its mapping */
};

enum opd_damage {
	OPD_DAMAGE_CUT,		 /* a record ends early */
	OPD_DAMAGE_UNKNOWN_CODE, /* its value is the code */
	OPD_DAMAGE_BAD_NUMBER,	 /* a counter or an SPU that does not exist */
	OPD_DAMAGE_COUNT
};

/** Who takes the records. SPU numbers are below OPD_MAX_SPUS. */
struct opd_decoder_sink {
	void (*sample)(void *context, const struct opd_driver_sample *sample);
	void (*spu_switch)(void *context, uint32_t spu,
			   const struct opd_spu_context *now);
	void (*spu_sample)(void *context, uint32_t spu, uint32_t offset);
	/** A switch may be missing: no SPU's context is known any longer. */
	void (*damage)(void *context, enum opd_damage damage, uint64_t value);
	void *context;
};

struct opd_stream_format {
	bool wide; /* words have 8 bytes, not 4 */
	bool big_endian;
	uint32_t counters;
};

struct opd_decoder {
	/** Words that were part of no whole record. The caller may reset it. */
	uint64_t skipped;

	/* Private. */
	struct opd_stream_format format;
	struct opd_decoder_sink sink;
	uint8_t partial[8]; /* of a word that is split between two pieces */
	size_t partial_size;
	bool escaped; /* the last word was all ones */
	bool adrift;  /* waiting for an escape */
	/* The record being read; `code` is 0 for a sample's two words. */
	unsigned code, operand_count;
	uint64_t operands[6];
	uint32_t spu_count; /* not 0 in SPU mode */

	struct opd_driver_task task;
	uint32_t cpu;
	uint64_t cookie;
	uint8_t mode, chain;
	struct opd_driver_sample sample;
};

void opd_decoder_init(struct opd_decoder *decoder,
		      struct opd_stream_format format,
		      struct opd_decoder_sink sink);

void opd_decoder_feed(struct opd_decoder *decoder, const void *bytes,
		      size_t size);

/**
 * Nothing more is waiting, so deliver the last call chain, whose end only the
 * next one would show. A record that is under way may still be completed.
 */
void opd_decoder_settle(struct opd_decoder *decoder);

/** Settle for good: the stream has ended, or with @gap, words are missing. */
void opd_decoder_break(struct opd_decoder *decoder, bool gap);

/** Whether a call chain starts in these first bytes of a stream. */
bool opd_stream_has_chains(struct opd_stream_format format, const void *bytes,
			   size_t size);

#endif
