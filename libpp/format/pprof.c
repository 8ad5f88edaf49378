/*
 * `--format=pprof`. Concatenated protocol buffers merge, so each record is
 * packed and compressed as a profile of its own, and none is kept in memory.
 */
#include "libop/cleanup.h"
#include "libpp/format/format.h"
#include "libpp/format/pprof.pb-c.h"
#include "libpp/format/text.h"
#include "libpp/format/utf8.h"
#include "libpp/model/tree.h"

#include <inttypes.h>
#include <zlib.h>

/* The application, process, thread and CPU, and the stored labels. */
#define MAX_LABELS (4 + OP_LABEL_KINDS)

struct function_key {
	const char *name, *file;
};

struct export
{
	const struct pp_profile *profile;
	gzFile out;
	bool failed; /* for want of memory */
	struct op_buffer packed, text;
	struct op_pool strings;
	struct op_table functions; /* of struct function_key; ID is index + 1 */
	bool *written;		   /* by location, whose ID is its own + 1 */
	Pprof__Mapping *mappings;  /* by image; those in use have an ID */
	uint64_t *app_samples;	   /* by image */
	uint32_t *columns;	   /* by event: where its two values are */
	OP_ARRAY(int64_t) values;
	OP_ARRAY(uint64_t) stack;
	OP_ARRAY(Pprof__Line) lines;
	OP_ARRAY(Pprof__Line *) line_pointers;
};

static void release(struct export *export)
{
	if (export->out)
		gzclose(export->out);
	op_buffer_free(&export->packed);
	op_buffer_free(&export->text);
	op_pool_free(&export->strings);
	op_table_free(&export->functions);
	free(export->written);
	free(export->mappings);
	free(export->app_samples);
	free(export->columns);
	op_array_free(&export->values);
	op_array_free(&export->stack);
	op_array_free(&export->lines);
	op_array_free(&export->line_pointers);
}

static void put_part(struct export *export, const Pprof__Profile *part)
{
	export->packed.size = 0;
	uint8_t *bytes = op_buffer_extend(
		&export->packed, pprof__profile__get_packed_size(part));
	export->failed |= !bytes;
	if (bytes)
		gzwrite(export->out, bytes, pprof__profile__pack(part, bytes));
}

/* Write a profile that has nothing but one more item of @field. */
#define PUT(export, field, item)                             \
	do {                                                 \
		__typeof__(item) item_ = (item);             \
		Pprof__Profile part_ = PPROF__PROFILE__INIT; \
		part_.n_##field = 1;                         \
		part_.field = &item_;                        \
		put_part(export, &part_);                    \
	} while (0)

static int64_t string(struct export *export, const char *text)
{
	text = pp_as_utf8(text ? text : "", &export->text);
	uint32_t known = export->strings.table.count;
	uint32_t id =
		text ? op_pool_intern(&export->strings, text, strlen(text))
		     : OP_NONE;
	export->failed |= id == OP_NONE;
	if (id == known)
		PUT(export, string_table, (char *)text);
	return id;
}

static uint64_t function_id(struct export *export,
			    struct pp_activation activation,
			    const struct pp_symbol *symbol)
{
	uint32_t known = export->functions.count;
	uint32_t index = op_table_intern(
		&export->functions,
		&(struct function_key){ activation.name,
					activation.source.file });
	export->failed |= index == OP_NONE;
	if (index != known)
		return index + 1;
	Pprof__Function function = PPROF__FUNCTION__INIT;
	function.id = index + 1;
	function.name = string(export, activation.name);
	/* With a name that differs from this one, pprof leaves the name alone.
	 */
	function.system_name = symbol && symbol->raw_name != symbol->name
				       ? string(export, symbol->raw_name)
				       : 0;
	function.filename = string(export, activation.source.file);
	if (symbol && symbol->source.file == activation.source.file)
		function.start_line = symbol->source.line;
	PUT(export, function, &function);
	return function.id;
}

static uint64_t mapping_id(struct export *export, uint32_t image,
			   uint64_t address)
{
	Pprof__Mapping *mapping = &export->mappings[image];
	if (!mapping->id) {
		pprof__mapping__init(mapping);
		mapping->id = image + 1;
		mapping->memory_start = address;
	}
	mapping->memory_start = OP_MIN(mapping->memory_start, address);
	mapping->memory_limit = OP_MAX(mapping->memory_limit, address + 1);
	return mapping->id;
}

static void put_location(struct export *export, Pprof__Location *location)
{
	export->line_pointers.count = 0;
	OP_EACH(line, &export->lines)
		export->failed |= !OP_APPEND(&export->line_pointers, line);
	location->n_line = export->line_pointers.count;
	location->line = export->line_pointers.items;
	PUT(export, location, location);
	export->lines.count = 0;
}

