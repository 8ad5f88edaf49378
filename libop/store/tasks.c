#include "libop/store/tasks.h"

#include "libop/store/codec.h"

bool op_task_figures_add(struct op_task_figures *sum,
			 const struct op_task_figures *more)
{
	sum->begun += more->begun;
	sum->total += more->total;
	sum->covered += more->covered;
	sum->thread_time += more->thread_time;
	return op_histogram_merge(&sum->durations, &more->durations);
}

bool op_tasks_add(struct op_table *rows, const struct op_task_row *more)
{
	struct op_task_row *row = op_table_get(rows, &more->key);
	return row && op_task_figures_add(&row->figures, &more->figures);
}

void op_tasks_free(struct op_table *rows)
{
	OP_TABLE_EACH(struct op_task_row, row, rows)
		op_histogram_free(&row->figures.durations);
	op_table_free(rows);
}

void op_put_task_row(struct op_buffer *out, const struct op_task_row *row)
{
	const struct op_task_figures *figures = &row->figures;
	const struct op_histogram *durations = &figures->durations;
	const uint64_t fields[] = {
		row->key.context,
		row->key.thread_name,
		row->key.kind,
		figures->begun,
		figures->total,
		figures->covered,
		figures->thread_time,
		durations->sum,
		durations->min,
		durations->max,
		durations->buckets.count,
	};
	for (size_t i = 0; i < OP_COUNT_OF(fields); i++)
		op_put_uleb(out, fields[i]);
	uint64_t next = 0;
	OP_EACH(bucket, &durations->buckets) {
		op_put_uleb(out, bucket->number - next);
		op_put_uleb(out, bucket->count);
		next = bucket->number + 1;
	}
}

static bool read_durations(struct op_cursor *in, struct op_histogram *durations)
{
	durations->sum = op_read_uleb(in);
	durations->min = op_read_uleb(in);
	durations->max = op_read_uleb(in);
	uint64_t next = 0;
	for (uint64_t left = op_read_uleb(in); left && !in->failed; left--) {
		struct op_bucket bucket = { next + op_read_id(in), 0 };
		bucket.count = op_read_uleb(in);
		if (bucket.number >= OP_HISTOGRAM_BUCKETS)
			op_cursor_fail(in);
		else if (!OP_APPEND(&durations->buckets, bucket))
			return false;
		durations->count += bucket.count;
		next = bucket.number + 1;
	}
	return true;
}

bool op_read_task_row(struct op_cursor *in, struct op_task_row *row)
{
	*row = (struct op_task_row){ .key.context = op_read_id(in) };
	row->key.thread_name = op_read_id(in);
	row->key.kind = op_read_id(in);
	row->figures.begun = op_read_uleb(in);
	row->figures.total = op_read_uleb(in);
	row->figures.covered = op_read_uleb(in);
	row->figures.thread_time = op_read_uleb(in);
	return read_durations(in, &row->figures.durations);
}
