UNIT_TESTS += tests/unit/test_tasks
tests_unit_test_tasks_LDADD = tests/unit/libunit.a daemon/libcollector.a \
	libop/libop.a $(CHECK_LIBS)

# A sanitized libopitt loads only into programs that were built like it.
AM_TESTS_ENVIRONMENT += export OP_CC='$(CC) $(CFLAGS)';
SCENARIOS += tests/scenario/tasks.sh
