#include "libpp/symbols/go.h"

#include "libop/cleanup.h"
#include "libpp/symbols/binary.h"

#define MAGIC_1_16 0xfffffffa
#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define MAX_SECTION_SIZE (UINT64_C(1) << 30)
/* Which word of the runtime's module data is the start of its code. */
#define MODULE_TEXT_WORD 22

bool pp_is_go(const struct op_elf *elf)
{
	return op_elf_section(elf, ".go.buildinfo") ||
	       op_elf_section(elf, ".gopclntab");
}

static bool load(const struct op_elf *elf, const struct op_elf_section *section,
		 struct op_buffer *out)
{
	return section && section->size <= MAX_SECTION_SIZE &&
	       op_elf_load(elf, section->offset, section->size, out);
}

/* Some linkers leave a pointer's value in its relocation alone. */
static uint64_t pointer_at(const struct op_elf *elf, uint64_t address)
{
	OP_AUTO_BUFFER struct op_buffer table = { 0 };
	uint64_t value = pp_word_at(elf, address);
	if (value || !load(elf, pp_section_of_type(elf, SHT_RELA), &table))
		return value;
	for (struct op_cursor in = op_buffer_cursor(&table);
	     op_cursor_left(&in);) {
		uint64_t place = op_read_word(&in, elf->wide);
		op_read_word(&in, elf->wide); /* type and symbol */
		uint64_t addend = op_read_word(&in, elf->wide);
		if (place == address)
			return addend;
	}
	return 0;
}

/* Not that of .text, where a C linker puts other code first. 0 if unknown. */
static uint64_t start_of_code(const struct op_elf *elf, uint64_t header_field)
{
	const struct op_elf_section *module = op_elf_section(elf, ".go.module");
	uint64_t word = elf->wide ? 8 : 4;
	return pointer_at(elf,
			  module ? module->address + MODULE_TEXT_WORD * word
				 : header_field);
}

/* The rest of the table, from the offset that @header has next. */
static struct op_cursor read_part(struct op_cursor *header, bool wide)
{
	struct op_cursor part = *header;
	op_cursor_seek(&part, op_read_word(header, wide));
	return op_read_part(&part, op_cursor_left(&part));
}

/* @in starts at what may be the header, and that lies at @address. */
static bool read_header(struct pp_go_table *table, const struct op_elf *elf,
			struct op_cursor in, uint64_t address)
{
	bool wide = elf->wide;
	uint32_t magic = op_read_u32(&in);
	if ((magic != MAGIC_1_16 && magic != MAGIC_1_18 &&
	     magic != MAGIC_1_20) ||
	    op_read_u16(&in))
		return false;
	table->instruction_size = op_read_u8(&in);
	uint8_t word = op_read_u8(&in);
	table->entry_size = magic == MAGIC_1_16 ? word : 4;
	table->count = op_read_word(&in, wide);
	op_read_word(&in, wide); /* the number of files */
	uint64_t text_field = address + in.position;
	if (magic != MAGIC_1_16)
		op_read_word(&in, wide);
	table->names = read_part(&in, wide);
	table->units = read_part(&in, wide);
	table->files = read_part(&in, wide);
	table->values = read_part(&in, wide);
	table->functions = read_part(&in, wide);
	if (word != (wide ? 8 : 4) || !table->instruction_size ||
	    !table->count ||
	    table->count > table->functions.size / 2 / table->entry_size)
		return false;
	/* The first format has whole addresses. */
	table->text = magic == MAGIC_1_16 ? 0 : start_of_code(elf, text_field);
	if (magic != MAGIC_1_16 && !table->text)
		table->count = 0;
	return true;
}

