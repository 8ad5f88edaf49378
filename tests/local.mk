# Every test prints TAP. Unit tests are Check programs; scenarios are scripts
# that run the built commands. Each part of the tree lists its own in a file.
TAP_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) \
	$(top_srcdir)/build-aux/tap-driver.sh
LOG_DRIVER = $(TAP_DRIVER)
TEST_EXTENSIONS = .sh
SH_LOG_DRIVER = $(TAP_DRIVER)
SH_LOG_COMPILER = bash
AM_TESTS_ENVIRONMENT = unset DEBUGINFOD_URLS; \
	export OP_BUILD='$(abs_top_builddir)' OP_SOURCE='$(abs_top_srcdir)';

UNIT_TESTS =
SCENARIOS =
TESTS += $(SCENARIOS)
EXTRA_DIST += tests/scenario tests/workloads tests/unit/missing.sh

check_LIBRARIES = tests/unit/libunit.a
tests_unit_libunit_a_SOURCES = tests/unit/support.c tests/unit/support.h
UNIT_LIBS = tests/unit/libunit.a libop/libop.a $(CHECK_LIBS)

if HAVE_CHECK
tests_unit_libunit_a_SOURCES += tests/unit/main.c tests/unit/unit.h
check_PROGRAMS += $(UNIT_TESTS)
TESTS += $(UNIT_TESTS)
else
TESTS += tests/unit/missing.sh
endif

include tests/bench/local.mk
include tests/fuzz/local.mk
include tests/core.mk
include tests/cross/local.mk
include tests/guest/local.mk
include tests/unwind.mk
include tests/control.mk
include tests/events.mk
include tests/cell.mk
include tests/pitfalls/local.mk
if REPORTING
include tests/annotate.mk
include tests/exports.mk
include tests/html.mk
include tests/symbols.mk
include tests/oprofile.mk
include tests/tasks.mk
include tests/waits.mk
endif
