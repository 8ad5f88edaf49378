#include "tests/unit/fake_kernel.h"

#include "daemon/waits/waits.h"
#include "libop/clock.h"
#include "tests/unit/support.h"

#include <sys/sysmacros.h>

static const struct op_event event = {
	"cpu-clock", "Timer", FAKE_PERIOD,
	0,	     0,	      OP_EVENT_TIMER | OP_EVENT_KERNEL | OP_EVENT_USER
};
static const struct op_epoch_header header = {
	{ "host", "x86_64", "6.1", "boot", "cpu", 0 },
	OP_SEPARATE_LIBRARY | OP_SEPARATE_KERNEL,
	OP_STACKS_NONE,
	&event,
	1
};

static void require(bool condition)
{
	if (!condition)
		abort();
}

static void add_stream(struct fake_kernel *kernel, struct opd_stream *stream,
		       uint32_t cpu, uint32_t which, size_t size)
{
	*stream = (struct opd_stream){
		.ring = { calloc(1, sizeof(*stream->ring.control)),
			  calloc(1, size), size, 0, 0 },
		.event = which,
		.cpu = cpu,
		.sample_type = OPD_SAMPLE_FIELDS,
		.period = FAKE_PERIOD,
	};
	require(stream->ring.control && stream->ring.data &&
		opd_merge_add(&kernel->merge, stream));
}

struct fake_kernel *fake_kernel_create(uint32_t cpus, size_t ring_size,
				       const char *session)
{
	struct fake_kernel *kernel = calloc(1, sizeof(*kernel));
	require(kernel && (kernel->cpus = calloc(cpus, sizeof(*kernel->cpus))));
	kernel->cpu_count = cpus;
	kernel->now = op_clock(CLOCK_MONOTONIC);
	kernel->settings.separate = header.separate;
	kernel->header = header;
	kernel->recording.header = &kernel->header;
	kernel->recording.log = &test_log;
	struct op_error err;
	require(opd_recording_begin(&kernel->recording, session, &err) == 0);
	opd_counter_init(&kernel->counter, &kernel->settings,
			 &kernel->recording);
	/* As if it had just looked, so that it leaves the real modules alone.
	 */
	kernel->counter.modules_checked = UINT64_MAX / 2;
	for (uint32_t cpu = 0; cpu < cpus; cpu++) {
		add_stream(kernel, &kernel->cpus[cpu].samples, cpu, 0,
			   ring_size);
		add_stream(kernel, &kernel->cpus[cpu].changes, cpu, OPD_CHANGES,
			   ring_size);
	}
	return kernel;
}

void fake_kernel_destroy(struct fake_kernel *kernel)
{
	OP_EACH(stream, &kernel->merge.streams) {
		free((*stream)->ring.control);
		free((void *)(*stream)->ring.data);
	}
	opd_merge_release(&kernel->merge);
	opd_waits_destroy(kernel->counter.waits);
	opd_recording_release(&kernel->recording);
	opd_counter_release(&kernel->counter);
	op_list_free(&kernel->settings.image_filter);
	free(kernel->cpus);
	free(kernel);
}

bool fake_bytes(struct opd_stream *stream, const void *bytes, size_t size)
{
	struct opd_ring *ring = &stream->ring;
	uint64_t head = ring->control->data_head;
	if (size > ring->size - (head - ring->control->data_tail))
		return false;
	size_t start = head % ring->size,
	       first = OP_MIN(size, ring->size - start);
	memcpy((uint8_t *)ring->data + start, bytes, first);
	memcpy((uint8_t *)ring->data, (const uint8_t *)bytes + first,
	       size - first);
	ring->control->data_head = head + size;
	return true;
}

bool fake_sample(struct fake_kernel *kernel, uint32_t cpu, uint32_t pid,
		 uint64_t address)
{
	struct {
		struct perf_event_header header;
		uint64_t address;
		uint32_t pid, tid;
		uint64_t time;
	} record = { { PERF_RECORD_SAMPLE,
		       address >> 63 ? PERF_RECORD_MISC_KERNEL
				     : PERF_RECORD_MISC_USER,
		       sizeof(record) },
		     address,
		     pid,
		     pid,
		     ++kernel->now };
	return fake_bytes(&kernel->cpus[cpu].samples, &record, sizeof(record));
}

