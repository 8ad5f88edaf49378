# Libraries that profiled programs load. They use nothing else of the tree.
EXTRA_DIST += agents/COPYING agents/opagent/versions.map
lib_LTLIBRARIES =

if AGENTS
lib_LTLIBRARIES += agents/libopagent.la
include_HEADERS = agents/opagent/opagent.h
agents_libopagent_la_SOURCES = agents/opagent/opagent.c
agents_libopagent_la_LDFLAGS = -version-info 1:0:0 -Wl,-z,nodelete \
	-Wl,--version-script=$(srcdir)/agents/opagent/versions.map
include agents/itt/local.mk
endif
