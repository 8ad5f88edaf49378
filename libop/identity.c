#include "libop/identity.h"

#include <stdio.h>

struct op_identity op_identity_make(enum op_identity_kind kind,
				    const void *bytes, size_t size)
{
	struct op_identity identity = { 0 };
	if (size) {
		identity.kind = kind;
		identity.size = OP_MIN(size, OP_IDENTITY_MAX);
		memcpy(identity.bytes, bytes, identity.size);
	}
	return identity;
}

bool op_identity_equal(const struct op_identity *a, const struct op_identity *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
}

const char *op_identity_text(const struct op_identity *identity,
			     char text[static OP_IDENTITY_TEXT_SIZE])
{
	text[0] = '\0';
	for (size_t i = 0; i < identity->size; i++)
		snprintf(text + 2 * i, 3, "%02x", identity->bytes[i]);
	return text;
}
