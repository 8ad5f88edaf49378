/*
 * A file in which a JIT lists its code, followed as it grows: a perf map or a
 * jitdump. It is untrusted. Names stay in the file until they are wanted.
 */
#ifndef OPD_JIT_LISTING_H
#define OPD_JIT_LISTING_H

#include "daemon/jit/loads.h"
#include "libop/buffer.h"

/** Longer names are cut to this. */
#define OPD_MAX_JIT_NAME 4096

struct opd_listing;

/** A line of source, and the code that it covers. */
struct opd_jit_line {
	uint64_t start, end;
	const char *file;
	uint32_t number;
};

struct opd_listing_format {
	/**
	 * Add the loads in @in, which starts at the listing's position, and
	 * return how far to advance: perhaps past @in, and 0 if it holds no
	 * whole record. Bad input sets `trouble`.
	 */
	uint64_t (*parse)(struct opd_listing *listing, struct op_cursor in);

	/** Find @address in a load's table of lines, which is @in. */
	bool (*find_line)(const struct opd_listing *listing,
			  struct op_cursor in, uint64_t address,
			  struct opd_jit_line *line);
};

extern const struct opd_listing_format opd_perf_map, opd_jitdump;

struct opd_listing {
	const struct opd_listing_format *format;
	int fd;
	struct opd_loads loads;
	uint64_t position,
		size;	     /* how far it is read, and its last known size */
	const char *trouble; /* why the rest is left unread, or NULL */
	bool unlinked;
	bool complete; /* set by the user: nothing more will be written */

	/* For the formats. What is being parsed was written between these. */
	uint64_t earliest, latest;
	uint64_t modified; /* the last write began no earlier */
	struct opd_jitdump_state {
		bool big_endian, timed, by_agent;
		uint32_t line_bias;
		uint64_t lines_at, lines_for; /* awaiting their load */
		uint32_t lines_size;
	} dump;

	/* Private. */
	uint64_t tail_hash, stamp;
	size_t pruned_count;
};

/** Takes over @fd, which may be -1 for a listing with no file yet. */
void opd_listing_init(struct opd_listing *listing,
		      const struct opd_listing_format *format, int fd);
void opd_listing_release(struct opd_listing *listing);

/**
 * Read what is new, up to about @budget bytes, and start again if the file was
 * rewritten. Stops for good at @max_loads. False if the budget did not suffice.
 */
bool opd_listing_update(struct opd_listing *listing, uint64_t budget,
			size_t max_loads);

/** False if the file no longer has that name. */
bool opd_listing_name(const struct opd_listing *listing,
		      const struct opd_load *load,
		      char name[static OPD_MAX_JIT_NAME + 1]);

/** The line of @address in @load. Its file's name is kept in @storage. */
bool opd_listing_line(const struct opd_listing *listing,
		      const struct opd_load *load, uint64_t address,
		      struct op_buffer *storage, struct opd_jit_line *line);

/** For the formats: add @load with the @size bytes at @in's position as its
 * name. */
void opd_listing_add(struct opd_listing *listing, struct opd_load load,
		     struct op_cursor in, size_t size);

#endif
