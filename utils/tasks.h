/* Preparing operf's command to mark its tasks. */
#ifndef OP_UTILS_TASKS_H
#define OP_UTILS_TASKS_H

#include "libop/error.h"

/** Set the variable that has ITT clients load libopitt, which must exist. */
OP_MUST_CHECK int tasks_set_library(struct op_error *err);

#endif
