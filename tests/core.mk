UNIT_TESTS += tests/unit/test_basics
tests_unit_test_basics_LDADD = $(UNIT_LIBS)

UNIT_TESTS += tests/unit/test_store
tests_unit_test_store_LDADD = $(UNIT_LIBS)

tests_unit_libunit_a_SOURCES += tests/unit/fake_kernel.c tests/unit/fake_kernel.h
UNIT_TESTS += tests/unit/test_collector
tests_unit_test_collector_LDADD = tests/unit/libunit.a daemon/libcollector.a \
	$(UNIT_LIBS)
