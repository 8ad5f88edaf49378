SCENARIOS += tests/guest/guests.sh
EXTRA_DIST += tests/guest/cases tests/guest/checks tests/guest/case_lib.sh \
	tests/guest/guests.sh tests/guest/init.sh

clean-local: clean-guests
.PHONY: clean-guests
clean-guests:
	rm -rf tests/guest/runs
