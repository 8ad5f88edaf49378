/* What /proc says of processes that were running before we looked. */
#ifndef OPD_PROCFS_H
#define OPD_PROCFS_H

#include "daemon/process.h"

#include <stdio.h>

typedef OP_ARRAY(uint32_t) opd_ids;

OP_MUST_CHECK int opd_procfs_list_processes(opd_ids *pids,
					    struct op_error *err);
OP_MUST_CHECK int opd_procfs_list_threads(uint32_t pid, opd_ids *tids,
					  struct op_error *err);

/** Lists nothing if they cannot be seen. */
void opd_procfs_list_descriptors(uint32_t tid, opd_ids *fds);

/** Open the file @name of the thread @tid, or with 0 our own; else NULL. */
FILE *opd_procfs_open(uint32_t tid, const char *name);

struct opd_process_facts {
	uint32_t inner_pid, inner_tid; /* as it knows itself */
	uint32_t real_uid, file_uid;
	uint64_t born; /* CLOCK_MONOTONIC, rounded down to a tick */
};

/** Replace those of @facts that can still be read of the thread @tid. */
void opd_procfs_read_facts(uint32_t pid, uint32_t tid,
			   struct opd_process_facts *facts);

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
