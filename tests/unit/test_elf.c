/* libop/elf.c against libelf, which also writes the foreign files. */
#include "libop/cleanup.h"
#include "libop/elf.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <gelf.h>

static void compare_segments(const struct op_elf *ours, Elf *theirs)
{
	size_t count;
	ck_assert_int_eq(elf_getphdrnum(theirs, &count), 0);
	ck_assert_uint_eq(ours->segments.count, count);
	for (size_t i = 0; i < count; i++) {
		GElf_Phdr header;
		ck_assert_ptr_nonnull(gelf_getphdr(theirs, i, &header));
		struct op_elf_segment expected = {
			header.p_type,	header.p_flags,	 header.p_offset,
			header.p_vaddr, header.p_filesz, header.p_memsz,
			header.p_align
		};
		ck_assert(memcmp(&ours->segments.items[i], &expected,
				 sizeof(expected)) == 0);
	}
}

static void compare_sections(const struct op_elf *ours, Elf *theirs)
{
	size_t count, names;
	ck_assert_int_eq(elf_getshdrnum(theirs, &count), 0);
	ck_assert_int_eq(elf_getshdrstrndx(theirs, &names), 0);
	ck_assert_uint_eq(ours->sections.count, count);
	for (size_t i = 0; i < count; i++) {
		const struct op_elf_section *section = &ours->sections.items[i];
		GElf_Shdr header;
		if (!gelf_getshdr(elf_getscn(theirs, i), &header) ||
		    strcmp(section->name,
			   elf_strptr(theirs, names, header.sh_name)) != 0 ||
		    section->type != header.sh_type ||
		    section->link != header.sh_link ||
		    section->info != header.sh_info ||
		    section->flags != header.sh_flags ||
		    section->address != header.sh_addr ||
		    section->offset != header.sh_offset ||
		    section->size != header.sh_size ||
		    section->entry_size != header.sh_entsize)
			ck_abort_msg("section %zu differs", i);
	}
}

static void compare(const char *path)
{
	OP_AUTO_BUFFER struct op_buffer file = test_read_file(path);
	OP_AUTO_ELF struct op_elf ours = { 0 };
	assert_ok(op_elf_open(&ours, op_extent_of_memory(file.bytes, file.size),
			      &err));
	assert_ok(op_elf_load_sections(&ours, &err));
	OP_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	elf_version(EV_CURRENT);
	Elf *theirs = elf_begin(fd, ELF_C_READ, NULL);
	GElf_Ehdr header;
	ck_assert_ptr_nonnull(gelf_getehdr(theirs, &header));
	ck_assert_uint_eq(ours.type, header.e_type);
	ck_assert_uint_eq(ours.machine, header.e_machine);
	ck_assert_uint_eq(ours.entry, header.e_entry);
	ck_assert_uint_eq(ours.flags, header.e_flags);
	compare_segments(&ours, theirs);
	compare_sections(&ours, theirs);
	elf_end(theirs);
}

/* The last section holds the names. */
static void add_sections(Elf *elf, size_t count, uint64_t *seed)
{
	static char names[] = "\0.first\0.second";
	for (size_t i = 1; i < count; i++) {
		Elf_Scn *section = elf_newscn(elf);
		GElf_Shdr header = { .sh_name = i % sizeof(names),
				     .sh_type = SHT_STRTAB,
				     .sh_addr = (uint32_t)test_random(seed),
				     .sh_link = i / 2,
				     .sh_info = i / 3 };
		*elf_newdata(section) = (Elf_Data){ .d_buf = names,
						    .d_size = sizeof(names),
						    .d_version = EV_CURRENT,
						    .d_align = 1 };
		gelf_update_shdr(section, &header);
	}
	if (count - 1 >= SHN_LORESERVE)
		gelf_update_shdr(elf_getscn(elf, 0),
				 &(GElf_Shdr){ .sh_link = count - 1 });
}

static void write_elf(const char *path, int class, int order, size_t sections)
{
	uint64_t seed = class * 2 + order;
	OP_AUTO_CLOSE int fd = creat(path, 0600);
	elf_version(EV_CURRENT);
	Elf *elf = elf_begin(fd, ELF_C_WRITE, NULL);
	GElf_Ehdr header;
	ck_assert(gelf_newehdr(elf, class) && gelf_getehdr(elf, &header));
	header.e_ident[EI_DATA] = order;
	header.e_version = EV_CURRENT;
	header.e_type = ET_EXEC;
	header.e_machine = EM_PPC;
	header.e_entry = 0x12345678;
	header.e_flags = 0x9abc;
	header.e_shstrndx =
		sections - 1 < SHN_LORESERVE ? sections - 1 : SHN_XINDEX;
	ck_assert(gelf_update_ehdr(elf, &header) && gelf_newphdr(elf, 3));
	for (int i = 0; i < 3; i++) {
		uint32_t base = test_random(&seed) >> 33;
		GElf_Phdr segment = { PT_LOAD,	base,	  base + 1, base + 2,
				      base + 3, base + 4, base + 5, base + 6 };
		ck_assert(gelf_update_phdr(elf, i, &segment));
	}
	add_sections(elf, sections, &seed);
	ck_assert_msg(elf_update(elf, ELF_C_WRITE) > 0, "%s", elf_errmsg(-1));
	elf_end(elf);
}

START_TEST(this_program_reads_alike)
{
	compare("/proc/self/exe");
}
END_TEST

START_TEST(each_class_and_byte_order_reads_alike)
{
	for (int class = ELFCLASS32; class <= ELFCLASS64; class ++) {
		for (int order = ELFDATA2LSB; order <= ELFDATA2MSB; order++) {
			write_elf("file", class, order, 20);
			compare("file");
		}
	}
}
END_TEST

START_TEST(more_sections_than_the_header_counts)
{
	write_elf("file", ELFCLASS64, ELFDATA2MSB, 66000);
	compare("file");
}
END_TEST

START_TEST(a_cut_file_is_refused)
{
	write_elf("file", ELFCLASS32, ELFDATA2MSB, 5);
	OP_AUTO_BUFFER struct op_buffer file = test_read_file("file");
	for (size_t size = 0; size < file.size; size++) {
		OP_AUTO_ELF struct op_elf elf = { 0 };
		ck_assert(op_elf_open(&elf,
				      op_extent_of_memory(file.bytes, size),
				      &err) < 0 ||
			  op_elf_load_sections(&elf, &err) < 0);
	}
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests, this_program_reads_alike);
	tcase_add_test(tests, each_class_and_byte_order_reads_alike);
	tcase_add_test(tests, more_sections_than_the_header_counts);
	tcase_add_test(tests, a_cut_file_is_refused);
}
