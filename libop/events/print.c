/* The catalogue in the two layouts of OProfile's `ophelp`. */
#include "libop/events/catalogue.h"

#include "libop/pool.h"

#include <inttypes.h>
#include <string.h>

struct listing {
	FILE *out;
	bool xml;
	struct op_pool names;
	uint32_t count;
};

static void put_text(FILE *out, const struct op_event_type *type)
{
	fprintf(out, "%s: (counter: all)\n\t%s (min count: %" PRIu64 ")\n",
		type->name, type->description, type->min_count);
	if (type->mask_count)
		fprintf(out,
			"\tUnit masks (default 0x%" PRIx64 ")\n\t----------\n",
			op_event_default_mask(type));
	for (size_t i = 0; i < type->mask_count; i++)
		fprintf(out, "\t0x%02" PRIx64 ": (name=%s) %s\n",
			type->masks[i].value, type->masks[i].name,
			type->masks[i].description);
}

static void put_attribute(FILE *out, const char *name, const char *text)
{
	fprintf(out, " %s=\"", name);
	for (; *text; text++) {
		unsigned char byte = *text;
		if (strchr("<>&\"", byte))
			fprintf(out, "&#%d;", byte);
		else
			fputc(byte < ' ' || byte > '~' ? ' ' : byte, out);
	}
	fputc('"', out);
}

/* Eclipse reads masks as Java's int, and gives up on the list at a wider one.
 */
static bool fits_eclipse(uint64_t mask)
{
	return mask <= INT32_MAX;
}

static void put_xml_masks(FILE *out, const struct op_event_type *type)
{
	size_t count = 0;
	bool bits = type->masks_combine;
	for (size_t i = 0; i < type->mask_count; i++) {
		uint64_t value = type->masks[i].value;
		count += fits_eclipse(value);
		bits &= value && !(value & (value - 1));
	}
	if (!count)
		return;
	uint64_t usual = op_event_default_mask(type);
	fprintf(out, "<unit_masks default=\"%" PRIu64 "\" category=\"%s\">\n",
		fits_eclipse(usual) ? usual : 0,
		count == 1 ? "mandatory"
		: bits	   ? "bitmask"
			   : "exclusive");
	for (size_t i = 0; i < type->mask_count; i++) {
		if (!fits_eclipse(type->masks[i].value))
			continue;
		fprintf(out, "<unit_mask mask=\"%" PRIu64 "\"",
			type->masks[i].value);
		put_attribute(out, "name", type->masks[i].name);
		put_attribute(out, "desc", type->masks[i].description);
		fputs("/>\n", out);
	}
	fputs("</unit_masks>\n", out);
}

static void put_xml(FILE *out, const struct op_event_type *type)
{
	fputs("<event", out);
	put_attribute(out, "event_name", type->name);
	put_attribute(out, "desc", type->description);
	fprintf(out, " counter_mask=\"%d\" min_count=\"%" PRIu64 "\">\n",
		(1 << OP_MAX_EVENTS) - 1, type->min_count);
	put_xml_masks(out, type);
	fputs("</event>\n", out);
}

static bool put_once(void *context, const struct op_event_type *type)
{
	struct listing *listing = context;
	uint32_t id =
		op_pool_intern(&listing->names, type->name, strlen(type->name));
	if (id == listing->count) {
		listing->count++;
		(listing->xml ? put_xml : put_text)(listing->out, type);
	}
	return id == OP_NONE;
}

int op_events_print(FILE *out, const char *cpu_type, bool xml,
		    struct op_error *err)
{
	const struct op_cpu_type *cpu = op_cpu_type_find(cpu_type, err);
	if (!cpu)
		return -1;
	fprintf(out,
		xml ? "<help_events schemaversion=\"2.0\">\n"
		      "<header title=\"%s\"/>\n"
		    : "oprofile: available events for CPU type \"%s\"\n\n",
		cpu->title);
	struct listing listing = { .out = out, .xml = xml };
	bool failed = op_events_each(
		cpu_type, &(struct op_event_walk){ put_once, &listing });
	op_pool_free(&listing.names);
	if (xml)
		fputs("</help_events>\n", out);
	return failed ? op_out_of_memory(err) : 0;
}
