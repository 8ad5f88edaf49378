daemon_libcollector_a_SOURCES += \
	daemon/tasks/clock.h \
	daemon/tasks/handover.c daemon/tasks/handover.h \
	daemon/tasks/options.h \
	daemon/tasks/program.c daemon/tasks/program.h \
	daemon/tasks/tasks.c daemon/tasks/tasks.h \
	daemon/tasks/thread.c daemon/tasks/thread.h
