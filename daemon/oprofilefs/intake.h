/* From the driver's bytes to the counter, for the live driver and captures. */
#ifndef OPD_INTAKE_H
#define OPD_INTAKE_H

#include "daemon/oprofilefs/decoder.h"
#include "daemon/oprofilefs/files.h"
#include "daemon/source.h"

struct opd_spu {
	struct opd_spu_context context;
	/* The row of its last sample, if that was in this generation of files.
	 */
	uint64_t generation;
	struct op_row_key row;
};

/** A source of these bytes starts with it. */
struct opd_intake {
	struct opd_source base;
	struct opd_decoder decoder;

	/* Private. */
	struct opd_counter *counter;
	struct op_settings settings; /* borrows the strings */
	struct opd_files files;
	uint64_t now;
	bool warned[OPD_DAMAGE_COUNT];
	struct opd_spu spus[OPD_MAX_SPUS];
	struct op_image anonymous; /* of the process that last had some */
	struct opd_image_id anonymous_id;
	struct opd_spot frames[OP_MAX_STACK_DEPTH];
};

struct opd_intake_plan {
	struct opd_stream_format format;
	bool spu_events;
	uint32_t depth;			/* of the call chains to keep */
	opd_cookie_reader *read_cookie; /* is given the intake */
};

/**
 * Begin, once the zeroed @intake has its events. From here on @counter goes by
 * the intake's settings: SPUs are always kept apart, and have no call chains.
 */
void opd_intake_init(struct opd_intake *intake, struct opd_counter *counter,
		     const struct opd_intake_plan *plan);

/** A zeroed one may be released. */
void opd_intake_release(struct opd_intake *intake);

/** Count the next piece of the stream. An empty one says that none waits. */
void opd_intake_feed(struct opd_intake *intake, const void *bytes, size_t size);

/** After a piece: the stream has ended, or with @gap, words are missing. */
void opd_intake_break(struct opd_intake *intake, bool gap);

#endif
