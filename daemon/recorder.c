#include "daemon/recorder.h"

#include "libop/cleanup.h"

void opd_recorder_init(struct opd_recorder *recorder,
		       const struct op_settings *settings)
{
	*recorder = (struct opd_recorder){
		.settings = settings,
		.session = OP_SESSION(settings->session_dir,
				      &recorder->journal.log),
	};
	opd_journal_init(&recorder->journal);
}

void opd_recorder_close(struct opd_recorder *recorder)
{
	opd_collector_destroy(OP_TAKE(recorder->collector));
	opd_journal_close(&recorder->journal);
	op_session_close(&recorder->session);
}

int opd_recorder_open(struct opd_recorder *recorder, struct opd_target target,
		      unsigned flags, struct op_error *err)
{
	struct op_session *session = &recorder->session;
	recorder->collector = opd_collector_create(recorder->settings, target,
						   &recorder->journal.log, err);
	if (!recorder->collector || op_session_open(session, flags, err) < 0 ||
	    op_session_lock(session, err) < 0)
		return -1;
	if (fchdir(session->samples) < 0)
		return op_fail(err, errno, "cannot enter %s/" OP_SAMPLES,
			       session->path);
	return 0;
}

/* The collector's paths are relative, so say what they are relative to. */
static int locate(const struct opd_recorder *recorder, struct op_error *err)
{
	return op_wrap(err, "in %s/" OP_SAMPLES, recorder->session.path);
}

int opd_recorder_begin(struct opd_recorder *recorder, struct op_error *err)
{
	if (op_session_prepare(&recorder->session, err) < 0)
		return -1;
	if (opd_collector_begin(recorder->collector, OP_CURRENT, err) < 0)
		return locate(recorder, err);
	return 0;
}

int opd_recorder_flush(struct opd_recorder *recorder, struct op_error *err)
{
	if (opd_collector_flush(recorder->collector, err) < 0)
		return locate(recorder, err);
	return 0;
}

int opd_recorder_finish(struct opd_recorder *recorder, struct op_error *err)
{
	if (opd_collector_enable(recorder->collector, false, err) < 0)
		op_warn(&recorder->journal.log, "%s", err->message);
	int result = opd_collector_end(recorder->collector, err);
	opd_journal_stopped(&recorder->journal, recorder->collector);
	return result < 0 ? locate(recorder, err) : 0;
}
