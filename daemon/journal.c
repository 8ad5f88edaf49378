#include "daemon/journal.h"

#include "libop/cleanup.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <time.h>

static void append(const struct opd_journal *journal, const char *prefix,
		   const char *text)
{
	if (journal->fd < 0)
		return;
	char stamp[32] = "";
	struct tm local;
	time_t now = time(NULL);
	if (localtime_r(&now, &local))
		strftime(stamp, sizeof(stamp), "%F %T %z", &local);
	dprintf(journal->fd, "%s %s%s\n", stamp, prefix, text);
}

static void write_warning(void *context, const char *text)
{
	const struct opd_journal *journal = context;
	append(journal, "warning: ", text);
	op_warn(journal->echo, "%s", text);
}

void opd_journal_init(struct opd_journal *journal)
{
	*journal = (struct opd_journal){ .log = { write_warning, journal },
					 .echo = &op_stderr_log,
					 .fd = -1 };
}

void opd_journal_close(struct opd_journal *journal)
{
	op_close_at(&journal->fd);
}

void opd_journal_open(struct opd_journal *journal,
		      const struct op_session *session, const char *name)
{
	journal->fd = openat(session->samples, name,
			     O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW |
				     O_NONBLOCK | O_CLOEXEC,
			     0600);
	if (journal->fd < 0)
		op_warn(&journal->log, "cannot write %s/" OP_SAMPLES "/%s: %s",
			session->path, name, strerror(errno));
}

void opd_journal_note(const struct opd_journal *journal, const char *format,
		      ...)
{
	char text[OP_MESSAGE_SIZE];
	va_list args;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	append(journal, "", text);
	if (journal->verbose)
		fprintf(stderr, "%s\n", text);
}

const char *opd_describe_event(const struct op_event *event, char *text,
			       size_t size)
{
	if (event->flags & OP_EVENT_OFF_CPU) {
		snprintf(text, size, "%s at every switch%s", event->name,
			 event->flags & OP_EVENT_NO_STACKS ? ", without stacks"
							   : "");
		return text;
	}
	const char *unit = event->flags & OP_EVENT_TIMER ? "ns" : "events";
	snprintf(text, size, "%s %s %" PRIu64 " %s%s%s%s", event->name,
		 event->frequency ? "at" : "every",
		 event->frequency ? event->frequency : event->count,
		 event->frequency ? "Hz" : unit,
		 event->flags & OP_EVENT_KERNEL ? "" : ", user code only",
		 event->flags & OP_EVENT_USER ? "" : ", kernel code only",
		 event->flags & OP_EVENT_STAND_IN
			 ? " (a timer, as there is no cycle counter)"
			 : "");
	return text;
}

void opd_journal_started(const struct opd_journal *journal,
			 const struct opd_collector *collector)
{
	const struct op_epoch_header *header = opd_collector_header(collector);
	opd_journal_note(journal, "started: pid %d, " PACKAGE_STRING,
			 (int)getpid());
	char text[256];
	for (uint32_t i = 0; i < header->event_count; i++)
		opd_journal_note(journal, "event: %s",
				 opd_describe_event(&header->events[i], text,
						    sizeof(text)));
}

void opd_journal_stopped(const struct opd_journal *journal,
			 const struct opd_collector *collector)
{
	static const struct {
		enum op_account account;
		const char *cause;
	} losses[] = {
		{ OP_ACCOUNT_LOST, "the buffers were full; raise "
				   "--cpu-buffer-size or sample less often" },
		{ OP_ACCOUNT_DISK_FULL, "the disk was full" },
		{ OP_ACCOUNT_NO_MEMORY, "memory ran out" },
	};
	struct op_accounts accounts = opd_collector_accounts(collector);
	uint64_t lost = 0;
	for (size_t i = 0; i < OP_COUNT_OF(losses); i++) {
		uint64_t count = accounts.of[losses[i].account];
		lost += count;
		if (count)
			op_warn(&journal->log,
				"%" PRIu64 " samples were lost: %s", count,
				losses[i].cause);
	}
	if (accounts.of[OP_ACCOUNT_THROTTLED_NS])
		op_warn(&journal->log, "the kernel throttled sampling, which "
				       "skews the shares; "
				       "sample less often, or raise "
				       "kernel.perf_event_max_sample_rate");
	opd_journal_note(journal,
			 "stopped: %" PRIu64 " samples attributed, %" PRIu64
			 " with no mapping, %" PRIu64 " filtered out, %" PRIu64
			 " lost",
			 accounts.of[OP_ACCOUNT_ATTRIBUTED],
			 accounts.of[OP_ACCOUNT_NO_MAPPING],
			 accounts.of[OP_ACCOUNT_FILTERED], lost);
}
