/*
 * Preloaded into a command, it makes this kernel pass for another, by what
 * perf_event_open(2), open(2) and their kin say of each version.
 *
 * FAKE_LINUX=2.6.38  refuse what came later
 * FAKE_PMUS=4,10     hardware PMUs of these types; CPU n has the one at n
 * modulo their number. Every event of theirs is really the timer.
 * FAKE_PRECISION=2,0 the highest precise_ip of each
 * FAKE_PLAIN=1       they take no PMU's number in a generic event, as old ARMs
 * FAKE_SHARE=25      their events get a counter for this percentage of the time
 * FAKE_DEAD=FILE     while it exists CPU 0 is offline; its events never recover
 * FAKE_LOG=FILE      receives a line for each hardware event that is granted
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <linux/version.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))
#define FORMAT_LOST (1U << 4)
#define MAX_FDS 4096

static struct {
	bool is_hardware, on_cpu0, dead;
} opened[MAX_FDS];

/* Read the numbers of a variable, with any one character between them. */
static int numbers(const char *variable, long values[4])
{
	int count = 0;
	char *text = getenv(variable);
	for (; text && *text && count < 4; text += !!*text)
		values[count++] = strtol(text, &text, 10);
	return count;
}

static bool before(int major, int minor, int patch)
{
	long is[4] = { 0 };
	return numbers("FAKE_LINUX", is) &&
	       KERNEL_VERSION(is[0], is[1], is[2]) <
		       KERNEL_VERSION(major, minor, patch);
}

static int refuse(int code)
{
	errno = code;
	return -1;
}

static size_t known_attr_size(void)
{
	if (before(3, 4, 0))
		return PERF_ATTR_SIZE_VER1;
	if (before(3, 7, 0))
		return PERF_ATTR_SIZE_VER2;
	return before(3, 19, 0) ? PERF_ATTR_SIZE_VER3 : PERF_ATTR_SIZE_VER5;
}

static int objection(const struct perf_event_attr *attr, unsigned long flags)
{
	for (size_t i = known_attr_size(); i < attr->size; i++)
		if (((const char *)attr)[i] && before(5, 5, 0))
			return E2BIG;
	/* The flags follow read_format, and were added one after another. */
	uint64_t bits;
	memcpy(&bits, &attr->read_format + 1, sizeof(bits));
	int known_bits = before(3, 2, 0)    ? 19
			 : before(3, 7, 0)  ? 21
			 : before(3, 16, 0) ? 23
			 : before(4, 1, 0)  ? 25
			 : before(4, 3, 0)  ? 26
			 : before(5, 1, 0)  ? 29
					    : 63;
	bool dummy = attr->type == PERF_TYPE_SOFTWARE &&
		     attr->config == PERF_COUNT_SW_DUMMY;
	if (bits >> known_bits ||
	    (before(3, 7, 0) && attr->sample_type >= PERF_SAMPLE_REGS_USER) ||
	    (before(3, 14, 0) && flags & PERF_FLAG_FD_CLOEXEC) ||
	    (before(6, 0, 0) && attr->read_format & FORMAT_LOST))
		return EINVAL;
	return before(3, 12, 0) && dummy ? ENOENT : 0;
}

/* Returns the refusal of a hardware event, or makes it the timer. */
static int imitate_pmu(struct perf_event_attr *attr, int cpu)
{
	long types[4] = { 0 }, precisions[4] = { 0 };
	int count = numbers("FAKE_PMUS", types), pmu = 0;
	numbers("FAKE_PRECISION", precisions);
	bool generic = attr->type < PERF_TYPE_RAW;
	long type = generic ? (long)(attr->config >> 32) : (long)attr->type;
	if (generic && type && getenv("FAKE_PLAIN"))
		return ENOENT;
	if (!type && getenv("FAKE_PLAIN") && cpu >= 0 && count)
		type = types[cpu % count];
	while (type && pmu < count && types[pmu] != type)
		pmu++;
	if (pmu == count || (cpu >= 0 && cpu % count != pmu) ||
	    (attr->type == PERF_TYPE_HARDWARE &&
	     (uint32_t)attr->config == PERF_COUNT_HW_STALLED_CYCLES_BACKEND))
		return ENOENT;
	if (attr->precise_ip > precisions[pmu])
		return EOPNOTSUPP;
	FILE *log = getenv("FAKE_LOG") ? fopen(getenv("FAKE_LOG"), "ae") : NULL;
	if (log) {
		fprintf(log,
			"cpu=%d type=%u config=%#llx,%#llx precise=%d "
			"kernel=%d user=%d ring=%d\n",
			cpu, attr->type, attr->config, attr->config1,
			attr->precise_ip, !attr->exclude_kernel,
			!attr->exclude_user, attr->wakeup_watermark != 0);
		fclose(log);
	}
	attr->type = PERF_TYPE_SOFTWARE;
	attr->config = PERF_COUNT_SW_CPU_CLOCK;
	attr->config1 = attr->config2 = attr->precise_ip = 0;
	return 0;
}

