#include "libpp/symbols/dwarf/excerpt.h"

#include "libop/cleanup.h"
#include "libop/file.h"
#include "libpp/symbols/stream.h"
#include "libpp/symbols/workers.h"

#include <libiberty/objalloc.h>
#include <sys/mman.h>

/* libbfd takes up to about ten bytes for each byte of entries. */
#define ARENA_FACTOR 32
#define MIN_ARENA_SIZE (UINT64_C(16) << 20)
#define MAX_ARENA_SIZE (UINT64_C(1) << 30)

/* The null section, the names and .text come before the DWARF. */
#define SECTION_COUNT (3 + PP_DEBUG_SECTIONS)

/* The start of the file: its header, the section headers, their names. */
struct front {
	struct op_buffer headers, names;
	size_t word;
};

static size_t file_header_size(bool wide)
{
	return wide ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);
}

static size_t section_header_size(bool wide)
{
	return wide ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
}

static void put_file_header(struct front *front, const struct op_elf *elf)
{
	struct op_buffer *out = &front->headers;
	uint8_t identity[EI_NIDENT] = {
		ELFMAG0,
		ELFMAG1,
		ELFMAG2,
		ELFMAG3,
		elf->wide ? ELFCLASS64 : ELFCLASS32,
		elf->big_endian ? ELFDATA2MSB : ELFDATA2LSB,
		EV_CURRENT,
	};
	op_put_bytes(out, identity, sizeof(identity));
	op_put_number(out, ET_EXEC, 2);
	op_put_number(out, EM_NONE, 2);
	op_put_number(out, EV_CURRENT, 4);
	op_put_number(out, 0, front->word); /* entry */
	op_put_number(out, 0, front->word); /* program headers */
	op_put_number(out, file_header_size(elf->wide), front->word);
	op_put_number(out, 0, 4); /* flags */
	op_put_number(out, file_header_size(elf->wide), 2);
	op_put_number(out, 0, 4); /* size and number of program headers */
	op_put_number(out, section_header_size(elf->wide), 2);
	op_put_number(out, SECTION_COUNT, 2);
	op_put_number(out, 1, 2); /* the section with the names */
}

static void put_section(struct front *front, struct op_elf_section section)
{
	struct op_buffer *out = &front->headers;
	op_put_number(out, front->names.size, 4);
	op_put_string(&front->names, section.name);
	op_put_number(out, section.type, 4);
	op_put_number(out, section.flags, front->word);
	op_put_number(out, 0, front->word); /* address */
	op_put_number(out, section.offset, front->word);
	op_put_number(out, section.size, front->word);
	op_put_number(out, 0, 8);	    /* link and information */
	op_put_number(out, 0, front->word); /* alignment */
	op_put_number(out, 0, front->word); /* entry size */
}

static void put_front(struct front *front, const struct op_elf *elf,
		      uint64_t code_size,
		      const struct pp_debug_sections *sections)
{
	bool wide = elf->wide;
	front->headers.big_endian = elf->big_endian;
	front->word = wide ? 8 : 4;
	struct op_elf_section names = {
		.name = ".shstrtab",
		.type = SHT_STRTAB,
		.offset = file_header_size(wide) +
			  SECTION_COUNT * section_header_size(wide),
		.size = sizeof("\0.shstrtab\0.text"),
	};
	for (size_t i = 0; i < PP_DEBUG_SECTIONS; i++)
		names.size += strlen(pp_debug_section_names[i]) + 1;
	put_file_header(front, elf);
	put_section(front, (struct op_elf_section){ .name = "" });
	put_section(front, names);
	put_section(front, (struct op_elf_section){
				   .name = ".text",
				   .type = SHT_NOBITS,
				   .flags = SHF_ALLOC | SHF_EXECINSTR,
				   .size = code_size,
			   });
	struct op_elf_section section = names;
	for (size_t i = 0; i < PP_DEBUG_SECTIONS; i++) {
		section.name = pp_debug_section_names[i];
		section.offset += section.size;
		section.size = sections->of[i].size;
		section.type = section.size ? SHT_PROGBITS : SHT_NULL;
		put_section(front, section);
	}
	op_put_bytes(&front->headers, front->names.bytes, front->names.size);
	front->headers.failed |= front->names.failed;
}

static void front_free(struct front *front)
{
	op_buffer_free(&front->headers);
	op_buffer_free(&front->names);
}