static void add_line(struct export *export, struct pp_activation activation,
		     const struct pp_symbol *symbol)
{
	Pprof__Line line = PPROF__LINE__INIT;
	line.function_id = function_id(export, activation, symbol);
	line.line = activation.source.line;
	export->failed |= !OP_APPEND(&export->lines, line);
}

static uint64_t location_id(struct export *export, uint32_t id)
{
	if (export->written[id])
		return id + 1;
	export->written[id] = true;
	const struct pp_profile *profile = export->profile;
	const struct pp_place *place = pp_place_at(profile, id);
	const struct pp_symbol *symbol =
		&profile->names.symbols.items[place->symbol];
	/* pprof itself shows a location with no line as "[image]". */
	for (uint32_t depth = 0; depth <= place->inline_count; depth++) {
		struct pp_activation activation =
			pp_activation_at(profile, place, depth);
		if (activation.name)
			add_line(export, activation,
				 depth == place->inline_count ? symbol : NULL);
	}
	Pprof__Location location = PPROF__LOCATION__INIT;
	location.id = id + 1;
	location.address = place->address;
	location.mapping_id = mapping_id(export, symbol->image, place->address);
	put_location(export, &location);
	return location.id;
}

static uint64_t truncation_id(struct export *export)
{
	uint32_t id = export->profile->dataset.locations.count;
	if (!export->written[id]) {
		export->written[id] = true;
		Pprof__Location location = PPROF__LOCATION__INIT;
		location.id = id + 1;
		add_line(export, (struct pp_activation){ .name = PP_TRUNCATED },
			 NULL);
		put_location(export, &location);
	}
	return id + 1;
}

struct labels {
	Pprof__Label items[MAX_LABELS];
	Pprof__Label *pointers[MAX_LABELS];
	size_t count;
};

static void add_label(struct export *export, struct labels *labels,
		      const char *key, const char *value)
{
	Pprof__Label *label = labels->pointers[labels->count] =
		&labels->items[labels->count];
	pprof__label__init(label);
	label->key = string(export, key);
	label->str = string(export, value);
	labels->count++;
}

/* As text, since a numeric label of 0 cannot be told from none. */
static void add_id_label(struct export *export, struct labels *labels,
			 const char *key, uint32_t id)
{
	char room[PP_NUMBER_SIZE];
	if (id != OP_NONE)
		add_label(export, labels, key, pp_format_number(room, id));
}

static void label_sample(struct export *export, struct labels *labels,
			 const struct pp_sample *sample)
{
	const struct pp_profile *profile = export->profile;
	const struct pp_context *context =
		pp_context_at(&profile->dataset, sample->row.context);
	const struct pp_class *class = &profile->classes.items[sample->class];
	labels->count = 0;
	add_label(export, labels, "app",
		  profile->image_names[context->who.app].base);
	add_id_label(export, labels, "tgid", class->tgid);
	add_id_label(export, labels, "tid", class->tid);
	add_id_label(export, labels, "cpu", class->cpu);
	for (enum op_label_kind kind = 0; kind < OP_LABEL_KINDS; kind++) {
		const char *label = pp_label_of(&profile->dataset,
						sample->row.context, kind);
		if (*label)
			add_label(export, labels, pp_label_names[kind], label);
	}
}

static void put_sample(struct export *export, const struct pp_sample *sample,
		       struct labels *labels)
{
	const struct pp_profile *profile = export->profile;
	export->stack.count = 0;
	bool room = OP_APPEND(&export->stack,
			      location_id(export, sample->row.location));
	uint32_t id = sample->row.caller;
	for (; room && id >= OP_NODE_FIRST;
	     id = pp_node_at(&profile->dataset, id)->parent)
		room = OP_APPEND(
			&export->stack,
			location_id(
				export,
				pp_node_at(&profile->dataset, id)->location));
	if (room && pp_is_truncated(profile, sample, id))
		room = OP_APPEND(&export->stack, truncation_id(export));
	export->failed |= !room;

	int64_t *values =
		&export->values.items
			 [export->columns[profile->classes.items[sample->class]
						  .event]];
	values[0] = (int64_t)sample->tally.count;
	values[1] = (int64_t)sample->tally.weight;
	Pprof__Sample record = PPROF__SAMPLE__INIT;
	record.n_location_id = export->stack.count;
	record.location_id = export->stack.items;
	record.n_value = export->values.count;
	record.value = export->values.items;
	record.n_label = labels->count;
	record.label = labels->pointers;
	PUT(export, sample, &record);
	values[0] = values[1] = 0;
}

static Pprof__ValueType put_type(struct export *export, const char *name,
				 const char *unit)
{
	Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;
	type.type = string(export, name);
	type.unit = string(export, unit);
	PUT(export, sample_type, &type);
	export->failed |= !OP_PUSH(&export->values);
	return type;
}

