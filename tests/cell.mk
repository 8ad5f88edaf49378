EXTRA_DIST += tests/fixtures/cell

UNIT_TESTS += tests/unit/test_cell
tests_unit_test_cell_LDADD = daemon/libcollector.a $(UNIT_LIBS)

if REPORTING
SCENARIOS += tests/scenario/cell.sh tests/scenario/cell_driver.sh
endif
