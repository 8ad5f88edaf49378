/* What a program shares, as it is changed and cut between readings. */
#include "daemon/tasks/program.h"

#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define RINGS 2
#define SINCE 16

/* Small numbers, so that times and places often fit together. */
static void write_events(int fd, uint32_t ring, uint32_t *head,
			 struct op_cursor *in)
{
	for (uint8_t count = op_read_u8(in) % 16; count; count--) {
		struct itt_event event = { .time = op_read_u8(in) };
		event.word = op_read_u8(in);
		uint8_t value = op_read_u8(in);
		event.word |= itt_word(
			0, 0, value % 8 | (uint64_t)(value / 64) << 32);
		if (pwrite(fd, &event, sizeof(event),
			   (off_t)(itt_ring_offset(ring, ITT_CHUNK_EVENTS) +
				   (*head)++ % ITT_CHUNK_EVENTS *
					   sizeof(event))) < 0)
			abort();
	}
	if (pwrite(fd, head, sizeof(*head),
		   (off_t)(offsetof(struct itt_area, rings) +
			   ring * sizeof(struct itt_ring_state))) < 0)
		abort();
}

static void scribble(int fd, struct op_cursor *in)
{
	static const size_t places[] = { 0, offsetof(struct itt_area, rings),
					 offsetof(struct itt_area, pauses),
					 offsetof(struct itt_area, names[1]),
					 ITT_RINGS_OFFSET };
	size_t offset = places[op_read_u8(in) % OP_COUNT_OF(places)];
	offset += op_read_u8(in);
	struct op_cursor bytes = op_read_part(in, op_read_u8(in) % 32);
	if (bytes.size ? pwrite(fd, bytes.bytes, bytes.size, (off_t)offset) < 0
		       : ftruncate(fd, (off_t)offset) < 0)
		abort();
}

static void act(struct opd_task_program *program, int fd, uint32_t *heads,
		struct op_cursor *in)
{
	uint8_t action = op_read_u8(in), time = op_read_u8(in);
	uint32_t which = action / 8;
	struct opd_task_allowance allowance = { which << 14, 1 << 20 };
	switch (action % 8) {
	case 0:
		scribble(fd, in);
		break;
	case 1:
		opd_task_program_read(program, time, &allowance);
		break;
	case 2:
		opd_task_program_name(
			program, opd_task_program_at(program, which, time));
		opd_task_program_thread_name(program, which);
		break;
	case 3:
		opd_task_program_thread_ended(program, which, time);
		break;
	case 4:
		opd_task_program_trim(program, time);
		break;
	case 5:
		OP_EACH(thread, &program->threads)
			opd_task_thread_settle(thread, &program->ledger, time);
		opd_task_program_clear_sums(program);
		break;
	default:
		write_events(fd, which % RINGS, &heads[which % RINGS], in);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct op_cursor in = op_cursor_over(data, size, false);
	struct itt_header header = { .created = op_read_u8(&in),
				     .ring_events = ITT_CHUNK_EVENTS,
				     .ring_count = RINGS };
	int fd = memfd_create("fuzz", 0);
	struct opd_task_program program;
	if (write(fd, &header, sizeof(header)) < 0 ||
	    ftruncate(fd, (off_t)itt_ring_offset(RINGS, ITT_CHUNK_EVENTS)) <
		    0 ||
	    !opd_task_program_open(&program, fd, getpid(), SINCE))
		abort();
	uint32_t heads[RINGS] = { 0 };
	while (op_cursor_left(&in)) {
		act(&program, fd, heads, &in);
		if (program.ledger.memory > 4 << 20) /* or it went below 0 */
			abort();
	}
	opd_task_program_end(&program, UINT8_MAX);
	opd_task_program_close(&program);
	return 0;
}
