# `make fuzz` runs every tests/fuzz/fuzz_*.c for FUZZ_SECONDS. Configure with
#   CC=clang CFLAGS='-O1 -g -fsanitize=fuzzer-no-link,address,undefined'
FUZZ_SECONDS = 60
FUZZ_ARCHIVES = tests/unit/libunit.a $(noinst_LIBRARIES)
EXTRA_DIST += tests/fuzz

.PHONY: fuzz
fuzz: $(BUILT_SOURCES) $(FUZZ_ARCHIVES)
	bash $(srcdir)/tests/fuzz/run.sh '$(FUZZ_SECONDS)' \
		'$(CC) -I. $(DEFS) $(AM_CPPFLAGS) $(CPPFLAGS) $(CFLAGS) -pthread' \
		'-Wl,--start-group $(FUZZ_ARCHIVES) -Wl,--end-group $(PP_LIBS)' \
		$(FUZZERS)
