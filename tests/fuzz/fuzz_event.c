/* Any text is a whole event, whose name gives the same again, or an error. */
#include "libop/cleanup.h"
#include "libop/event.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const cpus[] = { NULL, "i386/core_2", "arm/armv8",
					    "k1om" };
	if (!size)
		return 0;
	struct op_event_syntax syntax = { cpus[*data % 4], *data & 4 };
	OP_AUTO_FREE char *text = strndup((const char *)data + 1, size - 1);
	struct op_event_spec spec, again;
	struct op_error err = { 0 };
	if (op_event_parse(text, &syntax, &spec, &err) < 0) {
		if (!*err.message)
			abort();
	} else if (!spec.code_count || !(spec.kernel || spec.user) ||
		   op_event_parse(spec.name, &syntax, &again, &err) < 0 ||
		   strcmp(spec.name, again.name) != 0) {
		abort();
	}
	return 0;
}
