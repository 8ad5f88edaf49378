#include "libpp/format/json_writer.h"

#include "libpp/format/text.h"
#include "libpp/format/utf8.h"

#include <inttypes.h>
#include <yajl/yajl_gen.h>

/* After "<!--", HTML may miss the end of a script. yajl never splits it. */
static void write_out(void *out, const char *bytes, size_t size)
{
	for (const char *mark;
	     size > 1 && (mark = memmem(bytes, size, "<!", 2));) {
		fwrite_unlocked(bytes, 1, mark - bytes, out);
		fputs("<\\u0021", out);
		size -= mark + 2 - bytes;
		bytes = mark + 2;
	}
	fwrite_unlocked(bytes, 1, size, out);
}

void pp_json_begin(struct pp_json *json, FILE *out)
{
	*json = (struct pp_json){ .generator = yajl_gen_alloc(NULL) };
	json->failed =
		!json->generator ||
		!yajl_gen_config(json->generator, yajl_gen_print_callback,
				 write_out, out) ||
		!yajl_gen_config(json->generator, yajl_gen_escape_solidus, 1);
}

int pp_json_finish(struct pp_json *json, struct op_error *err)
{
	if (json->generator)
		yajl_gen_free(json->generator);
	op_buffer_free(&json->text);
	return json->failed ? op_out_of_memory(err) : 0;
}

static yajl_gen_status put_string(struct pp_json *json, const char *text)
{
	return yajl_gen_string(json->generator, (const unsigned char *)text,
			       strlen(text));
}

/* Write @key, if any, and say whether a value may follow. */
static bool ready(struct pp_json *json, const char *key)
{
	json->failed = json->failed || (key && put_string(json, key));
	return !json->failed;
}

void pp_json_object(struct pp_json *json, const char *key)
{
	json->failed = !ready(json, key) || yajl_gen_map_open(json->generator);
}

void pp_json_array(struct pp_json *json, const char *key)
{
	json->failed =
		!ready(json, key) || yajl_gen_array_open(json->generator);
}

void pp_json_end_object(struct pp_json *json)
{
	json->failed = json->failed || yajl_gen_map_close(json->generator);
}

void pp_json_end_array(struct pp_json *json)
{
	json->failed = json->failed || yajl_gen_array_close(json->generator);
}

void pp_json_number(struct pp_json *json, const char *key, uint64_t number)
{
	char room[PP_NUMBER_SIZE];
	const char *text = pp_format_number(room, number);
	json->failed = !ready(json, key) ||
		       yajl_gen_number(json->generator, text, strlen(text));
}

void pp_json_string(struct pp_json *json, const char *key, const char *text)
{
	const char *valid = text ? pp_as_utf8(text, &json->text) : NULL;
	json->failed = !ready(json, key) || (text && !valid) ||
		       (valid ? put_string(json, valid)
			      : yajl_gen_null(json->generator));
}

void pp_json_address(struct pp_json *json, const char *key, uint64_t address)
{
	char text[PP_NUMBER_SIZE];
	snprintf(text, sizeof(text), "0x%" PRIx64, address);
	pp_json_string(json, key, text);
}

void pp_json_boolean(struct pp_json *json, const char *key, bool value)
{
	json->failed =
		!ready(json, key) || yajl_gen_bool(json->generator, value);
}
