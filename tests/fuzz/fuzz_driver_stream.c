/* /dev/oprofile's stream. The first byte picks the format and the split. */
#include "daemon/oprofilefs/decoder.h"
#include "libop/table.h"

#define COUNTERS 4

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void add(void *hash, uint64_t value)
{
	*(uint64_t *)hash = op_hash_mix(*(uint64_t *)hash, value);
}

static void take_sample(void *hash, const struct opd_driver_sample *sample)
{
	if (!sample->depth || sample->depth > OP_MAX_STACK_DEPTH ||
	    sample->counter >= COUNTERS)
		abort();
	add(hash, sample->frames[sample->depth - 1].position);
}

static void take_spu_sample(void *hash, uint32_t spu, uint32_t offset)
{
	if (spu >= OPD_MAX_SPUS)
		abort();
	add(hash, offset);
}

static void take_switch(void *hash, uint32_t spu,
			const struct opd_spu_context *now)
{
	take_spu_sample(hash, spu, (uint32_t)now->distance);
}

static void take_damage(void *hash, enum opd_damage damage, uint64_t value)
{
	add(hash, damage + value);
}

static uint64_t decode(uint8_t format, const uint8_t *bytes, size_t size,
		       size_t piece)
{
	static struct opd_decoder decoder;
	uint64_t hash = 0;
	opd_decoder_init(
		&decoder,
		(struct opd_stream_format){ format & 1, format & 2, COUNTERS },
		(struct opd_decoder_sink){ take_sample, take_switch,
					   take_spu_sample, take_damage,
					   &hash });
	for (size_t done = 0; done < size; done += piece)
		opd_decoder_feed(&decoder, bytes + done,
				 OP_MIN(piece, size - done));
	opd_decoder_break(&decoder, false);
	if (decoder.skipped > size / 4 + 1)
		abort();
	return hash + decoder.skipped;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	if (size && decode(*bytes, bytes + 1, size - 1, size) !=
			    decode(*bytes, bytes + 1, size - 1, *bytes / 4 + 1))
		abort();
	return 0;
}
