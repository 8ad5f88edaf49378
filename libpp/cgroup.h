/* What cgroup paths say about services and containers. The root's path is "".
 */
#ifndef PP_CGROUP_H
#define PP_CGROUP_H

#include "libop/text.h"

#define PP_CGROUP_TITLE_SIZE 288

/**
 * Whether @path, or a cgroup above it, matches one of @patterns: by its whole
 * path, by its last component or by the start of its container's ID. "/" is
 * the root alone.
 */
bool pp_cgroup_matches(const op_list *patterns, const char *path);

/**
 * Write what runs in @path, and return @title: its innermost container, as
 * "docker 0123456789ab", else its innermost systemd unit, else "".
 */
const char *pp_cgroup_title(char title[static PP_CGROUP_TITLE_SIZE],
			    const char *path);

#endif
