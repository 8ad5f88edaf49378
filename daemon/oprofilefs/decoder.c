#include "daemon/oprofilefs/decoder.h"

#define ESCAPE UINT64_MAX

enum code {
	SAMPLE,
	TASK,
	CPU,
	COOKIE,
	KERNEL_MODE,
	USER_MODE,
	MODULE_LOADED,
	TGID,
	CHAIN_START,
	CHAIN_END,
	XEN_MODE,
	SPU_MODE,
	SPU_SWITCH,
	CODE_COUNT
};

static const struct layout {
	uint8_t operands;
	uint8_t cookies; /* a bit for each operand that is one */
} layouts[CODE_COUNT] = {
	[SAMPLE] = { 2, 0 },
	[TASK] = { 2, 1 << 1 },
	[CPU] = { 1, 0 },
	[COOKIE] = { 1, 1 << 0 },
	[TGID] = { 1, 0 },
	[SPU_MODE] = { 1, 0 },
	[SPU_SWITCH] = { 6, 1 << 3 | 1 << 4 },
};

enum chain {
	NO_CHAIN,
	CHAIN_OPEN,
	CHAIN_CLOSED, /* any further callers have no sample to go with */
};

static const struct opd_driver_task unknown_task = { OP_NONE, OP_NONE,
						     OPD_COOKIE_UNKNOWN };

void opd_decoder_init(struct opd_decoder *decoder,
		      struct opd_stream_format format,
		      struct opd_decoder_sink sink)
{
	*decoder = (struct opd_decoder){ .format = format,
					 .sink = sink,
					 .task = unknown_task,
					 .cookie = OPD_COOKIE_UNKNOWN,
					 .mode = USER_MODE };
}

static void deliver(struct opd_decoder *decoder)
{
	if (decoder->sample.depth)
		decoder->sink.sample(decoder->sink.context, &decoder->sample);
	decoder->sample.depth = 0;
}

void opd_decoder_settle(struct opd_decoder *decoder)
{
	if (decoder->sample.depth)
		decoder->chain = CHAIN_CLOSED;
	deliver(decoder);
}

/* A switch may stand between a chain's start and its sample. */
static void end_chain(struct opd_decoder *decoder)
{
	if (decoder->sample.depth || decoder->chain == CHAIN_CLOSED)
		decoder->chain = NO_CHAIN;
	deliver(decoder);
}

static bool is_in_record(const struct opd_decoder *decoder)
{
	return decoder->code != SAMPLE || decoder->operand_count;
}

/* Drop the record under way, and all that a missing one may have changed. */
static void give_up(struct opd_decoder *decoder, enum opd_damage damage,
		    uint64_t value)
{
	decoder->skipped += decoder->operand_count + (decoder->code ? 2 : 0);
	decoder->code = decoder->operand_count = 0;
	opd_decoder_settle(decoder);
	decoder->task = unknown_task;
	decoder->cookie = OPD_COOKIE_UNKNOWN;
	decoder->adrift = true;
	decoder->sink.damage(decoder->sink.context, damage, value);
}

static bool take_sample(struct opd_decoder *decoder, uint64_t position,
			uint64_t counter)
{
	struct opd_driver_sample *sample = &decoder->sample;
	if (decoder->chain == CHAIN_CLOSED ||
	    sample->depth == OP_MAX_STACK_DEPTH)
		return true;
	if (!sample->depth) {
		if (counter >= decoder->format.counters)
			return false;
		sample->task = decoder->task;
		sample->cpu = decoder->cpu;
		sample->counter = (uint32_t)counter;
	}
	sample->frames[sample->depth++] =
		(struct opd_driver_frame){ position,
					   decoder->mode == USER_MODE
						   ? decoder->cookie
						   : OPD_COOKIE_UNKNOWN,
					   decoder->mode == KERNEL_MODE };
	if (decoder->chain == NO_CHAIN)
		deliver(decoder);
	return true;
}

static bool switch_spu(struct opd_decoder *decoder, const uint64_t *operands)
{
	if (operands[0] >= OPD_MAX_SPUS)
		return false;
	struct opd_spu_context now = {
		.task = { (uint32_t)operands[1], (uint32_t)operands[2],
			  operands[3] },
		.holder = operands[4],
		.distance = operands[5],
	};
	decoder->sink.spu_switch(decoder->sink.context, (uint32_t)operands[0],
				 &now);
	return true;
}

/* Act on the whole record. False if its numbers make no sense. */
static bool apply(struct opd_decoder *decoder)
{
	const uint64_t *operands = decoder->operands;
	switch (decoder->code) {
	case SAMPLE:
		return take_sample(decoder, operands[0], operands[1]);
	case TASK:
		end_chain(decoder);
		decoder->task = (struct opd_driver_task){ (uint32_t)operands[0],
							  (uint32_t)operands[0],
							  operands[1] };
		return true;
	case TGID:
		decoder->task.tgid = (uint32_t)operands[0];
		return true;
	case CPU:
		end_chain(decoder);
		decoder->cpu = (uint32_t)operands[0];
		return true;
	case COOKIE:
		decoder->cookie = operands[0];
		return true;
	case KERNEL_MODE:
	case USER_MODE:
	case XEN_MODE:
		decoder->mode = (uint8_t)decoder->code;
		return true;
	case CHAIN_START:
	case CHAIN_END:
		deliver(decoder);
		decoder->chain =
			decoder->code == CHAIN_START ? CHAIN_OPEN : NO_CHAIN;
		return true;
	case SPU_MODE:
		if (!operands[0] || operands[0] > OPD_MAX_SPUS)
			return false;
		decoder->spu_count = (uint32_t)operands[0];
		return true;
	case SPU_SWITCH:
		return switch_spu(decoder, operands);
	default: /* the counter looks for new modules by itself */
		return true;
	}
}

