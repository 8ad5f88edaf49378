UNIT_TESTS += tests/unit/test_resolve tests/unit/test_resolve_demangle \
	tests/unit/test_resolve_workers
tests_unit_test_resolve_LDADD = $(PP_LIBS) $(UNIT_LIBS)
tests_unit_test_resolve_demangle_LDADD = $(PP_LIBS) $(UNIT_LIBS)
tests_unit_test_resolve_workers_LDADD = $(PP_LIBS) $(UNIT_LIBS)

# libelf comes with the package that has dwarf.h.
UNIT_TESTS += tests/unit/test_elf
tests_unit_test_elf_LDADD = $(UNIT_LIBS) -lelf

check_PROGRAMS += tests/tools/resolve
tests_tools_resolve_LDADD = $(PP_LIBS)
SCENARIOS += tests/scenario/symbols.sh tests/scenario/stripped.sh \
	tests/scenario/untrusted_binaries.sh
