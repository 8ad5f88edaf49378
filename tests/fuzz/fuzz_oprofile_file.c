/*
 * Any sample file is read without harm, in the layout of any abi file, and what
 * was read survives conversion. The input is the abi's text, a NUL and the
 * file.
 */
#include "libop/cleanup.h"
#include "libpp/oprofile/sample_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct op_cursor in = op_cursor_over(data, size, false);
	OP_AUTO_FREE char *text = strdup(op_read_string(&in));
	struct op_error err;
	struct pp_abi abi;
	bool has_abi = pp_abi_parse(text, &abi, &err) == 0;
	PP_AUTO_SAMPLE_FILE struct pp_sample_file first = { 0 };
	if (pp_sample_file_parse(&first, op_read_part(&in, op_cursor_left(&in)),
				 has_abi ? &abi : NULL, NULL, &err) < 0)
		return 0;

	struct pp_abi native = pp_abi_native(first.header[PP_FIELD_VERSION]);
	OP_AUTO_BUFFER struct op_buffer bytes = { 0 };
	PP_AUTO_SAMPLE_FILE struct pp_sample_file second = { 0 };
	if (!pp_sample_file_encode(&first, &native, &bytes) ||
	    pp_sample_file_parse(&second, op_buffer_cursor(&bytes), &native,
				 NULL, &err) < 0 ||
	    first.counts.count != second.counts.count)
		abort();
	for (size_t i = 0; i < first.counts.count; i++)
		if (first.counts.items[i].key != second.counts.items[i].key ||
		    first.counts.items[i].count != second.counts.items[i].count)
			abort();
	return 0;
}
