#include "libop/elf.h"

#include "libop/crc.h"

#define MAX_SECTIONS (UINT64_C(1) << 20)
#define MAX_NAMES_SIZE (UINT64_C(64) << 20)
#define MAX_NOTES_SIZE (UINT64_C(64) << 10)
/* The collector reads this much while samples wait in the rings. */
#define MAX_HASHED_SIZE (UINT64_C(128) << 20)
#define HASH_CHUNK (UINT64_C(64) << 10)

#define SIZE_OF(elf, part) \
	((elf)->wide ? sizeof(Elf64_##part) : sizeof(Elf32_##part))

bool op_elf_load(const struct op_elf *elf, uint64_t offset, uint64_t size,
		 struct op_buffer *out)
{
	out->big_endian = elf->big_endian;
	return op_extent_load(&elf->extent, offset, size, out);
}

static struct op_elf_segment read_segment(struct op_cursor *in, bool wide)
{
	struct op_elf_segment segment = { .type = op_read_u32(in) };
	if (wide)
		segment.flags = op_read_u32(in);
	segment.offset = op_read_word(in, wide);
	segment.address = op_read_word(in, wide);
	op_read_word(in, wide); /* physical address */
	segment.file_size = op_read_word(in, wide);
	segment.memory_size = op_read_word(in, wide);
	if (!wide)
		segment.flags = op_read_u32(in);
	segment.alignment = op_read_word(in, wide);
	return segment;
}

static int load_segments(struct op_elf *elf, uint64_t offset, size_t count,
			 struct op_error *err)
{
	OP_AUTO_BUFFER struct op_buffer table = { 0 };
	if (count &&
	    !op_elf_load(elf, offset, count * SIZE_OF(elf, Phdr), &table))
		return op_reject(err, "its program headers are cut short");
	for (struct op_cursor in = op_buffer_cursor(&table);
	     op_cursor_left(&in);)
		if (!OP_APPEND(&elf->segments, read_segment(&in, elf->wide)))
			return op_out_of_memory(err);
	return 0;
}

int op_elf_open(struct op_elf *elf, struct op_extent extent,
		struct op_error *err)
{
	*elf = (struct op_elf){ .extent = extent };
	uint8_t header[sizeof(Elf64_Ehdr)] = { 0 };
	size_t size = OP_MIN(sizeof(header), extent.size);
	if (!op_extent_read(&extent, 0, header, size) ||
	    memcmp(header, ELFMAG, SELFMAG) != 0)
		return op_reject(err, "it is not an ELF file");
	elf->wide = header[EI_CLASS] == ELFCLASS64;
	elf->big_endian = header[EI_DATA] == ELFDATA2MSB;

	struct op_cursor in = op_cursor_over(header, size, elf->big_endian);
	op_cursor_seek(&in, EI_NIDENT);
	elf->type = op_read_u16(&in);
	elf->machine = op_read_u16(&in);
	op_read_u32(&in); /* version */
	elf->entry = op_read_word(&in, elf->wide);
	uint64_t segment_table = op_read_word(&in, elf->wide);
	elf->section_table = op_read_word(&in, elf->wide);
	elf->flags = op_read_u32(&in);
	op_read_u16(&in); /* this header's size */
	uint16_t segment_size = op_read_u16(&in);
	uint16_t segment_count = op_read_u16(&in);
	uint16_t section_size = op_read_u16(&in);
	elf->section_count = op_read_u16(&in);
	elf->names_index = op_read_u16(&in);
	if (in.failed || (segment_count && segment_size != SIZE_OF(elf, Phdr)))
		return op_reject(err, "its ELF header is damaged");
	if (section_size != SIZE_OF(elf, Shdr))
		elf->section_table = 0;
	return load_segments(elf, segment_table, segment_count, err);
}

void op_elf_close(struct op_elf *elf)
{
	op_array_free(&elf->segments);
	op_array_free(&elf->sections);
	op_buffer_free(&elf->names);
}

static struct op_elf_section read_section(const struct op_elf *elf,
					  struct op_cursor *in)
{
	struct op_cursor names = op_buffer_cursor(&elf->names);
	op_cursor_seek(&names, op_read_u32(in));
	struct op_elf_section section = { .name = op_read_string(&names) };
	section.type = op_read_u32(in);
	section.flags = op_read_word(in, elf->wide);
	section.address = op_read_word(in, elf->wide);
	section.offset = op_read_word(in, elf->wide);
	section.size = op_read_word(in, elf->wide);
	section.link = op_read_u32(in);
	section.info = op_read_u32(in);
	op_read_word(in, elf->wide); /* alignment */
	section.entry_size = op_read_word(in, elf->wide);
	return section;
}

/* All zeros if it cannot be read. */
static struct op_elf_section peek_section(const struct op_elf *elf,
					  uint64_t index)
{
	OP_AUTO_BUFFER struct op_buffer header = { 0 };
	size_t size = SIZE_OF(elf, Shdr);
	if (!op_elf_load(elf, elf->section_table + index * size, size, &header))
		return (struct op_elf_section){ 0 };
	struct op_cursor in = op_buffer_cursor(&header);
	return read_section(elf, &in);
}

int op_elf_load_sections(struct op_elf *elf, struct op_error *err)
{
	if (elf->sections.count || !elf->section_table)
		return 0;
	/* Numbers too large for the file header are kept in section 0. */
	struct op_elf_section first = peek_section(elf, 0);
	uint64_t count = elf->section_count ? elf->section_count : first.size;
	struct op_elf_section names = peek_section(
		elf,
		elf->names_index == SHN_XINDEX ? first.link : elf->names_index);

	OP_AUTO_BUFFER struct op_buffer table = { 0 };
	if (count > MAX_SECTIONS || names.size > MAX_NAMES_SIZE ||
	    !op_elf_load(elf, elf->section_table, count * SIZE_OF(elf, Shdr),
			 &table) ||
	    !op_elf_load(elf, names.offset, names.size, &elf->names))
		return op_reject(err, "its section headers are damaged");
	if (!OP_RESERVE(&elf->sections, count))
		return op_out_of_memory(err);
	for (struct op_cursor in = op_buffer_cursor(&table);
	     op_cursor_left(&in);)
		elf->sections.items[elf->sections.count++] =
			read_section(elf, &in);
	return 0;
}

const struct op_elf_section *op_elf_section(const struct op_elf *elf,
					    const char *name)
{
	OP_EACH(section, &elf->sections)
		if (strcmp(section->name, name) == 0)
			return section;
	return NULL;
}

const struct op_elf_segment *op_elf_segment(const struct op_elf *elf,
					    uint32_t type)
{
	OP_EACH(segment, &elf->segments)
		if (segment->type == type)
			return segment;
	return NULL;
}

bool op_elf_address_of(const struct op_elf *elf, uint64_t offset,
		       uint64_t *address)
{
	OP_EACH(segment, &elf->segments) {
		if (segment->type == PT_LOAD &&
		    offset - segment->offset < segment->file_size) {
			*address = offset - segment->offset + segment->address;
			return true;
		}
	}
	return false;
}

bool op_elf_offset_of(const struct op_elf *elf, uint64_t address,
		      uint64_t *offset)
{
	OP_EACH(segment, &elf->segments) {
		if (segment->type == PT_LOAD &&
		    address - segment->address < segment->file_size) {
			*offset = address - segment->address + segment->offset;
			return true;
		}
	}
	return false;
}

struct op_cursor op_elf_find_note(struct op_cursor notes, uint64_t alignment,
				  const char *owner, uint32_t type)
{
	size_t padding = alignment == 8 ? 7 : 3;
	while (op_cursor_left(&notes)) {
		uint32_t owner_size = op_read_u32(&notes);
		uint32_t size = op_read_u32(&notes);
		uint32_t found_type = op_read_u32(&notes);
		struct op_cursor name = op_read_part(&notes, owner_size);
		op_read_bytes(&notes, -notes.position & padding);
		struct op_cursor contents = op_read_part(&notes, size);
		if (found_type == type &&
		    strcmp(op_read_string(&name), owner) == 0)
			return contents;
		op_read_bytes(&notes, -notes.position & padding);
	}
	op_cursor_fail(&notes);
	return op_read_part(&notes, 0);
}

struct op_identity op_elf_notes_build_id(struct op_cursor notes,
					 uint64_t alignment)
{
	struct op_cursor id =
		op_elf_find_note(notes, alignment, "GNU", NT_GNU_BUILD_ID);
	return op_identity_make(OP_IDENTITY_BUILD_ID, id.bytes, id.size);
}

static struct op_identity build_id_at(const struct op_elf *elf, uint64_t offset,
				      uint64_t size, uint64_t alignment)
{
	OP_AUTO_BUFFER struct op_buffer notes = { 0 };
	if (!op_elf_load(elf, offset, OP_MIN(size, MAX_NOTES_SIZE), &notes))
		return (struct op_identity){ 0 };
	return op_elf_notes_build_id(op_buffer_cursor(&notes), alignment);
}

struct op_identity op_elf_build_id(struct op_elf *elf)
{
	struct op_identity id = { 0 };
	unsigned tries = 16;
	OP_EACH(segment, &elf->segments) {
		if (segment->type != PT_NOTE)
			continue;
		id = build_id_at(elf, segment->offset, segment->file_size,
				 segment->alignment);
		if (id.kind || !--tries)
			return id;
	}
	/* Modules have no segments, and those of a debug file may be empty. */
	struct op_error ignored;
	if (op_elf_load_sections(elf, &ignored) < 0)
		return id;
	const struct op_elf_section *note =
		op_elf_section(elf, ".note.gnu.build-id");
	return note ? build_id_at(elf, note->offset, note->size, 4) : id;
}

/* SPU programs that differ only in their data are told apart by name. */
static bool is_hashed(const struct op_elf *elf,
		      const struct op_elf_segment *segment)
{
	return (segment->type == PT_LOAD && segment->flags & PF_X) ||
	       (segment->type == PT_NOTE && elf->machine == EM_SPU);
}

struct op_identity op_elf_identity(struct op_elf *elf)
{
	struct op_identity id = op_elf_build_id(elf);
	if (id.kind)
		return id;
	OP_AUTO_BUFFER struct op_buffer chunk = { 0 };
	uint64_t crc = 0, total = 0, budget = MAX_HASHED_SIZE;
	OP_EACH(segment, &elf->segments) {
		if (!is_hashed(elf, segment))
			continue;
		total += segment->file_size;
		/* `strip` rewrites the file header, which may lie in here. */
		uint64_t done = segment->offset ? 0 : SIZE_OF(elf, Ehdr);
		for (; done < segment->file_size && budget;
		     done += chunk.size) {
			uint64_t size = OP_MIN(segment->file_size - done,
					       OP_MIN(budget, HASH_CHUNK));
			if (!op_elf_load(elf, segment->offset + done, size,
					 &chunk))
				return id;
			crc = op_crc64(crc, chunk.bytes, chunk.size);
			budget -= size;
		}
	}
	OP_AUTO_BUFFER struct op_buffer digest = { 0 };
	op_put_number(&digest, crc, 8);
	op_put_number(&digest, total, 4);
	return digest.failed ? id
			     : op_identity_make(OP_IDENTITY_CONTENT,
						digest.bytes, digest.size);
}
