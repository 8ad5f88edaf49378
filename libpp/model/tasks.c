#include "libpp/model/tasks.h"

/* Where a task is in the list, or one of its threads or functions in theirs. */
struct place {
	struct place_key {
		uint32_t owner, id;
	} key;
	uint32_t index;
};

struct builder {
	struct pp_tasks *tasks;
	const struct pp_profile *profile;
	struct op_table names, threads, functions; /* of struct place */
};

static void free_builder(struct builder *builder)
{
	op_table_free(&builder->names);
	op_table_free(&builder->threads);
	op_table_free(&builder->functions);
}

/* The item of @array that @table has for (@owner, @id), added if it is new. */
#define ITEM(table, array, owner, id)                                          \
	({                                                                     \
		uint32_t known_ = (table)->count;                              \
		struct place *place_ =                                         \
			op_table_get(table, &(struct place_key){ owner, id }); \
		bool new_ = (table)->count > known_;                           \
		if (new_)                                                      \
			place_->index = (array)->count;                        \
		new_	 ? OP_PUSH(array)                                      \
		: place_ ? &(array)->items[place_->index]                      \
			 : NULL;                                               \
	})

static uint32_t name_of(const struct builder *builder, uint32_t context)
{
	return pp_context_at(&builder->profile->dataset, context)
		->who.labels[OP_LABEL_TASK];
}

static struct pp_task *find_task(struct builder *builder, uint32_t context,
				 enum op_task_kind kind)
{
	struct pp_task *task = ITEM(&builder->names, &builder->tasks->tasks,
				    kind, name_of(builder, context));
	if (task) {
		task->name = pp_label_of(&builder->profile->dataset, context,
					 OP_LABEL_TASK);
		task->kind = kind;
	}
	return task;
}

static bool add_row(struct builder *builder, const struct op_task_row *row)
{
	struct pp_task *task =
		find_task(builder, row->key.context, row->key.kind);
	struct pp_task_thread *thread =
		task ? ITEM(&builder->threads, &task->threads,
			    task - builder->tasks->tasks.items,
			    row->key.thread_name)
		     : NULL;
	if (!thread)
		return false;
	thread->name = op_pool_numbered(&builder->profile->dataset.labels,
					row->key.thread_name);
	return op_task_figures_add(&task->figures, &row->figures) &&
	       op_task_figures_add(&thread->figures, &row->figures);
}

static bool add_sample(struct builder *builder, const struct pp_sample *sample)
{
	const struct pp_profile *profile = builder->profile;
	if (profile->classes.items[sample->class].event !=
		    builder->tasks->event ||
	    pp_function_at(profile, sample->function)->hidden)
		return true;
	op_tally_add(&builder->tasks->samples, sample->tally);
	if (name_of(builder, sample->row.context) == OP_NO_LABEL)
		return true;
	struct pp_task *task = find_task(builder, sample->row.context, OP_TASK);
	struct pp_task_function *function =
		task ? ITEM(&builder->functions, &task->functions,
			    task - builder->tasks->tasks.items,
			    sample->function)
		     : NULL;
	if (!function)
		return false;
	function->function = sample->function;
	op_tally_add(&function->tally, sample->tally);
	op_tally_add(&task->samples, sample->tally);
	return true;
}

static int compare_tasks(const void *left, const void *right)
{
	const struct pp_task *a = left, *b = right;
	if (a->kind != b->kind)
		return OP_COMPARE(a->kind, b->kind);
	return a->figures.total != b->figures.total
		       ? OP_COMPARE(b->figures.total, a->figures.total)
		       : strcmp(a->name, b->name);
}

static int compare_threads(const void *left, const void *right)
{
	const struct pp_task_thread *a = left, *b = right;
	return a->figures.total != b->figures.total
		       ? OP_COMPARE(b->figures.total, a->figures.total)
		       : strcmp(a->name, b->name);
}

static int compare_functions(const void *left, const void *right, void *profile)
{
	const struct pp_task_function *a = left, *b = right;
	if (a->tally.weight != b->tally.weight)
		return OP_COMPARE(b->tally.weight, a->tally.weight);
	return strcmp(pp_symbol_name(pp_function_symbol(profile, a->function)),
		      pp_symbol_name(pp_function_symbol(profile, b->function)));
}

int pp_tasks_build(struct pp_tasks *tasks, const struct pp_profile *profile,
		   struct op_error *err)
{
	*tasks = (struct pp_tasks){
		.event = profile->classes.count
				 ? profile->classes.items[0].event
				 : OP_NONE
	};
	struct op_table empty = OP_TABLE(struct place, struct place_key);
	OP_AUTO(free_builder)
	struct builder builder = { tasks, profile, empty, empty, empty };
	OP_TABLE_EACH(const struct op_task_row, row, &profile->dataset.tasks)
		if (pp_selects_program(&profile->selector, row->key.context) &&
		    !add_row(&builder, row))
			return op_out_of_memory(err);
	OP_EACH(sample, &profile->samples)
		if (!add_sample(&builder, sample))
			return op_out_of_memory(err);
	OP_SORT(&tasks->tasks, compare_tasks);
	OP_EACH(task, &tasks->tasks) {
		OP_SORT(&task->threads, compare_threads);
		if (task->functions.count)
			qsort_r(task->functions.items, task->functions.count,
				sizeof(*task->functions.items),
				compare_functions, (void *)profile);
	}
	return 0;
}

void pp_tasks_free(struct pp_tasks *tasks)
{
	OP_EACH(task, &tasks->tasks) {
		op_histogram_free(&task->figures.durations);
		OP_EACH(thread, &task->threads)
			op_histogram_free(&thread->figures.durations);
		op_array_free(&task->threads);
		op_array_free(&task->functions);
	}
	op_array_free(&tasks->tasks);
}
