/* How many threads of each team are running, and runnable, for how long. */
#include "daemon/waits/thread.h"

static uint32_t runnable(const struct opd_team *team)
{
	return team->in[OP_THREAD_RUNNING] + team->in[OP_THREAD_PREEMPTED];
}

static void count_up(struct opd_team *team, uint64_t time)
{
	if (time <= team->counted)
		return;
	uint64_t length = time - team->counted;
	team->counted = time;
	if (!team->size || team->in[OP_THREAD_UNKNOWN])
		return;
	while (team->levels.count <= runnable(team))
		if (!OP_PUSH(&team->levels))
			return;
	team->levels.items[team->in[OP_THREAD_RUNNING]].running += length;
	team->levels.items[runnable(team)].runnable += length;
}

static uint32_t context_of(struct opd_waits *waits, const struct opd_team *team)
{
	bool whole = team->tgid == OP_NONE;
	struct opd_sample sample = { .event = waits->event,
				     .pid = whole ? 0 : team->tgid,
				     .time = team->counted };
	struct op_context who;
	enum op_account account =
		opd_counter_context(waits->counter, &sample, &who);
	if (account == OP_ACCOUNT_NO_MEMORY ||
	    (account == OP_ACCOUNT_FILTERED && !whole))
		return OP_NONE;
	who.tgid = team->tgid;
	who.tid = who.cpu = OP_NONE;
	return op_writer_context(waits->counter->recording->writer, &who);
}

static void store_levels(struct opd_waits *waits, struct opd_team *team)
{
	if (!team->levels.count || !opd_wait_names(waits))
		return;
	struct op_activity *activity =
		op_writer_activity(waits->counter->recording->writer);
	struct op_level stored = { .context = context_of(waits, team) };
	OP_EACH(level, &team->levels) {
		stored.threads = level - team->levels.items;
		stored.running = level->running;
		stored.runnable = level->runnable;
		if (stored.context != OP_NONE &&
		    (level->running || level->runnable) &&
		    !op_activity_level(activity, &stored))
			break;
	}
	team->levels.count = 0;
}

void opd_team_move(struct opd_waits *waits, uint32_t pid, unsigned from,
		   unsigned to, uint64_t time)
{
	uint32_t tgid = opd_team_of(waits, pid);
	uint32_t index = op_table_intern(&waits->teams, &tgid);
	if (index == OP_NONE)
		return;
	struct opd_team *team = op_table_at(&waits->teams, index);
	count_up(team, time);
	if (from < OP_THREAD_STATES && team->in[from]) {
		team->in[from]--;
		team->size--;
	}
	if (to < OP_THREAD_STATES) {
		team->in[to]++;
		team->size++;
	}
	if (team->size)
		return;
	store_levels(waits, team);
	op_array_free(&team->levels);
	op_table_remove(&waits->teams, index);
}

bool opd_team_is_serial(const struct opd_waits *waits, uint32_t pid)
{
	uint32_t tgid = opd_team_of(waits, pid);
	const struct opd_team *team = op_table_find(&waits->teams, &tgid);
	return team && team->size - team->in[OP_THREAD_BLOCKED] == 1;
}

void opd_teams_settle(struct opd_waits *waits, uint64_t time)
{
	OP_TABLE_EACH(struct opd_team, team, &waits->teams) {
		count_up(team, time);
		store_levels(waits, team);
	}
}
