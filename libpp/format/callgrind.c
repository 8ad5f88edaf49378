/*
 * `--format=callgrind`: costs by address and line, and calls by call site. A
 * sample counts once for each call on its stack, however often it recurs.
 */
#include "libop/cleanup.h"
#include "libpp/format/format.h"
#include "libpp/format/text.h"

#include <ctype.h>
#include <inttypes.h>

/* A call from one location to a function. Self costs have the callee OP_NONE.
 */
struct site_key {
	uint32_t location, callee;
};

struct site {
	struct site_key key;
	uint32_t function;
	const struct pp_sample *last; /* the sample that counted it last */
};

struct export
{
	struct pp_profile *profile;
	FILE *out;
	struct op_table sites;
	uint32_t *site_of_node; /* by stack node: the call that leads to it, + 1
				 */
	struct pp_sums costs;	/* by function and site */
	/* Objects, files and functions that were given a number, by name. */
	struct op_table names[3];
	bool failed;
};

enum name_kind {
	OBJECT_NAME,
	FILE_NAME,
	FUNCTION_NAME,
};

static void release(struct export *export)
{
	op_table_free(&export->sites);
	free(export->site_of_node);
	pp_sums_free(&export->costs);
	for (size_t i = 0; i < OP_COUNT_OF(export->names); i++)
		op_table_free(&export->names[i]);
}

/* Libraries are merged, so a function does not depend on the context. */
static uint32_t site_of(struct export *export, uint32_t context,
			uint32_t location, uint32_t callee_location)
{
	struct pp_profile *profile = export->profile;
	struct site_key key = { location, OP_NONE };
	if (callee_location != OP_NONE &&
	    (key.callee = pp_profile_function(profile, context,
					      callee_location)) == OP_NONE)
		return OP_NONE;
	uint32_t function = pp_profile_function(profile, context, location);
	uint32_t id = function == OP_NONE
			      ? OP_NONE
			      : op_table_intern(&export->sites, &key);
	if (id != OP_NONE)
		((struct site *)op_table_at(&export->sites, id))->function =
			function;
	return id;
}

static bool count_site(struct export *export, uint32_t id,
		       const struct pp_sample *sample)
{
	if (id == OP_NONE)
		return false;
	struct site *site = op_table_at(&export->sites, id);
	if (site->last == sample)
		return true;
	site->last = sample;
	return pp_sums_add(&export->costs, site->function, id, sample->class,
			   sample->tally);
}

static bool add_sample(struct export *export, const struct pp_sample *sample)
{
	const struct pp_dataset *dataset = &export->profile->dataset;
	uint32_t context = sample->row.context, id = sample->row.caller;
	if (!count_site(export,
			site_of(export, context, sample->row.location, OP_NONE),
			sample))
		return false;
	if (id < OP_NODE_FIRST)
		return true;
	const struct op_node *node = pp_node_at(dataset, id);
	if (!count_site(export,
			site_of(export, context, node->location,
				sample->row.location),
			sample))
		return false;
	for (; node->parent >= OP_NODE_FIRST;
	     id = node->parent, node = pp_node_at(dataset, id)) {
		uint32_t *site = &export->site_of_node[id];
		if (!*site)
			*site = site_of(export, context,
					pp_node_at(dataset, node->parent)
						->location,
					node->location) +
				1;
		if (!count_site(export, *site - 1, sample))
			return false;
	}
	return true;
}

static bool add_costs(struct export *export)
{
	const struct pp_profile *profile = export->profile;
	OP_EACH(sample, &profile->samples)
		if (pp_is_shown(profile, sample) && !add_sample(export, sample))
			return false;
	OP_EACH(arc, &profile->arcs) {
		uint32_t id =
			site_of(export, arc->context, arc->caller, arc->callee);
		if (id == OP_NONE ||
		    !pp_sums_add(&export->costs,
				 ((const struct site *)op_table_at(
					  &export->sites, id))
					 ->function,
				 id, pp_profile_class(profile, arc->context),
				 pp_arc_tally(profile, arc)))
			return false;
	}
	return pp_sums_finish(&export->costs);
}

