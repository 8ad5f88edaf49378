noinst_LIBRARIES += daemon/libcontrol.a
daemon_libcontrol_a_SOURCES = \
	daemon/journal.c daemon/journal.h \
	daemon/recorder.c daemon/recorder.h \
	daemon/server.c daemon/server.h \
	daemon/service.c daemon/service.h \
	daemon/status.c daemon/status.h
RECORDER_LIBS = daemon/libcontrol.a daemon/libcollector.a libop/libop.a
