/* `--format=json`: the model as tables that refer to each other by index. */
#include "libop/cleanup.h"
#include "libpp/format/format.h"
#include "libpp/format/json_writer.h"
#include "libpp/format/text.h"

#define SCHEMA_VERSION 1

/* Gives the records of a dataset's table new indexes, in order of first use. */
struct renumbering {
	uint32_t *indexes;	/* by ID: the index plus one */
	OP_ARRAY(uint32_t) ids; /* by index */
};

struct document {
	const struct pp_profile *profile;
	struct pp_json json;
	/* Only what is selected is written: an export may be sent to others. */
	struct renumbering images, contexts, symbols, locations, nodes;
	struct op_table files; /* of pointers to names */
};

static void release(struct document *document)
{
	struct renumbering *all[] = { &document->images, &document->contexts,
				      &document->symbols, &document->locations,
				      &document->nodes };
	for (size_t i = 0; i < OP_COUNT_OF(all); i++) {
		free(all[i]->indexes);
		op_array_free(&all[i]->ids);
	}
	op_table_free(&document->files);
}

static bool prepare(struct renumbering *table, size_t count)
{
	table->indexes = calloc(count + 1, sizeof(uint32_t));
	return table->indexes && OP_RESERVE(&table->ids, count + 1);
}

/* The record is written later, with its table. */
static void put_reference(struct document *document, const char *key,
			  struct renumbering *table, uint32_t id)
{
	if (!table->indexes[id]) {
		table->ids.items[table->ids.count++] = id;
		table->indexes[id] = table->ids.count;
	}
	pp_json_number(&document->json, key, table->indexes[id] - 1);
}

static void put_if_known(struct pp_json *json, const char *key, uint32_t number)
{
	if (number != OP_NONE)
		pp_json_number(json, key, number);
}

static void put_tally(struct pp_json *json, struct op_tally tally)
{
	pp_json_number(json, "count", tally.count);
	pp_json_number(json, "weight", tally.weight);
}

static void put_source(struct document *document, struct pp_source source)
{
	if (!source.file)
		return;
	uint32_t file = op_table_intern(&document->files, &source.file);
	document->json.failed |= file == OP_NONE;
	pp_json_number(&document->json, "file", file);
	pp_json_number(&document->json, "line", source.line);
}

void pp_put_json_recording(struct pp_json *json,
			   const struct pp_dataset *dataset)
{
	pp_json_object(json, "machine");
	pp_json_string(json, "host", dataset->machine.host);
	pp_json_string(json, "architecture", dataset->machine.architecture);
	pp_json_string(json, "kernel", dataset->machine.kernel);
	pp_json_string(json, "cpu", dataset->machine.cpu_name);
	pp_json_end_object(json);
	if (dataset->last_time) {
		pp_json_number(json, "start_ms", dataset->first_time / 1000000);
		pp_json_number(json, "end_ms", dataset->last_time / 1000000);
	}
	const uint64_t *of = dataset->accounts.of;
	pp_json_object(json, "left_out");
	pp_json_number(json, "lost", of[OP_ACCOUNT_LOST]);
	pp_json_number(json, "filtered", of[OP_ACCOUNT_FILTERED]);
	pp_json_number(json, "paused", of[OP_ACCOUNT_PAUSED]);
	pp_json_number(json, "disk_full", of[OP_ACCOUNT_DISK_FULL]);
	pp_json_number(json, "no_memory", of[OP_ACCOUNT_NO_MEMORY]);
	pp_json_number(json, "damaged", dataset->damaged_samples);
	pp_json_number(json, "throttled_ns", of[OP_ACCOUNT_THROTTLED_NS]);
	pp_json_end_object(json);
}

static void put_events(struct pp_json *json, const struct pp_profile *profile)
{
	pp_json_array(json, "events");
	OP_EACH(event, &profile->dataset.events) {
		pp_json_object(json, NULL);
		pp_json_string(json, "name", event->name);
		pp_json_string(json, "description", event->description);
		pp_json_number(json, "period", event->count);
		pp_json_number(json, "frequency", event->frequency);
		pp_json_number(json, "unit_mask", event->unit_mask);
		pp_json_string(json, "unit", pp_event_unit(event));
		struct op_tally total = { 0 };
		OP_EACH(cell, &profile->total)
			if (profile->classes.items[cell->class].event ==
			    event - profile->dataset.events.items)
				op_tally_add(&total, cell->tally);
		put_tally(json, total);
		pp_json_end_object(json);
	}
	pp_json_end_array(json);
}

/* A real node as a reference, or else whether frames are missing there. */
static void put_caller(struct document *document, uint32_t node, bool truncated)
{
	if (node >= OP_NODE_FIRST)
		put_reference(document, "caller", &document->nodes, node);
	else if (truncated)
		pp_json_boolean(&document->json, "truncated", true);
}

static void put_samples(struct document *document)
{
	const struct pp_profile *profile = document->profile;
	struct pp_json *json = &document->json;
	pp_json_array(json, "samples");
	OP_EACH(sample, &profile->samples) {
		if (!pp_is_shown(profile, sample))
			continue;
		pp_json_object(json, NULL);
		put_reference(document, "context", &document->contexts,
			      sample->row.context);
		put_reference(document, "location", &document->locations,
			      sample->row.location);
		put_caller(
			document, sample->row.caller,
			pp_is_truncated(profile, sample, sample->row.caller));
		put_tally(json, sample->tally);
		pp_json_end_object(json);
	}
	pp_json_end_array(json);

	pp_json_array(json, "arcs");
	OP_EACH(arc, &profile->arcs) {
		pp_json_object(json, NULL);
		put_reference(document, "context", &document->contexts,
			      arc->context);
		put_reference(document, "from", &document->locations,
			      arc->caller);
		put_reference(document, "to", &document->locations,
			      arc->callee);
		pp_json_number(json, "count", arc->count);
		pp_json_end_object(json);
	}
	pp_json_end_array(json);
}

