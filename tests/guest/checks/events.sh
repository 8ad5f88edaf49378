# shellcheck shell=bash
PROGRAMS+=("spin spin" "faults faults")

# expect_close PERCENT <NUMBERS: all lie that near to the first.
expect_close() {
	awk -v margin="$1" '{ all = all " " $1 } NR == 1 { first = $1 }
		first <= 0 || ($1 / first - 1) ^ 2 > (margin / 100) ^ 2 { bad = 1 }
		END { if (bad || NR < 2) { print "not close:" all; exit 1 } }'
}

event_weights() {
	opreport --session-dir="$1" --root="$GUEST_ROOT" --format=json |
		python3 -c 'import json, sys
for event in json.load(sys.stdin)["events"]: print(event["weight"])'
}

check_tracepoints_are_counted_and_sampled() {
	expect_match '^sched:sched_process_exec,4,100.00$' execs
	guest_report --session-dir=traced --format=folded event:kmem:mm_page_alloc
	expect_true "$(awk '/^faults;.*;main;/ { sum += $NF }
		END { print sum + 0 }' stdout) >= 500"
}

check_throttling_is_reported() {
	expect_match 'warning: the kernel throttled' throttled.err
	expect_status 0 opreport --session-dir=throttled --root="$GUEST_ROOT" --stats
	expect_match '^Throttled by the kernel: 0\.(0[1-9]|1)' stdout
	guest_report --session-dir=slower
	expect_equal "$(cat slower.status) $(cat refused.status)" '0 1'
	expect_match "above the kernel's limit of 500 Hz" refused.err
}

check_every_name_for_an_event_counts_the_same() {
	only_on arm64 "no PMU"
	expect_match 'CPU type "ARMv8' list
	expect_match '^inst_retired: ' list
	expect_match '^cycles,[1-9]' names
	grep -v '^cycles\|^$' names | cut -d , -f 2 | expect_close 1
	expect_sampled spin --root="$GUEST_ROOT" event:inst_retired
	expect_match 'unknown event "L2D_CACHE_REFILL"' lacking.err
}

check_shared_counters_are_made_up_for() {
	only_on arm64 "no PMU"
	need_command python3
	expect_no_match '^r0*8,.*,100.00$' shared
	grep ^r shared | cut -d , -f 2 | expect_close 5
	expect_match 'instructions had a hardware counter for [2-8].% of' shared.err
	# Unscaled, they would be 40% short. QEMU's late interrupts cost some 6%.
	{ grep ^r8, shared | cut -d , -f 2 && event_weights multiplexed; } | expect_close 15
}
