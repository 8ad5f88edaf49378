noinst_LIBRARIES += daemon/libcollector.a
daemon_libcollector_a_SOURCES = \
	daemon/binary.c daemon/binary.h \
	daemon/bpf.c daemon/bpf.h \
	daemon/cgroups.c daemon/cgroups.h \
	daemon/collector.c daemon/collector.h \
	daemon/counter.c daemon/counter.h \
	daemon/fetch.c daemon/fetch.h \
	daemon/jit/jit.c daemon/jit/jit.h \
	daemon/jit/jitdump.c \
	daemon/jit/listing.c daemon/jit/listing.h \
	daemon/jit/loads.c daemon/jit/loads.h \
	daemon/jit/map_file.c daemon/jit/map_file.h \
	daemon/jit/perf_map.c \
	daemon/kernel.c daemon/kernel.h \
	daemon/machine.c daemon/machine.h \
	daemon/mapped_file.c daemon/mapped_file.h \
	daemon/mounts.c daemon/mounts.h \
	daemon/perf/attributes.c daemon/perf/attributes.h \
	daemon/perf/beacon.c daemon/perf/beacon.h \
	daemon/perf/channel.c daemon/perf/channel.h \
	daemon/perf/counts.c daemon/perf/counts.h \
	daemon/perf/features.c daemon/perf/features.h \
	daemon/perf/hotplug.c daemon/perf/hotplug.h \
	daemon/perf/merge.c daemon/perf/merge.h \
	daemon/perf/multiplex.c daemon/perf/multiplex.h \
	daemon/perf/open.c daemon/perf/open.h \
	daemon/perf/ring.c daemon/perf/ring.h \
	daemon/perf/source.c \
	daemon/perf/stream.c daemon/perf/stream.h \
	daemon/process.c daemon/process.h \
	daemon/procfs.c daemon/procfs.h \
	daemon/recording.c daemon/recording.h \
	daemon/source.h \
	daemon/uevent.c daemon/uevent.h

include daemon/oprofilefs/local.mk
include daemon/tasks/local.mk
include daemon/unwind/local.mk
include daemon/waits/local.mk
