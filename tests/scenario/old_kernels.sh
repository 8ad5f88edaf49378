#!/bin/bash
# Recording with the features of each generation of kernels refused.
# shellcheck source=other_kernel.sh
. "$OP_SOURCE/tests/scenario/other_kernel.sh"

# One run has true shares, an exec, one through a link, and a mere renaming.
expect_true_profile() {
	build_truth
	build spin first second
	build renamed
	ln -s second link
	mkdir elsewhere
	ln -s elsewhere oprofile_data
	pretend FAKE_LINUX="$1" operf -e cpu-clock:250000 sh -c \
		'./truth 0.6 >expected; ./first 50; ./renamed; exec ./link 50'
	expect_true_shares
	expect_sampled first
	expect_sampled second
	expect_sampled renamed
	expect_not_sampled libm.so.6
	expect_clean opreport --stats
	expect_true "$(awk '/no mapping/ { print $2 }' stdout) < 1"
}

test_linux_2_6_38() { expect_true_profile 2.6.38; }
test_linux_3_2() { expect_true_profile 3.2; }
test_linux_3_10() { expect_true_profile 3.10; }
test_linux_3_14() { expect_true_profile 3.14; }
test_linux_3_18() { expect_true_profile 3.18; }
test_linux_4_19() { expect_true_profile 4.19; }

test_the_daemon_dumps_all_that_came_before() {
	need_root
	build spin
	at_exit opcontrol --session-dir=oprofile_data --shutdown
	pretend FAKE_LINUX=2.6.38 opcontrol --session-dir=oprofile_data --start
	./spin 100
	opcontrol --session-dir=oprofile_data --dump
	expect_sampled spin
}

test_a_running_process_is_recorded_to_its_end() {
	build spin
	background sh -c 'until [ -e go ]; do sleep 0.01; done; exec ./spin 100'
	local target=$!
	background pretend FAKE_LINUX=2.6.38 operf --pid $target 2>log
	wait_until grep -q started log
	touch go
	wait $!
	expect_sampled spin
}

test_stacks_follow_frame_pointers_and_say_so() {
	need_command cc
	cc -O0 -fno-omit-frame-pointer "$WORKLOADS/spin.c" -o spin
	expect_status 0 pretend FAKE_LINUX=3.2 operf -g ./spin 100
	expect_match 'warning: .*frame pointers' stderr
	opreport --format=folded >stacks
	expect_match '^spin;\[truncated\];.*main;spin [0-9]{2,}$' stacks
}

test_stacks_are_whole_from_linux_3_7() {
	build spin
	expect_status 0 pretend FAKE_LINUX=3.7 operf -g ./spin 100
	expect_no_match 'frame pointers' stderr
	opreport --format=folded >stacks
	expect_match '^spin;_start;.*main;spin [0-9]{2,}$' stacks
}

test_a_replaced_program_does_not_lend_its_names() {
	build spin program
	build renamed
	pretend FAKE_LINUX=3.10 operf sh -c \
		'./program 200; mv renamed program; ./program'
	opreport -l >symbols
	expect_true "$(awk '$NF == "spin" { print $1 }' symbols) < 230"
	expect_true "$(awk '$NF == "main" { sum += $1 } END { print sum }' symbols) > 30"
}

test_ocount_counts() {
	build faults
	expect_clean pretend FAKE_LINUX=2.6.38 ocount -b -e page-faults:0:0:1 ./faults 5000
	expect_match '^page-faults:0x0:0:1,5[0-2][0-9][0-9],100.00$' stdout
}

run_tests
