UNWIND_LIBS = daemon/libcollector.a $(UNIT_LIBS)

UNIT_TESTS += tests/unit/test_cfi
tests_unit_test_cfi_LDADD = $(UNWIND_LIBS) $(DW_LIBS)

check_PROGRAMS += tests/stepper
tests_stepper_LDADD = daemon/libcollector.a libop/libop.a

UNIT_TESTS += tests/unit/test_unwind
tests_unit_test_unwind_SOURCES = tests/unit/test_unwind.c tests/unit/synthetic.h
tests_unit_test_unwind_LDADD = $(UNWIND_LIBS)

SCENARIOS += tests/scenario/stacks.sh

check_PROGRAMS += tests/tools/arm_rules
tests_tools_arm_rules_LDADD = daemon/libcollector.a libop/libop.a
