/* `opreport -X`, as doc/opreport.xsd describes it. */
#include "libop/cleanup.h"
#include "libpp/format/xml_heading.h"
#include "libpp/symbols/binary.h"

/* In hex, a larger function would pass the limit of libxml2's parser. */
#define MAX_CODE_SIZE (UINT64_C(4) << 20)

struct document {
	struct pp_xml *xml;
	const struct pp_profile *profile;
	const struct pp_style *style;
	const struct pp_outline *outline;
};

static void put_count(const struct document *document, uint32_t class,
		      uint64_t count)
{
	pp_xml_open_numeric(document->xml, "count");
	if (document->outline->classes.count > 1)
		pp_xml_label(document->xml, "class", 'c', class);
	pp_xml_put_number(document->xml, count);
	pp_xml_close(document->xml, "count");
}

static void put_counts(const struct document *document, struct pp_counts counts)
{
	OP_EACH(cell, &counts)
		if (cell->tally.count)
			put_count(document, cell->class, cell->tally.count);
}

/* For the elements that the schema does not allow without one. */
static void put_some_count(const struct document *document,
			   struct pp_counts counts)
{
	if (pp_counts_total(counts).count)
		put_counts(document, counts);
	else
		put_count(document, counts.items[0].class, 0);
}

static void open_image(const struct document *document, const char *element,
		       uint32_t image)
{
	const struct pp_profile *profile = document->profile;
	const struct op_image *record =
		&profile->dataset.images.items[image].record;
	pp_xml_newline(document->xml);
	pp_xml_open(document->xml, element);
	pp_xml_text(document->xml, "name",
		    record->kind == OP_IMAGE_ANONYMOUS
			    ? profile->image_names[image].full
			    : pp_image_title(
				      &profile->dataset.images.items[image]));
}

/* The schema wants all of a list in modules, or none of it. */
static void put_call(const struct document *document, uint32_t function,
		     struct pp_counts counts, bool is_self, bool in_module)
{
	struct pp_xml *xml = document->xml;
	if (in_module)
		open_image(
			document, "module",
			pp_function_symbol(document->profile, function)->image);
	pp_xml_open_numeric(xml, "symbol");
	pp_xml_number(xml, "idref",
		      document->outline->symbol_of_function[function]);
	pp_xml_flag(xml, "self", is_self);
	put_counts(document, counts);
	pp_xml_close(xml, "symbol");
	if (in_module)
		pp_xml_close(xml, "module");
}

static void put_calls(const struct document *document,
		      const struct pp_sum *symbol, uint32_t function,
		      bool in_module)
{
	const struct pp_outline *outline = document->outline;
	struct pp_sum_range calls =
		pp_sums_of(&outline->callers, symbol->minor);
	pp_xml_open(document->xml, "callers");
	for (size_t i = calls.count; i--;)
		put_call(document, calls.items[i].minor, calls.items[i].counts,
			 false, in_module);
	pp_xml_close(document->xml, "callers");

	calls = pp_sums_of(&outline->callees, symbol->minor);
	pp_xml_open(document->xml, "callees");
	OP_EACH(call, &calls)
		put_call(document, call->minor, call->counts, false, in_module);
	put_call(document, function, symbol->counts, true, in_module);
	pp_xml_close(document->xml, "callees");
}

static void put_symbols(const struct document *document, uint32_t module,
			bool in_module)
{
	const struct pp_outline *outline = document->outline;
	struct pp_xml *xml = document->xml;
	struct pp_sum_range symbols = pp_sums_of(&outline->children, module);
	OP_EACH(symbol, &symbols) {
		const struct pp_outline_node *node =
			pp_outline_node(outline, symbol->minor);
		uint32_t function = node->key.subject;
		pp_xml_newline(xml);
		if (document->style->call_graph)
			pp_xml_open(xml, "symbol");
		else
			pp_xml_open_numeric(xml, "symbol");
		pp_xml_number(xml, "idref",
			      outline->symbol_of_function[function]);
		if (node->detail_count) {
			pp_xml_number(xml, "detaillo", node->first_detail);
			pp_xml_number(xml, "detailhi",
				      node->first_detail + node->detail_count -
					      1);
		}
		if (document->style->call_graph)
			put_calls(document, symbol, function, in_module);
		put_counts(document, symbol->counts);
		pp_xml_close(xml, "symbol");
	}
}

/* The code of the image @own, if any, is written without an element. */
static void put_modules(const struct document *document, uint32_t parent,
			uint32_t own)
{
	const struct pp_outline *outline = document->outline;
	struct pp_sum_range modules = pp_sums_of(&outline->children, parent);
	OP_EACH(module, &modules) {
		uint32_t image =
			pp_outline_node(outline, module->minor)->key.subject;
		if (image != own)
			open_image(document, "module", image);
		put_counts(document, module->counts);
		put_symbols(document, module->minor, image != own);
		if (image != own)
			pp_xml_close(document->xml, "module");
	}
}

