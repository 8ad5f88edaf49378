/* What /proc says of processes that were running before we looked. */
#ifndef OPD_PROCFS_H
#define OPD_PROCFS_H

#include "daemon/process.h"

typedef OP_ARRAY(uint32_t) opd_ids;

OP_MUST_CHECK int opd_procfs_list_processes(opd_ids *pids,
					    struct op_error *err);
OP_MUST_CHECK int opd_procfs_list_threads(uint32_t pid, opd_ids *tids,
					  struct op_error *err);

/** @is_program: the mapping is of the process's own executable. */
typedef void opd_mapping_visitor(void *context,
				 const struct opd_mapping_record *record,
				 bool is_program);

/**
 * Pass each executable mapping of @pid to @visit. False if its main thread has
 * none: a kernel thread, or one whose exit has passed.
 */
bool opd_procfs_read_mappings(uint32_t pid, opd_mapping_visitor *visit,
			      void *context);

#endif
