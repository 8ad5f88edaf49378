/*
 * Our unwind rows against libdw's, over whole libraries. Both ends of each of
 * libdw's rows are compared; with OP_EXHAUSTIVE=1, every address is. Those rows
 * then check the ones that are worked out from the code alone.
 */
#include "tests/unit/unit.h"

#ifdef HAVE_LIBDW
#include "daemon/unwind/scan.h"
#include "libop/cleanup.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>

static const char *const patterns[] = {
	"/usr/lib/*-linux-gnu/libc.so.6",
	"/usr/lib/*-linux-gnu/libstdc++.so.6",
	"/usr/lib/gcc/*/*/cc1plus",
	"/usr/libexec/gcc/*/*/cc1plus",
	"/usr/lib64/libc.so.6",
	"/usr/lib32/libc.so.6",
	"/usr/aarch64-linux-gnu/lib/libc.so.6",
	"/usr/aarch64-linux-gnu/lib/libstdc++.so.6",
};
static glob_t files;

struct subject {
	const char *path;
	const struct opd_architecture *arch;
	struct op_eh_frame ours;
	Dwarf_CFI *theirs;
	uint64_t rows;
};

static bool same_expression(const struct opd_source *ours, const Dwarf_Op *ops,
			    size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (ops[i].offset >= ours->expression_size ||
		    ours->expression[ops[i].offset] != ops[i].atom)
			return false;
	return count > 0;
}

static bool same_cfa(const struct opd_source *ours, Dwarf_Frame *frame)
{
	Dwarf_Op *ops;
	size_t count;
	if (dwarf_frame_cfa(frame, &ops, &count) != 0 || !count)
		return false;
	if (ours->kind == OPD_IS_EXPRESSION)
		return same_expression(ours, ops, count);
	return ours->kind == OPD_IS_REGISTER && count == 1 &&
	       ops->atom == DW_OP_bregx && ops->number == ours->column &&
	       (int64_t)ops->number2 == ours->offset;
}

static bool same_column(const struct subject *subject,
			const struct opd_source *ours, Dwarf_Frame *frame,
			int column)
{
	Dwarf_Op room[3], *ops;
	size_t count;
	if (dwarf_frame_register(frame, column, room, &ops, &count) != 0)
		return false;
	if (!count) /* libdw fills in columns without a rule from the ABI */
		return ours->kind == OPD_UNCHANGED ||
		       (ours->kind == OPD_UNDEFINED && ops);
	if (ops->atom == DW_OP_regx)
		return ours->kind == OPD_IS_REGISTER &&
		       ours->column == ops->number;
	bool is_value = ops[count - 1].atom == DW_OP_stack_value;
	count -= 1 + is_value; /* and the push of the CFA */
	if (ours->kind == (is_value ? OPD_IS_EXPRESSION : OPD_AT_EXPRESSION))
		return same_expression(ours, ops + 1, count);
	if (ours->kind == OPD_UNCHANGED)
		return column == subject->arch->sp && is_value && !count;
	return ours->kind == (is_value ? OPD_IS_OFFSET : OPD_AT_OFFSET) &&
	       ours->offset == (count ? (int64_t)ops[1].number : 0);
}

