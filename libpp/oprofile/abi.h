/*
 * Where the fields of an OProfile sample file lie. The files are C structs as
 * the recording machine laid them out, which its `abi` file describes.
 */
#ifndef PP_OPROFILE_ABI_H
#define PP_OPROFILE_ABI_H

#include "libop/error.h"

#define PP_ABI_FILE "abi"

enum pp_format_version {
	PP_VERSION_0_9_7 = 0x11,
	PP_VERSION_0_9_9 = 0x12,
	PP_VERSION_1_0 = 0x13,
};

enum pp_abi_field {
	/* The header, in order, after four bytes of magic. */
	PP_FIELD_VERSION,
	PP_FIELD_CPU_TYPE,
	PP_FIELD_EVENT_CODE,
	PP_FIELD_UNIT_MASK,
	PP_FIELD_PERIOD,
	PP_FIELD_IS_KERNEL,
	PP_FIELD_CPU_SPEED, /* the bits of a double, in MHz */
	PP_FIELD_MTIME,
	PP_FIELD_CALLEE_IS_KERNEL,
	PP_FIELD_IS_SPU,
	PP_FIELD_EMBEDDED_OFFSET,
	PP_FIELD_ANON_START,
	PP_FIELD_CALLEE_ANON_START,
	PP_HEADER_FIELDS,

	/* The descriptor, which follows it. */
	PP_FIELD_CAPACITY = PP_HEADER_FIELDS,
	PP_FIELD_USED,

	/* Each node. */
	PP_FIELD_KEY,
	PP_FIELD_COUNT,
	PP_FIELD_NEXT, /* a chain's head has the same size */
	PP_ABI_FIELDS
};

/** In its own struct. A field is 4 or 8 bytes long, or 0 if it is absent. */
struct pp_field {
	uint32_t offset, size;
};

/** Every field lies inside its struct. */
struct pp_abi {
	bool big_endian;
	uint32_t header_size, descriptor_size, node_size;
	struct pp_field fields[PP_ABI_FIELDS];
};

/** What decides the layout of one version's header. */
struct pp_platform {
	bool big_endian;
	uint32_t alignment; /* of 8-byte numbers: 4 on i386, else 8 */
	uint32_t time_size; /* of time_t, which format 0x11 has */
};

/** The layout that a compiler for @platform gives to format @version. */
struct pp_abi pp_abi_of(uint32_t version, struct pp_platform platform);

/** Likewise for this machine. */
struct pp_abi pp_abi_native(uint32_t version);

bool pp_abi_equal(const struct pp_abi *a, const struct pp_abi *b);

/** Parse the @text of an `abi` file, which is overwritten. */
OP_MUST_CHECK int pp_abi_parse(char *text, struct pp_abi *abi,
			       struct op_error *err);

/** Read the `abi` file @name in @dir. */
OP_MUST_CHECK int pp_abi_read(int dir, const char *name, struct pp_abi *abi,
			      struct op_error *err);

#endif
