#include "libpp/format/xml_writer.h"

#include "libpp/format/text.h"
#include "libpp/format/utf8.h"

#include <ctype.h>
#include <libxml/xmlwriter.h>
#include <stdlib.h>
#include <string.h>

#define BATCH_SIZE 3900 /* libxml2 takes its input in pieces of 4,000 */
#define MAX_TAG_PART 64 /* markup with one of our names and one number */

struct pp_xml {
	xmlTextWriterPtr writer;
	bool failed;
	struct op_buffer text; /* of the attribute that is being written */

	/* Numeric elements that the writer has yet to see. */
	unsigned depth;
	bool in_tag;
	size_t size;
	char batch[BATCH_SIZE];
};

static void check(struct pp_xml *xml, int result)
{
	xml->failed |= result < 0;
}

/* Never fails, as libxml2 would print that; the stream keeps its own error. */
static int write_out(void *out, const char *bytes, int size)
{
	fwrite_unlocked(bytes, 1, size, out);
	return size;
}

struct pp_xml *pp_xml_begin(FILE *out)
{
	struct pp_xml *xml = calloc(1, sizeof(*xml));
	xmlOutputBufferPtr sink =
		xml ? xmlOutputBufferCreateIO(write_out, NULL, out, NULL)
		    : NULL;
	if (!sink || !(xml->writer = xmlNewTextWriter(sink))) {
		xmlOutputBufferClose(sink);
		free(xml);
		return NULL;
	}
	/* UTF-8 is the default; naming it would start a converter. */
	check(xml, xmlTextWriterStartDocument(xml->writer, NULL, NULL, NULL));
	return xml;
}

static void flush_batch(struct pp_xml *xml)
{
	if (xml->size)
		check(xml,
		      xmlTextWriterWriteRawLen(xml->writer, BAD_CAST xml->batch,
					       (int)xml->size));
	xml->size = 0;
}

int pp_xml_finish(struct pp_xml *xml, struct op_error *err)
{
	flush_batch(xml);
	check(xml, xmlTextWriterEndDocument(xml->writer));
	xmlFreeTextWriter(xml->writer);
	bool failed = xml->failed;
	op_buffer_free(&xml->text);
	free(xml);
	return failed ? op_out_of_memory(err) : 0;
}

/* Add the three to the batch. They are ours, and short. */
static inline void put(struct pp_xml *xml, const char *before,
		       const char *middle, const char *after)
{
	if (xml->size > BATCH_SIZE - MAX_TAG_PART)
		flush_batch(xml);
	char *end = xml->batch + xml->size;
	while (*before)
		*end++ = *before++;
	while (*middle)
		*end++ = *middle++;
	while (*after)
		*end++ = *after++;
	xml->size = end - xml->batch;
}

static const char *end_of_tag(struct pp_xml *xml)
{
	const char *text = xml->in_tag ? ">" : "";
	xml->in_tag = false;
	return text;
}

void pp_xml_open(struct pp_xml *xml, const char *element)
{
	flush_batch(xml);
	check(xml, xmlTextWriterStartElement(xml->writer, BAD_CAST element));
}

void pp_xml_open_numeric(struct pp_xml *xml, const char *element)
{
	put(xml, end_of_tag(xml), "<", element);
	xml->in_tag = true;
	xml->depth++;
}

void pp_xml_close(struct pp_xml *xml, const char *element)
{
	if (xml->depth) {
		xml->depth--;
		put(xml, xml->in_tag ? "></" : "</", element, ">");
		xml->in_tag = false;
		return;
	}
	flush_batch(xml);
	check(xml, xmlTextWriterEndElement(xml->writer));
}

void pp_xml_newline(struct pp_xml *xml)
{
	put(xml, end_of_tag(xml), "\n", "");
}

static void put_attribute(struct pp_xml *xml, const char *name,
			  const char *value)
{
	if (xml->depth) {
		put(xml, " ", name, "=\"");
		put(xml, "", value, "\"");
	} else {
		check(xml, xmlTextWriterWriteAttribute(
				   xml->writer, BAD_CAST name, BAD_CAST value));
	}
}

static void put_collected(struct pp_xml *xml, const char *name)
{
	op_put_string(&xml->text, "");
	if (xml->text.failed)
		xml->failed = true;
	else
		put_attribute(xml, name, (const char *)xml->text.bytes);
	xml->text.size = 0;
}

void pp_xml_text(struct pp_xml *xml, const char *name, const char *value)
{
	const char *text = value ? pp_as_utf8(value, &xml->text) : NULL;
	xml->failed |= value && !text;
	if (text)
		put_attribute(xml, name, text);
	xml->text.size = 0;
}

void pp_xml_token(struct pp_xml *xml, const char *name, const char *value)
{
	const unsigned char *next = BAD_CAST value;
	op_put_bytes(&xml->text, "_", !isalpha(*next) && *next != '_');
	for (; *next; next++)
		op_put_number(
			&xml->text,
			isalnum(*next) || strchr(".-", *next) ? *next : '_', 1);
	put_collected(xml, name);
}

void pp_xml_flag(struct pp_xml *xml, const char *name, bool value)
{
	if (value)
		put_attribute(xml, name, "true");
}

void pp_xml_number(struct pp_xml *xml, const char *name, uint64_t value)
{
	char text[PP_NUMBER_SIZE];
	put_attribute(xml, name, pp_format_number(text, value));
}

void pp_xml_label(struct pp_xml *xml, const char *name, char letter,
		  uint64_t value)
{
	char text[PP_NUMBER_SIZE];
	char *start = pp_format_number(text, value) - 1;
	*start = letter;
	put_attribute(xml, name, start);
}

void pp_xml_address(struct pp_xml *xml, const char *name, uint64_t value)
{
	char text[PP_NUMBER_SIZE] = "";
	for (int i = value > UINT32_MAX ? 16 : 8; i--; value >>= 4)
		text[i] = "0123456789abcdef"[value & 15];
	put_attribute(xml, name, text);
}

void pp_xml_put_number(struct pp_xml *xml, uint64_t value)
{
	char text[PP_NUMBER_SIZE];
	put(xml, end_of_tag(xml), pp_format_number(text, value), "");
}

void pp_xml_put_hex(struct pp_xml *xml, const uint8_t *bytes, size_t size)
{
	static const char digits[] = "0123456789ABCDEF";
	while (size) {
		put(xml, end_of_tag(xml), "", "");
		size_t count = OP_MIN(size, (BATCH_SIZE - xml->size) / 2);
		char *end = xml->batch + xml->size;
		for (size_t i = 0; i < count; i++) {
			uint8_t byte = bytes[i];
			end[2 * i] = digits[byte >> 4];
			end[2 * i + 1] = digits[byte & 15];
		}
		xml->size += 2 * count;
		bytes += count;
		size -= count;
	}
}
