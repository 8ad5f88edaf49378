#include "libpp/symbols/dwarf/excerpt.h"

#include "libop/text.h"
#include "libpp/symbols/dwarf/rows.h"
#include "libpp/symbols/workers.h"

#include <dwarf.h>

#define UNIT_VERSION 4
#define ROOT_CODE 1

/* clang-format off */
static const uint8_t abbreviations[] = {
	ROOT_CODE, DW_TAG_compile_unit, DW_CHILDREN_no,
	DW_AT_stmt_list, DW_FORM_sec_offset,
	DW_AT_comp_dir, DW_FORM_string,
	0, 0,
	0,
};
/* clang-format on */

void pp_excerpt_add_unit(struct pp_excerpt *excerpt, size_t start,
			 const char *directory)
{
	struct op_buffer *out = &excerpt->units;
	size_t unit = out->size;
	/* libbfd reads a program by its unit's width. With GCC they may differ.
	 */
	bool wide = pp_unit_is_wide(&excerpt->lines, start);
	size_t word = wide ? 8 : 4;
	out->big_endian = excerpt->lines.big_endian;
	if (wide)
		op_put_number(out, UINT32_MAX, 4);
	op_put_number(out, 0, word); /* length */
	op_put_number(out, UNIT_VERSION, 2);
	op_put_number(out, 0, word); /* where the abbreviations are */
	op_put_number(out, PP_ROW_ADDRESS_SIZE, 1);
	op_put_uleb(out, ROOT_CODE);
	op_put_number(out, start, word);
	op_put_string(out, directory);
	pp_end_unit(out, unit);
}

static struct op_extent extent_of(const struct op_buffer *buffer)
{
	return op_extent_of_memory(buffer->bytes, buffer->size);
}

int pp_excerpt_open(struct pp_excerpt *excerpt, const struct op_elf *elf,
		    uint64_t code_size,
		    const struct pp_debug_sections *original,
		    struct op_error *err)
{
	static const char *const targets[2][2] = {
		{ "elf32-little", "elf32-big" },
		{ "elf64-little", "elf64-big" },
	};
	struct pp_debug_sections sections = {
		.of[PP_DEBUG_INFO] = extent_of(&excerpt->units),
		.of[PP_DEBUG_LINE] = extent_of(&excerpt->lines),
		.of[PP_DEBUG_ABBREV] = op_extent_of_memory(
			abbreviations, sizeof(abbreviations)),
		.of[PP_DEBUG_STR] = original->of[PP_DEBUG_STR],
		.of[PP_DEBUG_LINE_STR] = original->of[PP_DEBUG_LINE_STR],
	};
	pp_put_elf_headers(&excerpt->headers, elf, code_size, &sections);
	if (excerpt->headers.failed || excerpt->units.failed ||
	    excerpt->lines.failed)
		return op_out_of_memory(err);
	excerpt->parts[0] = extent_of(&excerpt->headers);
	memcpy(excerpt->parts + 1, sections.of, sizeof(sections.of));
	excerpt->stream = (struct pp_stream){ excerpt->parts,
					      OP_COUNT_OF(excerpt->parts) };
	excerpt->file = pp_bfd_open(&excerpt->stream,
				    targets[elf->wide][elf->big_endian], err);
	if (!excerpt->file)
		return -1;
	excerpt->code = bfd_get_section_by_name(excerpt->file, ".text");
	return 0;
}

/*
 * DWARF 5 lists the unit's directory as directory 0. If that is relative, as
 * in Debian's packages, libbfd puts it under itself: "./malloc/./malloc/x.c".
 */
static const char *without_repeat(const char *path)
{
	if (!path || !op_starts_with(path, "./"))
		return path;
	for (const char *end = path; (end = strchr(end, '/'));) {
		end++;
		if (strncmp(path, end, end - path) == 0)
			return end;
	}
	return path;
}

struct pp_source pp_excerpt_source(struct pp_excerpt *excerpt, uint64_t address)
{
	struct pp_source source = { 0 };
	const char *function;
	pp_job_progress();
	if (!bfd_find_nearest_line(excerpt->file, excerpt->code, NULL, address,
				   &source.file, &function, &source.line))
		return (struct pp_source){ 0 };
	source.file = without_repeat(source.file);
	return source;
}

void pp_excerpt_close(struct pp_excerpt *excerpt)
{
	if (excerpt->file)
		bfd_close(excerpt->file);
	op_buffer_free(&excerpt->headers);
	op_buffer_free(&excerpt->units);
	op_buffer_free(&excerpt->lines);
}
