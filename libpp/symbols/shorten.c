/*
 * --demangle=smart. The name is copied onto itself, and each template is
 * rewritten when its closing bracket arrives, so its arguments already are.
 */
#include "libpp/symbols/demangle.h"

#include <ctype.h>

#define MAX_DEPTH 64
#define MAX_ARGUMENTS 6

/* An open bracket in the output. */
struct bracket {
	char *name; /* of a template of the standard library; else NULL */
	char *open;
	char *commas[MAX_ARGUMENTS];
	size_t comma_count;
};

struct shortener {
	char *start, *end; /* of the output */
	char *standard;	   /* where "std::" was last left out */
	struct bracket brackets[MAX_DEPTH];
	size_t depth;
};

static bool is_word(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

static size_t standard_prefix(const char *text)
{
	static const char *const prefixes[] = { "std::__cxx11::", "std::__1::",
						"std::" };
	for (size_t i = 0; i < OP_COUNT_OF(prefixes); i++)
		if (op_starts_with(text, prefixes[i]))
			return strlen(prefixes[i]);
	return 0;
}

static bool is_default_argument(const char *text)
{
	static const char *const defaults[] = {
		"allocator<", "char_traits<", "less<",
		"equal_to<",  "hash<",	      "default_delete<",
	};
	for (size_t i = 0; i < OP_COUNT_OF(defaults); i++)
		if (op_starts_with(text, defaults[i]))
			return true;
	return false;
}

static void drop_defaults(struct shortener *s, struct bracket *bracket)
{
	if (op_starts_with(bracket->name, "pair<") ||
	    op_starts_with(bracket->name, "tuple<"))
		return;
	while (bracket->comma_count && bracket->comma_count <= MAX_ARGUMENTS) {
		char *comma = bracket->commas[--bracket->comma_count];
		if (s->end - comma < 2 || !is_default_argument(comma + 2))
			break;
		s->end = comma;
	}
}

/* basic_string<char> is string; basic_ostream<wchar_t> is wostream. */
static bool use_typedef(struct shortener *s, const struct bracket *bracket)
{
	size_t size = s->end - bracket->open;
	bool wide = size == 8 && memcmp(bracket->open, "<wchar_t", size) == 0;
	bool narrow = size == 5 && memcmp(bracket->open, "<char", size) == 0;
	if ((!wide && !narrow) || !op_starts_with(bracket->name, "basic_"))
		return false;
	const char *stem = bracket->name + strlen("basic_");
	s->end = bracket->name;
	if (wide)
		*s->end++ = 'w';
	memmove(s->end, stem, bracket->open - stem);
	s->end += bracket->open - stem;
	return true;
}

static void open_bracket(struct shortener *s, char c)
{
	char *word = s->end;
	while (word > s->start && is_word(word[-1]))
		word--;
	bool standard = c == '<' && word == s->standard;
	if (s->depth < MAX_DEPTH)
		s->brackets[s->depth] =
			(struct bracket){ .name = standard ? word : NULL,
					  .open = s->end };
	s->depth++;
	*s->end++ = c;
}

static void close_bracket(struct shortener *s, char c)
{
	s->depth--;
	if (c == '>' && s->depth < MAX_DEPTH) {
		struct bracket *bracket = &s->brackets[s->depth];
		if (s->end[-1] == ' ')
			s->end--;
		if (bracket->name) {
			drop_defaults(s, bracket);
			if (use_typedef(s, bracket))
				return;
		}
	}
	*s->end++ = c;
}

static void note_comma(struct shortener *s)
{
	if (!s->depth || s->depth > MAX_DEPTH)
		return;
	struct bracket *bracket = &s->brackets[s->depth - 1];
	if (bracket->comma_count < MAX_ARGUMENTS)
		bracket->commas[bracket->comma_count] = s->end;
	bracket->comma_count++;
}

/* Copy "operator<<" or the like, whose signs are no brackets. */
static size_t copy_operator(struct shortener *s, const char *text)
{
	size_t length = strlen("operator");
	length += strspn(text + length, "<>=-,");
	memmove(s->end, text, length);
	s->end += length;
	return length;
}

void pp_shorten_name(char *name)
{
	struct shortener s = { .start = name, .end = name };
	for (const char *in = name; *in;) {
		bool word_start = s.end == name || !is_word(s.end[-1]);
		bool outermost = s.end == name || s.end[-1] != ':';
		size_t prefix = *in == 's' && word_start && outermost
					? standard_prefix(in)
					: 0;
		if (prefix) {
			in += prefix;
			s.standard = s.end;
		} else if (*in == 'o' && word_start &&
			   op_starts_with(in, "operator")) {
			in += copy_operator(&s, in);
		} else if (*in == '<' || *in == '(') {
			open_bracket(&s, *in++);
		} else if ((*in == '>' || *in == ')') && s.depth) {
			close_bracket(&s, *in++);
		} else {
			if (*in == ',')
				note_comma(&s);
			*s.end++ = *in++;
		}
	}
	*s.end = '\0';
}
