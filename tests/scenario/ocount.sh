#!/bin/bash
# ocount's targets, layouts and counts.
# shellcheck source=other_kernel.sh
. "$OP_SOURCE/tests/scenario/other_kernel.sh"

# count_of EVENT FILE: the sum of its rows in the brief format.
count_of() {
	awk -F , -v name="$1" 'NF > 2 && $(NF - 2) ~ "^" name "(:|$)" { sum += $(NF - 1) }
		END { printf "%.0f\n", sum }' "$2"
}

# expect_near A B PERCENT
expect_near() {
	expect_true "$2 > 0 && ($1 / $2 - 1) ^ 2 <= ($3 / 100) ^ 2"
}

test_the_table() {
	need_sampling
	build faults
	expect_clean ocount -e page-faults:0:0:1 ./faults 20000
	sed -E 's/for [0-9]+ nano/for N nano/; s/20,[0-2][0-9]{2}/20,000/' stdout | diff - <(
		echo
		echo 'Events were actively counted for N nanoseconds.'
		echo "Event counts (actual) for $PWD/faults:"
		printf '\t%-25s%-25s%s\n' Event Count '% time counted' \
			page-faults:0x0:0:1 20,000 100.00
	)
}

# Both count the same run; ocount's own share is a fraction of a percent.
test_counts_agree_with_perf_stat() {
	need_root
	need_command perf
	perf stat true 2>/dev/null || skip "perf does not work here"
	ldd "$(command -v ocount)" | grep -q asan && skip "the sanitizer has faults of its own"
	build faults
	local event events=page-faults,minor-faults,context-switches,task-clock
	perf stat -x , -o theirs -e $events \
		ocount -b -f ours -e $events sh -c './faults 100000 & ./faults 100000; wait'
	for event in ${events//,/ }; do
		expect_near "$(count_of "$event" ours)" "$(awk -F , -v name="$event" \
			'$3 == name { print $1 * ($2 == "msec" ? 1e6 : 1) }' theirs)" 2
	done
}

test_the_exit_status_is_the_commands() {
	need_sampling
	expect_status 7 ocount sh -c 'exit 7'
	expect_match 'time counted' stdout
	expect_status 143 ocount sh -c 'kill $$'
	echo earlier >out
	expect_status 127 ocount -f out ./missing
	expect_equal "$(cat out)" earlier
	expect_status 2 ocount -f /dev/full true
	expect_match 'cannot write the counts' stderr
}

test_eclipses_command_line() {
	need_sampling
	echo earlier >data
	expect_status 0 ocount --output-file="$PWD/data" \
		--events=CPU_CLK_UNHALTED:100000:0:0:1,page-faults:1:0:0:1 echo hello
	expect_equal "$(cat stdout)" hello
	expect_match '^.page-faults:0x0:0:1 +[1-9]' data
	expect_no_match earlier data
}

test_a_timer_in_place_of_cycles_is_labelled() {
	expect_status 0 pretend ocount -b -e cycles true
	expect_match '^cpu-clock[,:]' stdout
	expect_match 'no cycle counter' stderr
	expect_error 'cannot count the event branches' pretend ocount -e branches true
}

test_bad_command_lines_run_nothing() {
	expect_error 'usage: ocount' ocount
	expect_error 'name one thing' ocount -p 1 touch ran
	expect_error 'name one thing' ocount -s -C 0
	expect_error 'needs -p or -r' ocount -t touch ran
	expect_error 'needs -s or -C' ocount -c -p 1
	expect_error 'not MS' ocount -i 100:0 touch ran
	expect_error 'not a list' ocount -C 1-0 touch ran
	expect_error 'CPU 9999 is not online' ocount -C 9999
	expect_error 'does not exist' ocount -p 2000000000
	expect_error 'no unit masks' ocount -e page-faults:1000 touch ran
	need_sampling
	expect_error 'cannot write' ocount -f no/such/file touch ran
	[ ! -e ran ]
}

# count_waiting_shell OPTION...: count one that then faults in a child.
count_waiting_shell() {
	rm -f go out
	background sh -c 'until [ -e go ]; do sleep 0.01; done; ./faults 50000; true'
	target=$!
	background ocount -b -t -f out -i 100 -e page-faults "$1" "$target,$target"
	wait_until grep -qs timestamp out
	touch go
	wait $!
}

test_processes_take_in_children_and_threads_do_not() {
	need_sampling
	build faults
	local target
	count_waiting_shell -p
	expect_match "^$target,page-faults[0-9x:]*,[0-9]+,100.00$" out
	expect_true "$(count_of page-faults out) >= 50000 && $(count_of page-faults out) < 100000"
	count_waiting_shell -r
	expect_true "$(count_of page-faults out) < 50000"
}

test_cpus_and_intervals() {
	need_root
	need_sampling
	expect_clean ocount -C 0,0 -c -i 149:2 -e cpu-clock
	expect_equal "$(grep -cE '^Current time \(seconds since epoch\): [0-9]+\.[0-9]$' stdout)" 2
	expect_equal "$(grep -cE '^.cpu-clock +0 +[0-9,]+ +100.00$' stdout)" 2
	expect_match '^.Event +CPU +Count +% time counted$' stdout
	expect_clean ocount -s -c -b -e cpu-clock true
	expect_equal "$(grep -c ',cpu-clock,' stdout)" "$(getconf _NPROCESSORS_ONLN)"

	background ocount -s -b -i 100 -e context-switches -f out
	wait_until grep -qs timestamp out
	kill -INT $!
	wait $!
}

test_the_command_outlasts_the_last_interval() {
	need_sampling
	expect_status 3 ocount -b -i 100:1 sh -c 'sleep 0.4; exit 3'
	expect_equal "$(grep -c '^timestamp,' stdout)" 1
}

test_counts_are_scaled_when_counters_are_shared() {
	build spin
	expect_clean pretend FAKE_PMUS=4 FAKE_SHARE=40 \
		ocount -b -e instructions,task-clock ./spin 100
	expect_match '^instructions[0-9x:]*,[0-9]+,40.00$' stdout
	expect_near "$(count_of instructions stdout)" "$(count_of task-clock stdout)" 2
	expect_clean pretend FAKE_PMUS=4 FAKE_SHARE=40 ocount true
	expect_match '^Event counts \(scaled\) for true:$' stdout
}

test_two_kinds_of_core_add_up_without_scaling() {
	build spin
	make_hybrid
	expect_clean pretend FAKE_PMUS=4,10 FAKE_SHARE=50 \
		ocount -b -e instructions,task-clock ./spin 100
	expect_match '^instructions[0-9x:]*,[0-9]+,(100.00|99...)$' stdout
	expect_near "$(count_of instructions stdout)" "$(count_of task-clock stdout)" 2
}

test_a_shared_pmu_is_counted_once() {
	need_root
	make_pmu uncore 20
	put pmu/uncore/cpumask=0
	expect_clean pretend FAKE_PMUS=20 ocount -s -c -b -e uncore/event=1,inv/ true
	expect_equal "$(grep . stdout | cut -d / -f 1,2)" '0,"uncore/event=1,inv'
}

run_tests
