/* The loss counters in stats/, of /dev/oprofile or of OProfile's sessions. */
#ifndef OP_LOSSES_H
#define OP_LOSSES_H

#include "libop/store/records.h"

/** Add to @accounts what can be read of stats/ in the open directory @parent.
 */
void op_add_oprofile_losses(int parent, struct op_accounts *accounts);

#endif
