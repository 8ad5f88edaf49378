daemon_libcollector_a_SOURCES += \
	daemon/oprofilefs/capture.c \
	daemon/oprofilefs/decoder.c daemon/oprofilefs/decoder.h \
	daemon/oprofilefs/driver.c daemon/oprofilefs/driver.h \
	daemon/oprofilefs/files.c daemon/oprofilefs/files.h \
	daemon/oprofilefs/intake.c daemon/oprofilefs/intake.h \
	daemon/oprofilefs/program.c daemon/oprofilefs/program.h \
	daemon/oprofilefs/source.c
