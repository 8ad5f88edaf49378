#include "daemon/jit/jit.h"

#include "daemon/jit/listing.h"
#include "daemon/jit/map_file.h"
#include "daemon/mounts.h"
#include "libop/cleanup.h"
#include "libop/clock.h"

#include <inttypes.h>

#define MAX_DUMPS 3
/* Of all processes together; one may have a quarter of the sightings. */
#define MAX_LOADS ((size_t)1 << 21)
#define MAX_SIGHTINGS ((size_t)1 << 19)
/* Bytes read at once: between samples, before a flush, and at the very end. */
#define SMALL_READ (UINT64_C(2) << 20)
#define LARGE_READ (UINT64_C(32) << 20)
#define LAST_READ (UINT64_C(1) << 30)
#define SHORTEST_WINDOW (20 * OP_MILLISECOND)
#define SIGHTING_SIZE 64

/* Where code with no name was sampled, among SIGHTING_SIZE offsets, and when.
 */
struct sighting {
	uint64_t offset;
	uint64_t bits;
	uint64_t first, last;
};

struct opd_jit {
	const struct op_image *image;
	struct opd_jit_budget *budget;
	struct opd_map_finder finder;
	/* The map comes last, as it has no times. */
	struct opd_listing listings[MAX_DUMPS + 1];
	const char *refusal;
	uint64_t updated;
	bool behind, warned;
	uint64_t examined; /* the listings' progress at the last late naming */

	uint16_t last_generation;
	uint16_t unnamed; /* the generation of code with no name */
	uint64_t unnamed_since, first_unnamed;
	struct op_table sightings;

	struct op_table lined; /* offsets whose line was sought */
	uint32_t lined_in;     /* epoch number */
};

/* A load, and where it is listed. */
struct code {
	const struct opd_listing *listing;
	struct opd_load *load;
};

#define EACH_LISTING(listing, jit)                                      \
	for (__typeof__ (&*(jit)->listings)(listing) = (jit)->listings; \
	     (listing) <= &(jit)->listings[MAX_DUMPS]; (listing)++)

struct opd_jit *opd_jit_create(const struct op_image *image, uint32_t tid,
			       uint64_t born, struct opd_jit_budget *budget)
{
	struct opd_jit *jit = malloc(sizeof(*jit));
	if (!jit)
		return NULL;
	*jit = (struct opd_jit){ .image = image,
				 .budget = budget,
				 .sightings =
					 OP_TABLE(struct sighting, uint64_t),
				 .lined = OP_TABLE(uint64_t, uint64_t) };
	EACH_LISTING(listing, jit)
	opd_listing_init(listing, &opd_jitdump, -1);
	opd_map_finder_init(&jit->finder, image->tgid, tid, born);
	return jit;
}

static void close_listing(struct opd_jit *jit, struct opd_listing *listing)
{
	jit->budget->loads -= listing->loads.all.count;
	opd_listing_release(listing);
}

void opd_jit_destroy(struct opd_jit *jit)
{
	if (!jit)
		return;
	EACH_LISTING(listing, jit)
	close_listing(jit, listing);
	opd_map_finder_release(&jit->finder);
	jit->budget->sightings -= jit->sightings.count;
	op_table_free(&jit->sightings);
	op_table_free(&jit->lined);
	free(jit);
}

bool opd_jit_is_dump(const char *path)
{
	const char *name = op_base_name(path);
	if (op_starts_with(name, "memfd:"))
		name += strlen("memfd:");
	return op_starts_with(name, "jit-") && op_ends_with(name, ".dump");
}

static bool is_same_file(int a, int b)
{
	struct stat left, right;
	return fstat(a, &left) == 0 && fstat(b, &right) == 0 &&
	       opd_is_same_file(&left, &right);
}

void opd_jit_add_dump(struct opd_jit *jit, int fd)
{
	for (size_t i = 0;
	     i < MAX_DUMPS && !is_same_file(jit->listings[i].fd, fd); i++) {
		if (jit->listings[i].fd < 0) {
			jit->listings[i].fd = op_take_fd(&fd);
			break;
		}
	}
	op_close_at(&fd);
	jit->updated = 0;
}

static void seek_map(struct opd_jit *jit)
{
	struct opd_listing *map = &jit->listings[MAX_DUMPS];
	if (map->fd >= 0 && !map->unlinked)
		return;
	uint64_t now = op_clock(CLOCK_MONOTONIC), absent_at = map->earliest;
	int fd = opd_map_finder_open(&jit->finder, &jit->refusal);
	if (fd >= 0) {
		bool complete = map->complete;
		close_listing(jit, map);
		opd_listing_init(map, &opd_perf_map, fd);
		map->complete = complete;
		map->earliest = absent_at;
	} else if (map->fd < 0) {
		map->earliest = now;
	}
}

