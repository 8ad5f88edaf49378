/* Names are any bytes; XML, JSON and protocol buffers hold only text. */
#ifndef PP_UTF8_H
#define PP_UTF8_H

#include "libop/buffer.h"

/**
 * @text if it is UTF-8 that XML could hold; else a copy in @room with each
 * other byte spelled "\xNN". NULL when memory runs out.
 */
const char *pp_as_utf8(const char *text, struct op_buffer *room);

#endif
