UNIT_TESTS += tests/unit/test_settings tests/unit/test_session
tests_unit_test_settings_LDADD = $(UNIT_LIBS)
tests_unit_test_session_LDADD = $(UNIT_LIBS)

SCENARIOS += tests/scenario/opcontrol.sh tests/scenario/operf.sh
