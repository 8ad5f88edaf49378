#include "libpp/format/utf8.h"

#include <libxml/chvalid.h>
#include <libxml/xmlstring.h>
#include <stdio.h>

/* The length of the character at @text, or 0 if XML cannot hold it. */
static int character_size(const unsigned char *text)
{
	static const int lowest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	if (*text < 0x80)
		return xmlIsChar_ch(*text);
	/* libxml2 decodes stray continuation bytes and overlong forms too. */
	int size = (int)strnlen((const char *)text, 4);
	int code = *text >= 0xc0 ? xmlGetUTF8Char(text, &size) : -1;
	return code >= 0 && code >= lowest[size] && xmlIsCharQ(code) ? size : 0;
}

static const unsigned char *skip_characters(const unsigned char *text)
{
	for (int size = 1; size; text += size) {
		while (*text >= ' ' && *text < 0x80)
			text++;
		size = character_size(text);
	}
	return text;
}

const char *pp_as_utf8(const char *text, struct op_buffer *room)
{
	const unsigned char *run = BAD_CAST text, *end = skip_characters(run);
	if (!*end)
		return text;
	room->size = 0;
	for (; *end; run = end + 1, end = skip_characters(run)) {
		char escape[sizeof("\\xNN")];
		op_put_bytes(room, run, end - run);
		op_put_bytes(room, escape,
			     snprintf(escape, sizeof(escape), "\\x%02X", *end));
	}
	op_put_string(room, (const char *)run);
	return room->failed ? NULL : (const char *)room->bytes;
}
