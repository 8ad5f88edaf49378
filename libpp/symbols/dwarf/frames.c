#include "libpp/symbols/dwarf/frames.h"

#include "libop/cleanup.h"
#include "libpp/symbols/dwarf/excerpt.h"
#include "libpp/symbols/dwarf/rows.h"
#include "libpp/symbols/dwarf/units.h"
#include "libpp/symbols/workers.h"

#include <stdio.h>

/* Small excerpts reuse the same memory, which costs far less than new. */
#define MIN_EXCERPT_SIZE (UINT64_C(256) << 10)
/* Nearly every root entry lies within this much of its unit. */
#define USUAL_ROOT_SIZE 512

struct reader {
	const struct pp_dwarf_query *query;
	struct pp_debug_sections sections;
	pp_units units;
	struct op_buffer abbreviations;
	struct op_buffer unit, program; /* the last that were loaded */

	/* The excerpt so far. */
	struct op_buffer info, lines;
	struct pp_row_filter filter;
	struct pp_arena arena;
};

static void reader_free(struct reader *reader)
{
	pp_debug_sections_free(&reader->sections);
	op_array_free(&reader->units);
	op_buffer_free(&reader->abbreviations);
	op_buffer_free(&reader->unit);
	op_buffer_free(&reader->program);
	op_buffer_free(&reader->info);
	op_buffer_free(&reader->lines);
	op_array_free(&reader->filter.found);
	free(reader->filter.has_row);
	pp_arena_close(&reader->arena);
}

static bool load(const struct reader *reader, enum pp_debug_section section,
		 uint64_t offset, uint64_t size, struct op_buffer *out)
{
	out->big_endian = reader->sections.big_endian;
	return op_extent_load(&reader->sections.of[section], offset, size, out);
}

static bool read_root(struct reader *reader, const struct pp_unit *unit,
		      struct pp_unit_root *root)
{
	pp_job_progress();
	for (uint64_t size = OP_MIN(unit->size, USUAL_ROOT_SIZE);;
	     size = unit->size) {
		if (load(reader, PP_DEBUG_INFO, unit->offset, size,
			 &reader->unit) &&
		    pp_read_unit_root(op_buffer_cursor(&reader->unit),
				      op_buffer_cursor(&reader->abbreviations),
				      root))
			return true;
		if (size == unit->size)
			return false;
	}
}

static bool add_program(struct reader *reader, const struct pp_unit_root *root,
			struct pp_row_filter *filter)
{
	if (!root->lines_size)
		return true;
	uint64_t size =
		pp_unit_size(&reader->sections, PP_DEBUG_LINE, root->lines);
	return load(reader, PP_DEBUG_LINE, root->lines, size,
		    &reader->program) &&
	       pp_filter_rows(op_buffer_cursor(&reader->program),
			      root->address_size, filter, &reader->lines);
}

/* Lines alone need no more of a unit than its root. */
static bool add_entries(struct reader *reader, const struct pp_unit *unit,
			const struct pp_unit_root *root, uint64_t program)
{
	struct op_buffer *info = &reader->info;
	size_t start = info->size;
	uint64_t size = reader->query->inlines ? unit->size : root->end;
	uint8_t *room = size < SIZE_MAX ? op_buffer_extend(info, size) : NULL;
	if (!room || !op_extent_read(&reader->sections.of[PP_DEBUG_INFO],
				     unit->offset, room, size))
		return false;
	if (size < unit->size) {
		op_put_uleb(info, 0); /* no more children */
		pp_end_unit(info, start, root->wide);
	}
	if (root->lines_size)
		pp_patch_number(info, start + root->lines_position, program,
				root->lines_size);
	return true;
}

static int reject_unit(const struct reader *reader, struct op_error *err)
{
	return reader->info.failed || reader->lines.failed
		       ? op_out_of_memory(err)
		       : op_reject(err, "a compilation unit is damaged");
}

static int flush(struct reader *reader, struct op_error *err)
{
	struct op_buffer *info = &reader->info, *lines = &reader->lines;
	struct pp_debug_sections excerpt = reader->sections;
	excerpt.of[PP_DEBUG_INFO] =
		op_extent_of_memory(info->bytes, info->size);
	excerpt.of[PP_DEBUG_LINE] =
		op_extent_of_memory(lines->bytes, lines->size);
	excerpt.of[PP_DEBUG_ARANGES].size = 0;
	size_t count = reader->filter.found.count;
	reader->filter.found.count = info->size = lines->size = 0;
	if (info->failed || lines->failed)
		return op_out_of_memory(err);
	return count ? pp_read_excerpt(reader->query, &excerpt, reader->arena,
				       reader->filter.found.items, count, err)
		     : 0;
}

