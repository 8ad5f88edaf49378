UNIT_TESTS += tests/unit/test_basics
tests_unit_test_basics_LDADD = $(UNIT_LIBS)
