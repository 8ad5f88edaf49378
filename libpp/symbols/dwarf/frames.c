#include "libpp/symbols/dwarf/frames.h"

#include "libop/cleanup.h"
#include "libpp/symbols/dwarf/excerpt.h"
#include "libpp/symbols/dwarf/inlines.h"
#include "libpp/symbols/dwarf/overlays.h"
#include "libpp/symbols/dwarf/units.h"
#include "libpp/symbols/workers.h"

#include <dwarf.h>

struct reader {
	const struct pp_dwarf_query *query;
	struct pp_dwarf dwarf, common;
	pp_units units;
	struct op_buffer program; /* the last that was loaded */
	struct pp_row_filter filter;
	pp_sequences sequences;
	struct pp_inliner inliner;
	struct pp_excerpt excerpt;
};

static void reader_free(struct reader *reader)
{
	pp_excerpt_close(&reader->excerpt);
	pp_inliner_free(&reader->inliner);
	op_array_free(&reader->filter.found);
	free(reader->filter.has_row);
	op_array_free(&reader->sequences);
	op_buffer_free(&reader->program);
	op_array_free(&reader->units);
	pp_dwarf_close(&reader->dwarf);
	pp_dwarf_close(&reader->common);
}

static const char *directory_of(const struct reader *reader, Dwarf_Die *root)
{
	Dwarf_Attribute directory;
	/* libdw would look for dwz's common file, and take any that it found.
	 */
	if (!dwarf_attr(root, DW_AT_comp_dir, &directory) ||
	    (directory.form == DW_FORM_GNU_strp_alt && !reader->common.entries))
		return NULL;
	return dwarf_formstring(&directory);
}

static bool filter_program(struct reader *reader, uint64_t offset)
{
	const struct pp_debug_sections *sections = &reader->dwarf.sections;
	uint64_t size = pp_unit_size(sections, PP_DEBUG_LINE, offset);
	return op_extent_load(&sections->of[PP_DEBUG_LINE], offset, size,
			      &reader->program) &&
	       pp_filter_rows(op_buffer_cursor(&reader->program),
			      &reader->filter, &reader->excerpt.lines);
}

/* False if the unit is damaged or memory runs out. */
static bool read_unit(struct reader *reader, uint64_t offset)
{
	Dwarf *entries = reader->dwarf.entries;
	Dwarf_Off next;
	size_t header_size;
	Dwarf_Die root;
	pp_job_progress();
	if (dwarf_nextcu(entries, offset, &next, &header_size, NULL, NULL,
			 NULL) != 0 ||
	    !dwarf_offdie(entries, offset + header_size, &root))
		return false;
	/* Other kinds of unit have no code, and borrow a line program. */
	int tag = dwarf_tag(&root);
	Dwarf_Attribute list;
	Dwarf_Word program;
	if ((tag != DW_TAG_compile_unit && tag != DW_TAG_skeleton_unit) ||
	    !dwarf_attr(&root, DW_AT_stmt_list, &list))
		return true;

	struct op_buffer *lines = &reader->excerpt.lines;
	struct pp_inliner *inliner = &reader->inliner;
	size_t start = lines->size, found = reader->filter.found.count;
	size_t listed = reader->sequences.count;
	if (dwarf_formudata(&list, &program) != 0 ||
	    !filter_program(reader, program))
		return false;
	while (listed < reader->sequences.count)
		reader->sequences.items[listed++].root = offset + header_size;
	if (reader->filter.found.count == found) {
		lines->size = start;
		return true;
	}
	if (reader->query->inlines) {
		if (!pp_find_inlined_calls(inliner, &root, found))
			return false;
		pp_append_rows(lines, start, inliner->rows.items,
			       inliner->rows.count);
	}
	pp_excerpt_add_unit(&reader->excerpt, start,
			    directory_of(reader, &root));
	return true;
}

static bool read_units(struct reader *reader)
{
	OP_EACH(unit, &reader->units)
		if (unit->wanted && !read_unit(reader, unit->offset))
			return false;
	return true;
}

/* A first reading, for no address, that lists the sequences to be judged. */
static bool judge_sequences(struct reader *reader)
{
	struct pp_row_filter *filter = &reader->filter;
	filter->sequences = &reader->sequences;
	filter->count = 0;
	if (!read_units(reader))
		return false;
	pp_judge_sequences(reader->query->owner, reader->dwarf.entries,
			   filter->sequences);
	filter->count = reader->query->count;
	filter->sequences_met = 0;
	return true;
}

static bool add_inlines(struct reader *reader, struct pp_frames *frames)
{
	const struct pp_inliner *inliner = &reader->inliner;
	for (uint32_t at = inliner->innermost[frames->index];
	     at < inliner->calls.count;) {
		struct pp_inlined_call *call = &inliner->calls.items[at];
		if (call->has_source && !call->frame.call.file)
			call->frame.call = pp_excerpt_source(
				&reader->excerpt, pp_call_address(inliner, at));
		if (!OP_APPEND(&frames->inlines, call->frame))
			return false;
		at = call->outer;
	}
	return true;
}

static int answer(struct reader *reader, struct op_error *err)
{
	const struct pp_dwarf_query *query = reader->query;
	const struct pp_inliner *inliner = &reader->inliner;
	if (!reader->filter.found.count)
		return 0;
	if (pp_excerpt_open(&reader->excerpt, query->elf,
			    pp_call_address(inliner, inliner->calls.count),
			    &reader->dwarf.sections, err) < 0)
		return -1;
	struct pp_frames frames = { 0 };
	bool ok = true;
	for (size_t i = 0; ok && i < reader->filter.found.count; i++) {
		frames.index = reader->filter.found.items[i];
		frames.source = pp_excerpt_source(
			&reader->excerpt, query->addresses[frames.index]);
		frames.inlines.count = 0;
		ok = !query->inlines || add_inlines(reader, &frames);
		if (ok && frames.source.file)
			query->receive(query->context, &frames);
	}
	op_array_free(&frames.inlines);
	return ok ? 0 : op_out_of_memory(err);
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
		.program.big_endian = query->elf->big_endian,
		.excerpt.lines.big_endian = query->elf->big_endian,
		.filter = { .addresses = query->addresses,
			    .count = query->count,
			    .lowest_code = lowest_code(query->elf),
			    .has_row = calloc(query->count + 1, sizeof(bool)) },
	};
	if (!reader.filter.has_row ||
	    !pp_inliner_start(&reader.inliner, &reader.filter))
		return op_out_of_memory(err);
	if (pp_dwarf_open(&reader.dwarf, query->elf, err) < 0 ||
	    (query->common &&
	     pp_dwarf_open(&reader.common, query->common, err) < 0) ||
	    pp_list_units(&reader.dwarf.sections, query->addresses,
			  query->count, &reader.units, err) < 0)
		return -1;
	dwarf_setalt(reader.dwarf.entries, reader.common.entries);
	keep_share(&reader.units, query->share, query->share_count);
	if ((query->owner && !judge_sequences(&reader)) || !read_units(&reader))
		return reader.inliner.out_of_memory
			       ? op_out_of_memory(err)
			       : op_reject(err,
					   "a compilation unit is damaged");
	return answer(&reader, err);
}
