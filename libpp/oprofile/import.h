/* Converting OProfile's data. The original is only ever read. */
#ifndef PP_OPROFILE_IMPORT_H
#define PP_OPROFILE_IMPORT_H

#include "libop/error.h"

struct pp_import {
	const char *input, *output;
	const struct op_log *log;
	const struct op_log *progress; /* told what was written; may be NULL */
};

/**
 * Convert a directory to the store. A session directory or an archive becomes
 * one of the same kind, and a lone session the `current` of a session
 * directory. The output must be absent or an empty directory, and appears whole
 * or not at all.
 */
OP_MUST_CHECK int pp_import_directory(const struct pp_import *import,
				      struct op_error *err);

/**
 * Rewrite one sample file in this machine's layout of the same format.
 * @abi_path may be NULL. Without @force it fails if the input has that layout
 * already, or if the output has contents. A .jo file is passed over.
 */
OP_MUST_CHECK int pp_import_file(const struct pp_import *import,
				 const char *abi_path, bool force,
				 struct op_error *err);

#endif
