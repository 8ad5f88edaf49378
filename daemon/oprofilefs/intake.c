#include "daemon/oprofilefs/intake.h"

#include "libop/clock.h"

#include <inttypes.h>

/* A timer has no count. */
static uint64_t weight_of(const struct opd_intake *intake, uint32_t event)
{
	return OP_MAX(intake->base.events[event].count, 1);
}

static struct opd_sample sample_of(const struct opd_intake *intake,
				   const struct opd_driver_task *task,
				   uint32_t event, uint32_t cpu)
{
	return (struct opd_sample){
		.weight = weight_of(intake, event),
		.time = intake->now,
		.event = event,
		.cpu = cpu,
		.pid = task->tgid,
		.tid = task->tid,
	};
}

static struct opd_spot spot_of(struct opd_intake *intake,
			       const struct opd_driver_frame *frame,
			       uint32_t tgid)
{
	struct opd_spot spot = opd_files_find(&intake->files, frame->cookie);
	if (frame->cookie == OPD_COOKIE_ANONYMOUS && tgid != OP_NONE) {
		if (intake->anonymous.tgid != tgid)
			intake->anonymous_id.epoch_number = 0;
		intake->anonymous.tgid = tgid;
		spot.image = &intake->anonymous;
		spot.stored = &intake->anonymous_id;
	}
	spot.offset = frame->position;
	spot.in_kernel = frame->in_kernel;
	return spot;
}

static void count_sample(void *context, const struct opd_driver_sample *taken)
{
	struct opd_intake *intake = context;
	struct opd_trail trail = {
		.app = opd_files_find(&intake->files, taken->task.app),
		.frames = intake->frames,
		.count = OP_MIN(taken->depth, intake->settings.depth + 1),
	};
	for (size_t i = 0; i < trail.count; i++)
		intake->frames[i] =
			spot_of(intake, &taken->frames[i], taken->task.tgid);
	struct opd_sample sample =
		sample_of(intake, &taken->task, taken->counter, taken->cpu);
	sample.in_kernel = taken->frames[0].in_kernel;
	struct op_row_key row;
	opd_count_trail(intake->counter, &sample, &trail, &row);
}

static void switch_spu(void *context, uint32_t spu,
		       const struct opd_spu_context *now)
{
	struct opd_intake *intake = context;
	intake->spus[spu] = (struct opd_spu){ .context = *now };
}

static void place_spu_sample(struct opd_intake *intake, uint32_t number,
			     uint32_t offset)
{
	struct opd_files *files = &intake->files;
	struct opd_spu *spu = &intake->spus[number];
	const struct opd_spu_context *now = &spu->context;
	struct opd_spot spot =
		opd_files_find_spu(files, now->holder, now->distance);
	spot.offset = offset;
	/* An SPU file that is run by itself is its own application. */
	bool alone = now->task.app == now->holder && spot.image &&
		     spot.image->is_spu && !spot.image->embedded_offset;
	struct opd_trail trail = { alone ? spot
					 : opd_files_find(files, now->task.app),
				   &spot, 1 };
	struct opd_sample sample = sample_of(intake, &now->task, 0, number);
	if (opd_count_trail(intake->counter, &sample, &trail, &spu->row))
		spu->generation = files->generation;
}

static void count_spu_sample(void *context, uint32_t number, uint32_t offset)
{
	struct opd_intake *intake = context;
	struct opd_spu *spu = &intake->spus[number];
	if (spu->generation != intake->files.generation) {
		place_spu_sample(intake, number, offset);
		return;
	}
	spu->row.offset = offset;
	opd_count_again(intake->counter, &spu->row, weight_of(intake, 0));
}

static void note_damage(void *context, enum opd_damage damage, uint64_t value)
{
	static const char *const causes[OPD_DAMAGE_COUNT] = {
		[OPD_DAMAGE_CUT] = "is cut short, as by a full buffer",
		[OPD_DAMAGE_BAD_NUMBER] =
			"names a counter or an SPU that does not exist",
	};
	struct opd_intake *intake = context;
	memset(intake->spus, 0, sizeof(intake->spus));
	if (intake->warned[damage])
		return;
	intake->warned[damage] = true;
	char unknown[64];
	snprintf(unknown, sizeof(unknown), "has the unknown code %" PRIu64,
		 value);
	op_warn(intake->counter->recording->log,
		"the driver's stream %s. Samples are counted "
		"as " OP_NO_MAPPING_NAME
		" until it says again what runs; `opreport --stats` has the "
		"words that were skipped",
		causes[damage] ? causes[damage] : unknown);
}

void opd_intake_init(struct opd_intake *intake, struct opd_counter *counter,
		     const struct opd_intake_plan *plan)
{
	intake->counter = counter;
	intake->settings = *counter->settings;
	intake->settings.depth = plan->spu_events ? 0 : plan->depth;
	if (plan->spu_events)
		intake->settings.separate |=
			OP_SEPARATE_LIBRARY | OP_SEPARATE_CPU;
	counter->settings = &intake->settings;
	intake->anonymous =
		(struct op_image){ .kind = OP_IMAGE_ANONYMOUS, .path = "anon" };
	opd_files_init(&intake->files, counter, plan->read_cookie, intake);
	opd_decoder_init(&intake->decoder, plan->format,
			 (struct opd_decoder_sink){ count_sample, switch_spu,
						    count_spu_sample,
						    note_damage, intake });
}

void opd_intake_release(struct opd_intake *intake)
{
	opd_files_release(&intake->files);
}

static void account_for_skipped(struct opd_intake *intake)
{
	intake->counter->recording->accounts.of[OP_ACCOUNT_UNDECODED] +=
		intake->decoder.skipped;
	intake->decoder.skipped = 0;
}

void opd_intake_feed(struct opd_intake *intake, const void *bytes, size_t size)
{
	intake->now = op_clock(CLOCK_MONOTONIC);
	opd_files_age(&intake->files);
	if (size)
		opd_decoder_feed(&intake->decoder, bytes, size);
	else
		opd_decoder_settle(&intake->decoder);
	account_for_skipped(intake);
}

void opd_intake_break(struct opd_intake *intake, bool gap)
{
	opd_decoder_break(&intake->decoder, gap);
	account_for_skipped(intake);
}
