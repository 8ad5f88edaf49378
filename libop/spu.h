/*
 * Programs for the SPUs of the Cell Broadband Engine. One is an ELF file of its
 * own, or lies whole inside a PowerPC file, its host, which keeps no list of
 * them. Offsets in an image count from its own ELF header.
 */
#ifndef OP_SPU_H
#define OP_SPU_H

#include "libop/elf.h"

/* musl lacks it. */
#ifndef EM_SPU
#define EM_SPU 23
#endif

#define OP_SPU_LOCAL_STORE UINT64_C(0x40000)
/** The kernel adds this to an address that is in none of the segments. */
#define OP_SPU_UNMAPPED UINT64_C(0x10000000)
/** A segment that shares its addresses with others, loaded on demand. */
#define OP_SPU_PF_OVERLAY 0x08000000
#define OP_SPU_NAME_SIZE 256

/** Where an image lies in its host. */
struct op_spu_span {
	uint64_t offset, size;
};

typedef OP_ARRAY(struct op_spu_span) op_spu_spans;

/**
 * Open the image at @offset of @host, with its sections, if a whole one is
 * there. Its extent then has the image's size. Close @image in either case.
 */
OP_MUST_CHECK bool op_spu_open(struct op_elf *image,
			       const struct op_extent *host, uint64_t offset);

/**
 * The kernel counts @distance from the start of a mapping of @host, and does
 * not say which. Set @offset to the one image that it can mean. @err's message
 * is a reason, without the path.
 */
OP_MUST_CHECK int op_spu_trace(const struct op_elf *host, uint64_t distance,
			       uint64_t *offset, struct op_error *err);

/** Append all the images in @host, which may be any kind of file. */
OP_MUST_CHECK int op_spu_scan(const struct op_extent *host, op_spu_spans *spans,
			      struct op_error *err);

/** The name in @image's note, else "". Returns @name. */
const char *op_spu_name(const struct op_elf *image,
			char name[static OP_SPU_NAME_SIZE]);

#endif
