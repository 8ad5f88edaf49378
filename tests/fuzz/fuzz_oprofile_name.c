/* Any path is parsed without harm, and an accepted one names its images. */
#include "libop/cleanup.h"
#include "libpp/oprofile/name.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OP_AUTO_FREE char *path = strndup((const char *)data, size);
	struct pp_sample_name name;
	if (pp_sample_name_parse(path, &name) &&
	    (!*name.app.name || !*name.image.name || !*name.event ||
	     (name.callee.kind && !*name.callee.name)))
		abort();
	return 0;
}
