/* The checksum of stored blocks and of files that have no build ID. */
#ifndef OP_CRC_H
#define OP_CRC_H

#include "libop/compiler.h"

/** CRC-64/XZ of @bytes. Start with @crc 0; pass the result to continue. */
uint64_t op_crc64(uint64_t crc, const void *bytes, size_t size);

#endif
