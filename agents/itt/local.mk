# Programs load it by its path, so it has no version and no place in libdir.
pkglib_LTLIBRARIES = agents/libopitt.la
agents_libopitt_la_SOURCES = \
	agents/itt/api.c \
	agents/itt/area.c agents/itt/area.h \
	agents/itt/client.h \
	agents/itt/names.c agents/itt/names.h \
	agents/itt/protocol.h \
	agents/itt/spans.c agents/itt/spans.h \
	agents/itt/support.h \
	agents/itt/thread.c agents/itt/thread.h
agents_libopitt_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden $(TLS_CFLAGS)
agents_libopitt_la_LDFLAGS = -module -avoid-version -Wl,-z,nodelete -Wl,-z,now
