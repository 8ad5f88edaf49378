daemon_libcollector_a_SOURCES += daemon/unwind/unwind.h