static void update(struct opd_jit *jit, uint64_t budget)
{
	jit->updated = op_clock(CLOCK_MONOTONIC);
	jit->behind = false;
	seek_map(jit);
	EACH_LISTING(listing, jit)
	{
		size_t others = jit->budget->loads - listing->loads.all.count;
		size_t room = MAX_LOADS - OP_MIN(others, MAX_LOADS);
		jit->behind |= !opd_listing_update(listing, budget, room);
		jit->budget->loads = others + listing->loads.all.count;
	}
}

static struct code find(const struct opd_jit *jit, uint64_t address,
			uint64_t from, uint64_t to)
{
	EACH_LISTING(listing, jit)
	{
		if (!listing->loads.all.count)
			continue;
		struct opd_load *load =
			opd_loads_find(&listing->loads, address, from, to);
		if (load && load->name_size)
			return (struct code){ listing, load };
	}
	return (struct code){ 0 };
}

/* They come round again, but hardly for the same address. */
static uint16_t new_generation(struct opd_jit *jit)
{
	jit->last_generation = jit->last_generation % OP_LAST_GENERATION + 1;
	return jit->last_generation;
}

static void save_name(struct op_writer *writer, uint32_t image,
		      struct code code, uint64_t offset, uint64_t size)
{
	char name[OPD_MAX_JIT_NAME + 1];
	if (opd_listing_name(code.listing, code.load, name) &&
	    !op_writer_symbol(writer, image,
			      &(struct op_symbol){ offset, size, name }))
		code.load->saved_in = 0;
}

/* With @alone, the line is said to cover that offset only. */
static void save_line(struct op_writer *writer, uint32_t image,
		      struct code code, uint64_t offset, bool alone)
{
	OP_AUTO_BUFFER struct op_buffer storage = { 0 };
	struct opd_jit_line line;
	uint64_t address = offset & OP_ADDRESS_MASK;
	if (!opd_listing_line(code.listing, code.load, address, &storage,
			      &line))
		return;
	OP_AUTO_FREE char *text = op_format("%.*s:%" PRIu32, OPD_MAX_JIT_NAME,
					    line.file, line.number);
	struct op_symbol symbol = { OP_LINE_OFFSETS | offset, 1, text };
	if (!alone) {
		symbol.offset -= address - line.start;
		symbol.size = line.end - line.start;
	}
	if (text && !op_writer_symbol(writer, image, &symbol))
		code.load->lines_size = 0;
}

static void save_line_once(struct opd_jit *jit, struct opd_recording *recording,
			   uint32_t image, struct code code, uint64_t offset)
{
	if (jit->lined_in != recording->epoch_number)
		op_table_free(&jit->lined);
	jit->lined_in = recording->epoch_number;
	uint32_t count = jit->lined.count;
	if (op_table_intern(&jit->lined, &offset) == count)
		save_line(recording->writer, image, code, offset, false);
}

/*
 * A dump may be written long after the fact, with times. Samples are kept apart
 * in windows that grow, so that those times can still divide them.
 */
static void turn_window(struct opd_jit *jit, uint64_t time)
{
	if (!jit->first_unnamed)
		jit->first_unnamed = jit->unnamed_since = time;
	uint64_t length = OP_MAX((jit->unnamed_since - jit->first_unnamed) / 8,
				 SHORTEST_WINDOW);
	if (jit->listings[0].fd < 0 || time < jit->unnamed_since + length)
		return;
	jit->unnamed = new_generation(jit);
	jit->unnamed_since = time;
}

static uint64_t sight(struct opd_jit *jit, uint64_t address, uint64_t time)
{
	turn_window(jit, time);
	uint64_t offset = op_generation_offset(jit->unnamed, address);
	uint64_t key = offset - offset % SIGHTING_SIZE;
	struct sighting *sighting = op_table_find(&jit->sightings, &key);
	if (!sighting && jit->budget->sightings < MAX_SIGHTINGS &&
	    jit->sightings.count < MAX_SIGHTINGS / 4 &&
	    (sighting = op_table_get(&jit->sightings, &key))) {
		jit->budget->sightings++;
		sighting->first = time;
	}
	if (sighting) {
		sighting->bits |= UINT64_C(1) << offset % SIGHTING_SIZE;
		sighting->first = OP_MIN(sighting->first, time);
		sighting->last = OP_MAX(sighting->last, time);
	}
	return offset;
}