static void put_task(struct pp_xml *xml, const char *name, uint32_t task)
{
	if (task == OP_NONE)
		pp_xml_text(xml, name, "-1");
	else
		pp_xml_number(xml, name, task);
}

static void put_threads(const struct document *document, uint32_t process)
{
	const struct pp_outline *outline = document->outline;
	struct pp_sum_range threads = pp_sums_of(&outline->children, process);
	/* As in OProfile, a process repeats its threads' counts. */
	OP_EACH(thread, &threads)
		put_some_count(document, thread->counts);
	OP_EACH(thread, &threads) {
		pp_xml_newline(document->xml);
		pp_xml_open(document->xml, "thread");
		put_task(document->xml, "tid",
			 pp_outline_node(outline, thread->minor)->key.task);
		put_some_count(document, thread->counts);
		put_modules(document, thread->minor, OP_NONE);
		pp_xml_close(document->xml, "thread");
	}
}

static void put_programs(const struct document *document)
{
	const struct pp_outline *outline = document->outline;
	struct pp_sum_range programs =
		pp_sums_of(&outline->children, PP_OUTLINE_ROOT);
	OP_EACH(program, &programs) {
		const struct pp_outline_key *key =
			&pp_outline_node(outline, program->minor)->key;
		bool is_process = key->kind == PP_OUTLINE_PROCESS;
		const char *element = is_process ? "process" : "binary";
		open_image(document, element, key->subject);
		if (is_process) {
			put_task(document->xml, "pid", key->task);
			put_threads(document, program->minor);
		} else {
			put_modules(document, program->minor, key->subject);
		}
		pp_xml_close(document->xml, element);
	}
}

static const struct pp_symbol *symbol_at(const struct document *document,
					 size_t id)
{
	return pp_function_symbol(
		document->profile,
		document->outline->symbols.items[id].function);
}

static void put_symbol_data(const struct document *document, size_t id,
			    const struct pp_symbol *symbol)
{
	struct pp_xml *xml = document->xml;
	pp_xml_newline(xml);
	pp_xml_open(xml, "symboldata");
	pp_xml_number(xml, "id", id);
	pp_xml_text(xml, "name", pp_symbol_name(symbol));
	if (document->style->debug_info && symbol->source.file) {
		pp_xml_text(xml, "file", symbol->source.file);
		pp_xml_number(xml, "line", symbol->source.line);
	}
	pp_xml_address(xml, "startingaddr", symbol->address);
	pp_xml_close(xml, "symboldata");
}

static void put_symbol_table(const struct document *document)
{
	pp_xml_newline(document->xml);
	pp_xml_open(document->xml, "symboltable");
	for (size_t id = 0; id < document->outline->symbols.count; id++)
		put_symbol_data(document, id, symbol_at(document, id));
	if (!document->outline->symbols.count)
		put_symbol_data(document, 0, &(struct pp_symbol){ 0 });
	pp_xml_close(document->xml, "symboltable");
}

static void put_detail(const struct document *document, size_t id,
		       const struct pp_outline_detail *detail,
		       struct pp_source source, const char *symbol_file)
{
	struct pp_xml *xml = document->xml;
	bool elsewhere = source.file && source.file != symbol_file;
	pp_xml_newline(xml);
	if (elsewhere)
		pp_xml_open(xml, "detaildata");
	else
		pp_xml_open_numeric(xml, "detaildata");
	pp_xml_number(xml, "id", id);
	pp_xml_address(xml, "vmaoffset", detail->address);
	if (elsewhere)
		pp_xml_text(xml, "file", source.file);
	if (source.file)
		pp_xml_number(xml, "line", source.line);
	put_count(document, detail->class, detail->count);
	pp_xml_close(xml, "detaildata");
}

static void put_details(const struct document *document, size_t id)
{
	const struct pp_outline *outline = document->outline;
	const struct pp_outline_symbol *listed = &outline->symbols.items[id];
	const struct pp_symbol *symbol = symbol_at(document, id);
	pp_xml_newline(document->xml);
	pp_xml_open(document->xml, "symboldetails");
	pp_xml_number(document->xml, "id", id);
	for (size_t i = 0; i < listed->detail_count; i++) {
		const struct pp_outline_detail *detail =
			&outline->details.items[listed->first_detail + i];
		put_detail(document, i, detail,
			   pp_place_at(document->profile, detail->location)
				   ->source,
			   symbol->source.file);
	}
	/* Eclipse wants details for every symbol, and the schema one in each.
	 */
	if (!listed->detail_count)
		put_detail(document, 0,
			   &(struct pp_outline_detail){
				   .address = symbol->address },
			   symbol->source, symbol->source.file);
	pp_xml_close(document->xml, "symboldetails");
}

