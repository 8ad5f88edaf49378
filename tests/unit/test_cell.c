/* The decoder of /dev/oprofile's stream, and the search for SPU images. */
#include "daemon/oprofilefs/decoder.h"
#include "libop/spu.h"
#include "libop/table.h"
#include "tests/unit/unit.h"

#define ESCAPE UINT64_MAX

/* All that a sink was given, in order. */
struct summary {
	uint64_t hash, samples, damage, skipped;
};

static void add(struct summary *summary, uint64_t value)
{
	summary->hash = op_hash_mix(summary->hash, value);
}

static void take_sample(void *context, const struct opd_driver_sample *sample)
{
	struct summary *summary = context;
	summary->samples++;
	add(summary, sample->task.tgid);
	add(summary, sample->counter);
	for (size_t i = 0; i < sample->depth; i++) {
		add(summary, sample->frames[i].position);
		add(summary, sample->frames[i].cookie);
	}
}

static void take_switch(void *context, uint32_t spu,
			const struct opd_spu_context *now)
{
	add(context, spu);
	add(context, now->holder);
	add(context, now->distance);
}

static void take_spu_sample(void *context, uint32_t spu, uint32_t offset)
{
	((struct summary *)context)->samples++;
	add(context, (uint64_t)spu << 32 | offset);
}

static void take_damage(void *context, enum opd_damage damage, uint64_t value)
{
	(void)damage;
	(void)value;
	((struct summary *)context)->damage++;
}

/* With a @seed, in pieces of random sizes. */
static struct summary decode(const struct op_buffer *stream, bool wide,
			     uint64_t *seed)
{
	static struct opd_decoder decoder;
	struct summary summary = { 0 };
	opd_decoder_init(
		&decoder,
		(struct opd_stream_format){ wide, stream->big_endian, 2 },
		(struct opd_decoder_sink){ take_sample, take_switch,
					   take_spu_sample, take_damage,
					   &summary });
	for (size_t done = 0, size; done < stream->size; done += size) {
		size = seed ? test_random(seed) % 40 : SIZE_MAX;
		size = OP_MIN(size, stream->size - done);
		opd_decoder_feed(&decoder, stream->bytes + done, size);
	}
	opd_decoder_break(&decoder, false);
	summary.skipped = decoder.skipped;
	return summary;
}

#define PUT(out, wide, ...)                                           \
	do {                                                          \
		const uint64_t words[] = { __VA_ARGS__ };             \
		for (size_t w = 0; w < OP_COUNT_OF(words); w++)       \
			op_put_number(out, words[w], (wide) ? 8 : 4); \
	} while (0)

/* Write a sound stream, and return what the decoder must make of it. */
static struct summary write_chains(struct op_buffer *out, bool wide,
				   uint64_t seed)
{
	struct summary expected = { 0 };
	for (; expected.samples < 200; expected.samples++) {
		uint64_t tgid = test_random(&seed) % 9, counter = tgid % 2;
		PUT(out, wide, ESCAPE, 2, 1, ESCAPE, 8, ESCAPE, 1, 77, ESCAPE,
		    ESCAPE, 7, tgid);
		add(&expected, tgid);
		add(&expected, counter);
		for (uint64_t left = test_random(&seed) % 5 + 1; left--;) {
			uint64_t position = 0x100 + test_random(&seed) % 0x1000;
			uint64_t cookie = position % 3 ? position % 7 : ESCAPE;
			PUT(out, wide, ESCAPE, 3, cookie, position, counter);
			add(&expected, position);
			add(&expected, cookie);
		}
	}
	return expected;
}

START_TEST(any_format_in_any_pieces)
{
	bool wide = _i & 1;
	uint64_t seed = _i;
	OP_AUTO_BUFFER struct op_buffer stream = { .big_endian = _i & 2 };
	struct summary expected = write_chains(&stream, wide, seed);
	for (int round = 0; round < 20; round++) {
		struct summary found =
			decode(&stream, wide, round ? &seed : NULL);
		ck_assert_mem_eq(&found, &expected, sizeof(found));
	}
}
END_TEST

START_TEST(a_switch_cut_anywhere_makes_up_no_sample)
{
	const uint64_t record[] = { ESCAPE, 12,	    3,	    4001,
				    4000,   0xc100, 0xc200, 0x800 };
	OP_AUTO_BUFFER struct op_buffer stream = { .big_endian = true };
	PUT(&stream, true, ESCAPE, 11, 8);
	for (int i = 0; i < _i; i++)
		PUT(&stream, true, record[i]);
	for (size_t i = 0; i < OP_COUNT_OF(record); i++)
		PUT(&stream, true, record[i]);
	PUT(&stream, true, UINT64_C(3) << 32 | 0x120);
	struct summary found = decode(&stream, true, NULL);
	ck_assert_uint_eq(found.samples, 1);
	ck_assert_uint_eq(found.damage, 1);
	ck_assert_uint_eq(found.skipped, _i);
}
END_TEST

/* The smallest image: a header and one segment, which ends at @size. */
static void put_image(struct op_buffer *out, size_t size)
{
	size_t start = out->size;
	PUT(out, false, 0x7f454c46, 0x01020100, 0, 0, ET_EXEC << 16 | EM_SPU, 1,
	    0, 52, 0, 0, 52 << 16 | 32, 1 << 16 | 40, 0);
	PUT(out, false, PT_LOAD, 84, 0, 0, size - 84, size - 84, PF_X, 4);
	while (out->size < start + OP_MIN(size, 4096))
		op_put_number(out, 0, 1);
}

START_TEST(images_are_found_across_chunks)
{
	OP_AUTO_BUFFER struct op_buffer host = { .big_endian = true };
	size_t offset = ((size_t)256 << 10) - 110 + 10 * (size_t)_i;
	memset(op_buffer_extend(&host, offset), 0x7f, offset);
	put_image(&host, 100);
	put_image(&host, 200);
	put_image(&host, 5000); /* cut short */
	struct op_extent extent = op_extent_of_memory(host.bytes, host.size);
	OP_AUTO_ARRAY op_spu_spans spans = { 0 };
	assert_ok(op_spu_scan(&extent, &spans, &err));
	const struct op_spu_span expected[] = { { offset, 100 },
						{ offset + 100, 200 } };
	ck_assert_uint_eq(spans.count, 2);
	ck_assert(memcmp(spans.items, expected, sizeof(expected)) == 0);
}
END_TEST

START_TEST(a_file_of_broken_images_is_refused)
{
	OP_AUTO_BUFFER struct op_buffer host = { .big_endian = true };
	for (int i = 0; i < 300; i++)
		put_image(&host, 1U << 30);
	struct op_extent extent = op_extent_of_memory(host.bytes, host.size);
	OP_AUTO_ARRAY op_spu_spans spans = { 0 };
	assert_fails(op_spu_scan(&extent, &spans, &err), "damaged SPU images");
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, any_format_in_any_pieces, 0, 4);
	tcase_add_loop_test(tests, a_switch_cut_anywhere_makes_up_no_sample, 1,
			    8);
	tcase_add_loop_test(tests, images_are_found_across_chunks, 0, 18);
	tcase_add_test(tests, a_file_of_broken_images_is_refused);
}
