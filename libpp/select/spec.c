/* Parsing a profile specification. */
#include "libpp/select/spec.h"

#include "libop/buffer.h"
#include "libop/cleanup.h"
#include "libop/path.h"

#include <strings.h>

static const char *const tags[PP_TERM_ANY_IMAGE] = {
	[PP_TERM_ARCHIVE] = "archive",
	[PP_TERM_SESSION] = "session",
	[PP_TERM_SESSION_EXCLUDE] = "session-exclude",
	[PP_TERM_IMAGE] = "image",
	[PP_TERM_LIB_IMAGE] = "lib-image",
	[PP_TERM_IMAGE_EXCLUDE] = "image-exclude",
	[PP_TERM_EVENT] = "event",
	[PP_TERM_COUNT] = "count",
	[PP_TERM_UNIT_MASK] = "unit-mask",
	[PP_TERM_CPU] = "cpu",
	[PP_TERM_TID] = "tid",
	[PP_TERM_TGID] = "tgid",
	[PP_TERM_CGROUP] = "cgroup",
	[PP_TERM_STATE] = "state",
	[PP_TERM_FUTEX] = "futex",
	[PP_TERM_TASK] = "task",
};

/* Also moves @word past the tag, if it has one. */
static enum pp_term take_tag(const char **word)
{
	size_t length = strcspn(*word, ":");
	for (enum pp_term term = 0; term < PP_TERM_ANY_IMAGE; term++) {
		if ((*word)[length] && length == strlen(tags[term]) &&
		    strncasecmp(*word, tags[term], length) == 0) {
			*word += length + 1;
			return term;
		}
	}
	return PP_TERM_ANY_IMAGE;
}

static bool names_images(enum pp_term term)
{
	return term == PP_TERM_IMAGE || term == PP_TERM_LIB_IMAGE ||
	       term == PP_TERM_IMAGE_EXCLUDE || term == PP_TERM_ANY_IMAGE;
}

/* Add a glob in which the first @literal bytes of @text match only themselves.
 */
static bool add_pattern(op_list *patterns, const char *prefix, const char *text,
			size_t literal)
{
	OP_AUTO_BUFFER struct op_buffer glob = { 0 };
	op_put_bytes(&glob, prefix, strlen(prefix));
	for (size_t i = 0; i < literal; i++) {
		op_put_bytes(&glob, "\\", strchr("*?[\\", text[i]) != NULL);
		op_put_bytes(&glob, &text[i], 1);
	}
	op_put_string(&glob, text + literal);
	return !glob.failed && op_list_add(patterns, (const char *)glob.bytes);
}

/* As far as @path exists it is no glob. A file that is gone may not be one. */
static bool add_path(op_list *patterns, const char *path)
{
	OP_AUTO_FREE char *existing = strdup(path);
	if (!existing)
		return false;
	for (char *slash;
	     access(existing, F_OK) < 0 && (slash = strrchr(existing, '/'));)
		*slash = '\0';
	return add_pattern(patterns, "", path, strlen(existing)) &&
	       add_pattern(patterns, "", path, strlen(path));
}

/*
 * A path stands for itself, and for the path that the kernel knows it by. A
 * plain name that is no file here matches by base name, as modules' names do.
 */
static bool add_image(op_list *patterns, const char *name)
{
	bool is_path = strchr(name, '/') || access(name, F_OK) == 0;
	if (!is_path)
		return op_list_add(patterns, name) &&
		       add_pattern(patterns, "*/", name, 0) &&
		       add_pattern(patterns, "*/", name, strlen(name));
	if (name[0] == '*')
		return op_list_add(patterns, name);
	OP_AUTO_FREE char *absolute = op_path_absolute(name);
	OP_AUTO_FREE char *canonical = op_path_canonical(name);
	return (absolute ? add_path(patterns, absolute)
			 : op_list_add(patterns, name)) &&
	       (!canonical || add_path(patterns, canonical));
}

