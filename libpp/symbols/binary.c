#include "libpp/symbols/binary.h"

#include "libop/cleanup.h"
#include "libop/file.h"
#include "libop/spu.h"

/* A sparse file can claim terabytes, which would take hours to go through. */
#define MAX_TABLES_SIZE (UINT64_C(2) << 30)

static int check_tables(const struct op_elf *elf, struct op_error *err)
{
	uint64_t left = MAX_TABLES_SIZE;
	OP_EACH(section, &elf->sections) {
		bool relocates =
			(section->flags & SHF_ALLOC) &&
			(section->type == SHT_REL || section->type == SHT_RELA);
		if (section->type != SHT_SYMTAB &&
		    section->type != SHT_DYNSYM && !relocates)
			continue;
		if (section->size > left)
			return op_reject(err, "its tables are over 2 GiB");
		left -= section->size;
	}
	return 0;
}

int pp_elf_file_open(struct pp_elf_file *file, const char *path,
		     uint64_t offset, struct op_error *err)
{
	struct stat status;
	int fd = op_file_open_regular(AT_FDCWD, path, &status);
	if (fd < 0) {
		int code = errno;
		op_error_set(err, 0, "%s",
			     code == EINVAL ? "it is not a regular file"
					    : strerror(code));
		err->code = code;
		return -1;
	}
	file->open = true;
	file->mtime = status.st_mtime;
	uint64_t size = status.st_size;
	/* An SPU file holds no other: it is the image, taken out of its host.
	 */
	struct op_extent whole = op_extent_of_file(fd, size);
	if (offset && op_spu_open(&file->elf, &whole, 0))
		return 0;
	op_elf_close(&file->elf);
	struct op_extent extent = { .fd = fd,
				    .start = offset,
				    .size = size - OP_MIN(offset, size) };
	if (op_elf_open(&file->elf, extent, err) < 0 ||
	    op_elf_load_sections(&file->elf, err) < 0)
		return -1;
	return check_tables(&file->elf, err);
}

void pp_elf_file_close(struct pp_elf_file *file)
{
	if (file->open)
		op_close_at(&file->elf.extent.fd);
	op_elf_close(&file->elf);
	file->open = false;
}

const struct op_elf_section *pp_section_of_type(const struct op_elf *elf,
						uint32_t type)
{
	OP_EACH(section, &elf->sections)
		if (section->type == type)
			return section;
	return NULL;
}

const struct op_elf_section *pp_dwarf_section(const struct op_elf *elf)
{
	const struct op_elf_section *info = op_elf_section(elf, ".debug_info");
	if (!info)
		info = op_elf_section(elf, ".zdebug_info");
	return info && info->type != SHT_NOBITS && info->size ? info : NULL;
}

uint64_t pp_word_at(const struct op_elf *elf, uint64_t address)
{
	OP_AUTO_BUFFER struct op_buffer word = { 0 };
	uint64_t offset;
	if (!op_elf_offset_of(elf, address, &offset) ||
	    !op_elf_load(elf, offset, elf->wide ? 8 : 4, &word))
		return 0;
	struct op_cursor in = op_buffer_cursor(&word);
	return op_read_word(&in, elf->wide);
}

bool pp_address_of(const struct op_image *image, const struct op_elf *binary,
		   uint64_t offset, uint64_t *address)
{
	if (image->is_spu && offset - OP_SPU_UNMAPPED < OP_SPU_LOCAL_STORE) {
		*address = offset - OP_SPU_UNMAPPED;
		return true;
	}
	if (!pp_is_kernel_code(image))
		return op_elf_address_of(binary, offset, address);
	const struct op_elf_section *text = op_elf_section(binary, ".text");
	if (text)
		*address = text->address + offset;
	return text != NULL;
}

bool pp_offset_of(const struct op_image *image, const struct op_elf *binary,
		  uint64_t address, uint64_t *offset)
{
	if (!pp_is_kernel_code(image))
		return op_elf_offset_of(binary, address, offset);
	const struct op_elf_section *text = op_elf_section(binary, ".text");
	if (!text || address < text->address)
		return false;
	*offset = address - text->address;
	return true;
}