/* For units that refer to each other, as after LTO or dwz: all stay put. */
static int read_in_place(struct reader *reader, struct op_error *err)
{
	OP_EACH(unit, &reader->units) {
		struct pp_unit_root root;
		uint64_t program = reader->lines.size;
		if (!read_root(reader, unit, &root) ||
		    !add_program(reader, &root,
				 unit->wanted ? &reader->filter : NULL) ||
		    !add_entries(reader, unit, &root, program))
			return reject_unit(reader, err);
	}
	return flush(reader, err);
}

/* libbfd copies the other sections for each excerpt; keep that in proportion.
 */
static uint64_t excerpt_size(const struct pp_debug_sections *sections)
{
	uint64_t shared = 0;
	if (sections->of[PP_DEBUG_ALTLINK].size)
		return UINT64_MAX; /* it reads dwz's common file each time */
	for (size_t i = PP_DEBUG_ABBREV; i < PP_DEBUG_SECTIONS; i++)
		shared += sections->of[i].size;
	return OP_MAX(shared / 8, MIN_EXCERPT_SIZE);
}

static int read_units(struct reader *reader, struct op_error *err)
{
	uint64_t limit = excerpt_size(&reader->sections);
	struct op_cursor abbreviations =
		op_buffer_cursor(&reader->abbreviations);
	OP_EACH(unit, &reader->units) {
		struct pp_unit_root root;
		if (!unit->wanted)
			continue;
		if (!read_root(reader, unit, &root))
			return reject_unit(reader, err);
		if (reader->query->inlines &&
		    pp_unit_refers_out(&root, abbreviations))
			return flush(reader, err) < 0
				       ? -1
				       : read_in_place(reader, err);
		unit->wanted = false;
		size_t program = reader->lines.size;
		size_t found = reader->filter.found.count;
		if (!add_program(reader, &root, &reader->filter))
			return reject_unit(reader, err);
		if (reader->filter.found.count == found)
			reader->lines.size = program;
		else if (!add_entries(reader, unit, &root, program))
			return reject_unit(reader, err);
		if (reader->info.size >= limit && flush(reader, err) < 0)
			return -1;
	}
	return flush(reader, err);
}

/* Shares are runs of units, of about the same number of wanted bytes. */
static void keep_share(pp_units *units, unsigned share, unsigned share_count)
{
	uint64_t total = 0, before = 0;
	OP_EACH(unit, units)
		total += unit->wanted ? unit->size : 0;
	OP_EACH(unit, units) {
		if (!unit->wanted)
			continue;
		uint64_t middle = before + unit->size / 2;
		unit->wanted = middle / (total / share_count + 1) == share;
		before += unit->size;
	}
}

static uint64_t lowest_code(const struct op_elf *elf)
{
	uint64_t lowest = UINT64_MAX;
	OP_EACH(section, &elf->sections)
		if (section->flags & SHF_EXECINSTR)
			lowest = OP_MIN(lowest, section->address);
	return lowest;
}

int pp_dwarf_read(const struct pp_dwarf_query *query, struct op_error *err)
{
	OP_AUTO(reader_free)
	struct reader reader = {
		.query = query,
		.info.big_endian = query->elf->big_endian,
		.lines.big_endian = query->elf->big_endian,
		.filter = { .addresses = query->addresses,
			    .count = query->count,
			    .lowest_code = lowest_code(query->elf),
			    .has_row = calloc(query->count + 1, sizeof(bool)) },
	};
	struct pp_debug_sections *sections = &reader.sections;
	if (!reader.filter.has_row)
		return op_out_of_memory(err);
	if (pp_debug_sections_load(sections, query->elf, err) < 0 ||
	    pp_list_units(sections, query->addresses, query->count,
			  &reader.units, err) < 0 ||
	    pp_arena_open(&reader.arena, sections->of[PP_DEBUG_INFO].size,
			  err) < 0)
		return -1;
	if (!load(&reader, PP_DEBUG_ABBREV, 0,
		  sections->of[PP_DEBUG_ABBREV].size, &reader.abbreviations))
		return op_fail(err, errno, "cannot load .debug_abbrev");
	OP_AUTO_CLOSE int common =
		query->common ? pp_unpack_dwarf(query->common, err) : -1;
	if (query->common && common < 0)
		return -1;
	char link[32] = {
		0
	}; /* the zeros after the name pass for a build ID */
	snprintf(link, sizeof(link), "/proc/self/fd/%d", common);
	if (query->common)
		sections->of[PP_DEBUG_ALTLINK] =
			op_extent_of_memory(link, sizeof(link));
	keep_share(&reader.units, query->share, query->share_count);
	return read_units(&reader, err);
}
