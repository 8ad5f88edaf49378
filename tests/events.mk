UNIT_TESTS += tests/unit/test_events
tests_unit_test_events_LDADD = $(UNIT_LIBS)

SCENARIOS += tests/scenario/ocount.sh tests/scenario/ophelp.sh
if REPORTING
SCENARIOS += tests/scenario/events.sh tests/scenario/old_kernels.sh
endif
