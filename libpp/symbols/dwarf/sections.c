#include "libpp/symbols/dwarf/sections.h"

#include "libop/cleanup.h"
#include "libpp/symbols/stream.h"
#include "libpp/symbols/workers.h"

#include <libdeflate.h>
#include <stdio.h>

#define MAX_DEFLATE_RATIO 1032
#define FAR_FROM_TEXT (UINT64_C(1) << 30)

const char *const pp_debug_section_names[PP_DEBUG_SECTIONS] = {
	[PP_DEBUG_INFO] = ".debug_info",
	[PP_DEBUG_LINE] = ".debug_line",
	[PP_DEBUG_ARANGES] = ".debug_aranges",
	[PP_DEBUG_ABBREV] = ".debug_abbrev",
	[PP_DEBUG_STR] = ".debug_str",
	[PP_DEBUG_STR_OFFSETS] = ".debug_str_offsets",
	[PP_DEBUG_LINE_STR] = ".debug_line_str",
	[PP_DEBUG_ADDR] = ".debug_addr",
	[PP_DEBUG_RANGES] = ".debug_ranges",
	[PP_DEBUG_RNGLISTS] = ".debug_rnglists",
	[PP_DEBUG_ALTLINK] = ".gnu_debugaltlink",
};

struct loader {
	const struct op_elf *elf;

	struct pp_stream stream;
	bfd *file; /* opened when a section needs it */
};

/* The usual compression, in a third of the time that libbfd's zlib takes. */
static bool inflate(const struct op_elf *elf,
		    const struct op_elf_section *section, struct op_extent *out)
{
	OP_AUTO_BUFFER struct op_buffer packed = { 0 };
	if (!op_elf_load(elf, section->offset, section->size, &packed))
		return false;
	struct op_cursor in = op_buffer_cursor(&packed);
	uint32_t method = op_read_u32(&in);
	op_read_bytes(&in, elf->wide ? 4 : 0);
	uint64_t size = op_read_word(&in, elf->wide);
	op_read_word(&in, elf->wide); /* alignment */
	if (method != ELFCOMPRESS_ZLIB || size >= SIZE_MAX ||
	    size / MAX_DEFLATE_RATIO > packed.size)
		return false;
	OP_AUTO_FREE uint8_t *bytes = malloc(size + 1);
	struct libdeflate_decompressor *state = libdeflate_alloc_decompressor();
	bool ok = bytes && state &&
		  libdeflate_zlib_decompress(state, in.bytes + in.position,
					     op_cursor_left(&in), bytes, size,
					     NULL) == LIBDEFLATE_SUCCESS;
	libdeflate_free_decompressor(state);
	if (ok)
		*out = op_extent_of_memory(OP_TAKE(bytes), size);
	return ok;
}

static int open_with_bfd(struct loader *loader, struct op_error *err)
{
	loader->file = pp_bfd_open(&loader->stream, NULL, err);
	if (!loader->file)
		return -1;
	if (loader->elf->type != ET_REL)
		return 0;
	for (asection *code = loader->file->sections; code; code = code->next)
		if ((code->flags & SEC_ALLOC) &&
		    strcmp(code->name, ".text") != 0)
			bfd_set_section_vma(code, FAR_FROM_TEXT);
	return 0;
}

static int load_with_bfd(struct loader *loader, const char *name,
			 struct op_extent *out, struct op_error *err)
{
	if (!loader->file && open_with_bfd(loader, err) < 0)
		return -1;
	asection *section = bfd_get_section_by_name(loader->file, name);
	bfd_byte *bytes = section ? bfd_simple_get_relocated_section_contents(
					    loader->file, section, NULL, NULL)
				  : NULL;
	if (!bytes)
		return op_reject(err, "%s is damaged", name);
	*out = op_extent_of_memory(bytes, bfd_section_size(section));
	return 0;
}

static int load_section(struct loader *loader, const char *name,
			struct op_extent *out, struct op_error *err)
{
	const struct op_elf *elf = loader->elf;
	const struct op_elf_section *section = op_elf_section(elf, name);
	char old_name[32];
	pp_job_progress();
	snprintf(old_name, sizeof(old_name), ".z%s", name + 1);
	if (op_elf_section(elf, old_name))
		return load_with_bfd(loader, old_name, out, err);
	if (!section || section->type == SHT_NOBITS || !section->size)
		return 0;
	if (section->offset > elf->extent.size ||
	    section->size > elf->extent.size - section->offset)
		return op_reject(err, "%s is cut short", name);
	if (elf->type == ET_REL)
		return load_with_bfd(loader, name, out, err);
	if (section->flags & SHF_COMPRESSED)
		return inflate(elf, section, out)
			       ? 0
			       : load_with_bfd(loader, name, out, err);
	*out = elf->extent;
	out->start += section->offset;
	out->size = section->size;
	return 0;
}

int pp_debug_sections_load(struct pp_debug_sections *sections,
			   const struct op_elf *elf, struct op_error *err)
{
	struct loader loader = { elf, { &elf->extent, 1 }, NULL };
	int result = 0;
	sections->big_endian = elf->big_endian;
	for (size_t i = 0; i < PP_DEBUG_ALTLINK && result == 0; i++)
		result = load_section(&loader, pp_debug_section_names[i],
				      &sections->of[i], err);
	if (loader.file)
		bfd_close(loader.file);
	return result;
}

void pp_debug_sections_free(struct pp_debug_sections *sections)
{
	for (size_t i = 0; i < PP_DEBUG_ALTLINK; i++)
		free((void *)sections->of[i].memory);
}

uint64_t pp_unit_size(const struct pp_debug_sections *sections,
		      enum pp_debug_section section, uint64_t offset)
{
	const struct op_extent *extent = &sections->of[section];
	uint8_t start[12];
	uint64_t left = extent->size - OP_MIN(offset, extent->size);
	size_t size = OP_MIN(left, sizeof(start));
	if (!op_extent_read(extent, offset, start, size))
		return 0;
	struct op_cursor in = op_cursor_over(start, size, sections->big_endian);
	bool wide;
	uint64_t length = pp_read_unit_length(&in, &wide);
	return in.failed || length > left - in.position ? 0
							: in.position + length;
}

void pp_patch_number(struct op_buffer *out, size_t position, uint64_t value,
		     size_t size)
{
	if (out->failed)
		return;
	size_t end = out->size;
	out->size = position;
	op_put_number(out, value, size);
	out->size = end;
}

void pp_end_unit(struct op_buffer *out, size_t start, bool wide)
{
	size_t position = start + (wide ? 4 : 0), size = wide ? 8 : 4;
	pp_patch_number(out, position, out->size - position - size, size);
}