static void put_detail_table(const struct document *document)
{
	pp_xml_newline(document->xml);
	pp_xml_open(document->xml, "detailtable");
	for (size_t id = 0; id < document->outline->symbols.count; id++)
		put_details(document, id);
	pp_xml_close(document->xml, "detailtable");
}

static bool load_code(const struct op_image *image, const struct op_elf *elf,
		      const struct pp_symbol *symbol, struct op_buffer *code)
{
	uint64_t offset = symbol->offset;
	if (pp_is_kernel_code(image)) {
		const struct op_elf_section *text =
			op_elf_section(elf, ".text");
		if (!text || text->type == SHT_NOBITS || offset > text->size ||
		    symbol->size > text->size - offset)
			return false;
		offset += text->offset;
	}
	return symbol->size && symbol->size <= MAX_CODE_SIZE &&
	       op_elf_load(elf, offset, symbol->size, code);
}

/* Returns whether the table has begun: it may not be empty. */
static bool put_code_of(const struct document *document, uint32_t image,
			struct pp_sum_range symbols, bool begun)
{
	const struct pp_profile *profile = document->profile;
	const struct op_image *record =
		&profile->dataset.images.items[image].record;
	const char *path = profile->names.binaries[image].path;
	PP_AUTO_ELF_FILE struct pp_elf_file file = { 0 };
	OP_AUTO_BUFFER struct op_buffer code = { 0 };
	struct op_error ignored;
	if (!path || pp_elf_file_open(&file, path, record->embedded_offset,
				      &ignored) < 0)
		return begun;
	OP_EACH(symbol, &symbols) {
		if (!load_code(record, &file.elf,
			       symbol_at(document, symbol->minor), &code))
			continue;
		pp_xml_newline(document->xml);
		if (!begun)
			pp_xml_open(document->xml, "bytestable");
		begun = true;
		pp_xml_open_numeric(document->xml, "bytes");
		pp_xml_number(document->xml, "id", symbol->minor);
		pp_xml_put_hex(document->xml, code.bytes, code.size);
		pp_xml_close(document->xml, "bytes");
	}
	return begun;
}

/* Image by image, in an order that an archive of the session shares. */
static bool put_bytes_table(const struct document *document)
{
	size_t count = document->outline->symbols.count;
	OP_AUTO_TABLE struct op_table images = OP_TABLE(uint32_t, uint32_t);
	PP_AUTO_SUMS struct pp_sums by_image = { 0 };
	for (size_t id = 0; id < count; id++) {
		uint32_t rank = op_table_intern(
			&images, &symbol_at(document, id)->image);
		if (rank == OP_NONE || !pp_sums_add(&by_image, rank, id, 0,
						    (struct op_tally){ 0 }))
			return false;
	}
	if (!pp_sums_finish(&by_image))
		return false;
	bool begun = false;
	for (uint32_t rank = 0; rank < images.count; rank++)
		begun = put_code_of(document,
				    *(uint32_t *)op_table_at(&images, rank),
				    pp_sums_of(&by_image, rank), begun);
	if (begun)
		pp_xml_close(document->xml, "bytestable");
	return true;
}

static bool put_body(const struct document *document)
{
	bool empty = !document->outline->symbols.count;
	/* The schema has no empty profile: it takes a binary and a symbol. */
	if (empty) {
		open_image(document, "binary",
			   document->profile->samples.items[0].owner);
		pp_xml_close(document->xml, "binary");
	}
	put_programs(document);
	put_symbol_table(document);
	if (empty || !document->style->details)
		return true;
	put_detail_table(document);
	return put_bytes_table(document);
}

int pp_write_xml(const struct pp_report *report, struct op_error *err)
{
	PP_AUTO_OUTLINE struct pp_outline outline = { 0 };
	if (pp_outline_build(&outline, report, err) < 0)
		return -1;
	struct document document = { pp_xml_begin(report->out), report->profile,
				     report->style, &outline };
	if (!document.xml)
		return op_out_of_memory(err);
	pp_xml_open(document.xml, "profile");
	bool ok = pp_xml_put_heading(document.xml, report, &outline) &&
		  put_body(&document);
	pp_xml_newline(document.xml);
	if (pp_xml_finish(document.xml, err) < 0)
		return -1;
	return ok ? 0 : op_out_of_memory(err);
}
