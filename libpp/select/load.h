/* Finding the sessions that a specification names, and loading them. */
#ifndef PP_LOAD_H
#define PP_LOAD_H

#include "libpp/select/spec.h"

/** What a report may want kept with each row, at the cost of more rows. */
enum pp_load_part {
	PP_LOAD_STACKS = 1 << 0,
	PP_LOAD_SLICES = 1 << 1,
};

/** One session, as its loader is given it. */
struct pp_session {
	int dir; /* open */
	const char *path;
	const char *archive; /* absolute, or NULL */
	bool with_stacks;    /* else leave out callers and arcs */
	const struct op_log *log;
	uint64_t since; /* as in the specification */
	bool with_slices;
};

/**
 * Load the sessions of @spec into the initialized @dataset. @session_dir may
 * be NULL for the default. A running daemon is asked to flush first. A session
 * that is reset or saved meanwhile is read afresh. Damage gets a warning; a
 * session that is not there is an error. @parts are enum pp_load_part bits.
 */
OP_MUST_CHECK int pp_load(struct pp_dataset *dataset,
			  const struct pp_spec *spec, const char *session_dir,
			  unsigned parts, const struct op_log *log,
			  struct op_error *err);

/** Add a session in opscope's own format to @dataset. */
OP_MUST_CHECK int pp_load_native(struct pp_dataset *dataset,
				 const struct pp_session *session,
				 struct op_error *err);

/** Likewise for one that OProfile wrote. */
OP_MUST_CHECK int pp_load_oprofile(struct pp_dataset *dataset,
				   const struct pp_session *session,
				   struct op_error *err);

/** What OProfile calls a CPU that pp_load_oprofile() named; else NULL. */
const char *pp_oprofile_processor(const char *cpu_name);

#endif
