/* Reading all the sample files of one of OProfile's sessions. */
#ifndef PP_OPROFILE_SCAN_H
#define PP_OPROFILE_SCAN_H

#include "libpp/oprofile/name.h"
#include "libpp/oprofile/sample_file.h"
#include "libpp/select/load.h"

struct pp_scanned_file {
	char *path;  /* from the session down */
	char *parts; /* holds the strings of `name` */
	struct pp_sample_name name;
	struct pp_sample_file contents;
};

/** A zeroed one is empty. */
struct pp_scan {
	/** Those with samples or arcs, in order of event and then of path. */
	OP_ARRAY(struct pp_scanned_file) files;
	bool has_arcs; /* also if they were not wanted, and not read */
};

#define PP_AUTO_SCAN OP_AUTO(pp_scan_free)

/** A damaged file is named in a warning and left out. Always free @scan. */
OP_MUST_CHECK int pp_scan_session(struct pp_scan *scan,
				  const struct pp_session *session,
				  struct op_error *err);

void pp_scan_free(struct pp_scan *scan);

#endif