static void apply_if_whole(struct opd_decoder *decoder)
{
	if (decoder->operand_count < layouts[decoder->code].operands)
		return;
	if (!apply(decoder))
		give_up(decoder, OPD_DAMAGE_BAD_NUMBER, 0);
	decoder->code = decoder->operand_count = 0;
}

static void take_operand(struct opd_decoder *decoder, uint64_t word)
{
	decoder->operands[decoder->operand_count++] = word;
	apply_if_whole(decoder);
}

/* An SPU's sample needs 64 bits; with 32, these numbers were Xen's. */
static bool is_code(const struct opd_decoder *decoder, uint64_t word)
{
	return word && word < (decoder->format.wide ? CODE_COUNT : SPU_MODE);
}

static bool awaits_cookie(const struct opd_decoder *decoder)
{
	return layouts[decoder->code].cookies >> decoder->operand_count & 1;
}

static void take_code(struct opd_decoder *decoder, uint64_t word)
{
	if (is_in_record(decoder))
		give_up(decoder, OPD_DAMAGE_CUT, 0);
	if (word == ESCAPE) {
		decoder->skipped++;
		decoder->escaped = true;
		give_up(decoder, OPD_DAMAGE_CUT, 0);
	} else if (!is_code(decoder, word)) {
		decoder->skipped += 2;
		give_up(decoder, OPD_DAMAGE_UNKNOWN_CODE, word);
	} else {
		decoder->adrift = false;
		decoder->code = (unsigned)word;
		apply_if_whole(decoder);
	}
}

static void take_spu_sample(struct opd_decoder *decoder, uint64_t word)
{
	if (word >> 32 < decoder->spu_count) {
		decoder->sink.spu_sample(decoder->sink.context,
					 (uint32_t)(word >> 32),
					 (uint32_t)word);
		return;
	}
	/* The next word is a sample in its own right, so go on from there. */
	decoder->skipped++;
	decoder->sink.damage(decoder->sink.context, OPD_DAMAGE_BAD_NUMBER, 0);
}

static void take_word(struct opd_decoder *decoder, uint64_t word)
{
	if (decoder->escaped) {
		decoder->escaped = false;
		/* Only what follows tells an unknown cookie from an escape. */
		if (!awaits_cookie(decoder) || is_code(decoder, word)) {
			take_code(decoder, word);
			return;
		}
		take_operand(decoder, OPD_COOKIE_UNKNOWN);
	}
	if (word == ESCAPE)
		decoder->escaped = true;
	else if (decoder->adrift)
		decoder->skipped++;
	else if (decoder->spu_count && decoder->code == SAMPLE)
		take_spu_sample(decoder, word);
	else
		take_operand(decoder, word);
}

static inline uint64_t read_word(struct op_cursor *in, bool wide)
{
	uint64_t word = op_read_word(in, wide);
	return !wide && word == UINT32_MAX ? ESCAPE : word;
}

bool opd_stream_has_chains(struct opd_stream_format format, const void *bytes,
			   size_t size)
{
	struct op_cursor in = op_cursor_over(bytes, size, format.big_endian);
	for (uint64_t word = 0; op_cursor_left(&in);) {
		uint64_t before = word;
		word = read_word(&in, format.wide);
		if (before == ESCAPE && word == CHAIN_START)
			return true;
	}
	return false;
}

/* Returns how many of the bytes were whole words. */
static size_t take_words(struct opd_decoder *decoder, const void *bytes,
			 size_t size)
{
	bool wide = decoder->format.wide;
	struct op_cursor in = op_cursor_over(bytes, size & (wide ? ~7UL : ~3UL),
					     decoder->format.big_endian);
	while (op_cursor_left(&in))
		take_word(decoder, read_word(&in, wide));
	return in.size;
}

void opd_decoder_feed(struct opd_decoder *decoder, const void *bytes,
		      size_t size)
{
	struct op_cursor in = op_cursor_over(bytes, size, false);
	while (op_cursor_left(&in)) {
		if (!decoder->partial_size)
			in.position +=
				take_words(decoder, in.bytes + in.position,
					   op_cursor_left(&in));
		if (!op_cursor_left(&in))
			break;
		decoder->partial[decoder->partial_size++] = op_read_u8(&in);
		if (take_words(decoder, decoder->partial,
			       decoder->partial_size))
			decoder->partial_size = 0;
	}
}

void opd_decoder_break(struct opd_decoder *decoder, bool gap)
{
	if (decoder->escaped && awaits_cookie(decoder)) {
		decoder->escaped = false;
		take_operand(decoder, OPD_COOKIE_UNKNOWN);
	}
	unsigned loose = decoder->escaped + (decoder->partial_size != 0);
	if (gap || loose || is_in_record(decoder))
		give_up(decoder, OPD_DAMAGE_CUT, 0);
	decoder->skipped += loose;
	/* The kernel goes on with a whole record. */
	decoder->escaped = decoder->adrift = false;
	decoder->partial_size = 0;
	opd_decoder_settle(decoder);
}
