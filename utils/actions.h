/* What opcontrol does. Each action prints its own progress on stdout. */
#ifndef OP_UTILS_ACTIONS_H
#define OP_UTILS_ACTIONS_H

#include "libop/settings.h"

struct invocation {
	/** From the command line; actions add what they need from daemonrc. */
	struct op_settings settings;
	op_fields given;
	const char *value; /* of the action's option */
};

typedef int action(struct invocation *call, struct op_error *err);

action action_init, action_setup, action_start, action_start_daemon;
action action_dump, action_stop, action_shutdown, action_deinit;
action action_reset, action_save, action_status, action_list_events;

#endif
