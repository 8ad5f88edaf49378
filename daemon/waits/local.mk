daemon_libcollector_a_SOURCES += \
	daemon/waits/carry.c \
	daemon/waits/inspect.c \
	daemon/waits/records.c \
	daemon/waits/stop.c \
	daemon/waits/team.c \
	daemon/waits/thread.c daemon/waits/thread.h \
	daemon/waits/waits.h
