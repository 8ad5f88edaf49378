/* Any text is read without harm, and what was read survives being saved. */
#include "libop/cleanup.h"
#include "libop/daemonrc.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* These two make the parser look at the files that the text names. */
	op_fields fields = ~(OP_FIELD(vmlinux) | OP_FIELD(image_filter));
	OP_AUTO_FREE char *text = strndup((const char *)data, size);
	OP_AUTO_SETTINGS struct op_settings first = { 0 };
	OP_AUTO_SETTINGS struct op_settings second = { 0 };
	struct op_error err;
	if (op_daemonrc_parse(text, "rc", fields, &first, NULL, &err) < 0 &&
	    !op_starts_with(err.message, "rc:"))
		abort();
	OP_AUTO_FREE char *repaired = op_daemonrc_edit(text, fields, &first);
	if (op_daemonrc_parse(repaired, "rc", fields, &second, NULL, &err) < 0)
		abort();
	OP_AUTO_FREE char *before = op_daemonrc_edit("", fields, &first);
	OP_AUTO_FREE char *after = op_daemonrc_edit("", fields, &second);
	if (strcmp(before, after) != 0)
		abort();
	return 0;
}
