#include "libop/events/providers.h"

#include <ctype.h>

#define MAX_SUGGESTIONS 5

bool op_events_each(const char *cpu_type, const struct op_event_walk *walk)
{
	if (op_tables_each(cpu_type, walk))
		return true;
	return !cpu_type &&
	       (op_aliases_each(true, walk) || op_libpfm_each(walk) ||
		op_aliases_each(false, walk));
}

uint64_t op_event_default_mask(const struct op_event_type *type)
{
	uint64_t mask = 0;
	for (size_t i = 0; i < type->mask_count; i++)
		if (type->masks[i].is_default)
			mask |= type->masks[i].value;
	return mask;
}

struct search {
	const char *name;
	bool (*usable)(const char *name);
	size_t count;
	struct suggestion {
		size_t distance;
		char name[OP_EVENT_NAME_SIZE];
	} best[MAX_SUGGESTIONS + 1]; /* nearest first, and a spare */
};

static int fold(char letter)
{
	return letter == '_' ? '-' : tolower((unsigned char)letter);
}

/* The fewest letters to add, drop or change; @b fits an event's name. */
static size_t edit_distance(const char *a, const char *b)
{
	size_t row[OP_EVENT_NAME_SIZE] = { 0 }, length = strlen(b);
	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;
		for (size_t j = 1; j <= length; j++) {
			size_t change = diagonal + (fold(*a) != fold(b[j - 1]));
			diagonal = row[j];
			row[j] = OP_MIN(change, OP_MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[length];
}

static bool consider(void *context, const struct op_event_type *type)
{
	struct search *search = context;
	struct suggestion found;
	snprintf(found.name, sizeof(found.name), "%s", type->name);
	size_t length = strlen(search->name);
	found.distance = edit_distance(search->name, found.name);
	bool near = found.distance <= (length + 2) / 3 ||
		    (length >= 3 && strcasestr(found.name, search->name));
	for (size_t i = 0; near && i < search->count; i++)
		near = strcmp(search->best[i].name, found.name) != 0;
	if (!near || (search->usable && !search->usable(found.name)))
		return false;
	size_t at = search->count;
	for (; at && search->best[at - 1].distance > found.distance; at--)
		search->best[at] = search->best[at - 1];
	search->best[at] = found;
	search->count += search->count < MAX_SUGGESTIONS;
	return false;
}

bool op_events_suggest(const char *name, const char *cpu_type,
		       bool (*usable)(const char *name), struct op_error *err)
{
	struct search search = { .name = name, .usable = usable };
	struct op_event_walk walk = { consider, &search };
	op_events_each(cpu_type, &walk);
	if (!cpu_type && !search.count)
		op_tracepoints_each(&walk);
	char names[MAX_SUGGESTIONS * (OP_EVENT_NAME_SIZE + 2)], *end = names;
	for (size_t i = 0; i < search.count; i++)
		end = stpcpy(stpcpy(end, i ? ", " : ""), search.best[i].name);
	if (search.count)
		op_error_append(err, "Near names: %s.", names);
	return search.count;
}
