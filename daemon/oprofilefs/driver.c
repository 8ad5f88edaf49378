#include "daemon/oprofilefs/driver.h"

#include "libop/events/catalogue.h"
#include "libop/file.h"

#include <spawn.h>
#include <sys/mount.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOUNT_POINT "/dev/oprofile"
#define OPROFILEFS_MAGIC 0x6f70726f

const char *opd_driver_path(const struct op_settings *settings)
{
	return settings->oprofilefs ? settings->oprofilefs : MOUNT_POINT;
}

static bool is_mounted(void)
{
	struct statfs filesystem;
	return statfs(MOUNT_POINT, &filesystem) == 0 &&
	       filesystem.f_type == OPROFILEFS_MAGIC;
}

/* A missing /proc says nothing of the kernel. */
static bool lacks_perf_events(void)
{
	return access("/proc/sys/kernel/osrelease", F_OK) == 0 &&
	       access("/proc/sys/kernel/perf_event_paranoid", F_OK) < 0;
}

static bool is_cell(void)
{
	struct op_error ignored;
	return strcmp(op_cpu_type_find(NULL, &ignored)->name,
		      OP_CELL_CPU_TYPE) == 0;
}

bool opd_driver_is_wanted(const struct op_settings *settings)
{
	OP_EACH(text, &settings->events) {
		struct op_event_spec spec;
		struct op_error ignored;
		/* perf_events has none of the Cell's counters. */
		if (op_event_parse(*text, NULL, &spec, &ignored) == 0 &&
		    (op_event_is_spu(&spec) ||
		     (op_event_is_hardware(&spec) && spec.count && is_cell())))
			return true;
	}
	return settings->oprofilefs || lacks_perf_events();
}

/* Its failure is no error: the driver may be built in. */
static void modprobe(const char *option)
{
	char *argv[] = { (char *)"modprobe", (char *)option, (char *)"oprofile",
			 NULL };
	pid_t pid;
	if (posix_spawnp(&pid, argv[0], NULL, NULL, argv, environ) == 0)
		waitpid(pid, NULL, 0);
}

int opd_driver_load(const struct op_settings *settings, struct op_error *err)
{
	if (settings->oprofilefs || is_mounted())
		return 0;
	if (!is_cell() && !lacks_perf_events()) {
		op_error_set(
			err, 0,
			"this machine is no Cell, and has no SPUs to sample");
		return op_advise(err, "Choose another event with --event; "
				      "cpu-clock works everywhere.");
	}
	modprobe("-q");
	if ((mkdir(MOUNT_POINT, 0755) == 0 || errno == EEXIST) &&
	    mount("nodev", MOUNT_POINT, "oprofilefs", 0, NULL) == 0)
		return 0;
	op_error_set(err, errno, "cannot mount oprofilefs on " MOUNT_POINT);
	rmdir(MOUNT_POINT);
	return op_advise(err,
			 "Run as root, on a kernel with %sCONFIG_OPROFILE, "
			 "which Linux had up to 5.11.",
			 is_cell() ? "" : "CONFIG_PERF_EVENTS, or with ");
}

int opd_driver_unload(struct op_error *err)
{
	if (!is_mounted())
		return 0;
	if (umount(MOUNT_POINT) < 0)
		return op_fail(err, errno, "cannot unmount " MOUNT_POINT);
	modprobe("-qr");
	return 0;
}
