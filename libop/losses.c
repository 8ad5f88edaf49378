#include "libop/losses.h"

#include "libop/cleanup.h"
#include "libop/file.h"

#define MAX_COUNTER_SIZE 64

/* A lost backtrace ("bt") still has its sample. */
static bool counts_lost_samples(const char *name)
{
	return strcmp(name, "sample_invalid_eip") == 0 ||
	       (strstr(name, "lost_") && !strstr(name, "bt_") &&
		!strstr(name, "backtrace"));
}

static uint64_t read_counter(int dir, const char *name)
{
	OP_AUTO_BUFFER struct op_buffer text = { 0 };
	struct op_error ignored;
	uint64_t value;
	return op_file_read(dir, name, MAX_COUNTER_SIZE, &text, &ignored) ==
				       0 &&
			       op_parse_number(op_trim((char *)text.bytes),
					       INT64_MAX, &value)
		       ? value
		       : 0;
}

/* Fills @names with the entries of @directory; it need not exist. */
static uint64_t losses_in(int parent, const char *directory, op_list *names)
{
	OP_AUTO_CLOSE int dir = op_directory_open(parent, directory);
	struct op_error ignored;
	uint64_t lost = 0;
	if (dir >= 0 && op_directory_list(dir, ".", names, &ignored) == 0)
		OP_EACH(name, names)
			if (counts_lost_samples(*name))
				lost += read_counter(dir, *name);
	return lost;
}

void op_add_oprofile_losses(int parent, struct op_accounts *accounts)
{
	OP_AUTO_CLOSE int stats = op_directory_open(parent, "stats");
	OP_AUTO_LIST op_list names = { 0 };
	if (stats < 0)
		return;
	accounts->of[OP_ACCOUNT_LOST] += losses_in(stats, ".", &names);
	OP_EACH(name, &names) {
		OP_AUTO_LIST op_list inner = { 0 };
		accounts->of[OP_ACCOUNT_LOST] +=
			losses_in(stats, *name, &inner);
		/* It names the events, and does not say for how long. */
		if (strcmp(*name, "throttled") == 0 && inner.count)
			accounts->of[OP_ACCOUNT_THROTTLED_NS]++;
	}
}
