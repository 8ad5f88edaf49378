#!/bin/bash
# Recording on the real kernel, held against what the programs know themselves.
# shellcheck source=recording.sh
. "$OP_SOURCE/tests/scenario/recording.sh"

start_daemon() {
	need_root
	need_sampling
	at_exit opcontrol --session-dir=oprofile_data --shutdown
	opcontrol --session-dir=oprofile_data --start "$@"
}

test_the_daemon_gives_true_shares_with_no_dump() {
	build_truth
	start_daemon
	./truth 2 >expected
	expect_true_shares
}

test_stacks_keep_a_programs_calls_under_it() {
	cp "$(command -v dd)" copier
	start_daemon --callgraph=16 --image="$PWD/copier"
	./copier if=/dev/urandom of=/dev/null bs=64k count=2000
	expect_clean opreport --format=folded ./copier
	expect_true "$(awk '/_\[k\] [0-9]+$/ { n += $NF } END { print n + 0 }' stdout) > 10"
}

test_operf_gives_true_shares_and_accounts_for_all() {
	need_sampling
	build_truth
	operf -e cpu-clock:500000 ./truth 1 >expected
	expect_true_shares
	expect_clean opreport --stats
	expect_match '^0 +0 +lost by the kernel$' stdout
	local total
	total=$(awk '$3 == "total" { print $1 }' stdout)
	expect_equal "$total" "$(samples_of truth)"
	expect_true "$total > 1800"
}

test_the_header_says_which_event_was_used() {
	need_sampling
	build spin
	operf ./spin 50
	expect_clean opreport
	expect_match '^Counted (cycles events|cpu-clock events .*no cycle counter)' stdout
}

test_running_processes_forks_and_execs() {
	build spin early late
	background ./early 60000
	local early=$!
	wait_until grep -q '/early$' "/proc/$early/maps"
	start_daemon --separate=lib
	# shellcheck disable=SC2016
	cp "$BASH" shell && ./shell -c '(for ((i = 0; i < 150000; i++)); do :; done; exec ./late 1000); true'
	kill "$early"
	expect_sampled early
	expect_sampled late
	expect_true "$(samples_of shell) > 10"
	expect_clean opreport -ln "lib-image:$PWD/early" -t 50
	expect_match ' spin$' stdout
	expect_error 'match' opreport "image:$PWD/shell,$PWD/late" 'lib-image:(no mapping)'
}

test_short_processes_are_all_attributed() {
	need_sampling
	build spin
	# shellcheck disable=SC2016
	operf -e cpu-clock:250000 sh -c 'for i in $(seq 200); do ./spin 3; done'
	expect_clean opreport --stats
	expect_match '^0 +0 +no mapping$' stdout
	expect_true "$(samples_of spin) > 1500"
}

test_kernel_code_has_names_without_a_vmlinux() {
	need_root
	need_sampling
	grep -q '^0*[1-9a-f].* T _stext' /proc/kallsyms || skip "kallsyms hides addresses"
	operf dd if=/dev/urandom of=/dev/null bs=64k count=2000
	expect_clean opreport -lwn lib-image:kallsyms
	local address name
	read -r address _ _ _ name <stdout
	expect_match "^$address [tTwW] $name\$" /proc/kallsyms
	expect_no_match 'no symbols' stdout
}

test_a_program_that_is_deleted_or_replaced_keeps_its_names() {
	need_sampling
	build spin gone replaced kept
	build_truth
	operf sh -c './gone 150; rm gone; ./replaced 150; mv truth replaced'
	expect_clean opreport -ln -t 20 -m lib
	expect_match ' gone +spin$' stdout
	expect_match ' replaced +spin$' stdout
	operf ./kept 100
	[ ! -e "oprofile_data/samples/current/images/$(readelf -n kept | awk '/Build ID/ { print $3 }')" ]
}

test_a_program_rewritten_in_place_is_a_new_image() {
	need_sampling
	cc -O1 -Wl,--build-id=none "$WORKLOADS/spin.c" -o program
	cc -O1 -Wl,--build-id=none -Dspin=whirl -falign-functions=256 "$WORKLOADS/spin.c" -o other
	operf sh -c './program 100; cat other >program; ./program 200'
	expect_status 0 opreport -ln -t 15 -m lib
	expect_true "$(awk '$NF == "whirl" { print $2 }' stdout) < 75"
	expect_match 'no symbols' stdout
	expect_match 'program' stderr
}

test_reports_are_whole_while_the_daemon_flushes_and_resets() {
	build spin
	start_daemon --flush-interval=1
	background ./spin 60000
	local before=0 now round
	for round in $(seq 30); do
		if [ $((round % 10)) = 0 ]; then
			background opcontrol --session-dir=oprofile_data --reset
			opreport >stdout 2>stderr || expect_match 'no samples' stderr
			expect_no_match 'damaged|missing|cut short' stderr
			wait $!
			before=0
		fi
		sleep 0.03
		now=$(samples_of spin 2>stderr)
		expect_no_match 'warning' stderr
		expect_true "$now >= $before"
		before=$now
	done
	expect_true "$before > 0"
}

test_losses_are_counted_when_the_recorder_stalls() {
	need_sampling
	build spin
	# shellcheck disable=SC2016
	operf -e cpu-clock:100000 --cpu-buffer-size=100 sh -c \
		'kill -STOP $PPID; ./spin 300; kill -CONT $PPID' 2>recorder
	expect_match 'lost' recorder
	expect_status 0 opreport --stats
	expect_true "$(awk '/lost by the kernel/ { print $1 }' stdout) > 2000"
	expect_true "$(awk '$3 == "total" { print $1 }' stdout) > 2700"
	expect_status 0 opreport
	expect_match 'samples were lost' stderr
}

test_rings_shrink_to_the_locked_memory_limit() {
	need_paranoid_level 2
	build spin
	prepare_nobody
	mkdir own && chown "$NOBODY" own
	(ulimit -l 0 && as_nobody operf -g -d own ./spin 100) 2>recorder
	expect_match 'locked memory' recorder
	expect_status 0 opreport --session-dir=own --format=folded
	expect_match ';main;spin [0-9]+$' stdout
}

run_tests
