#include "libop/spu.h"

#include <inttypes.h>
#include <stdio.h>

/* Code and data take 256 KiB at a time; the rest is overlays and DWARF. */
#define MAX_IMAGE_SIZE (UINT64_C(64) << 20)
#define MAX_NOTE_SIZE 4096
/* Each of them may cost as much as a whole image. */
#define MAX_BROKEN_IMAGES 256
#define SCAN_CHUNK ((size_t)256 << 10)

static const uint8_t magic[] = { ELFMAG0,    ELFMAG1,	  ELFMAG2,   ELFMAG3,
				 ELFCLASS32, ELFDATA2MSB, EV_CURRENT };

/* Where the header's two tables end; 0 if it is not the header of an image. */
static uint64_t tables_end(const uint8_t header[static sizeof(Elf32_Ehdr)])
{
	struct op_cursor in = op_cursor_over(header, sizeof(Elf32_Ehdr), true);
	op_cursor_seek(&in, EI_NIDENT);
	if (memcmp(header, magic, sizeof(magic)) != 0 ||
	    op_read_u16(&in) != ET_EXEC || op_read_u16(&in) != EM_SPU ||
	    op_read_u32(&in) != EV_CURRENT)
		return 0;
	op_read_u32(&in); /* entry */
	uint64_t segments = op_read_u32(&in), sections = op_read_u32(&in);
	op_read_u32(&in); /* flags */
	uint16_t header_size = op_read_u16(&in);
	if (header_size != sizeof(Elf32_Ehdr) ||
	    op_read_u16(&in) != sizeof(Elf32_Phdr))
		return 0;
	uint64_t segment_count = op_read_u16(&in);
	op_read_u16(&in); /* the size of a section header */
	sections += op_read_u16(&in) * sizeof(Elf32_Shdr);
	segments += segment_count * sizeof(Elf32_Phdr);
	return segment_count ? OP_MAX(OP_MAX(segments, sections), in.size) : 0;
}

bool op_spu_open(struct op_elf *image, const struct op_extent *host,
		 uint64_t offset)
{
	*image = (struct op_elf){ 0 };
	uint8_t header[sizeof(Elf32_Ehdr)];
	if (!op_extent_read(host, offset, header, sizeof(header)))
		return false;
	struct op_extent rest = *host;
	rest.start += offset;
	rest.size = OP_MIN(host->size - offset, MAX_IMAGE_SIZE);
	uint64_t end = tables_end(header);
	struct op_error ignored;
	if (!end || op_elf_open(image, rest, &ignored) < 0 ||
	    op_elf_load_sections(image, &ignored) < 0)
		return false;
	OP_EACH(segment, &image->segments)
		end = OP_MAX(end, segment->offset + segment->file_size);
	/* Older linkers put the symbols after the section headers. */
	OP_EACH(section, &image->sections)
		if (section->type != SHT_NOBITS)
			end = OP_MAX(end, section->offset + section->size);
	image->extent.size = end;
	return end <= rest.size;
}

static uint64_t image_size(const struct op_extent *host, uint64_t offset)
{
	OP_AUTO_ELF struct op_elf image;
	return op_spu_open(&image, host, offset) ? image.extent.size : 0;
}

/* The offset at which a mapping starts because of @segment, before rounding. */
static uint64_t boundary_of(const struct op_elf_segment *segment)
{
	/* Making this one read-only splits its mapping in two. */
	if (segment->type == PT_GNU_RELRO)
		return segment->offset + segment->memory_size;
	return segment->type == PT_LOAD ? segment->offset : 0;
}

int op_spu_trace(const struct op_elf *host, uint64_t distance, uint64_t *offset,
		 struct op_error *err)
{
	static const uint64_t page_sizes[] = { 4096, 65536 };
	bool found = image_size(&host->extent, distance);
	*offset = distance;
	OP_EACH(segment, &host->segments) {
		for (size_t i = 0; i < OP_COUNT_OF(page_sizes); i++) {
			uint64_t start = boundary_of(segment) & -page_sizes[i];
			uint64_t candidate = start + distance;
			if (!start || candidate == *offset ||
			    (segment->type == PT_LOAD &&
			     candidate - segment->offset >=
				     segment->file_size) ||
			    !image_size(&host->extent, candidate))
				continue;
			if (found)
				return op_reject(
					err,
					"offset %#" PRIx64
					" fits two SPU images, at %#" PRIx64
					" and %#" PRIx64,
					distance, *offset, candidate);
			found = true;
			*offset = candidate;
		}
	}
	return found ? 0
		     : op_reject(err,
				 "offset %#" PRIx64 " leads to no SPU image",
				 distance);
}

/* The position of the first whole header in @chunk from @from, or its size. */
static size_t find_header(const struct op_buffer *chunk, size_t from)
{
	while (from < chunk->size) {
		const uint8_t *at =
			memmem(chunk->bytes + from, chunk->size - from, magic,
			       sizeof(magic));
		if (!at)
			break;
		from = (size_t)(at - chunk->bytes);
		if (chunk->size - from >= sizeof(Elf32_Ehdr) && tables_end(at))
			return from;
		from++;
	}
	return chunk->size;
}

int op_spu_scan(const struct op_extent *host, op_spu_spans *spans,
		struct op_error *err)
{
	OP_AUTO_BUFFER struct op_buffer chunk = { 0 };
	unsigned broken = 0;
	for (uint64_t base = 0; base < host->size;) {
		/* Chunks overlap, so that each header is whole in one. */
		uint64_t size = OP_MIN(host->size - base,
				       SCAN_CHUNK + sizeof(Elf32_Ehdr) - 1);
		if (!op_extent_load(host, base, size, &chunk))
			return op_fail(err, errno, "it cannot be read");
		size_t next = 0;
		for (size_t at;
		     (at = find_header(&chunk, next)) < chunk.size;) {
			struct op_spu_span span = {
				base + at, image_size(host, base + at)
			};
			if (span.size && !OP_APPEND(spans, span))
				return op_out_of_memory(err);
			if (!span.size && ++broken > MAX_BROKEN_IMAGES)
				return op_reject(
					err,
					"it has over %d damaged SPU images",
					MAX_BROKEN_IMAGES);
			next = at + OP_MAX(span.size, 1);
		}
		base += OP_MAX(next, SCAN_CHUNK);
	}
	return 0;
}

const char *op_spu_name(const struct op_elf *image,
			char name[static OP_SPU_NAME_SIZE])
{
	OP_AUTO_BUFFER struct op_buffer notes = { 0 };
	*name = '\0';
	OP_EACH(segment, &image->segments) {
		if (*name || segment->type != PT_NOTE ||
		    !op_elf_load(image, segment->offset,
				 OP_MIN(segment->file_size, MAX_NOTE_SIZE),
				 &notes))
			continue;
		/* Padded to 4, whatever the segment says; it may lack a NUL. */
		struct op_cursor text = op_elf_find_note(
			op_buffer_cursor(&notes), 4, "SPUNAME", 1);
		snprintf(name, OP_SPU_NAME_SIZE, "%.*s", (int)text.size,
			 (const char *)text.bytes);
	}
	return name;
}
