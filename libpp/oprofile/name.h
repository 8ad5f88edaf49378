/*
 * What a sample file's path says, from its session down:
 * APP/{dep}/IMAGE[/{cg}/CALLEE]/EVENT.COUNT.MASK.TGID.TID.CPU
 */
#ifndef PP_OPROFILE_NAME_H
#define PP_OPROFILE_NAME_H

#include "libop/compiler.h"

#define PP_JIT_SUFFIX ".jo"

enum pp_part_kind {
	PP_PART_NONE,
	PP_PART_ROOT, /* {root}/PATH */
	PP_PART_KERN, /* {kern}/NAME */
	PP_PART_ANON, /* {anon:NAME}/TGID.0xSTART.0xEND */
};

struct pp_name_part {
	enum pp_part_kind kind;
	const char *name; /* under {root}, with its leading slash */

	/* For anonymous code alone. */
	uint32_t tgid;
	uint64_t start, end;
	const char *parent_end; /* in the path: the end of {anon:NAME} */
};

struct pp_sample_name {
	struct pp_name_part app, image;
	struct pp_name_part callee; /* PP_PART_NONE unless it holds arcs */
	const char *event;
	uint64_t count, unit_mask;
	uint32_t tgid, tid, cpu; /* OP_NONE for "all" */
};

/** Cut @path into the strings of @name. False if it is no such path. */
OP_MUST_CHECK bool pp_sample_name_parse(char *path,
					struct pp_sample_name *name);

#endif