int pp_unpack_dwarf(const struct op_elf *elf, struct op_error *err)
{
	PP_AUTO_DEBUG_SECTIONS struct pp_debug_sections sections = { 0 };
	if (pp_debug_sections_load(&sections, elf, err) < 0)
		return -1;
	OP_AUTO(front_free) struct front front = { 0 };
	put_front(&front, elf, 0, &sections);
	OP_AUTO_CLOSE int fd = memfd_create("dwarf", MFD_CLOEXEC);
	bool ok = fd >= 0 && !front.headers.failed &&
		  op_write_all(fd, front.headers.bytes, front.headers.size,
			       -1) == 0;
	for (size_t i = 0; ok && i < PP_DEBUG_SECTIONS; i++)
		ok = op_extent_copy(&sections.of[i], fd);
	return ok ? op_take_fd(&fd) : op_fail(err, errno, "cannot unpack it");
}

int pp_arena_open(struct pp_arena *arena, uint64_t info_size,
		  struct op_error *err)
{
	size_t size = OP_MIN(MIN_ARENA_SIZE + ARENA_FACTOR * info_size,
			     MAX_ARENA_SIZE);
	void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (bytes == MAP_FAILED)
		return op_out_of_memory(err);
	*arena = (struct pp_arena){ bytes, size };
	return 0;
}

void pp_arena_close(struct pp_arena *arena)
{
	if (arena->bytes)
		munmap(arena->bytes, arena->size);
}

/*
 * Of two nested inlined functions with the same range, libbfd 2.40 takes the
 * one that it allocated at the higher address for the inner. With memory from
 * malloc() it would drop a frame now and then, and differently on each run.
 */
static void allocate_in_order(bfd *file, struct pp_arena arena)
{
	struct objalloc *memory = file->memory;
	memory->current_ptr = arena.bytes;
	memory->current_space = arena.size;
}

static int read_frames(bfd *file, const struct pp_dwarf_query *query,
		       struct pp_frames *frames, struct op_error *err)
{
	const char *function = NULL;
	frames->source = (struct pp_source){ 0 };
	frames->inlines.count = 0;
	pp_job_progress();
	if (!bfd_find_nearest_line(file, bfd_get_section_by_name(file, ".text"),
				   NULL, query->addresses[frames->index],
				   &frames->source.file, &function,
				   &frames->source.line))
		return 0;
	struct pp_inline frame = { .name = function };
	while (query->inlines &&
	       bfd_find_inliner_info(file, &frame.call.file, &function,
				     &frame.call.line)) {
		if (!OP_APPEND(&frames->inlines, frame))
			return op_out_of_memory(err);
		frame.name = function;
	}
	query->receive(query->context, frames);
	return 0;
}

static int read_stream(const struct pp_dwarf_query *query,
		       struct pp_stream *stream, struct pp_arena arena,
		       const size_t *indexes, size_t count,
		       struct op_error *err)
{
	static const char *const targets[2][2] = {
		{ "elf32-little", "elf32-big" },
		{ "elf64-little", "elf64-big" },
	};
	const struct op_elf *elf = query->elf;
	bfd *file =
		pp_bfd_open(stream, targets[elf->wide][elf->big_endian], err);
	if (!file)
		return -1;
	allocate_in_order(file, arena);
	struct pp_frames frames = { 0 };
	int result = 0;
	for (size_t i = 0; i < count && result == 0; i++) {
		frames.index = indexes[i];
		result = read_frames(file, query, &frames, err);
	}
	op_array_free(&frames.inlines);
	bfd_close(file);
	return result;
}

int pp_read_excerpt(const struct pp_dwarf_query *query,
		    const struct pp_debug_sections *sections,
		    struct pp_arena arena, const size_t *indexes, size_t count,
		    struct op_error *err)
{
	OP_AUTO(front_free) struct front front = { 0 };
	put_front(&front, query->elf, query->addresses[query->count - 1] + 1,
		  sections);
	if (front.headers.failed)
		return op_out_of_memory(err);
	struct op_extent parts[1 + PP_DEBUG_SECTIONS] = { op_extent_of_memory(
		front.headers.bytes, front.headers.size) };
	memcpy(parts + 1, sections->of, sizeof(sections->of));
	struct pp_stream stream = { parts, OP_COUNT_OF(parts) };
	return read_stream(query, &stream, arena, indexes, count, err);
}
