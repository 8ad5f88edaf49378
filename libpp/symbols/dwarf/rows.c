#include "libpp/symbols/dwarf/rows.h"

#include "libpp/symbols/dwarf/sections.h"

#include <dwarf.h>

#define EXTENDED_OPCODE 0

#define FIRST_ROW ((struct pp_line_row){ .file = 1, .line = 1 })

struct header {
	uint8_t instruction_size, line_range, opcode_base;
	int8_t line_base;
	const uint8_t *operand_counts; /* from opcode 1 */
};

/* One sequence on its way from the input to the output. */
struct sequence {
	struct pp_row_filter *filter;
	struct op_buffer *out;

	bool started, discarded;
	struct pp_sequence *listed; /* in the filter, or NULL */
	struct pp_line_row previous;
	size_t next; /* the first address that is not below the previous row */
	bool written;
	struct pp_line_row last_written;
};

static void put_address(struct sequence *sequence, uint64_t address)
{
	uint8_t start[] = { EXTENDED_OPCODE, 1 + PP_ROW_ADDRESS_SIZE,
			    DW_LNE_set_address };
	op_put_bytes(sequence->out, start, sizeof(start));
	op_put_number(sequence->out, address, PP_ROW_ADDRESS_SIZE);
}

static void put_row(struct sequence *sequence, struct pp_line_row row)
{
	struct op_buffer *out = sequence->out;
	uint32_t line = sequence->written ? sequence->last_written.line : 1;
	put_address(sequence, row.address);
	op_put_number(out, DW_LNS_set_file, 1);
	op_put_uleb(out, row.file);
	op_put_number(out, DW_LNS_advance_line, 1);
	op_put_sleb(out, (int64_t)row.line - line);
	op_put_number(out, DW_LNS_copy, 1);
	sequence->last_written = row;
	sequence->written = true;
}

/* The previous row holds the addresses from there up to @end. */
static void keep_previous(struct sequence *sequence, uint64_t end)
{
	struct pp_row_filter *filter = sequence->filter;
	for (; sequence->next < filter->count &&
	       filter->addresses[sequence->next] < end;
	     sequence->next++) {
		if (filter->has_row[sequence->next] || sequence->discarded)
			continue;
		struct pp_line_row row = sequence->previous;
		row.address = filter->addresses[sequence->next];
		put_row(sequence, row);
		filter->has_row[sequence->next] = true;
		sequence->out->failed |=
			!OP_APPEND(&filter->found, sequence->next);
	}
}

static void meet_sequence(struct sequence *sequence, uint64_t start)
{
	struct pp_row_filter *filter = sequence->filter;
	if (filter->sequences_met == filter->sequences->count &&
	    !OP_APPEND(filter->sequences,
		       (struct pp_sequence){ .start = start })) {
		sequence->out->failed = true;
		return;
	}
	sequence->listed = &filter->sequences->items[filter->sequences_met++];
	sequence->discarded |= sequence->listed->dropped;
}

static inline void add_row(struct sequence *sequence, struct pp_line_row row)
{
	const struct pp_row_filter *filter = sequence->filter;
	if (!sequence->started) {
		sequence->started = true;
		sequence->discarded = row.address < filter->lowest_code;
		sequence->next = op_count_below(filter->addresses,
						filter->count, row.address);
		if (filter->sequences)
			meet_sequence(sequence, row.address);
	} else if (sequence->next < filter->count &&
		   filter->addresses[sequence->next] < row.address) {
		keep_previous(sequence, row.address);
	}
	sequence->previous = row;
}

static void end_sequence(struct sequence *sequence)
{
	static const uint8_t end[] = { EXTENDED_OPCODE, 1,
				       DW_LNE_end_sequence };
	if (sequence->written) {
		put_address(sequence, sequence->last_written.address + 1);
		op_put_bytes(sequence->out, end, sizeof(end));
	}
	if (sequence->listed)
		sequence->listed->end = sequence->previous.address;
	sequence->listed = NULL;
	sequence->started = sequence->written = false;
}

static void run_extended(struct op_cursor *in, struct sequence *sequence,
			 struct pp_line_row *row)
{
	struct op_cursor operation = op_read_part(in, op_read_uleb(in));
	uint8_t opcode = op_read_u8(&operation);
	if (opcode == DW_LNE_set_address) {
		row->address = op_read_word(&operation,
					    op_cursor_left(&operation) == 8);
	} else if (opcode == DW_LNE_end_sequence) {
		add_row(sequence, *row);
		end_sequence(sequence);
		*row = FIRST_ROW;
	}
}

static void run_program(struct op_cursor *in, const struct header *header,
			struct sequence *sequence)
{
	const uint64_t step = header->instruction_size;
	const uint8_t range = header->line_range;
	struct pp_line_row row = FIRST_ROW;
	while (op_cursor_left(in)) {
		uint8_t opcode = op_read_u8(in);
		if (opcode >= header->opcode_base) {
			opcode -= header->opcode_base;
			row.address += opcode / range * step;
			row.line += header->line_base + opcode % range;
			add_row(sequence, row);
			continue;
		}
		switch (opcode) {
		case EXTENDED_OPCODE:
			run_extended(in, sequence, &row);
			break;
		case DW_LNS_copy:
			add_row(sequence, row);
			break;
		case DW_LNS_advance_pc:
			row.address += op_read_uleb(in) * step;
			break;
		case DW_LNS_advance_line:
			row.line += (uint32_t)op_read_sleb(in);
			break;
		case DW_LNS_set_file:
			row.file = op_read_uleb(in);
			break;
		case DW_LNS_const_add_pc:
			row.address +=
				(255 - header->opcode_base) / range * step;
			break;
		case DW_LNS_fixed_advance_pc:
			row.address += op_read_u16(in);
			break;
		default:
			for (int i = header->operand_counts[opcode - 1]; i; i--)
				op_read_uleb(in);
		}
	}
	end_sequence(sequence);
}

/* Leaves @in at the first opcode. The tables of files are left to libbfd. */
static bool read_header(struct op_cursor *in, struct header *header)
{
	bool wide;
	pp_read_unit_length(in, &wide);
	uint16_t version = op_read_u16(in);
	if (version >= 5)
		op_read_u16(in); /* sizes of addresses and segments */
	struct op_cursor rest = op_read_part(in, op_read_word(in, wide));
	header->instruction_size = op_read_u8(&rest);
	if (version >= 4)
		op_read_u8(&rest); /* operations per instruction */
	op_read_u8(&rest);	   /* whether rows start as statements */
	header->line_base = (int8_t)op_read_u8(&rest);
	header->line_range = op_read_u8(&rest);
	header->opcode_base = op_read_u8(&rest);
	header->operand_counts = op_read_bytes(&rest, header->opcode_base - 1);
	return !rest.failed && header->line_range &&
	       header->opcode_base > DW_LNS_set_file;
}

bool pp_filter_rows(struct op_cursor program, struct pp_row_filter *filter,
		    struct op_buffer *out)
{
	struct header header;
	if (!read_header(&program, &header))
		return false;
	size_t start = out->size;
	op_put_bytes(out, program.bytes, program.position);
	struct sequence sequence = { .filter = filter, .out = out };
	run_program(&program, &header, &sequence);
	pp_end_unit(out, start);
	return !program.failed;
}

void pp_append_rows(struct op_buffer *out, size_t start,
		    const struct pp_line_row *rows, size_t count)
{
	struct sequence sequence = { .out = out };
	for (size_t i = 0; i < count; i++)
		put_row(&sequence, rows[i]);
	end_sequence(&sequence);
	pp_end_unit(out, start);
}
