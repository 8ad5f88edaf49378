#include "libpp/symbols/code/objdump_output.h"

#include "libpp/symbols/code/decoder.h"

#include <ctype.h>

#define MAX_REMARKS_SIZE 65536
#define FORMAT_MARK ":     file format "

/* A line that was kept. Its strings are positions in `texts`. */
struct pp_objdump_line {
	uint64_t address;
	size_t text, remarks;
};

static bool is_wanted(struct pp_objdump_output *output, uint64_t address)
{
	const struct pp_disassembly *binary = output->binary;
	for (; output->ranges_begun < binary->ranges.count;
	     output->ranges_begun++) {
		const struct pp_code_range *range =
			&binary->ranges.items[output->ranges_begun];
		if (range->address > address)
			break;
		output->wanted_end = OP_MAX(output->wanted_end,
					    range->address + range->size);
	}
	return address < output->wanted_end;
}

static void take_instruction(struct pp_objdump_output *output, uint64_t address,
			     const char *text)
{
	if (!is_wanted(output, address))
		return;
	struct pp_objdump_line line = { .address = address,
					.text = output->texts.size };
	op_put_string(&output->texts, text);
	line.remarks = output->texts.size;
	op_put_bytes(&output->texts, output->remarks.bytes,
		     output->remarks.size);
	op_put_string(&output->texts, "");
	output->texts.failed |= !OP_APPEND(&output->lines, line);
}

void pp_objdump_take_line(struct pp_objdump_output *output, const char *line)
{
	const char *digits = line + strspn(line, " ");
	char *rest;
	uint64_t address = strtoull(digits, &rest, 16);
	bool numbered = isxdigit((unsigned char)*digits);
	const char *tab = *rest == ':' ? rest + 1 + strspn(rest + 1, " ") : "";
	const char *mark;
	if (numbered && *tab == '\t' && address >= output->next &&
	    address < output->stop) {
		take_instruction(output, address, tab + 1);
		output->next = address + 1;
		output->remarks.size = 0;
	} else if (numbered && op_starts_with(rest, " <") &&
		   op_ends_with(rest, ":")) {
		output->remarks.size = 0;
	} else if (!output->format && (mark = strstr(line, FORMAT_MARK))) {
		output->format = strdup(mark + strlen(FORMAT_MARK));
	} else if (output->remarks.size < MAX_REMARKS_SIZE) {
		op_put_bytes(&output->remarks, line, strlen(line));
		op_put_bytes(&output->remarks, "\n", 1);
	}
}

static void put_range(const struct pp_objdump_output *output, uint32_t index,
		      struct op_buffer *reply)
{
	const struct pp_code_range *range =
		&output->binary->ranges.items[index];
	const char *texts = (const char *)output->texts.bytes;
	const struct pp_objdump_line *line =
		OP_FIND_FLOOR(&output->lines, range->address);
	line = line ? line + (line->address < range->address)
		    : output->lines.items;
	for (; line < output->lines.items + output->lines.count &&
	       line->address - range->address < range->size;
	     line++)
		pp_put_decoded(reply,
			       (struct pp_decoded){ line->address, index,
						    texts + line->text,
						    texts + line->remarks });
}

void pp_objdump_put_reply(const struct pp_objdump_output *output,
			  struct op_buffer *reply)
{
	op_put_string(reply, output->format ? output->format : "unknown");
	reply->failed |= output->texts.failed;
	for (size_t i = 0; output->lines.count && !reply->failed &&
			   i < output->binary->ranges.count;
	     i++)
		put_range(output, i, reply);
}

void pp_objdump_output_free(struct pp_objdump_output *output)
{
	free(output->format);
	op_array_free(&output->lines);
	op_buffer_free(&output->texts);
	op_buffer_free(&output->remarks);
}
