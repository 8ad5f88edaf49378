/* perf_events records and /proc/kallsyms, through to the counting. */
#include "daemon/waits/waits.h"
#include "tests/unit/fake_kernel.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define RING_SIZE 4096

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct fake_kernel *kernel;
	if (!kernel) {
		kernel = fake_kernel_create(1, RING_SIZE, "fuzz-session");
		fake_follow_waits(kernel);
	}
	if (size < 8 || size > RING_SIZE)
		return 0;
	char text[RING_SIZE + 1] = "";
	memcpy(text, data + 1, size - 1);
	if (data[0] & 1 && text[0])
		fake_kallsyms(kernel, text, text);

	struct fake_cpu *cpu = &kernel->cpus[0];
	kernel->settings.depth = data[0] & 2 ? 8 : 0;
	cpu->samples.sample_type = OPD_SAMPLE_FIELDS;
	cpu->samples.stops = (data[0] & 10) == 10;
	if (kernel->settings.depth)
		cpu->samples.sample_type |=
			PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN |
			PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	struct opd_stream *stream = data[0] & 4 ? &cpu->samples : &cpu->changes;
	fake_bytes(stream, data + 8, (size - 8) / 8 * 8);
	opd_merge_drain(&kernel->merge, UINT64_MAX, &kernel->counter);
	if (stream->ring.tail != stream->ring.head)
		abort();
	opd_waits_settle(kernel->counter.waits, 0);
	opd_processes_forget(&kernel->counter.processes);
	opd_binaries_sweep(&kernel->counter.processes.binaries,
			   &kernel->recording);
	return 0;
}
