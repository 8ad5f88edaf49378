# One non-recursive build; each folder adds its targets in its local.mk.
AM_CPPFLAGS = -I$(top_srcdir) -include config.h $(XML_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread -ffunction-sections -fdata-sections $(WARNINGS)
ARFLAGS = cr
ACLOCAL_AMFLAGS = -I build-aux

bin_PROGRAMS =
check_PROGRAMS =
EXTRA_PROGRAMS =
noinst_LIBRARIES =
TESTS =
BUILT_SOURCES =
CLEANFILES = $(EXTRA_PROGRAMS)
EXTRA_DIST = autogen.sh CHANGELOG.md README.md doc scripts

include libop/local.mk
include daemon/local.mk
include utils/local.mk
include agents/local.mk
if REPORTING
include libpp/local.mk
include pp/local.mk
endif
include tests/local.mk

.PHONY: lint-flags
lint-flags:
	@echo -std=gnu11 $(DEFS) $(AM_CPPFLAGS) $(CPPFLAGS)
