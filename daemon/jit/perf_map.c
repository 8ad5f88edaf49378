/* Perf maps: lines of "START SIZE NAME", with hexadecimal numbers and no times.
 */
#include "daemon/jit/listing.h"
#include "libop/text.h"

#include <ctype.h>

#define MAX_LINE_SIZE 65536

static int peek(struct op_cursor in)
{
	return op_read_u8(&in);
}

static bool skip_text(struct op_cursor *in, const char *text)
{
	struct op_cursor ahead = *in;
	const uint8_t *bytes = op_read_bytes(&ahead, strlen(text));
	if (!bytes || memcmp(bytes, text, strlen(text)) != 0)
		return false;
	*in = ahead;
	return true;
}

static void skip_blanks(struct op_cursor *in)
{
	while (isblank(peek(*in)))
		op_read_u8(in);
}

/* A number and the blanks after it. */
static uint64_t read_hex(struct op_cursor *in)
{
	uint64_t value = 0;
	if (!skip_text(in, "0x"))
		skip_text(in, "0X");
	while (isxdigit(peek(*in)) && !(value >> 60)) {
		int digit = tolower(op_read_u8(in));
		value = value << 4 |
			(isdigit(digit) ? digit - '0' : digit - 'a' + 10);
	}
	if (!isblank(peek(*in)))
		op_cursor_fail(in);
	skip_blanks(in);
	return value;
}

/* Lines that say something else are passed over. */
static void parse_line(struct opd_listing *listing, struct op_cursor line,
		       bool is_last)
{
	while (op_cursor_left(&line) && isspace(line.bytes[line.size - 1]))
		line.size--;
	skip_text(&line, OP_BYTE_ORDER_MARK);
	skip_blanks(&line);
	struct opd_load load = {
		.start = read_hex(&line),
		.earliest = is_last ? listing->modified : listing->earliest,
		.latest = listing->latest,
	};
	uint64_t size = read_hex(&line);
	load.size = size <= OPD_MAX_LOAD_SIZE ? size : 0;
	if (!line.failed)
		opd_listing_add(listing, load, line, op_cursor_left(&line));
}

static uint64_t parse(struct opd_listing *listing, struct op_cursor in)
{
	bool ends_file = listing->position + in.size == listing->size;
	while (op_cursor_left(&in) && !listing->trouble) {
		const uint8_t *newline = memchr(in.bytes + in.position, '\n',
						op_cursor_left(&in));
		struct op_cursor line = in;
		line.size =
			newline ? (size_t)(newline - in.bytes) + 1 : in.size;
		if (op_cursor_left(&line) > MAX_LINE_SIZE)
			listing->trouble = "it has a line of over 64 KiB";
		else if (!newline && !(ends_file && listing->complete))
			break;
		else
			parse_line(listing, line,
				   ends_file && line.size == in.size);
		in.position = line.size;
	}
	return in.position;
}

const struct opd_listing_format opd_perf_map = { .parse = parse };
