/* An image's ELF files, opened, and how its offsets lie in them. */
#ifndef PP_BINARY_H
#define PP_BINARY_H

#include "libop/elf.h"
#include "libop/store/records.h"

/** An ELF image with its sections loaded. A zeroed one is closed. */
struct pp_elf_file {
	struct op_elf elf; /* its extent's descriptor is owned */
	uint64_t mtime;
	bool open;
};

#define PP_AUTO_ELF_FILE OP_AUTO(pp_elf_file_close)

/**
 * Open the image at @offset in the regular file @path. @err's message is a
 * reason, without the path. Close @file after a failure too.
 */
OP_MUST_CHECK int pp_elf_file_open(struct pp_elf_file *file, const char *path,
				   uint64_t offset, struct op_error *err);

void pp_elf_file_close(struct pp_elf_file *file);

/** The first section of this type, or NULL. */
const struct op_elf_section *pp_section_of_type(const struct op_elf *elf,
						uint32_t type);

/** The section with DWARF's entries, compressed or not, or NULL. */
const struct op_elf_section *pp_dwarf_section(const struct op_elf *elf);

/** The address-sized value that @elf has at @address; 0 if it has none. */
uint64_t pp_word_at(const struct op_elf *elf, uint64_t address);

/** Whether offsets count from .text rather than from the start of the file. */
static inline bool pp_is_kernel_code(const struct op_image *image)
{
	return image->kind == OP_IMAGE_KERNEL || image->kind == OP_IMAGE_MODULE;
}

/** The link-time address of @image's @offset. False if it has none. */
OP_MUST_CHECK bool pp_address_of(const struct op_image *image,
				 const struct op_elf *binary, uint64_t offset,
				 uint64_t *address);

/** The inverse of pp_address_of(). */
OP_MUST_CHECK bool pp_offset_of(const struct op_image *image,
				const struct op_elf *binary, uint64_t address,
				uint64_t *offset);

#endif
