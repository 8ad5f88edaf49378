/*
 * The profile, nested as OProfile's XML nests it: binaries hold modules, or
 * processes hold threads that hold modules, and modules hold symbols. Threads
 * being elements, the classes of all counts here are events and CPUs alone.
 */
#ifndef PP_XML_OUTLINE_H
#define PP_XML_OUTLINE_H

#include "libpp/format/format.h"

#define PP_OUTLINE_ROOT OP_NONE

enum pp_outline_kind {
	PP_OUTLINE_BINARY,  /* of an image */
	PP_OUTLINE_PROCESS, /* of an image and a task */
	PP_OUTLINE_THREAD,  /* of a task */
	PP_OUTLINE_MODULE,  /* of an image, which may be its binary's own */
	PP_OUTLINE_SYMBOL,  /* of a function */
};

struct pp_outline_node {
	struct pp_outline_key {
		uint32_t parent;
		uint32_t kind; /* enum pp_outline_kind */
		uint32_t subject;
		uint32_t task; /* OP_NONE if merged */
	} key;
	/** Of a symbol: its part of its function's details. */
	uint32_t first_detail, detail_count;
};

struct pp_outline_class {
	uint32_t event, cpu;
};

/** The samples of one class at one address. */
struct pp_outline_detail {
	uint64_t address, count;
	uint32_t location, class, node;
};

/** A function that the document mentions. Its index is its XML ID. */
struct pp_outline_symbol {
	uint32_t function;
	size_t first_detail, detail_count;
};

struct pp_outline {
	OP_ARRAY(struct pp_outline_class) classes; /* by event, then CPU */
	struct op_table nodes;			   /* of pp_outline_node */
	/** By parent and child, in the order to write. Counts may be zero. */
	struct pp_sums children;
	/** By symbol node and function. */
	struct pp_sums callers, callees;
	OP_ARRAY(struct pp_outline_symbol) symbols;
	uint32_t *symbol_of_function;
	OP_ARRAY(struct pp_outline_detail) details;
};

#define PP_AUTO_OUTLINE OP_AUTO(pp_outline_free)

/** Fill the zeroed @outline, and free it after a failure too. */
OP_MUST_CHECK int pp_outline_build(struct pp_outline *outline,
				   const struct pp_report *report,
				   struct op_error *err);

void pp_outline_free(struct pp_outline *outline);

static inline struct pp_outline_node *
pp_outline_node(const struct pp_outline *outline, uint32_t id)
{
	return op_table_at(&outline->nodes, id);
}

#endif
