/*
 * What is kept of tasks and frames: sums and a histogram for each flush, so
 * the size does not depend on how many there were. Times are nanoseconds.
 */
#ifndef OP_STORE_TASKS_H
#define OP_STORE_TASKS_H

#include "libop/buffer.h"
#include "libop/histogram.h"
#include "libop/table.h"

/** All of these add up over flushes and threads. A zeroed one is empty. */
struct op_task_figures {
	uint64_t begun;
	/** The time of all, with that of those still open so far. */
	uint64_t total;
	/** While one or more were open on a thread; and those threads' time. */
	uint64_t covered, thread_time;
	struct op_histogram durations; /* of those that ended */
};

/** False when memory runs out. */
OP_MUST_CHECK bool op_task_figures_add(struct op_task_figures *sum,
				       const struct op_task_figures *more);

enum op_task_kind {
	OP_TASK,
	OP_FRAME,
	OP_TASK_KINDS
};

struct op_task_key {
	uint32_t context;     /* its task label is the name */
	uint32_t thread_name; /* a label, or OP_NO_LABEL */
	uint32_t kind;	      /* enum op_task_kind */
};

struct op_task_row {
	struct op_task_key key;
	struct op_task_figures figures;
};

#define OP_TASK_TABLE OP_TABLE(struct op_task_row, struct op_task_key)

/** Add to a row of such a table. False when memory runs out. */
OP_MUST_CHECK bool op_tasks_add(struct op_table *rows,
				const struct op_task_row *more);

/** Release the rows. The table is empty and usable afterwards. */
void op_tasks_free(struct op_table *rows);

void op_put_task_row(struct op_buffer *out, const struct op_task_row *row);

/** The caller frees its histogram. False when memory runs out. */
OP_MUST_CHECK bool op_read_task_row(struct op_cursor *in,
				    struct op_task_row *row);

#endif
