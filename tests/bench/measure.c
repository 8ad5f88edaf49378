/*
 * measure -p PID: print the peak KiB of a recorder, with its rings.
 *
 * measure [-m] FILE COMMAND...
 *
 * Run COMMAND and write to FILE: its wall seconds, the CPU seconds of its whole
 * process tree, its peak KiB, and the peak KiB of measure's own parent, which
 * for a workload is its recorder. The command's peak is that of its largest
 * process. With -m it is watched as it runs, which disturbs the times, so that
 * the private memory of its children is added to its own.
 */
#include "libop/clock.h"
#include "libop/file.h"

#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* The sum of the lines that start with @key in /proc/@pid/@file. */
static long sum_lines(long pid, const char *file, const char *key)
{
	char line[256];
	snprintf(line, sizeof(line), "/proc/%ld/%s", pid, file);
	FILE *in = fopen(line, "re");
	long sum = 0;
	while (in && fgets(line, sizeof(line), in))
		if (op_starts_with(line, key))
			sum += strtol(line + strcspn(line, ":") + 1, NULL, 10);
	if (in)
		fclose(in);
	return sum;
}

static long memory_with_children(pid_t pid)
{
	char path[64], line[1024];
	snprintf(path, sizeof(path), "/proc/%d/task/%d/children", pid, pid);
	char *rest = (char *)op_file_read_line(path, line, sizeof(line));
	long total = sum_lines(pid, "status", "VmRSS:");
	for (long child; (child = strtol(rest, &rest, 10));)
		total += sum_lines(child, "smaps_rollup", "Private_");
	return total;
}

/* Recent kernels leave mapped sample rings out of a process's resident size. */
static long peak_with_rings(pid_t pid)
{
	char line[256];
	snprintf(line, sizeof(line), "/proc/%d/smaps", pid);
	FILE *in = fopen(line, "re");
	long total = sum_lines(pid, "status", "VmHWM:");
	for (bool in_ring = false; in && fgets(line, sizeof(line), in);) {
		long value = strtol(line + strcspn(line, " "), NULL, 10);
		in_ring |= strstr(line, "[perf_event]") != NULL;
		if (in_ring && op_starts_with(line, "Size:"))
			total += value;
		if (in_ring && op_starts_with(line, "Rss:")) {
			total -= value;
			in_ring = false;
		}
	}
	if (in)
		fclose(in);
	return total;
}

static double seconds(struct timeval time)
{
	return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

int main(int argc, char **argv)
{
	if (argc == 3 && strcmp(argv[1], "-p") == 0)
		return printf("%ld\n", peak_with_rings((pid_t)strtol(
					       argv[2], NULL, 10))) < 0;
	bool watch = argc > 1 && strcmp(argv[1], "-m") == 0;
	if (argc < 3 + watch)
		return 2;
	argv += watch;
	uint64_t start = op_clock(CLOCK_MONOTONIC);
	pid_t child = fork();
	if (child == 0) {
		execvp(argv[2], argv + 2);
		perror(argv[2]);
		_exit(127);
	}
	int status = 0;
	long peak = 0;
	struct rusage usage = { 0 };
	while (wait4(child, &status, watch ? WNOHANG : 0, &usage) == 0) {
		long now = memory_with_children(child);
		peak = OP_MAX(peak, now);
	}
	double wall = (double)(op_clock(CLOCK_MONOTONIC) - start) / 1e9;
	FILE *out = fopen(argv[1], "we");
	if (child < 0 || !out)
		return 2;
	fprintf(out, "%.6f %.6f %ld %ld\n", wall,
		seconds(usage.ru_utime) + seconds(usage.ru_stime),
		OP_MAX(peak, usage.ru_maxrss), peak_with_rings(getppid()));
	return fclose(out) != 0 || status != 0;
}
