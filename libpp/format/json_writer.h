/* Streamed JSON, through yajl. Failures are kept until the end. */
#ifndef PP_JSON_WRITER_H
#define PP_JSON_WRITER_H

#include "libop/buffer.h"
#include "libop/error.h"

#include <stdio.h>

struct pp_json {
	struct yajl_gen_t *generator;
	struct op_buffer text;
	bool failed;
};

/** With "/" and "<!" escaped, so that the text can stand inside a <script>. */
void pp_json_begin(struct pp_json *json, FILE *out);
OP_MUST_CHECK int pp_json_finish(struct pp_json *json, struct op_error *err);

/* Each of these writes a member of an object, or with a NULL @key an item. */
void pp_json_object(struct pp_json *json, const char *key);
void pp_json_array(struct pp_json *json, const char *key);
void pp_json_number(struct pp_json *json, const char *key, uint64_t number);
/** Any bytes: what is not UTF-8 is mended. NULL is null. */
void pp_json_string(struct pp_json *json, const char *key, const char *text);
/** As a string, "0x1f", since many readers keep only 53 bits of a number. */
void pp_json_address(struct pp_json *json, const char *key, uint64_t address);
void pp_json_boolean(struct pp_json *json, const char *key, bool value);

void pp_json_end_object(struct pp_json *json);
void pp_json_end_array(struct pp_json *json);

#endif