static int check_value(enum pp_term term, const char *value,
		       struct op_error *err)
{
	uint64_t number;
	if (term == PP_TERM_STATE && strcasecmp(value, OP_STATE_SERIAL) != 0 &&
	    strcasecmp(value, OP_STATE_PREEMPTED) != 0 &&
	    strcasecmp(value, OP_STATE_BLOCKED) != 0)
		return op_reject(
			err,
			"state: takes serial, preempted or blocked, not \"%s\"",
			value);
	if (term < PP_TERM_COUNT || term > PP_TERM_TGID ||
	    op_parse_number(value, UINT64_MAX, &number) ||
	    strcasecmp(value, "all") == 0)
		return 0;
	return op_reject(err, "%s: takes numbers or \"all\", not \"%s\"",
			 tags[term], value);
}

static int add_term(struct pp_spec *spec, const char *word,
		    struct op_error *err)
{
	const char *text = word;
	enum pp_term term = take_tag(&text);
	OP_AUTO_LIST op_list values = { 0 };
	bool whole = term == PP_TERM_ARCHIVE ||
		     (names_images(term) && access(text, F_OK) == 0);
	if (!(whole && *text ? op_list_add(&values, text)
			     : op_list_split(&values, text)))
		return op_out_of_memory(err);
	if (!values.count)
		return op_reject(
			err, "\"%s\" in the profile specification has no value",
			word);
	/* As in OProfile, a later term replaces an earlier one with its tag. */
	if (term != PP_TERM_ANY_IMAGE)
		op_list_free(&spec->values[term]);
	OP_EACH(value, &values) {
		if (check_value(term, *value, err) < 0)
			return -1;
		/* As the shell completes it. */
		if (term == PP_TERM_CGROUP && (*value)[1] &&
		    op_ends_with(*value, "/"))
			*strrchr(*value, '/') = '\0';
		if (!(names_images(term) ? add_image : op_list_add)(
			    &spec->values[term], *value))
			return op_out_of_memory(err);
	}
	return 0;
}

static int reject_braces(struct op_error *err)
{
	op_reject(err,
		  "the braces of the profile specification do not pair up");
	return op_advise(err, "A differential one is TERMS { FIRST } { SECOND "
			      "}, with blanks around the braces.");
}

/* Add the terms outside the braces, or those of group 1 or 2, to @spec. */
static int add_group(struct pp_spec *spec, const char *const *words, int wanted,
		     int *groups, struct op_error *err)
{
	int inside = 0;
	*groups = 0;
	for (; *words; words++) {
		bool empty = strcmp(*words, "{}") == 0;
		if (empty || strcmp(*words, "{") == 0) {
			if (inside)
				return reject_braces(err);
			++*groups;
			inside = empty ? 0 : *groups;
		} else if (strcmp(*words, "}") == 0) {
			if (!inside)
				return reject_braces(err);
			inside = 0;
		} else if (inside == wanted &&
			   add_term(spec, *words, err) < 0) {
			return -1;
		}
	}
	return inside || (*groups && *groups != 2) ? reject_braces(err) : 0;
}

int pp_specs_parse(const char *const *words, struct pp_specs *specs,
		   struct op_error *err)
{
	int groups;
	if (add_group(&specs->profile, words, 0, &groups, err) < 0)
		return -1;
	specs->differential = groups;
	if (groups &&
	    (add_group(&specs->profile, words, 2, &groups, err) < 0 ||
	     add_group(&specs->baseline, words, 0, &groups, err) < 0 ||
	     add_group(&specs->baseline, words, 1, &groups, err) < 0))
		return -1;
	return 0;
}

void pp_specs_free(struct pp_specs *specs)
{
	for (enum pp_term term = 0; term < PP_TERMS; term++) {
		op_list_free(&specs->profile.values[term]);
		op_list_free(&specs->baseline.values[term]);
	}
}
