#include "libpp/oprofile/name.h"

#include "libop/text.h"

#define ROOT "{root}/"
#define KERN "{kern}/"

static enum pp_part_kind kind_of(const char *text)
{
	if (op_starts_with(text, ROOT))
		return PP_PART_ROOT;
	if (op_starts_with(text, KERN))
		return PP_PART_KERN;
	return op_starts_with(text, "{anon:") || op_starts_with(text, "{anon}/")
		       ? PP_PART_ANON
		       : PP_PART_NONE;
}

/*
 * End @text at @separator and return what follows, or NULL. Nothing is escaped,
 * but a directory that is really called {dep} is not followed by a part.
 */
static char *cut_at(char *text, const char *separator)
{
	for (char *found = text; (found = strstr(found, separator)); found++) {
		char *rest = found + strlen(separator);
		if (kind_of(rest)) {
			*found = '\0';
			return rest;
		}
	}
	return NULL;
}

/* End @text at its last @separator and return what follows; else "". */
static const char *cut_last(char *text, char separator)
{
	char *found = strrchr(text, separator);
	if (!found)
		return "";
	*found = '\0';
	return found + 1;
}

static bool cut_number(char *text, uint64_t *value)
{
	return op_parse_number(cut_last(text, '.'), UINT64_MAX, value);
}

static bool parse_id(const char *text, uint32_t *id)
{
	uint64_t value = OP_NONE;
	bool valid = strcmp(text, "all") == 0 ||
		     op_parse_number(text, OP_NONE, &value);
	*id = value;
	return valid;
}

static bool parse_anonymous(char *text, struct pp_name_part *part)
{
	if (!cut_number(text, &part->end) || !cut_number(text, &part->start) ||
	    !parse_id(cut_last(text, '/'), &part->tgid) ||
	    !op_ends_with(text, "}"))
		return false;
	part->parent_end = strchr(text, '\0');
	text[strlen(text) - 1] = '\0';
	const char *colon = strchr(text, ':');
	part->name = colon && colon[1] ? colon + 1 : "anon";
	return part->start <= part->end;
}

static bool parse_part(char *text, struct pp_name_part *part)
{
	part->kind = kind_of(text);
	if (part->kind == PP_PART_ANON)
		return parse_anonymous(text, part);
	if (part->kind == PP_PART_ROOT)
		part->name = text + strlen(ROOT) - 1;
	else if (part->kind == PP_PART_KERN)
		part->name = text + strlen(KERN);
	return part->name && *part->name;
}

/* From the right, as the event's name may have dots. */
static bool parse_event(char *text, struct pp_sample_name *name)
{
	name->event = text;
	return parse_id(cut_last(text, '.'), &name->cpu) &&
	       parse_id(cut_last(text, '.'), &name->tid) &&
	       parse_id(cut_last(text, '.'), &name->tgid) &&
	       cut_number(text, &name->unit_mask) &&
	       cut_number(text, &name->count) && *text;
}

bool pp_sample_name_parse(char *path, struct pp_sample_name *name)
{
	*name = (struct pp_sample_name){ 0 };
	char *slash = strrchr(path, '/');
	if (!slash)
		return false;
	*slash = '\0';
	char *image = cut_at(path, "/{dep}/");
	char *callee = image ? cut_at(image, "/{cg}/") : NULL;
	return image && parse_event(slash + 1, name) &&
	       parse_part(path, &name->app) &&
	       parse_part(image, &name->image) &&
	       (!callee || parse_part(callee, &name->callee));
}
