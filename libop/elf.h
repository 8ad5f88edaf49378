/*
 * ELF headers, of either class and byte order. Written by hand because the
 * collector links libc alone. Files are untrusted: every size is bounded.
 */
#ifndef OP_ELF_H
#define OP_ELF_H

#include "libop/array.h"
#include "libop/error.h"
#include "libop/extent.h"
#include "libop/identity.h"

#include <elf.h>

#ifndef EM_SPU /* musl lacks it */
#define EM_SPU 23
#endif

struct op_elf_segment {
	uint32_t type, flags;
	uint64_t offset, address, file_size, memory_size, alignment;
};

struct op_elf_section {
	const char *name; /* owned by the op_elf */
	uint32_t type, link, info;
	uint64_t flags, address, offset, size, entry_size;
};

struct op_elf {
	struct op_extent extent; /* borrowed; its owner may reopen the fd */
	bool wide;		 /* ELFCLASS64 */
	bool big_endian;
	uint16_t type, machine;
	uint32_t flags;
	uint64_t entry;
	OP_ARRAY(struct op_elf_segment) segments;
	/** Empty until op_elf_load_sections(). */
	OP_ARRAY(struct op_elf_section) sections;

	/* Private. */
	uint64_t section_table;
	uint16_t section_count, names_index;
	struct op_buffer names;
};

#define OP_AUTO_ELF OP_AUTO(op_elf_close)

/** Read the file and program headers. Close @elf after a failure too. */
OP_MUST_CHECK int op_elf_open(struct op_elf *elf, struct op_extent extent,
			      struct op_error *err);

/** Release what @elf owns, not the extent. A zeroed one may be closed. */
void op_elf_close(struct op_elf *elf);

/** Read the section headers, once. A file may have none. */
OP_MUST_CHECK int op_elf_load_sections(struct op_elf *elf,
				       struct op_error *err);

/** The first loaded section with this name, or NULL. */
const struct op_elf_section *op_elf_section(const struct op_elf *elf,
					    const char *name);

/** The first segment of this type, or NULL. */
const struct op_elf_segment *op_elf_segment(const struct op_elf *elf,
					    uint32_t type);

/** op_extent_load(), so that @out's cursor has the file's byte order. */
OP_MUST_CHECK bool op_elf_load(const struct op_elf *elf, uint64_t offset,
			       uint64_t size, struct op_buffer *out);

/** The link-time address of a file offset, by the loaded segments. */
OP_MUST_CHECK bool op_elf_address_of(const struct op_elf *elf, uint64_t offset,
				     uint64_t *address);

/** The inverse of op_elf_address_of(). */
OP_MUST_CHECK bool op_elf_offset_of(const struct op_elf *elf, uint64_t address,
				    uint64_t *offset);

/**
 * The contents of the first note in @notes with this @owner and @type; a
 * failed cursor if there is none. @alignment is the segment's.
 */
struct op_cursor op_elf_find_note(struct op_cursor notes, uint64_t alignment,
				  const char *owner, uint32_t type);

/** The GNU build ID in @notes; its kind is OP_IDENTITY_NONE without one. */
struct op_identity op_elf_notes_build_id(struct op_cursor notes,
					 uint64_t alignment);

/** Likewise for a file. Loads the sections if no segment has it. */
struct op_identity op_elf_build_id(struct op_elf *elf);

/**
 * The build ID, else a checksum of the executable segments and an SPU image's
 * notes, which `strip` does not change. Its kind is OP_IDENTITY_NONE if they
 * cannot be read.
 */
struct op_identity op_elf_identity(struct op_elf *elf);

#endif
