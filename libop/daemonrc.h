/*
 * opcontrol's saved settings: KEY=value lines, with OProfile's keys.
 *
 * People edit the file, so it is read as a shell would read it, give or take:
 * comments, blank lines, quotes, any line ending, blanks round the `=` and any
 * letter case in keys. The last line for a key wins. Saving replaces the lines
 * of the changed fields alone, so that it also repairs a bad value.
 */
#ifndef OP_DAEMONRC_H
#define OP_DAEMONRC_H

#include "libop/buffer.h"
#include "libop/settings.h"

#define OP_MAX_DAEMONRC_SIZE 65536

/**
 * Fill in the @wanted fields of @settings, which hold their defaults, from
 * the @text of the file @name. Good lines count even if another is bad: the
 * error is the first bad one. Unknown keys are reported to @log.
 */
OP_MUST_CHECK int op_daemonrc_parse(const char *text, const char *name,
				    op_fields wanted,
				    struct op_settings *settings,
				    const struct op_log *log,
				    struct op_error *err);

/**
 * @text with the @changed fields as in @settings, for the caller to free.
 * NULL when memory runs out.
 */
char *op_daemonrc_edit(const char *text, op_fields changed,
		       const struct op_settings *settings);

/** op_daemonrc_parse() for $HOME/.oprofile/daemonrc, which may be absent. */
OP_MUST_CHECK int op_daemonrc_load(op_fields wanted,
				   struct op_settings *settings,
				   const struct op_log *log,
				   struct op_error *err);

/** op_daemonrc_edit() for that file, in one step and one editor at a time. */
OP_MUST_CHECK int op_daemonrc_save(op_fields changed,
				   const struct op_settings *settings,
				   struct op_error *err);

#endif