bool pp_go_table_open(struct pp_go_table *table, const struct op_elf *elf)
{
	/* A C linker merges the second into the third. */
	static const char *const homes[] = { ".gopclntab",
					     ".data.rel.ro.gopclntab",
					     ".data.rel.ro" };
	const struct op_elf_section *section = NULL;
	for (size_t i = 0; !section && i < OP_COUNT_OF(homes); i++)
		section = op_elf_section(elf, homes[i]);
	if (!pp_is_go(elf) || !load(elf, section, &table->bytes))
		return false;
	for (struct op_cursor in = op_buffer_cursor(&table->bytes);
	     op_cursor_left(&in); op_read_word(&in, elf->wide)) {
		struct op_cursor rest = in;
		if (read_header(table, elf,
				op_read_part(&rest, op_cursor_left(&rest)),
				section->address + in.position))
			return table->count != 0;
	}
	return false;
}

void pp_go_table_close(struct pp_go_table *table)
{
	op_buffer_free(&table->bytes);
}

static struct op_cursor at(struct op_cursor part, uint64_t offset)
{
	op_cursor_seek(&part, offset);
	return part;
}

/* The index has two numbers for a function: its start, and its record. */
static uint64_t index_number(const struct pp_go_table *table, uint64_t which)
{
	struct op_cursor in = at(table->functions, which * table->entry_size);
	return op_read_word(&in, table->entry_size == 8);
}

static struct pp_go_series series_at(const struct pp_go_table *table,
				     uint32_t offset, uint64_t start)
{
	struct pp_go_series series = { at(table->values, offset), start, -1 };
	if (!offset)
		op_cursor_fail(&series.in);
	return series;
}

/* Step to the value at @address. False if the function ends before it. */
static bool advance(const struct pp_go_table *table,
		    struct pp_go_series *series, uint64_t address)
{
	while (series->end <= address) {
		uint32_t change = op_read_uleb(&series->in);
		uint32_t length = op_read_uleb(&series->in);
		if (!change || series->in.failed) {
			op_cursor_fail(&series->in);
			return false;
		}
		series->value += change & 1 ? ~(change >> 1) : change >> 1;
		series->end += (uint64_t)length * table->instruction_size;
	}
	return true;
}

static void read_function(const struct pp_go_table *table, uint64_t index,
			  struct pp_go_function *function)
{
	uint64_t start = table->text + index_number(table, 2 * index);
	uint64_t next = table->text + index_number(table, 2 * index + 2);
	struct op_cursor in =
		at(table->functions, index_number(table, 2 * index + 1));
	op_read_bytes(&in, table->entry_size); /* the start again */
	struct op_cursor name = at(table->names, op_read_u32(&in));
	op_read_bytes(&in, 12); /* of arguments, deferred calls and the stack */
	function->start = start;
	function->name = op_read_string(&name);
	function->file = series_at(table, op_read_u32(&in), start);
	function->line = series_at(table, op_read_u32(&in), start);
	op_read_u32(&in); /* the number of other series */
	function->first_file = op_read_u32(&in);

	/* Padding or C code may lie before the next. */
	struct pp_go_series all = function->line;
	advance(table, &all, next);
	function->end =
		in.failed || !*function->name ? start : OP_MIN(all.end, next);
}

bool pp_go_function_at(const struct pp_go_table *table, uint64_t address,
		       struct pp_go_function *function)
{
	if (address < function->start || address >= function->end) {
		uint64_t low = 0;
		for (uint64_t high = table->count; high - low > 1;) {
			uint64_t middle = low + (high - low) / 2;
			if (table->text + index_number(table, 2 * middle) <=
			    address)
				low = middle;
			else
				high = middle;
		}
		read_function(table, low, function);
	}
	return address >= function->start && address < function->end;
}

struct pp_source pp_go_source(const struct pp_go_table *table,
			      struct pp_go_function *function, uint64_t address)
{
	if (!advance(table, &function->file, address) ||
	    !advance(table, &function->line, address) ||
	    function->file.value > INT32_MAX ||
	    function->line.value > INT32_MAX)
		return (struct pp_source){ 0 };
	uint64_t index = (uint64_t)function->first_file + function->file.value;
	struct op_cursor unit = at(table->units, 4 * index);
	struct op_cursor name = at(table->files, op_read_u32(&unit));
	const char *file = op_read_string(&name);
	if (unit.failed || !*file)
		return (struct pp_source){ 0 };
	return (struct pp_source){ file, function->line.value };
}
