/*
 * libxml2's writer, made safe for any bytes and fast enough for a million
 * counts. A failure is remembered: write everything, then check once.
 */
#ifndef PP_XML_WRITER_H
#define PP_XML_WRITER_H

#include "libop/error.h"

#include <stdio.h>

struct pp_xml;

/** Start a document on @out. NULL when memory runs out. */
struct pp_xml *pp_xml_begin(FILE *out);

/** End the document and free @xml. The caller checks the stream for errors. */
OP_MUST_CHECK int pp_xml_finish(struct pp_xml *xml, struct op_error *err);

void pp_xml_open(struct pp_xml *xml, const char *element);

/**
 * Open an element that holds no pp_xml_text(), at any depth. With nothing to
 * escape, these reach libxml2 in batches, at a tenth of its cost for each.
 */
void pp_xml_open_numeric(struct pp_xml *xml, const char *element);

void pp_xml_close(struct pp_xml *xml, const char *element);

/** Start a line, between elements. */
void pp_xml_newline(struct pp_xml *xml);

/* Attributes of the element that was just opened. */

/** A byte that XML cannot hold becomes "\xNN". NULL writes nothing. */
void pp_xml_text(struct pp_xml *xml, const char *name, const char *value);
/** An xs:NCName, with "_" for each character that may not be in one. */
void pp_xml_token(struct pp_xml *xml, const char *name, const char *value);
/** "true", or nothing. */
void pp_xml_flag(struct pp_xml *xml, const char *name, bool value);
void pp_xml_number(struct pp_xml *xml, const char *name, uint64_t value);
/** A name made of @letter and @value, as "c12". */
void pp_xml_label(struct pp_xml *xml, const char *name, char letter,
		  uint64_t value);
/** 8 or 16 hex digits, which makes an xs:hexBinary. */
void pp_xml_address(struct pp_xml *xml, const char *name, uint64_t value);

/* Content of a numeric element. */
void pp_xml_put_number(struct pp_xml *xml, uint64_t value);
void pp_xml_put_hex(struct pp_xml *xml, const uint8_t *bytes, size_t size);

#endif
