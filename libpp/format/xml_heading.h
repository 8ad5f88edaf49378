/* What an XML report says of the machine, the options and the events. */
#ifndef PP_XML_HEADING_H
#define PP_XML_HEADING_H

#include "libpp/format/xml_outline.h"
#include "libpp/format/xml_writer.h"

/**
 * Write the attributes of the root, which was just opened, and its children
 * up to `classes`. False when memory runs out.
 */
OP_MUST_CHECK bool pp_xml_put_heading(struct pp_xml *xml,
				      const struct pp_report *report,
				      const struct pp_outline *outline);

#endif