static bool cpu0_is_offline(void)
{
	const char *file = getenv("FAKE_DEAD");
	return file && access(file, F_OK) == 0;
}

static long open_event(const long *args)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	struct perf_event_attr attr = *(const struct perf_event_attr *)args[0];
	int cpu = (int)args[2];
	bool is_hardware = attr.type != PERF_TYPE_SOFTWARE;
	int code = objection(&attr, args[4]);
	if (!code && cpu == 0 && cpu0_is_offline())
		code = ENODEV;
	if (!code && is_hardware)
		code = imitate_pmu(&attr, cpu);
	if (code)
		return refuse(code);
	/* Stands for the scheduler's clock: one that is far from monotonic. */
	if (!attr.use_clockid) {
		attr.use_clockid = 1;
		attr.clockid = CLOCK_REALTIME;
	}
	long fd = REAL(syscall)(SYS_perf_event_open, &attr, args[1], args[2],
				args[3], args[4]);
	if (fd >= 0 && fd < MAX_FDS) {
		opened[fd].is_hardware = is_hardware;
		opened[fd].on_cpu0 = cpu == 0;
	}
	return fd;
}

__attribute__((no_sanitize_address)) long syscall(long number, ...)
{
	long args[6];
	va_list list;
	va_start(list, number);
	for (int i = 0; i < 6; i++)
		args[i] = va_arg(list, long);
	va_end(list);
	if (number == SYS_perf_event_open)
		return open_event(args);
	if (number == SYS_pidfd_open && before(5, 3, 0))
		return refuse(ENOSYS);
	return REAL(syscall)(number, args[0], args[1], args[2], args[3],
			     args[4], args[5]);
}

int close(int fd)
{
	if (fd >= 0 && fd < MAX_FDS)
		memset(&opened[fd], 0, sizeof(opened[fd]));
	return REAL(close)(fd);
}

/* Any read is a chance to notice that CPU 0 has gone, with its events. */
static void kill_cpu0(void)
{
	for (int fd = 0; fd < MAX_FDS; fd++)
		if (opened[fd].on_cpu0 && !opened[fd].dead)
			opened[fd].dead = !ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
}

ssize_t read(int fd, void *bytes, size_t size)
{
	if (cpu0_is_offline())
		kill_cpu0();
	ssize_t got = REAL(read)(fd, bytes, size);
	long share[4] = { 0 };
	if (got < 16 || fd >= MAX_FDS || !opened[fd].is_hardware ||
	    !numbers("FAKE_SHARE", share))
		return got;
	/* A count's words are value, enabled, running; a ring's has no enabled.
	 */
	uint64_t *words = bytes;
	bool has_enabled = got == 24 && words[2] > words[1] / 2;
	words[0] = words[0] * share[0] / 100;
	words[1 + has_enabled] = words[1 + has_enabled] * share[0] / 100;
	return got;
}

int openat(int dir, const char *path, int flags, ...)
{
	va_list list;
	va_start(list, flags);
	int mode = flags & O_CREAT ? va_arg(list, int) : 0;
	va_end(list);
	if (before(3, 3, 0) && strstr(path, "/map_files/"))
		return refuse(ENOENT);
	return REAL(openat)(dir, path,
			    before(2, 6, 39) ? flags & ~O_PATH : flags, mode);
}

int open(const char *path, int flags, ...)
{
	va_list list;
	va_start(list, flags);
	int mode = flags & O_CREAT ? va_arg(list, int) : 0;
	va_end(list);
	return openat(AT_FDCWD, path, flags, mode);
}

static bool is_handle(int fd)
{
	return fcntl(fd, F_GETFL) & O_PATH;
}

int fstat(int fd, struct stat *status)
{
	return before(3, 6, 0) && is_handle(fd) ? refuse(EBADF)
						: REAL(fstat)(fd, status);
}

int fstatfs(int fd, struct statfs *status)
{
	return before(3, 12, 0) && is_handle(fd) ? refuse(EBADF)
						 : REAL(fstatfs)(fd, status);
}

int fstatat(int dir, const char *path, struct stat *status, int flags)
{
	return before(2, 6, 39) && flags & AT_EMPTY_PATH
		       ? refuse(EINVAL)
		       : REAL(fstatat)(dir, path, status, flags);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
