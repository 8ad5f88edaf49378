noinst_LIBRARIES += libop/libop.a
libop_libop_a_SOURCES = \
	events/armv7.def events/armv8.def events/cell.def events/generic.def events/intel.def \
	events/knights_corner.def events/usual.def \
	libop/array.c libop/array.h \
	libop/buffer.c libop/buffer.h \
	libop/cleanup.h \
	libop/clock.h \
	libop/compiler.h \
	libop/control.c libop/control.h \
	libop/crc.c libop/crc.h \
	libop/cursor.h \
	libop/eh_frame.c libop/eh_frame.h \
	libop/daemonrc.c libop/daemonrc.h \
	libop/elf.c libop/elf.h \
	libop/error.c libop/error.h \
	libop/event.c libop/event.h \
	libop/events/catalogue.c libop/events/catalogue.h \
	libop/events/libpfm.c \
	libop/events/pmu.c \
	libop/events/print.c \
	libop/events/providers.h \
	libop/events/sysfs.c libop/events/sysfs.h \
	libop/events/tables.c \
	libop/events/tracepoint.c \
	libop/extent.c libop/extent.h \
	libop/file.c libop/file.h \
	libop/histogram.c libop/histogram.h \
	libop/identity.c libop/identity.h \
	libop/losses.c libop/losses.h \
	libop/options.c libop/options.h \
	libop/path.c libop/path.h \
	libop/pool.c libop/pool.h \
	libop/process.c libop/process.h \
	libop/session.c libop/session.h libop/session_lock.c \
	libop/settings.c libop/settings.h \
	libop/spu.c libop/spu.h \
	libop/store/activity.c libop/store/activity.h \
	libop/store/block.c libop/store/block.h \
	libop/store/codec.c libop/store/codec.h \
	libop/store/flush.c libop/store/flush.h \
	libop/store/layout.c libop/store/layout.h \
	libop/store/read_index.c libop/store/read_rows.c libop/store/reader.h \
	libop/store/records.h \
	libop/store/tasks.c libop/store/tasks.h \
	libop/store/writer.c libop/store/writer.h \
	libop/table.c libop/table.h \
	libop/text.c libop/text.h
