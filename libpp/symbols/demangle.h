/* Symbol names as people read them: C++ and both of Rust's manglings. */
#ifndef PP_DEMANGLE_H
#define PP_DEMANGLE_H

#include "libop/buffer.h"
#include "libpp/symbols/resolve.h"

/** Longer names stay mangled, and longer results are cut and end in "...". */
#define PP_MAX_DEMANGLED 16384

/**
 * Append @name as it is printed, and a NUL, to @out. A name that is not
 * mangled is copied; a suffix such as "@plt" is kept.
 */
void pp_demangle(const char *name, enum pp_demangling style,
		 struct op_buffer *out);

/**
 * Shorten the standard library's types in a demangled C++ @name, in place:
 * no "std::", no default template arguments, and "string" for what it is.
 */
void pp_shorten_name(char *name);

#endif
