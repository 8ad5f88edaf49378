#include "libpp/symbols/generated.h"

struct namesake {
	const char *name; /* pooled, so the pointer will do as a key */
	uint32_t function;
};

static bool find_line(const struct pp_image *image, uint64_t offset,
		      struct op_pool *strings, struct pp_source *source)
{
	const struct op_symbol *saved =
		pp_saved_at(image, offset | OP_LINE_OFFSETS);
	const char *colon = saved ? strrchr(saved->name, ':') : NULL;
	if (!colon)
		return true;
	uint32_t file =
		op_pool_intern(strings, saved->name, colon - saved->name);
	if (file != OP_NONE)
		*source = (struct pp_source){ op_pool_text(strings, file),
					      strtoul(colon + 1, NULL, 10) };
	return file != OP_NONE;
}

static bool finish(struct pp_target *target, struct op_pool *strings)
{
	const struct pp_request *request = target->request;
	OP_AUTO_TABLE struct op_table names =
		OP_TABLE(struct namesake, const char *);
	for (size_t i = 0; i < target->count; i++) {
		struct pp_place *place = &target->places[i];
		if (place->symbol == OP_NONE)
			continue;
		uint32_t known = names.count;
		struct namesake *first = op_table_get(
			&names,
			&target->functions.items[place->symbol].raw_name);
		struct pp_source source = { 0 };
		if (!first || !find_line(target->image, target->offsets[i],
					 strings, &source))
			return false;
		if (names.count > known)
			first->function = place->symbol;
		place->symbol = first->function;
		if (request->lines)
			place->source = source;
		/* Only sampled lines are saved: the first of them has to do. */
		struct pp_source *start =
			&target->functions.items[place->symbol].source;
		if (request->symbol_lines && !start->file)
			*start = source;
	}
	return true;
}

bool pp_finish_generated(struct pp_target *targets, size_t count,
			 struct op_pool *strings)
{
	for (size_t i = 0; i < count; i++)
		if (op_image_has_generations(&targets[i].image->record) &&
		    !finish(&targets[i], strings))
			return false;
	return true;
}
