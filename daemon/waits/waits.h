/*
 * `--waits`: following each thread on and off the CPUs. Switch records share
 * the rings of changes, so they come in true order of time across CPUs, and
 * every sample falls between the right two. The stack at which a thread stops
 * is a sample in a ring of its own: losing it costs that stack, and no time.
 *
 * Times are CLOCK_MONOTONIC. One that is earlier than what a thread has been
 * counted up to stands for that moment.
 */
#ifndef OPD_WAITS_H
#define OPD_WAITS_H

#include "daemon/collector.h"
#include "daemon/counter.h"

struct opd_waits;
struct opd_stream;
struct opd_record;

/**
 * @event is off-cpu, with the @index that its samples have; it gains the flags
 * of what cannot be recorded. Borrows @counter. NULL when memory runs out.
 */
struct opd_waits *opd_waits_create(struct opd_counter *counter,
				   struct opd_target target,
				   struct op_event *event, uint32_t index);

/** Accepts NULL. */
void opd_waits_destroy(struct opd_waits *waits);

/** Switch records have just been turned on: find the threads that wait. */
void opd_waits_resume(struct opd_waits *waits);

/** They were turned off at @time, and are drained: end what is open. */
void opd_waits_pause(struct opd_waits *waits, uint64_t time);

/** Before a flush, with the rings drained up to @time: count up to then. */
void opd_waits_settle(struct opd_waits *waits, uint64_t time);

/** Follow any record from a stream of changes, before it is consumed. */
void opd_waits_apply(struct opd_waits *waits, struct opd_stream *stream,
		     const struct opd_record *record);

/** Take the @sample of a thread that is about to leave its CPU. */
void opd_waits_stop(struct opd_waits *waits, const struct opd_sample *sample);

/** The OP_LABEL_STATE of an ordinary @sample; OP_NONE when memory runs out. */
uint32_t opd_waits_state_label(struct opd_waits *waits,
			       const struct opd_sample *sample);

#endif