/* "KEY=(N) NAME" the first time, then just "KEY=(N)". */
static void put_name(struct export *export, const char *key,
		     enum name_kind kind, const char *name)
{
	struct op_table *names = &export->names[kind];
	uint32_t known = names->count;
	uint32_t index = op_table_intern(names, &name);
	export->failed |= index == OP_NONE;
	char room[PP_NUMBER_SIZE];
	fputs_unlocked(key, export->out);
	fputs_unlocked("=(", export->out);
	fputs_unlocked(pp_format_number(room, index + 1), export->out);
	fputs_unlocked(index == known ? ") " : ")", export->out);
	if (index == known)
		pp_put_name(export->out, name ? name : "???");
	putc_unlocked('\n', export->out);
}

static void put_function(struct export *export, uint32_t function,
			 bool as_callee)
{
	const struct pp_symbol *symbol =
		pp_function_symbol(export->profile, function);
	const struct pp_image_name *image =
		&export->profile->image_names[symbol->image];
	put_name(export, as_callee ? "cob" : "ob", OBJECT_NAME, image->full);
	put_name(export, as_callee ? "cfi" : "fl", FILE_NAME,
		 symbol->source.file);
	/* Some readers ignore objects, and would merge all nameless code. */
	put_name(export, as_callee ? "cfn" : "fn", FUNCTION_NAME,
		 symbol->name ? symbol->name : image->base);
}

static void put_counts(const struct export *export, struct pp_counts counts)
{
	struct pp_line line = { export->out, 1 };
	for (uint32_t class = 0; class < export->profile->classes.count;
	     class ++) {
		struct op_tally tally = pp_counts_in(counts, class);
		pp_number_cell(&line, tally.count, 0);
		pp_number_cell(&line, tally.weight, 0);
	}
	pp_end_line(&line);
}

static void put_costs(struct export *export)
{
	const struct pp_profile *profile = export->profile;
	const char *file = NULL;
	OP_EACH(sum, &export->costs) {
		const struct site *site =
			op_table_at(&export->sites, sum->minor);
		const struct pp_place *place =
			pp_place_at(profile, site->key.location);
		if (sum == export->costs.items || sum[-1].major != sum->major) {
			putc_unlocked('\n', export->out);
			put_function(export, sum->major, false);
			file = pp_function_symbol(profile, sum->major)
				       ->source.file;
		}
		if (place->source.file && place->source.file != file)
			put_name(export, "fi", FILE_NAME,
				 file = place->source.file);
		if (site->key.callee != OP_NONE) {
			const struct pp_symbol *callee =
				pp_function_symbol(profile, site->key.callee);
			put_function(export, site->key.callee, true);
			/* Sampling sees no calls; the format needs a count
			 * above 0. */
			fprintf(export->out,
				"calls=%" PRIu64 " 0x%" PRIx64 " %" PRIu32 "\n",
				pp_counts_total(sum->counts).count,
				callee->address, callee->source.line);
		}
		fprintf(export->out, "0x%" PRIx64 " %" PRIu32, place->address,
			place->source.line);
		put_counts(export, sum->counts);
	}
}

static void put_heading(const struct export *export, const char *command_line)
{
	const struct pp_profile *profile = export->profile;
	FILE *out = export->out;
	fputs("# callgrind format\nversion: 1\ncreator: " PACKAGE_STRING
	      "\ncmd: ",
	      out);
	pp_put_name(out, command_line);
	fputs("\npositions: instr line\nevents:", out);
	OP_EACH(class, &profile->classes) {
		char name[PP_TITLE_SIZE];
		pp_event_title(name, profile, class->event);
		for (char *letter = name; *letter; letter++)
			*letter =
				isalnum((unsigned char)*letter) ? *letter : '_';
		fprintf(out, " %s_samples %s", name, name);
	}
	fputs("\nsummary:", out);
	put_counts(export, profile->total);
}

int pp_write_callgrind(const struct pp_report *report, struct op_error *err)
{
	const struct op_table by_name = OP_TABLE(const char *, const char *);
	OP_AUTO(release)
	struct export export = {
		.profile = report->profile,
		.out = report->out,
		.sites = OP_TABLE(struct site, struct site_key),
		.site_of_node = calloc(
			OP_NODE_FIRST + report->profile->dataset.nodes.count,
			sizeof(uint32_t)),
		.names = { by_name, by_name, by_name },
	};
	if (!export.site_of_node || !pp_qualify_spu_names(report->profile) ||
	    !add_costs(&export))
		return op_out_of_memory(err);
	put_heading(&export, report->command_line);
	put_costs(&export);
	return export.failed ? op_out_of_memory(err) : 0;
}
