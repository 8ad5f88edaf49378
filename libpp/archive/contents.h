/* The files that go into an archive with one session. */
#ifndef PP_ARCHIVE_CONTENTS_H
#define PP_ARCHIVE_CONTENTS_H

#include "libpp/annotate/assembly.h"
#include "libpp/annotate/lines.h"
#include "libpp/archive/archive.h"

/** What pp_pack_sources() takes, besides PP_MERGE_LIB. */
#define PP_SOURCES_NEED (PP_LINES_NEED | PP_ASSEMBLY_NEED)

struct pp_packer {
	const struct pp_archive_request *request;
	int root;		/* the archive; -1 if files are only listed */
	struct op_pool claimed; /* the paths in it that this run has settled */
	struct op_pool sources; /* those of sources, settled or refused */
	struct op_pool listed;
	/** All that the archive holds is from a session that is being replaced.
	 */
	bool may_replace;
};

/** Name @file on the request's list, once. False when memory runs out. */
OP_MUST_CHECK bool pp_packer_list(struct pp_packer *packer, const char *file);

/**
 * Copy the binaries and debug files of the code in @profile, but for images
 * that are labels by now. A binary that cannot lie at its own path becomes its
 * image's `copy`, to be saved with the session; other images lose theirs.
 */
OP_MUST_CHECK int pp_pack_binaries(struct pp_packer *packer,
				   struct pp_profile *profile,
				   struct op_error *err);

/** Copy the sources that opannotate would read. Hides some functions. */
OP_MUST_CHECK int pp_pack_sources(struct pp_packer *packer,
				  struct pp_profile *profile,
				  struct op_error *err);

#endif
