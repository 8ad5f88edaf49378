/* A recorder's log in DIR/samples: its start, warnings, and final totals. */
#ifndef OPD_JOURNAL_H
#define OPD_JOURNAL_H

#include "daemon/collector.h"
#include "libop/session.h"

#include <stdio.h>

/** Any thread may warn; only one changes the members. */
struct opd_journal {
	struct op_log log;	   /* writes warnings here */
	const struct op_log *echo; /* also receives them, unless NULL */
	bool verbose;		   /* notes go to stderr as well */
	int fd;
};

/** Until the file is open, warnings go to stderr alone. Do not move it. */
void opd_journal_init(struct opd_journal *journal);
void opd_journal_close(struct opd_journal *journal);

/** Append to @name in the locked @session. Failure is only a warning. */
void opd_journal_open(struct opd_journal *journal,
		      const struct op_session *session, const char *name);

OP_PRINTF(2, 3)
void opd_journal_note(const struct opd_journal *journal, const char *format,
		      ...);

void opd_journal_started(const struct opd_journal *journal,
			 const struct opd_collector *collector);

/** Note the totals, and warn of samples that were not recorded. */
void opd_journal_stopped(const struct opd_journal *journal,
			 const struct opd_collector *collector);

/** Describe an event as the kernel granted it; returns @text. */
const char *opd_describe_event(const struct op_event *event, char *text,
			       size_t size);

#endif
