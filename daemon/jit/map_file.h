/*
 * Finding a process's /tmp/perf-PID.map, with /tmp and PID as the process sees
 * them. Anyone can put anything under that name, so it counts only if it is a
 * plain file of the process's user, written during the process's life.
 */
#ifndef OPD_JIT_MAP_FILE_H
#define OPD_JIT_MAP_FILE_H

#include "daemon/procfs.h"

/** What is needed to find the map, even once the process is gone. */
struct opd_map_finder {
	uint32_t pid, tid;
	struct opd_process_facts facts;
	int directory; /* its /tmp, or -1 if that is ours */
	bool usable;
};

/** Look at the thread @tid of @pid, which began no later than @born. */
void opd_map_finder_init(struct opd_map_finder *finder, uint32_t pid,
			 uint32_t tid, uint64_t born);
void opd_map_finder_release(struct opd_map_finder *finder);

/** Open the map; else -1, with @refusal set if there is one that does not
 * count. */
int opd_map_finder_open(struct opd_map_finder *finder, const char **refusal);

#endif