/* Two values for each event: its samples, then the time or events in them. */
static void put_heading(struct export *export)
{
	const struct pp_profile *profile = export->profile;
	const struct pp_dataset *dataset = &profile->dataset;
	Pprof__Profile part = PPROF__PROFILE__INIT;
	Pprof__ValueType first = PPROF__VALUE_TYPE__INIT;
	for (uint32_t i = 0; i < profile->classes.count;
	     i += pp_classes_of_event(profile, i)) {
		const struct pp_class *class = &profile->classes.items[i];
		const struct op_event *event =
			&dataset->events.items[class->event];
		char name[PP_TITLE_SIZE], samples[PP_TITLE_SIZE + 8];
		pp_event_title(name, profile, class->event);
		snprintf(samples, sizeof(samples), "%s_samples", name);
		bool is_first = !export->values.count;
		export->columns[class->event] = export->values.count;
		bool waits = event->flags & OP_EVENT_OFF_CPU;
		put_type(export, is_first ? "samples" : samples,
			 waits ? "microseconds" : "count");
		Pprof__ValueType weight = put_type(
			export,
			is_first && !waits && event->flags & OP_EVENT_TIMER
				? "cpu"
				: name,
			pp_event_unit(event));
		if (is_first) {
			first = weight;
			part.period = (int64_t)event->count;
		}
	}
	part.period_type = &first;
	part.default_sample_type = first.type;
	part.time_nanos = (int64_t)dataset->first_time;
	part.duration_nanos =
		(int64_t)(dataset->last_time - dataset->first_time);
	put_part(export, &part);
}

static void put_mapping(struct export *export, uint32_t image)
{
	Pprof__Mapping *mapping = &export->mappings[image];
	const struct op_image *record =
		&export->profile->dataset.images.items[image].record;
	char identity[OP_IDENTITY_TEXT_SIZE];
	if (!mapping->id)
		return;
	mapping->filename = string(
		export,
		pp_image_title(&export->profile->dataset.images.items[image]));
	if (record->identity.kind == OP_IDENTITY_BUILD_ID)
		mapping->build_id = string(
			export, op_identity_text(&record->identity, identity));
	/* All that can be known is here: pprof must not look for binaries. */
	mapping->has_functions = mapping->has_filenames = true;
	mapping->has_line_numbers = mapping->has_inline_frames = true;
	PUT(export, mapping, mapping);
	mapping->id = 0;
}

static void put_profile(struct export *export)
{
	const struct pp_profile *profile = export->profile;
	string(export, "");
	put_heading(export);
	struct labels labels = { .count = 0 };
	uint32_t busiest = 0;
	const struct pp_sample *previous = NULL;
	OP_EACH(sample, &profile->samples) {
		if (export->failed || !pp_is_shown(profile, sample))
			continue;
		if (!previous || previous->row.context != sample->row.context)
			label_sample(export, &labels, sample);
		put_sample(export, sample, &labels);
		previous = sample;
		uint32_t app =
			pp_context_at(&profile->dataset, sample->row.context)
				->who.app;
		export->app_samples[app] += sample->tally.count;
		if (export->app_samples[app] > export->app_samples[busiest])
			busiest = app;
	}
	/* pprof takes the first mapping for the program. */
	put_mapping(export, busiest);
	for (uint32_t image = 0; image < profile->dataset.images.count; image++)
		put_mapping(export, image);
}

int pp_write_pprof(const struct pp_report *report, struct op_error *err)
{
	if (!pp_qualify_spu_names(report->profile))
		return op_out_of_memory(err);
	const struct pp_dataset *dataset = &report->profile->dataset;
	OP_AUTO_CLOSE int fd = dup(fileno(report->out));
	OP_AUTO(release)
	struct export export = {
		.profile = report->profile,

		.out = gzdopen(fd, "w3"), /* a fast level */
		.functions = OP_TABLE(struct function_key, struct function_key),
		.written = calloc(dataset->locations.count + 1, sizeof(bool)),
		.mappings =
			calloc(dataset->images.count, sizeof(Pprof__Mapping)),
		.app_samples = calloc(dataset->images.count, sizeof(uint64_t)),
		.columns = calloc(dataset->events.count, sizeof(uint32_t)),
	};
	if (export.out)
		op_take_fd(&fd);
	if (!export.out || !export.written || !export.mappings ||
	    !export.app_samples || !export.columns)
		return op_out_of_memory(err);
	put_profile(&export);
	if (export.failed)
		return op_out_of_memory(err);
	int state = Z_OK;
	gzerror(export.out, &state);
	if (gzclose(OP_TAKE(export.out)) != Z_OK || state != Z_OK)
		return op_fail(err, errno, "cannot write the output");
	return 0;
}
