# `make check` runs these with opscope; `make pitfalls` compares it with perf.
PITFALLS = tests/pitfalls/files.sh tests/pitfalls/generated.sh \
	tests/pitfalls/processes.sh tests/pitfalls/symbols.sh
if REPORTING
SCENARIOS += $(PITFALLS) tests/scenario/containers.sh tests/scenario/jit.sh
endif
EXTRA_DIST += tests/pitfalls

.PHONY: pitfalls
pitfalls: all
	@$(AM_TESTS_ENVIRONMENT) PITFALLS='$(PITFALLS)' \
		bash $(srcdir)/tests/pitfalls/table.sh