/* Check's assertions write to a file even when they hold. */
#define REQUIRE(condition)                                                \
	do {                                                              \
		if (!(condition))                                         \
			ck_abort_msg("%s at %#" PRIx64 ": not %s",        \
				     subject->path, address, #condition); \
	} while (0)

static void compare_row(struct subject *subject, uint64_t address,
			Dwarf_Frame *frame)
{
	struct op_fde fde;
	struct opd_row row;
	bool signal;
	int return_column = dwarf_frame_info(frame, NULL, NULL, &signal);
	REQUIRE(op_eh_frame_find(&subject->ours, address, &fde) ==
		OP_FDE_FOUND);
	REQUIRE(opd_cfi_row(&fde, address, subject->arch, &row));
	REQUIRE((int)fde.cie.return_column == return_column);
	REQUIRE(fde.cie.signal_frame == signal);
	REQUIRE(same_cfa(&row.cfa, frame));
	for (int column = 0; column < subject->arch->column_count; column++)
		REQUIRE(same_column(subject, &row.columns[column], frame,
				    column));
}

/* Returns the address after the row, or gap, that starts at @address. */
static uint64_t compare_from(struct subject *subject, uint64_t address,
			     bool exhaustive)
{
	OP_AUTO_FREE Dwarf_Frame *frame = NULL;
	if (dwarf_cfi_addrframe(subject->theirs, address, &frame) != 0) {
		struct op_fde fde;
		REQUIRE(op_eh_frame_find(&subject->ours, address, &fde) ==
			OP_FDE_ABSENT);
		return address + 1;
	}
	Dwarf_Addr end;
	dwarf_frame_info(frame, NULL, &end, NULL);
	compare_row(subject, address, frame);
	for (uint64_t next = exhaustive ? address + 1
					: OP_MAX(address + 1, end - 1);
	     next < end; next++)
		compare_row(subject, next, frame);
	subject->rows++;
	return end;
}

static struct subject open_subject(const char *path, struct op_elf *elf)
{
	int fd = open(path, O_RDONLY);
	assert_ok(op_elf_open(
		elf, op_extent_of_file(fd, lseek(fd, 0, SEEK_END)), &err));
	assert_ok(op_elf_load_sections(elf, &err));
	return (struct subject){
		.path = path,
		.ours.elf = elf,
		.arch = elf->machine == EM_AARCH64 ? &opd_aarch64
			: elf->machine == EM_386   ? &opd_i386
						   : &opd_x86_64,
	};
}

START_TEST(rows_agree_with_libdw)
{
	OP_AUTO_ELF struct op_elf elf = { 0 };
	struct subject subject = open_subject(files.gl_pathv[_i], &elf);
	elf_version(EV_CURRENT);
	Elf *handle = elf_begin(elf.extent.fd, ELF_C_READ_MMAP, NULL);
	subject.theirs = dwarf_getcfi_elf(handle);
	ck_assert(subject.theirs);

	bool exhaustive = getenv("OP_EXHAUSTIVE");
	OP_EACH(section, &elf.sections)
		for (uint64_t address = section->address;
		     (section->flags & SHF_EXECINSTR) &&
		     address < section->address + section->size;)
			address = compare_from(&subject, address, exhaustive);
	ck_assert_uint_gt(subject.rows, 10000);

	op_eh_frame_close(&subject.ours);
	dwarf_cfi_end(subject.theirs);
	elf_end(handle);
}
END_TEST

struct scan_counts {
	unsigned functions, in_step, scans, compared, different;
};

static void compare_scan(struct subject *subject, const struct op_fde *fde,
			 uint64_t address, uint64_t offset,
			 struct scan_counts *counts)
{
	struct opd_code_reader code = { .arch = subject->arch,
					.extent = &subject->ours.elf->extent };
	struct opd_row scanned, row;
	REQUIRE(opd_cfi_row(fde, address, subject->arch, &row));
	counts->scans++;
	if (opd_scan(&code, offset, false, &scanned) != OPD_SCAN_ROW ||
	    row.cfa.kind != OPD_IS_REGISTER ||
	    row.cfa.column != scanned.cfa.column)
		return;
	counts->compared++;
	counts->different += row.cfa.offset != scanned.cfa.offset;
}

/* Decode the function from start to end, and scan from some instructions. */
static void scan_function(struct subject *subject, const struct op_fde *fde,
			  uint64_t *seed, struct scan_counts *counts)
{
	struct opd_code_reader code = { .arch = subject->arch,
					.extent = &subject->ours.elf->extent };
	uint64_t address = fde->start, start;
	REQUIRE(op_elf_offset_of(subject->ours.elf, address, &start));
	/* What follows a jump, a return or a call can be padding. */
	bool reached = false;
	for (uint64_t offset = start; address < fde->end;) {
		if (reached && test_random(seed) % 16 == 0)
			compare_scan(subject, fde, address, offset, counts);
		enum opd_flow flow = opd_code_decode(&code, &offset).flow;
		reached = flow == OPD_FLOW_BRANCH ||
			  (flow == OPD_FLOW_NEXT &&
			   (reached || address == fde->start));
		if (fde->start + offset - start == address)
			break;
		address = fde->start + offset - start;
	}
	counts->functions++;
	counts->in_step += address == fde->end;
}

/*
 * Some differences remain, mostly behind calls that do not return. A walk also
 * requires that a call precedes the return address that such a row leads to.
 */
START_TEST(scanned_rows_agree_with_the_compilers)
{
	OP_AUTO_ELF struct op_elf elf = { 0 };
	struct subject subject = open_subject(files.gl_pathv[_i], &elf);
	const struct op_elf_section *text = op_elf_section(&elf, ".text");
	struct scan_counts counts = { 0 };
	uint64_t seed = 1;
	for (uint64_t part = 0; part < 400; part++) {
		struct op_fde fde;
		if (op_eh_frame_find(&subject.ours,
				     text->address + text->size / 400 * part,
				     &fde) == OP_FDE_FOUND &&
		    fde.end - fde.start < 4096)
			scan_function(&subject, &fde, &seed, &counts);
	}
	op_eh_frame_close(&subject.ours);
	ck_assert_uint_ge(counts.in_step, counts.functions * 0.95);
	ck_assert_uint_gt(counts.compared, counts.scans / 4);
	/* i386 pushes arguments, which such a call leaves on the stack. */
	ck_assert_uint_le(counts.different,
			  counts.compared / (elf.wide ? 200 : 20));
}
END_TEST

void unit_add_tests(TCase *tests)
{
#if !defined(__x86_64__) && !defined(__i386__) && !defined(__aarch64__)
	unit_skip_all("this architecture has no unwinder");
#endif
	for (size_t i = 0; i < OP_COUNT_OF(patterns); i++)
		glob(patterns[i], i ? GLOB_APPEND : 0, NULL, &files);
	if (!files.gl_pathc)
		unit_skip_all("no libraries were found");
	tcase_add_loop_test(tests, rows_agree_with_libdw, 0, files.gl_pathc);
	tcase_add_loop_test(tests, scanned_rows_agree_with_the_compilers, 0,
			    files.gl_pathc);
}
#else
void unit_add_tests(TCase *tests)
{
	(void)tests;
	unit_skip_all("libdw is not installed");
}
#endif
