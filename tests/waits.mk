UNIT_TESTS += tests/unit/test_waits
tests_unit_test_waits_LDADD = tests/unit/libunit.a daemon/libcollector.a \
	$(PP_LIBS) $(CHECK_LIBS)

SCENARIOS += tests/scenario/waits.sh
