/* Annotated assembly, alone or among its source lines. */
#include "libpp/annotate/layout.h"
#include "libpp/format/text.h"

#include <inttypes.h>

/* Lines shown above one that has code, unless they were shown before. */
#define CONTEXT_LINES 5

struct source {
	struct pp_source_text text;
	bool read;
	const struct pp_listing *listing; /* that it was last shown in */
	uint32_t last_shown;		  /* there, the highest line */
};

struct sheet {
	const struct pp_printer *printer;
	const struct pp_assembly *assembly;
	struct source *sources; /* by file */
	struct pp_file_troubles troubles;
};

static void begin_plain_row(const struct pp_printer *printer)
{
	pp_begin_row(printer, PP_NO_COUNTS, PP_NO_COUNTS);
}

/* Symbols may hold any bytes. Tabs and line ends are objdump's own. */
static void put_code_text(FILE *out, const char *text, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		unsigned char letter = text[i];
		bool control =
			(letter < ' ' && letter != '\t') || letter == 0x7f;
		putc_unlocked(control ? '?' : letter, out);
	}
}

static void put_plain_rows(const struct pp_printer *printer, const char *lines)
{
	for (size_t size; *lines; lines += size + (lines[size] != '\0')) {
		size = strcspn(lines, "\n");
		begin_plain_row(printer);
		put_code_text(printer->out, lines, size);
		pp_end_row(printer, false);
	}
}

static void put_position(const struct pp_printer *printer,
			 const struct pp_source_file *file, uint32_t line,
			 const char *remark)
{
	begin_plain_row(printer);
	fputs("/* ", printer->out);
	pp_put_name(printer->out, file->path ? file->path : file->name);
	fprintf(printer->out, ":%" PRIu32 "%s */\n", line, remark);
}

/* A closing brace in the first column ends the function before. */
static uint32_t context_start(const struct source *source, uint32_t line)
{
	uint32_t first = line;
	while (line - first < CONTEXT_LINES && first - 1 > source->last_shown &&
	       *pp_source_line_at(&source->text, first - 1).text != '}')
		first--;
	return first;
}

static void put_source(struct sheet *sheet, const struct pp_listing *listing,
		       const struct pp_instruction *instruction)
{
	const struct pp_printer *printer = sheet->printer;
	const struct pp_source_file *file =
		&sheet->assembly->files.items[instruction->file];
	struct source *source = &sheet->sources[instruction->file];
	uint32_t line = instruction->line;
	if (!source->read) {
		pp_read_source(printer, file, &source->text);
		pp_note_file(&sheet->troubles, file);
		source->read = true;
	}
	if (line > source->text.ends.count) {
		put_position(printer, file, line, "");
		return;
	}
	if (source->listing != listing) {
		source->listing = listing;
		source->last_shown = 0;
		if (file->newer)
			put_position(printer, file, line,
				     ", which is newer than its binary");
	}
	for (uint32_t number = context_start(source, line); number <= line;
	     number++) {
		struct pp_source_line text =
			pp_source_line_at(&source->text, number);
		begin_plain_row(printer);
		fwrite_unlocked(text.text, 1, text.size + text.carriage_return,
				printer->out);
		pp_end_row(printer, false);
	}
	source->last_shown = OP_MAX(source->last_shown, line);
}

/* As objdump: whole groups of four digits, with room for one more. */
static int address_width(const struct pp_listed_image *listed,
			 const struct pp_section *section)
{
	int digits = 0;
	for (uint64_t end = section->address + section->size; end; end /= 16)
		digits++;
	return OP_MIN(digits / 4 * 4 + 4, listed->wide ? 16 : 8);
}

static void put_instruction(const struct pp_printer *printer,
			    const struct pp_listing *listing,
			    const struct pp_instruction *instruction, int width)
{
	put_plain_rows(printer, instruction->remarks);
	bool coloured =
		pp_begin_row(printer, instruction->counts, listing->counts);
	/* Most rows have no samples; printf() would double their cost. */
	char text[] = "                :\t";
	char *end = strchr(text, ':'), *digit = end;
	uint64_t address = instruction->address;
	do
		*--digit = "0123456789abcdef"[address % 16];
	while (address /= 16);
	fputs_unlocked(OP_MIN(digit, end - width), printer->out);
	put_code_text(printer->out, instruction->text,
		      strlen(instruction->text));
	pp_end_row(printer, coloured);
}

static void put_heading(const struct pp_printer *printer,
			const struct pp_listed_image *listed,
			const struct pp_listing *listing)
{
	FILE *out = printer->out;
	const struct pp_profile *profile = printer->profile;
	put_plain_rows(printer, "\n");
	begin_plain_row(printer);
	pp_put_name(out, profile->image_names[listed->image].full);
	fputs(":     file format ", out);
	pp_put_name(out, listed->format);
	pp_end_row(printer, false);
	put_plain_rows(printer, "\n\n");
	begin_plain_row(printer);
	fputs("Disassembly of section ", out);
	pp_put_name(out, listing->section.name);
	fputs(":\n", out);
	put_plain_rows(printer, "\n");

	const char *name =
		pp_function_symbol(profile, listing->function)->raw_name;
	uint64_t address = listing->instructions.items->address;
	fprintf(out, "%0*" PRIx64 " <", listed->wide ? 16 : 8, address);
	pp_put_name(out, name ? name : listing->section.name);
	if (!name)
		fprintf(out, "+0x%" PRIx64, address - listing->section.address);
	fputs(">:", out);
	pp_put_function_total(printer, listing->function, listing->counts);
	putc('\n', out);
}

static void put_listing(struct sheet *sheet,
			const struct pp_listed_image *listed,
			const struct pp_listing *listing)
{
	int width = address_width(listed, &listing->section);
	const struct pp_instruction *sourced = NULL;
	put_heading(sheet->printer, listed, listing);
	OP_EACH(next, &listing->instructions) {
		if (next->file != OP_NONE && next->line &&
		    (!sourced || next->file != sourced->file ||
		     next->line != sourced->line)) {
			put_source(sheet, listing, next);
			sourced = next;
		}
		put_instruction(sheet->printer, listing, next, width);
	}
}

static void put_unlisted(const struct pp_printer *printer,
			 const struct pp_listed_image *listed)
{
	const char *name = printer->profile->image_names[listed->image].full;
	pp_begin_total(printer, "image", name, listed->unlisted);
	pp_put_note(printer, "No instructions for these: %s.", listed->trouble);
	pp_end_total(printer);
	if (listed->failed)
		op_warn(printer->log, "cannot disassemble %s: %s", name,
			listed->trouble);
}

int pp_print_assembly(const struct pp_printer *printer,
		      const struct pp_assembly *assembly, struct op_error *err)
{
	struct sheet sheet = {
		.printer = printer,
		.assembly = assembly,
		.sources = calloc(assembly->files.count + 1,
				  sizeof(struct source)),
	};
	if (!sheet.sources)
		return op_out_of_memory(err);
	pp_put_banner(printer);
	bool first = true;
	OP_EACH(listed, &assembly->images) {
		if (!first && listed->listings.count)
			pp_put_banner(printer);
		first = false;
		OP_EACH(listing, &listed->listings)
			put_listing(&sheet, listed, listing);
		if (listed->unlisted.count)
			put_unlisted(printer, listed);
	}
	pp_warn_of_files(&sheet.troubles, printer->log);
	for (size_t i = 0; i < assembly->files.count; i++)
		pp_source_text_free(&sheet.sources[i].text);
	free(sheet.sources);
	return 0;
}
