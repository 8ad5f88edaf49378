/*
 * rings CPUS DIRECTORY: print how many million samples a second the collector
 * takes from prepared rings to counted rows, on one core.
 *
 * Samples come from 200 processes with 12 mappings each, at 50,000 distinct
 * places; a fifth are in the kernel. One record in a hundred is a new mapping.
 * The mapped files are created in the working directory.
 */
#include "libop/clock.h"
#include "tests/unit/fake_kernel.h"
#include "tests/unit/support.h"

#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#define PROCESSES 200
#define MAPPINGS 12
#define MAPPING_SIZE (UINT64_C(1) << 20)
#define KERNEL_TEXT UINT64_C(0xffffffff81000000)
#define KERNEL_SYMBOLS 100000
#define PLACES 50000
#define ROUND 200000
#define ROUNDS 50

static void map(struct fake_kernel *kernel, uint32_t cpu, uint32_t process,
		uint32_t which)
{
	char path[PATH_MAX + 16];
	if (!getcwd(path, PATH_MAX))
		abort();
	snprintf(path + strlen(path), 16, "/file%" PRIu32,
		 which ? which : MAPPINGS + process % 10);
	if (access(path, F_OK) < 0)
		test_write_file(path, "", 0);
	fake_mmap(kernel, cpu, FAKE_PID + process, path,
		  (which + 1) * MAPPING_SIZE, MAPPING_SIZE, 0);
}

static void set_up(struct fake_kernel *kernel)
{
	OP_AUTO_BUFFER struct op_buffer kallsyms = { 0 };
	for (uint64_t i = 0; i <= KERNEL_SYMBOLS; i++) {
		char line[64];
		int length = snprintf(line, sizeof(line), "%" PRIx64 " T %s\n",
				      KERNEL_TEXT + i * 256,
				      i ? "function" : "_stext");
		op_put_bytes(&kallsyms, line, length);
	}
	op_put_string(&kallsyms, "");
	fake_kallsyms(kernel, (const char *)kallsyms.bytes, "\n");
	for (uint32_t process = 0; process < PROCESSES; process++) {
		fake_exec(kernel, 0, FAKE_PID + process);
		for (uint32_t which = 0; which < MAPPINGS; which++)
			map(kernel, 0, process, which);
		fake_drain(kernel);
	}
}

static void fill(struct fake_kernel *kernel, uint64_t *seed)
{
	for (uint32_t i = 0; i < ROUND; i++) {
		uint32_t cpu = i % kernel->cpu_count;
		uint64_t place = test_random(seed) % PLACES;
		uint32_t process =
			place % 10 + test_random(seed) % (PROCESSES / 10) * 10;
		uint64_t scattered = test_random(&place);
		uint64_t address =
			scattered % 5
				? MAPPING_SIZE + (scattered >>
						  8) % (MAPPINGS * MAPPING_SIZE)
				: KERNEL_TEXT + (scattered >> 8) %
							(KERNEL_SYMBOLS * 256);
		if (!fake_sample(kernel, cpu, FAKE_PID + process, address))
			abort();
		if (i % 100 == 0)
			map(kernel, test_random(seed) % kernel->cpu_count,
			    process, 1 + i % (MAPPINGS - 1));
	}
}

int main(int argc, char **argv)
{
	uint64_t cpus, seed = 1, spent = 0;
	if (argc != 3 || !op_parse_number(argv[1], 4096, &cpus) || !cpus)
		return 2;
	size_t ring_size = 4096;
	while (ring_size < ROUND / cpus * 40)
		ring_size *= 2;
	struct fake_kernel *kernel =
		fake_kernel_create(cpus, ring_size, argv[2]);
	set_up(kernel);
	for (int round = 0; round < ROUNDS; round++) {
		fill(kernel, &seed);
		uint64_t start = op_clock(CLOCK_THREAD_CPUTIME_ID);
		fake_drain(kernel);
		spent += op_clock(CLOCK_THREAD_CPUTIME_ID) - start;
	}
	uint64_t counted = kernel->recording.accounts.of[OP_ACCOUNT_ATTRIBUTED];
	fake_kernel_destroy(kernel);
	printf("%.2f\n", (double)counted * 1000 / (double)spent);
	return counted != (uint64_t)ROUND * ROUNDS;
}
