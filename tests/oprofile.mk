UNIT_TESTS += tests/unit/test_oprofile tests/unit/test_save
tests_unit_test_oprofile_LDADD = tests/unit/libunit.a $(PP_LIBS) $(UNIT_LIBS)
tests_unit_test_save_LDADD = tests/unit/libunit.a $(PP_LIBS) $(UNIT_LIBS)

SCENARIOS += tests/scenario/oprofile_data.sh
