#include "libpp/symbols/dwarf/sections.h"

#include "libop/cleanup.h"
#include "libpp/symbols/stream.h"
#include "libpp/symbols/workers.h"

#include <libdeflate.h>
#include <stdio.h>
#include <sys/mman.h>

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
};

struct loader {
	const struct op_elf *elf;
	struct op_buffer *out;
	struct pp_stream stream;
	bfd *file; /* opened when a section needs it */
};

/* NULL past half of the machine's memory: a few bytes can unpack to any size.
 */
static uint8_t *make_room(struct op_buffer *out, uint64_t size)
{
	uint64_t limit =
		(uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 2;
	out->failed |= size > SIZE_MAX / 2 || out->size + size > limit;
	return out->failed ? NULL : op_buffer_extend(out, size);
}

/* The usual compression, in a third of the time that libbfd's zlib takes. */
static bool inflate(const struct op_elf *elf,
		    const struct op_elf_section *section, struct op_buffer *out)
{
	OP_AUTO_BUFFER struct op_buffer packed = { 0 };
	if (!op_elf_load(elf, section->offset, section->size, &packed))
		return false;
	struct op_cursor in = op_buffer_cursor(&packed);
	uint32_t method = op_read_u32(&in);
	op_read_bytes(&in, elf->wide ? 4 : 0);
	uint64_t size = op_read_word(&in, elf->wide);
	op_read_word(&in, elf->wide); /* alignment */
	if (method != ELFCOMPRESS_ZLIB ||
	    size / MAX_DEFLATE_RATIO > packed.size)
		return false;
	uint8_t *bytes = make_room(out, size);
	struct libdeflate_decompressor *state = libdeflate_alloc_decompressor();
	bool ok = bytes && state &&
		  libdeflate_zlib_decompress(state, in.bytes + in.position,
					     op_cursor_left(&in), bytes, size,
					     NULL) == LIBDEFLATE_SUCCESS;
	libdeflate_free_decompressor(state);
	if (bytes && !ok)
		out->size -= size;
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

static int unpack_section(struct loader *loader,
			  const struct op_elf_section *section,
			  struct op_error *err)
{
	const struct op_elf *elf = loader->elf;
	pp_job_progress();
	if (elf->type != ET_REL && (section->flags & SHF_COMPRESSED) &&
	    inflate(elf, section, loader->out))
		return 0;
	if (!loader->file && open_with_bfd(loader, err) < 0)
		return -1;
	asection *own = bfd_get_section_by_name(loader->file, section->name);
	uint8_t *room =
		own ? make_room(loader->out, bfd_section_size(own)) : NULL;
	if (!room || !bfd_simple_get_relocated_section_contents(
			     loader->file, own, room, NULL))
		return op_reject(err, "%s is damaged", section->name);
	return 0;
}

static const struct op_elf_section *find_section(const struct op_elf *elf,
						 enum pp_debug_section which)
{
	const char *name = pp_debug_section_names[which];
	char old_name[32];
	snprintf(old_name, sizeof(old_name), ".z%s", name + 1);
	const struct op_elf_section *section = op_elf_section(elf, old_name);
	if (!section)
		section = op_elf_section(elf, name);
	return section && section->type != SHT_NOBITS && section->size ? section
								       : NULL;
}

static int unpack(struct pp_dwarf *dwarf, const struct op_elf *elf,
		  struct op_error *err)
{
	struct op_buffer *out = &dwarf->unpacked;
	struct op_extent *parts = dwarf->sections.of;
	struct loader loader = { elf, out, { &elf->extent, 1 }, NULL };
	int result = 0;
	pp_put_elf_headers(out, elf, 0, &dwarf->sections);
	for (size_t i = 0; i < PP_DEBUG_SECTIONS && result == 0; i++) {
		const struct op_elf_section *section = find_section(elf, i);
		parts[i].start = out->size;
		if (section)
			result = unpack_section(&loader, section, err);
		else if (i == PP_DEBUG_LINE)
			op_put_number(out, 0, 1);
		parts[i].size = out->size - parts[i].start;
	}
	if (loader.file)
		bfd_close(loader.file);
	size_t size = out->size;
	out->size = 0;
	pp_put_elf_headers(out, elf, 0, &dwarf->sections);
	out->size = size;
	if (out->failed)
		return op_out_of_memory(err);
	for (size_t i = 0; i < PP_DEBUG_SECTIONS; i++)
		parts[i].memory = out->bytes;
	dwarf->elf = elf_memory((char *)out->bytes, size);
	return result;
}

static int map(struct pp_dwarf *dwarf, const struct op_extent *file,
	       struct op_error *err)
{
	size_t size = OP_MIN(file->start + file->size, SIZE_MAX);
	char *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_NORESERVE, file->fd, 0);
	if (bytes == MAP_FAILED)
		return op_fail(err, errno, "cannot map it");
	dwarf->map = bytes;
	dwarf->map_size = size;
	dwarf->elf = elf_memory(bytes + file->start, file->size);
	return 0;
}

int pp_dwarf_open(struct pp_dwarf *dwarf, const struct op_elf *elf,
		  struct op_error *err)
{
	/* libdw refuses a common file of strings alone: it is given lines. */
	bool packed = elf->type == ET_REL || !find_section(elf, PP_DEBUG_LINE);
	dwarf->sections.big_endian = elf->big_endian;
	for (size_t i = 0; i < PP_DEBUG_SECTIONS; i++) {
		const struct op_elf_section *section = find_section(elf, i);
		if (!section)
			continue;
		if (section->offset > elf->extent.size ||
		    section->size > elf->extent.size - section->offset)
			return op_reject(err, "%s is cut short", section->name);
		packed |= (section->flags & SHF_COMPRESSED) ||
			  section->name[1] == 'z';
		dwarf->sections.of[i] = (struct op_extent){
			.fd = elf->extent.fd,
			.start = elf->extent.start + section->offset,
			.size = section->size,
		};
	}
	elf_version(EV_CURRENT);
	if (packed ? unpack(dwarf, elf, err) : map(dwarf, &elf->extent, err))
		return -1;
	dwarf->entries = dwarf_begin_elf(dwarf->elf, DWARF_C_READ, NULL);
	return dwarf->entries ? 0 : op_reject(err, "%s", dwarf_errmsg(-1));
}

void pp_dwarf_close(struct pp_dwarf *dwarf)
{
	dwarf_end(dwarf->entries);
	elf_end(dwarf->elf);
	op_buffer_free(&dwarf->unpacked);
	if (dwarf->map)
		munmap(dwarf->map, dwarf->map_size);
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

bool pp_unit_is_wide(const struct op_buffer *out, size_t start)
{
	struct op_cursor in = op_buffer_cursor(out);
	op_cursor_seek(&in, start);
	return op_read_u32(&in) == UINT32_MAX;
}

void pp_end_unit(struct op_buffer *out, size_t start)
{
	if (out->failed)
		return;
	bool wide = pp_unit_is_wide(out, start);
	size_t end = out->size, size = wide ? 8 : 4;
	out->size = start + (wide ? 4 : 0);
	op_put_number(out, end - out->size - size, size);
	out->size = end;
}