/* The header, @fields, @name padded to 8 bytes unless it is NULL, the time. */
static void put_change(struct fake_kernel *kernel, struct opd_stream *stream,
		       struct perf_event_header record, const void *fields,
		       size_t size, const char *name)
{
	OP_AUTO_BUFFER struct op_buffer out = { .big_endian =
							OP_HOST_BIG_ENDIAN };
	size_t name_size = name ? strlen(name) / 8 * 8 + 8 : 0;
	record.size = sizeof(record) + size + name_size + 8;
	op_put_bytes(&out, &record, sizeof(record));
	op_put_bytes(&out, fields, size);
	if (name)
		strncpy((char *)op_buffer_extend(&out, name_size), name,
			name_size);
	op_put_number(&out, ++kernel->now, 8);
	require(fake_bytes(stream, out.bytes, out.size));
}

void fake_mmap(struct fake_kernel *kernel, uint32_t cpu, uint32_t pid,
	       const char *path, uint64_t start, uint64_t size, uint64_t offset)
{
	struct stat file = { 0 };
	stat(path, &file);
	struct {
		uint32_t pid, tid;
		uint64_t start, size, offset;
		uint32_t major, minor;
		uint64_t inode, generation, protection;
	} fields = { pid,
		     pid,
		     start,
		     size,
		     offset,
		     major(file.st_dev),
		     minor(file.st_dev),
		     file.st_ino,
		     0,
		     0 };
	put_change(kernel, &kernel->cpus[cpu].changes,
		   (struct perf_event_header){ .type = PERF_RECORD_MMAP2 },
		   &fields, sizeof(fields), path);
}

void fake_exec(struct fake_kernel *kernel, uint32_t cpu, uint32_t pid)
{
	uint32_t fields[] = { pid, pid };
	put_change(kernel, &kernel->cpus[cpu].changes,
		   (struct perf_event_header){ PERF_RECORD_COMM,
					       PERF_RECORD_MISC_COMM_EXEC, 0 },
		   fields, sizeof(fields), "name");
}

static void put_task(struct fake_kernel *kernel, uint32_t cpu, uint32_t type,
		     uint32_t parent, uint32_t pid)
{
	uint32_t fields[6] = { pid, parent, pid, parent };
	put_change(kernel, &kernel->cpus[cpu].changes,
		   (struct perf_event_header){ .type = type }, fields,
		   sizeof(fields), NULL);
}

void fake_fork(struct fake_kernel *kernel, uint32_t cpu, uint32_t parent,
	       uint32_t child)
{
	put_task(kernel, cpu, PERF_RECORD_FORK, parent, child);
}

void fake_exit(struct fake_kernel *kernel, uint32_t cpu, uint32_t pid)
{
	put_task(kernel, cpu, PERF_RECORD_EXIT, 1, pid);
}

void fake_lost(struct fake_kernel *kernel, struct opd_stream *stream,
	       uint64_t count)
{
	uint64_t fields[] = { 0, count };
	put_change(kernel, stream,
		   (struct perf_event_header){ .type = PERF_RECORD_LOST },
		   fields, sizeof(fields), NULL);
}

void fake_follow_waits(struct fake_kernel *kernel)
{
	kernel->events[0] = event;
	kernel->events[1] =
		(struct op_event){ .name = OP_OFF_CPU_NAME,
				   .description = "",
				   .count = OP_MICROSECOND,
				   .flags = OP_EVENT_TIMER | OP_EVENT_OFF_CPU |
					    OP_EVENT_NO_STACKS };
	kernel->header.events = kernel->events;
	kernel->header.event_count = 2;
	kernel->counter.waits = opd_waits_create(
		&kernel->counter,
		(struct opd_target){ .kind = OPD_TARGET_COMMAND,
				     .pid = FAKE_PID },
		&kernel->events[1], 1);
	require(kernel->counter.waits);
}

void fake_switch(struct fake_kernel *kernel, uint32_t cpu, uint32_t pid,
		 enum fake_switch what)
{
	uint32_t fields[] = { pid, pid };
	put_change(kernel, &kernel->cpus[cpu].changes,
		   (struct perf_event_header){ PERF_RECORD_SWITCH, what, 0 },
		   fields, sizeof(fields), NULL);
}

void fake_kallsyms(struct fake_kernel *kernel, const char *kallsyms,
		   const char *modules)
{
	FILE *symbols = fmemopen((void *)kallsyms, strlen(kallsyms), "r");
	FILE *list = fmemopen((void *)modules, strlen(modules), "r");
	require(symbols && list);
	opd_kernel_parse(&kernel->counter.kernel, symbols, list);
	fclose(symbols);
	fclose(list);
}

void fake_drain(struct fake_kernel *kernel)
{
	opd_merge_drain(&kernel->merge, kernel->now, &kernel->counter);
}
