/* Jitdump files, as in Linux's Documentation: jitdump-specification.txt. */
#include "daemon/jit/listing.h"

#include "libop/clock.h"

#define MAGIC 0x4A695444
#define FILE_HEADER_SIZE 40
#define RECORD_HEADER_SIZE 16
#define RECORD_ALIGNMENT 8
#define FLAG_ARCH_TIMESTAMP 1
/* All that is needed of any record, a load's name included. */
#define RECORD_FRONT_SIZE (RECORD_HEADER_SIZE + 40 + OPD_MAX_JIT_NAME)
/* V8 signs its files so, and moves its lines past an imagined ELF header. */
#define V8_PADDING 0xDEADBEEF
#define V8_LINE_BIAS 0x40
/* libopagent's signature. */
#define AGENT_PADDING 0x4F504147
#define SAME_FILE "\xff"

enum record_type {
	CODE_LOAD,
	CODE_MOVE,
	DEBUG_INFO,
};

static uint64_t parse_file_header(struct opd_listing *listing,
				  struct op_cursor in)
{
	if (op_cursor_left(&in) < FILE_HEADER_SIZE)
		return 0;
	uint32_t magic = op_read_u32(&in);
	in.big_endian = magic != MAGIC;
	op_read_u32(&in); /* version */
	uint32_t size = op_read_u32(&in);
	op_read_u32(&in); /* machine */
	uint32_t padding = op_read_u32(&in);
	op_read_bytes(&in, 4 + 8); /* process and time */
	listing->dump = (struct opd_jitdump_state){
		.big_endian = in.big_endian,
		.timed = !(op_read_u64(&in) & FLAG_ARCH_TIMESTAMP),
		.by_agent = padding == AGENT_PADDING,
		.line_bias = padding == V8_PADDING ? V8_LINE_BIAS : 0,
	};
	if ((magic != MAGIC && magic != __builtin_bswap32(MAGIC)) ||
	    size < FILE_HEADER_SIZE)
		listing->trouble = "it is not a jitdump";
	return size <= listing->size ? size : 0;
}

/* A time of some other clock says no more than the file's growth does. */
static struct opd_load load_at(const struct opd_listing *listing, uint64_t time)
{
	if (listing->dump.timed && time && time <= listing->latest + OP_SECOND)
		return (struct opd_load){ .earliest = time, .latest = time };
	return (struct opd_load){ .earliest = listing->earliest,
				  .latest = listing->latest };
}

static struct opd_load *newest_at(const struct opd_listing *listing,
				  uint64_t start)
{
	struct opd_load *load =
		opd_loads_find(&listing->loads, start, UINT64_MAX, UINT64_MAX);
	return load && load->start == start ? load : NULL;
}

static void parse_load(struct opd_listing *listing, struct op_cursor in,
		       struct opd_load load)
{
	op_read_bytes(&in, 4 + 4 + 8); /* process, thread and another address */
	load.start = op_read_u64(&in);
	uint64_t size = op_read_u64(&in);
	op_read_u64(&in); /* index */
	if (in.failed || size > OPD_MAX_LOAD_SIZE)
		return;
	size_t name_size = strnlen((const char *)in.bytes + in.position,
				   op_cursor_left(&in));
	/* libopagent's way to unload. */
	const struct opd_load *gone =
		size || name_size ? NULL : newest_at(listing, load.start);
	load.size = gone ? gone->size : size;
	if (listing->dump.lines_for == load.start) {
		load.lines_at = listing->dump.lines_at;
		load.lines_size = listing->dump.lines_size;
	}
	listing->dump.lines_size = 0;
	opd_listing_add(listing, load, in, name_size);
}

static void parse_move(struct opd_listing *listing, struct op_cursor in,
		       struct opd_load when)
{
	op_read_bytes(&in, 4 + 4 + 8);
	const struct opd_load *old = newest_at(listing, op_read_u64(&in));
	struct opd_load moved = when, gone = when;
	moved.start = op_read_u64(&in);
	if (in.failed || !old)
		return;
	gone.start = old->start;
	moved.size = gone.size = old->size;
	moved.name_at = old->name_at;
	moved.name_size = old->name_size;
	moved.name_hash = old->name_hash;
	if (!opd_loads_add(&listing->loads, gone) ||
	    !opd_loads_add(&listing->loads, moved))
		listing->trouble = "memory ran out";
}

/* Lines come before their load, but from libopagent after it. */
static void parse_lines(struct opd_listing *listing, struct op_cursor in,
			uint32_t size)
{
	struct opd_jitdump_state *dump = &listing->dump;
	dump->lines_for = op_read_u64(&in);
	dump->lines_at = listing->position + in.position;
	dump->lines_size = in.failed ? 0 : size - RECORD_HEADER_SIZE - 8;
	if (!dump->by_agent)
		return;
	struct opd_load *load = newest_at(listing, dump->lines_for);
	if (load) {
		load->lines_at = dump->lines_at;
		load->lines_size = dump->lines_size;
	}
	dump->lines_size = 0;
}

static uint64_t parse(struct opd_listing *listing, struct op_cursor in)
{
	if (!listing->position)
		return parse_file_header(listing, in);
	in.big_endian = listing->dump.big_endian;
	uint64_t done = 0;
	while (done + RECORD_HEADER_SIZE <= in.size && !listing->trouble) {
		op_cursor_seek(&in, done);
		struct op_cursor record = in;
		uint32_t type = op_read_u32(&record);
		uint32_t size = op_read_u32(&record);
		struct opd_load when = load_at(listing, op_read_u64(&record));
		if (size && size < RECORD_HEADER_SIZE)
			listing->trouble = "it is damaged";
		/* Zeros may be room that is yet to be written. */
		if (size < RECORD_HEADER_SIZE ||
		    listing->position + done + size > listing->size ||
		    OP_MIN(size, RECORD_FRONT_SIZE) > op_cursor_left(&in))
			break;
		record.size = done + OP_MIN(size, RECORD_FRONT_SIZE);
		if (type == CODE_LOAD)
			parse_load(listing, record, when);
		else if (type == CODE_MOVE)
			parse_move(listing, record, when);
		else if (type == DEBUG_INFO)
			parse_lines(listing, record, size);
		done += size;
	}
	return done;
}

/* All of the table must add up: some releases of node write garbage there. */
static bool find_line(const struct opd_listing *listing, struct op_cursor in,
		      uint64_t address, struct opd_jit_line *line)
{
	in.big_endian = listing->dump.big_endian;
	*line = (struct opd_jit_line){ .end = UINT64_MAX, .file = "" };
	for (uint64_t left = op_read_u64(&in); left && !in.failed; left--) {
		uint64_t start = op_read_u64(&in) - listing->dump.line_bias;
		uint32_t number = op_read_u32(&in);
		op_read_u32(&in); /* discriminator */
		const char *file = op_read_string(&in);
		if (start > address) {
			line->end = OP_MIN(line->end, start);
		} else if (start >= line->start) {
			line->start = start;
			line->number = number;
			if (strcmp(file, SAME_FILE) != 0)
				line->file = file;
		}
	}
	return !in.failed && op_cursor_left(&in) < RECORD_ALIGNMENT &&
	       line->number && *line->file;
}

const struct opd_listing_format opd_jitdump = { parse, find_line };
