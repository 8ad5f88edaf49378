/* Strings as users type them: numbers and comma lists. */
#ifndef OP_TEXT_H
#define OP_TEXT_H

#include "libop/array.h"

/** A list that owns its strings. A zeroed one is empty. */
typedef OP_ARRAY(char *) op_list;

/** What some editors put at the start of a text file. */
#define OP_BYTE_ORDER_MARK "\xef\xbb\xbf"

#define OP_AUTO_LIST OP_AUTO(op_list_free)

/** A new string, which the caller frees; NULL when memory runs out. */
OP_PRINTF(1, 2) char *op_format(const char *format, ...);

/** What follows the last slash of @path, or all of it. */
const char *op_base_name(const char *path);

bool op_starts_with(const char *text, const char *prefix);
bool op_ends_with(const char *text, const char *suffix);

/** Cut white space from both ends of @text, in place; returns its start. */
char *op_trim(char *text);

/** Parse all of @text as a decimal or 0x number of at most @max. */
OP_MUST_CHECK bool op_parse_number(const char *text, uint64_t max,
				   uint64_t *value);

/** Append a copy of @text. False when memory runs out. */
OP_MUST_CHECK bool op_list_add(op_list *list, const char *text);

/**
 * Append the comma-separated items of @text, leaving out empty ones.
 * "\," is a comma inside an item. False when memory runs out.
 */
OP_MUST_CHECK bool op_list_split(op_list *list, const char *text);

/** The inverse of op_list_split(), for the caller to free; NULL as above. */
char *op_list_join(const op_list *list);

bool op_list_has(const op_list *list, const char *text);

/** Whether @text equals an item or matches one as an fnmatch() pattern. */
bool op_list_matches(const op_list *patterns, const char *text);

/** Release the strings. The list is empty and usable afterwards. */
void op_list_free(op_list *list);

#endif