uint64_t opd_jit_offset(struct opd_jit *jit, struct opd_recording *recording,
			uint32_t image, uint64_t address, uint64_t time)
{
	if (address > OP_ADDRESS_MASK)
		return address & OP_ADDRESS_MASK;
	if (time > jit->updated)
		update(jit, SMALL_READ);
	struct code code = jit->behind ? (struct code){ 0 }
				       : find(jit, address, time, time);
	struct opd_load *load = code.load;
	if (!load)
		return sight(jit, address, time);
	if (!load->generation)
		load->generation = new_generation(jit);
	if (load->saved_in != recording->epoch_number) {
		uint64_t start =
			op_generation_offset(load->generation, load->start);
		load->saved_in = recording->epoch_number;
		save_name(recording->writer, image, code, start, load->size);
	}
	uint64_t offset = op_generation_offset(load->generation, address);
	if (load->lines_size)
		save_line_once(jit, recording, image, code, offset);
	return offset;
}

void opd_jit_end(struct opd_jit *jit)
{
	EACH_LISTING(listing, jit)
	listing->complete = true;
	update(jit, SMALL_READ);
}

/* Sighted offsets of one generation and load, with no others between them. */
struct run {
	struct op_writer *writer;
	uint32_t image;
	struct code code;
	uint64_t first, last;
};

static void end_run(struct run *run)
{
	if (run->code.load)
		save_name(run->writer, run->image, run->code, run->first,
			  run->last - run->first + 1);
	run->code.load = NULL;
}

/* Clears the bits of the offsets that get a name. */
static void name_sighting(const struct opd_jit *jit, struct sighting *sighting,
			  struct run *run)
{
	for (uint64_t left = sighting->bits; left; left &= left - 1) {
		unsigned bit = __builtin_ctzll(left);
		uint64_t offset = sighting->offset + bit;
		struct code code = find(jit, offset & OP_ADDRESS_MASK,
					sighting->first, sighting->last);
		if (code.load != run->code.load ||
		    (offset ^ run->first) > OP_ADDRESS_MASK) {
			end_run(run);
			run->code = code;
			run->first = offset;
		}
		run->last = offset;
		if (!code.load)
			continue;
		sighting->bits &= ~(UINT64_C(1) << bit);
		save_line(run->writer, run->image, code, offset, true);
	}
}

static void name_sightings(struct opd_jit *jit, struct op_writer *writer)
{
	struct run run = { .writer = writer,
			   .image = op_writer_image(writer, jit->image) };
	if (run.image == OP_NONE)
		return;
	struct op_table old = jit->sightings;
	jit->sightings = OP_TABLE(struct sighting, uint64_t);
	op_sort(old.entries, old.count, sizeof(struct sighting),
		op_compare_leading_u64);
	bool named = false;
	OP_TABLE_EACH(struct sighting, sighting, &old) {
		uint64_t before = sighting->bits;
		name_sighting(jit, sighting, &run);
		named |= sighting->bits != before;
		struct sighting *kept =
			sighting->bits ? op_table_get(&jit->sightings, sighting)
				       : NULL;
		if (kept)
			*kept = *sighting;
	}
	end_run(&run);
	jit->budget->sightings -= old.count - jit->sightings.count;
	op_table_free(&old);
	/* Later samples must not fall under the names that were just saved. */
	if (named) {
		jit->unnamed = new_generation(jit);
		jit->first_unnamed = 0;
	}
}

static void warn_of_trouble(struct opd_jit *jit, const struct op_log *log)
{
	const char *trouble = jit->refusal;
	const struct opd_listing *map = &jit->listings[MAX_DUMPS],
				 *culprit = map;
	EACH_LISTING(listing, jit)
	{
		if (listing->trouble) {
			trouble = listing->trouble;
			culprit = listing;
		}
	}
	if (trouble && !jit->warned)
		op_warn(log,
			"the %s of process %" PRIu32
			" gives no more names, as %s",
			culprit == map ? "perf map" : "jitdump",
			jit->image->tgid, trouble);
	jit->warned |= trouble != NULL;
}

void opd_jit_name_late(struct opd_jit *jit, struct opd_recording *recording)
{
	if (jit->sightings.count)
		update(jit, jit->listings[0].complete ? LAST_READ : LARGE_READ);
	warn_of_trouble(jit, recording->log);
	uint64_t progress = 0;
	EACH_LISTING(listing, jit)
	if (listing->loads.all.count)
		progress += listing->position + listing->latest;
	if (!jit->sightings.count || jit->behind || progress == jit->examined)
		return;
	jit->examined = progress;
	name_sightings(jit, recording->writer);
}
