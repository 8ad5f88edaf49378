#include "libpp/symbols/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

/* The input's length bounds the recursion well within the stack. */
#define OPTIONS (DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT)
#define RUST_HASH_SIZE (sizeof("17h0123456789abcdefE") - 1)

struct sink {
	struct op_buffer *out;
	size_t limit;
	jmp_buf full;
};

/* A short name can expand exponentially, and the callback cannot say stop. */
static void collect(const char *text, size_t size, void *context)
{
	struct sink *sink = context;
	size_t room = sink->limit - sink->out->size;
	op_put_bytes(sink->out, text, OP_MIN(size, room));
	if (size > room || sink->out->failed)
		longjmp(sink->full, 1);
}

/* Rust's older mangling is C++'s, with a hash as the last component. */
static bool may_be_rust(const char *name)
{
	if (name[1] == 'R')
		return true;
	for (const char *hash = name; (hash = strstr(hash, "17h")); hash++)
		if (strnlen(hash, RUST_HASH_SIZE) == RUST_HASH_SIZE &&
		    hash[RUST_HASH_SIZE - 1] == 'E')
			return true;
	return false;
}

static bool expand(const char *name, struct op_buffer *out)
{
	const size_t start = out->size;
	struct sink sink = { .out = out, .limit = start + PP_MAX_DEMANGLED };
	if (setjmp(sink.full)) {
		op_put_bytes(out, "...", 3);
		return true;
	}
	if (may_be_rust(name) &&
	    rust_demangle_callback(name, DMGL_PARAMS, collect, &sink))
		return true;
	out->size = start;
	if (cplus_demangle_v3_callback(name, OPTIONS, collect, &sink))
		return true;
	out->size = start;
	return false;
}

void pp_demangle(const char *name, enum pp_demangling style,
		 struct op_buffer *out)
{
	char stem[PP_MAX_DEMANGLED + 1];
	size_t start = out->size;
	size_t length = strcspn(name, "@");
	if (style == PP_DEMANGLE_NONE || name[0] != '_' ||
	    length >= sizeof(stem)) {
		op_put_string(out, name);
		return;
	}
	memcpy(stem, name, length);
	stem[length] = '\0';
	bool mangled = expand(stem, out);
	op_put_string(out, mangled ? name + length : name);
	if (mangled && style == PP_DEMANGLE_SMART && !out->failed) {
		char *text = (char *)out->bytes + start;
		pp_shorten_name(text);
		out->size = start + strlen(text) + 1;
	}
}
