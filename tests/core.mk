UNIT_TESTS += tests/unit/test_basics
tests_unit_test_basics_LDADD = $(UNIT_LIBS)

if REPORTING
UNIT_TESTS += tests/unit/test_model
tests_unit_test_model_LDADD = $(PP_LIBS) $(UNIT_LIBS)
SCENARIOS += tests/scenario/main_job.sh tests/scenario/opreport.sh \
	tests/scenario/formats.sh
endif
check_PROGRAMS += tests/scenario/make_session
tests_scenario_make_session_LDADD = libop/libop.a

UNIT_TESTS += tests/unit/test_store
tests_unit_test_store_LDADD = $(UNIT_LIBS)

tests_unit_libunit_a_SOURCES += tests/unit/fake_kernel.c tests/unit/fake_kernel.h
UNIT_TESTS += tests/unit/test_collector
tests_unit_test_collector_LDADD = tests/unit/libunit.a daemon/libcollector.a \
	$(UNIT_LIBS)

UNIT_TESTS += tests/unit/test_jit
tests_unit_test_jit_LDADD = daemon/libcollector.a $(UNIT_LIBS)
