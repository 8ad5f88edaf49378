/* Whether and how a collector records tasks. A zeroed one says not at all. */
#ifndef OPD_TASKS_OPTIONS_H
#define OPD_TASKS_OPTIONS_H

#include <stdbool.h>

struct opd_task_options {
	bool wanted;
	/** Else the samples of a paused program count, as the task "(paused)".
	 */
	bool obeys_pauses;
	struct opd_handover *handover; /* borrowed, or NULL */
};

#endif
