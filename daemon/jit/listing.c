#include "daemon/jit/listing.h"

#include "libop/cleanup.h"
#include "libop/clock.h"
#include "libop/extent.h"

#include <sys/stat.h>

#define CHUNK_SIZE (UINT64_C(128) << 10)
#define MAX_LINES_SIZE (UINT32_C(1) << 20)
#define TAIL_SIZE 64
/* File times are those of the last timer tick. */
#define LONGEST_TICK (10 * OP_MILLISECOND)
#define PRUNE_FROM 16384
/* No sample waits longer in a ring. */
#define HISTORY (60 * OP_SECOND)

void opd_listing_init(struct opd_listing *listing,
		      const struct opd_listing_format *format, int fd)
{
	*listing = (struct opd_listing){ .format = format, .fd = fd };
	opd_loads_init(&listing->loads);
}

void opd_listing_release(struct opd_listing *listing)
{
	op_close_at(&listing->fd);
	opd_loads_release(&listing->loads);
}

static struct op_extent contents(const struct opd_listing *listing)
{
	return op_extent_of_file(listing->fd, listing->size);
}

static bool load_chunk(const struct opd_listing *listing, uint64_t position,
		       struct op_buffer *chunk)
{
	struct op_extent file = contents(listing);
	return position < file.size &&
	       op_extent_load(&file, position,
			      OP_MIN(file.size - position, CHUNK_SIZE), chunk);
}

/* Of the last bytes that were read; it changes if the file is written anew. */
static uint64_t hash_tail(const struct opd_listing *listing)
{
	uint8_t tail[TAIL_SIZE];
	size_t size = OP_MIN(listing->position, sizeof(tail));
	struct op_extent file = contents(listing);
	return size && op_extent_read(&file, listing->position - size, tail,
				      size)
		       ? op_hash(tail, size)
		       : 0;
}

static void note_change(struct opd_listing *listing, const struct stat *status)
{
	listing->size = status->st_size;
	if (hash_tail(listing) != listing->tail_hash) {
		uint64_t earliest = listing->earliest;
		bool complete = listing->complete;
		opd_loads_release(&listing->loads);
		opd_listing_init(listing, listing->format, listing->fd);
		listing->size = status->st_size;
		listing->earliest = earliest;
		listing->complete = complete;
	}
	uint64_t now = op_clock(CLOCK_MONOTONIC);
	listing->stamp = op_nanoseconds(status->st_ctim);
	uint64_t written = op_monotonic_of(CLOCK_REALTIME,
					   op_nanoseconds(status->st_mtim));
	listing->modified = OP_MIN(OP_MAX(written, listing->earliest), now);
	listing->latest = OP_MIN(listing->modified + LONGEST_TICK, now);
}

static void prune(struct opd_listing *listing)
{
	if (listing->loads.all.count <
		    OP_MAX(2 * listing->pruned_count, PRUNE_FROM) ||
	    listing->latest < HISTORY)
		return;
	opd_loads_prune(&listing->loads, listing->latest - HISTORY);
	listing->pruned_count = listing->loads.all.count;
}

/* False if @budget ran out first. */
static bool read_on(struct opd_listing *listing, uint64_t budget,
		    size_t max_loads)
{
	OP_AUTO_BUFFER struct op_buffer chunk = { 0 };
	uint64_t spent = 0;
	while (spent < budget && !listing->trouble &&
	       load_chunk(listing, listing->position, &chunk)) {
		uint64_t step = listing->format->parse(
			listing, op_buffer_cursor(&chunk));
		if (!step)
			break;
		listing->position += step;
		spent += chunk.size;
		if (listing->loads.all.count > max_loads)
			listing->trouble = "it lists too many functions";
	}
	if (spent)
		listing->tail_hash = hash_tail(listing);
	prune(listing);
	return spent < budget;
}

bool opd_listing_update(struct opd_listing *listing, uint64_t budget,
			size_t max_loads)
{
	struct stat status;
	uint64_t now = op_clock(CLOCK_MONOTONIC);
	if (listing->fd < 0 || fstat(listing->fd, &status) < 0)
		return true;
	if ((uint64_t)status.st_size != listing->size ||
	    op_nanoseconds(status.st_ctim) != listing->stamp)
		note_change(listing, &status);
	listing->unlinked = !status.st_nlink;
	if (!read_on(listing, budget, max_loads))
		return false;
	listing->earliest = now;
	return true;
}

void opd_listing_add(struct opd_listing *listing, struct opd_load load,
		     struct op_cursor in, size_t size)
{
	load.name_at = listing->position + in.position;
	load.name_size = OP_MIN(size, OPD_MAX_JIT_NAME);
	load.name_hash =
		(uint32_t)op_hash(in.bytes + in.position, load.name_size);
	if (!opd_loads_add(&listing->loads, load))
		listing->trouble = "memory ran out";
}

bool opd_listing_name(const struct opd_listing *listing,
		      const struct opd_load *load,
		      char name[static OPD_MAX_JIT_NAME + 1])
{
	struct op_extent file = contents(listing);
	name[load->name_size] = '\0';
	return op_extent_read(&file, load->name_at, name, load->name_size) &&
	       (uint32_t)op_hash(name, load->name_size) == load->name_hash &&
	       *name;
}

bool opd_listing_line(const struct opd_listing *listing,
		      const struct opd_load *load, uint64_t address,
		      struct op_buffer *storage, struct opd_jit_line *line)
{
	struct op_extent file = contents(listing);
	if (!load->lines_size ||
	    !op_extent_load(&file, load->lines_at,
			    OP_MIN(load->lines_size, MAX_LINES_SIZE),
			    storage) ||
	    !listing->format->find_line(listing, op_buffer_cursor(storage),
					address, line))
		return false;
	line->start = OP_MAX(line->start, load->start);
	line->end = OP_MIN(line->end, load->start + load->size);
	return true;
}
