# `make bench` runs every part of the benchmark; BENCH='flat stacks' picks.
BENCH_TOOLS = tests/bench/measure tests/bench/rings
EXTRA_PROGRAMS += $(BENCH_TOOLS)
EXTRA_DIST += tests/bench
tests_bench_measure_LDADD = libop/libop.a
tests_bench_rings_LDADD = tests/unit/libunit.a daemon/libcollector.a \
	libop/libop.a

.PHONY: bench
bench: all $(BENCH_TOOLS)
	@$(AM_TESTS_ENVIRONMENT) bash $(srcdir)/tests/bench/run.sh $(BENCH)
