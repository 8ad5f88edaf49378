/*
 * Which cgroup a sample ran in. Since Linux 5.7 each sample has the ID of its
 * cgroup in one hierarchy; otherwise, or if that is the root, /proc is asked
 * from time to time. A cgroup is known by a number, which is 0 for the root.
 */
#ifndef OPD_CGROUPS_H
#define OPD_CGROUPS_H

#include "daemon/recording.h"
#include "libop/pool.h"

struct opd_cgroup_label {
	uint32_t epoch_number, id;
};

struct opd_cgroups {
	/** IDs have been seen, and there is no hierarchy that they leave out.
	 */
	bool ids_suffice;

	/* Private. */
	struct op_pool paths;
	OP_ARRAY(struct opd_cgroup_label) labels; /* by number */
	struct op_table ids;
	uint64_t next_walk;
	uint32_t walked_count;
};

/** What is known of one process's cgroup. A zeroed one knows nothing. */
struct opd_membership {
	uint64_t id;  /* of its last sample */
	uint64_t due; /* when to ask /proc again; UINT64_MAX: the ID tells */
	uint32_t number;
};

void opd_cgroups_init(struct opd_cgroups *cgroups);
void opd_cgroups_release(struct opd_cgroups *cgroups);

/** The kernel made a cgroup. */
void opd_cgroups_add(struct opd_cgroups *cgroups, uint64_t id,
		     const char *path);

/**
 * Bring @member up to date for its thread @tid, whose sample at @time had @id,
 * or 0 if it had none. If /proc is asked, that is due again at @next.
 */
void opd_cgroups_place(struct opd_cgroups *cgroups,
		       struct opd_membership *member, uint32_t tid, uint64_t id,
		       uint64_t time, uint64_t next);

/** The label ID of a cgroup; OP_NONE when memory runs out. */
uint32_t opd_cgroups_store(struct opd_cgroups *cgroups, uint32_t number,
			   const struct opd_recording *recording);

static inline uint32_t opd_cgroups_label(struct opd_cgroups *cgroups,
					 uint32_t number,
					 const struct opd_recording *recording)
{
	if (number < cgroups->labels.count &&
	    cgroups->labels.items[number].epoch_number ==
		    recording->epoch_number)
		return cgroups->labels.items[number].id;
	return opd_cgroups_store(cgroups, number, recording);
}

/** Forget all if many cgroups have come and gone; then the numbers are void. */
bool opd_cgroups_sweep(struct opd_cgroups *cgroups);

/** The path in @text, which is as in /proc/PID/cgroup, that says the most. */
const char *opd_cgroups_choose(char *text);

#endif
