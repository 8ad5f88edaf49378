/*
 * oparchive: sessions with the binaries, debug files and sources that their
 * reports need, in a directory that `archive:` reads. doc/exports.md has its
 * layout.
 */
#ifndef PP_ARCHIVE_H
#define PP_ARCHIVE_H

#include "libpp/model/profile.h"

#include <stdio.h>

struct pp_archive_request {
	const struct pp_spec *spec;
	const struct pp_query *query; /* its `needs` are ignored */
	/** Where to write. If NULL, what would be read is named on `list`. */
	const char *directory;
	FILE *list;
	bool with_sources;
	const struct op_log *log;
};

/**
 * Archive each session of the specification under its own name, in place of
 * one that an earlier call left there. A binary that is missing gets a warning.
 */
OP_MUST_CHECK int pp_archive(const struct pp_archive_request *request,
			     struct op_error *err);

#endif