static void put_call(struct document *document, uint32_t id)
{
	const struct op_node *node =
		pp_node_at(&document->profile->dataset, id);
	put_reference(document, "location", &document->locations,
		      node->location);
	put_caller(document, node->parent, node->parent == OP_NODE_TRUNCATED);
}

static void put_context(struct document *document, uint32_t id)
{
	const struct pp_profile *profile = document->profile;
	const struct pp_class *class =
		&profile->classes.items[pp_profile_class(profile, id)];
	pp_json_number(&document->json, "event", class->event);
	put_reference(document, "app", &document->images,
		      pp_context_at(&profile->dataset, id)->who.app);
	put_if_known(&document->json, "tgid", class->tgid);
	put_if_known(&document->json, "tid", class->tid);
	put_if_known(&document->json, "cpu", class->cpu);
	for (enum op_label_kind kind = 0; kind < OP_LABEL_KINDS; kind++) {
		const char *label = pp_label_of(&profile->dataset, id, kind);
		if (*label)
			pp_json_string(&document->json, pp_label_names[kind],
				       label);
	}
}

static void put_location(struct document *document, uint32_t id)
{
	const struct pp_profile *profile = document->profile;
	const struct pp_place *place = pp_place_at(profile, id);
	struct pp_json *json = &document->json;
	put_reference(document, "symbol", &document->symbols, place->symbol);
	pp_json_address(json, "address", place->address);
	put_source(
		document,
		pp_activation_at(profile, place, place->inline_count).source);
	if (!place->inline_count)
		return;
	pp_json_array(json, "inlined");
	for (uint32_t depth = place->inline_count; depth--;) {
		struct pp_activation inlined =
			pp_activation_at(profile, place, depth);
		pp_json_object(json, NULL);
		pp_json_string(json, "name", inlined.name);
		put_source(document, inlined.source);
		pp_json_end_object(json);
	}
	pp_json_end_array(json);
}

static void put_symbol(struct document *document, uint32_t id)
{
	const struct pp_symbol *symbol =
		&document->profile->names.symbols.items[id];
	pp_json_string(&document->json, "name", symbol->name);
	if (symbol->raw_name != symbol->name)
		pp_json_string(&document->json, "raw_name", symbol->raw_name);
	put_reference(document, "image", &document->images, symbol->image);
	pp_json_address(&document->json, "address", symbol->address);
	put_source(document, symbol->source);
}

static void put_image(struct document *document, uint32_t id)
{
	const struct pp_image *image =
		&document->profile->dataset.images.items[id];
	char identity[OP_IDENTITY_TEXT_SIZE];
	pp_json_string(&document->json, "name",
		       document->profile->image_names[id].base);
	pp_json_string(&document->json, "path", image->record.path);
	if (image->record.embedded_offset)
		pp_json_number(&document->json, "embedded_offset",
			       image->record.embedded_offset);
	pp_json_boolean(&document->json, "kernel", pp_image_is_kernel(image));
	if (image->record.identity.kind == OP_IDENTITY_BUILD_ID)
		pp_json_string(
			&document->json, "build_id",
			op_identity_text(&image->record.identity, identity));
}

/* Writing a record may add to its own table, or to those that come later. */
static void put_table(struct document *document, const char *key,
		      const struct renumbering *table,
		      void (*put)(struct document *document, uint32_t id))
{
	pp_json_array(&document->json, key);
	for (size_t i = 0; i < table->ids.count; i++) {
		pp_json_object(&document->json, NULL);
		put(document, table->ids.items[i]);
		pp_json_end_object(&document->json);
	}
	pp_json_end_array(&document->json);
}

int pp_write_json(const struct pp_report *report, struct op_error *err)
{
	const struct pp_profile *profile = report->profile;
	const struct pp_dataset *dataset = &profile->dataset;
	OP_AUTO(release)
	struct document document = { .profile = profile,
				     .files = OP_TABLE(const char *,
						       const char *) };
	if (!prepare(&document.images, dataset->images.count) ||
	    !prepare(&document.contexts, dataset->contexts.count) ||
	    !prepare(&document.symbols, profile->names.symbols.count) ||
	    !prepare(&document.locations, dataset->locations.count) ||
	    !prepare(&document.nodes, OP_NODE_FIRST + dataset->nodes.count))
		return op_out_of_memory(err);

	struct pp_json *json = &document.json;
	pp_json_begin(json, report->out);
	pp_json_object(json, NULL);
	pp_json_number(json, "opscope_profile", SCHEMA_VERSION);
	pp_json_string(json, "command", report->command_line);
	pp_put_json_recording(json, dataset);
	put_events(json, profile);
	put_samples(&document);
	put_table(&document, "calls", &document.nodes, put_call);
	put_table(&document, "contexts", &document.contexts, put_context);
	put_table(&document, "locations", &document.locations, put_location);
	put_table(&document, "symbols", &document.symbols, put_symbol);
	put_table(&document, "images", &document.images, put_image);
	pp_json_array(json, "files");
	OP_TABLE_EACH(const char *, file, &document.files)
		pp_json_string(json, NULL, *file);
	pp_json_end_array(json);
	pp_json_end_object(json);
	putc('\n', report->out);
	return pp_json_finish(json, err);
}
