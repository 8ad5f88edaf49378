/* ocount's output, in the layouts of OProfile's. */
#ifndef OP_UTILS_COUNT_TABLE_H
#define OP_UTILS_COUNT_TABLE_H

#include "daemon/perf/counts.h"

#include <stdio.h>

struct count_layout {
	const char *subject; /* what was counted, after "for" */
	bool brief;
	bool separate;	      /* a row for each thread or CPU */
	uint32_t interval_ms; /* 0 for one table at the end */
};

/** Print the counts between the last two reads. */
void count_table_print(FILE *out, const struct count_layout *layout,
		       const struct opd_counts *counts);

#endif
