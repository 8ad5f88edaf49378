noinst_LIBRARIES += daemon/libcollector.a
daemon_libcollector_a_SOURCES = \
	daemon/collector.h

include daemon/unwind/local.mk
