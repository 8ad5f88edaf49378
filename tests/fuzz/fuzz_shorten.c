/* --demangle=smart, which works in place and so must never grow a name. */
#include "libop/cleanup.h"
#include "libpp/symbols/demangle.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	OP_AUTO_FREE char *name = strndup((const char *)bytes, size);
	size_t length = strlen(name);
	pp_shorten_name(name);
	if (strlen(name) > length)
		abort();
	return 0;
}
