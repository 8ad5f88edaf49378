/* The headers of an ELF file that has nothing but DWARF. */
#include "libpp/symbols/dwarf/sections.h"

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
		section.type = section.size ? SHT_PROGBITS : SHT_NOBITS;
		put_section(front, section);
	}
}

void pp_put_elf_headers(struct op_buffer *out, const struct op_elf *elf,
			uint64_t code_size,
			const struct pp_debug_sections *sections)
{
	struct front front = { 0 };
	put_front(&front, elf, code_size, sections);
	op_put_bytes(out, front.headers.bytes, front.headers.size);
	op_put_bytes(out, front.names.bytes, front.names.size);
	out->failed |= front.headers.failed || front.names.failed;
	op_buffer_free(&front.headers);
	op_buffer_free(&front.names);
}
