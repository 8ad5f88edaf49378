#include "utils/count_target.h"

#include "daemon/machine.h"
#include "daemon/procfs.h"
#include "libop/events/sysfs.h"

#include <inttypes.h>

/* The kernel's list of CPUs is missing without sysfs: then all are tried. */
static bool is_online(const char *online, uint32_t cpu)
{
	return *online ? op_ranges_have(online, cpu)
		       : cpu < opd_machine_cpu_limit();
}

static int check_cpus(const char *list, const char *online,
		      struct op_error *err)
{
	const char *rest = list;
	for (uint32_t cpu, last; op_range_next(&rest, &cpu, &last);)
		for (; cpu <= last; cpu++)
			if (!is_online(online, cpu))
				return op_reject(err,
						 "CPU %" PRIu32
						 " is not online; "
						 "these are: %s",
						 cpu, online);
	if (*rest || !*list)
		return op_reject(err, "\"%s\" is not a list such as 2,4-7",
				 list);
	return 0;
}

int count_target_add_cpus(struct count_target *target, const char *list,
			  struct op_error *err)
{
	char line[OP_SYSFS_LINE_SIZE];
	const char *online = op_sysfs_read(line, "devices/system/cpu/online");
	if (list && check_cpus(list, online, err) < 0)
		return -1;
	for (uint32_t cpu = 0, limit = opd_machine_cpu_limit(); cpu < limit;
	     cpu++)
		if (is_online(list ? list : online, cpu) &&
		    !OP_APPEND(&target->spots,
			       (struct opd_spot){ -1, (int)cpu }))
			return op_out_of_memory(err);
	return 0;
}

static int add_task(struct count_target *target, const char *text, bool whole,
		    struct op_error *err)
{
	const char *kind = whole ? "process" : "thread";
	OP_AUTO_ARRAY opd_ids tids = { 0 };
	uint64_t id;
	if (!op_parse_number(text, INT32_MAX, &id) || !id)
		return op_reject(err, "\"%s\" is not a %s ID", text, kind);
	if (opd_procfs_list_threads((uint32_t)id, &tids, err) < 0)
		return op_reject(err, "%s %s does not exist", kind, text);
	OP_EACH(tid, &tids)
		if ((whole || *tid == id) &&
		    !OP_APPEND(&target->spots,
			       (struct opd_spot){ (pid_t)*tid, -1 }))
			return op_out_of_memory(err);
	if (!OP_APPEND(&target->living,
		       (struct op_process_watch)OP_NO_PROCESS_WATCH))
		return op_out_of_memory(err);
	return op_process_watch(&target->living.items[target->living.count - 1],
				(pid_t)id, err);
}

static int compare_threads(const void *a, const void *b)
{
	const struct opd_spot *first = a, *second = b;
	return OP_COMPARE(first->tid, second->tid);
}

int count_target_add_tasks(struct count_target *target, const char *list,
			   bool whole, struct op_error *err)
{
	OP_AUTO_LIST op_list ids = { 0 };
	if (!op_list_split(&ids, list))
		return op_out_of_memory(err);
	OP_EACH(id, &ids)
		if (add_task(target, op_trim(*id), whole, err) < 0)
			return -1;
	/* A thread that is named twice must not be counted twice. */
	size_t kept = 0;
	OP_SORT(&target->spots, compare_threads);
	OP_EACH(spot, &target->spots)
		if (!kept || target->spots.items[kept - 1].tid != spot->tid)
			target->spots.items[kept++] = *spot;
	target->spots.count = kept;
	return kept ? 0 : op_reject(err, "the list of IDs is empty");
}

void count_target_free(struct count_target *target)
{
	OP_EACH(watch, &target->living)
		op_process_unwatch(watch);
	op_array_free(&target->living);
	op_array_free(&target->spots);
}
