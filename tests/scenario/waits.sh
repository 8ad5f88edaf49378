# shellcheck shell=bash
# --waits and --threads on the real kernel, against what programs measured.
# shellcheck source=recording.sh
. "$OP_SOURCE/tests/scenario/recording.sh"

prepare() {
	need_root
	need_sampling
	build waiters
}

# record MODE [OPERF-OPTION...]: leaves ./measured and ./report.
record() {
	operf --waits "${@:2}" ./waiters "$1" >measured
	report
}

report() {
	opreport --threads "$@" >report
	cat report
}

measured() {
	awk -v name="$1" '$1 == name { print $2 }' measured
}

# column THREAD-NAME COLUMN: summed over the threads with that name.
column() {
	awk -v name="$1" -v title="$2" '
		$1 == "running" { for (i = 1; i <= NF; i++) at[$i] = i }
		NF == 11 && $10 == name { sum += $(at[title]) }
		END { print sum + 0 }' report
}

# waited REGEX [TERM...]: the milliseconds off the CPU in such stacks.
waited() {
	opreport --format=folded event:off-cpu "${@:2}" |
		awk -v stack="$1" '$0 ~ stack { sum += $NF } END { print sum / 1000 }'
}

# The fields of the lock that the program printed.
lock_field() {
	awk -v address="$(measured lock)" -v field="$1" \
		'$5 == "lock" && $6 == address { print $field }' report
}

expect_near() {
	expect_true "$1 > 0.95 * $2 && $1 < 1.05 * $2"
}

expect_sleeps() {
	expect_near "$(column sleeper blocked)" "$(measured slept)"
	expect_near "$(column sleeper life)" "$(measured lived)"
	expect_near "($(column sleeper running) + $(column sleeper preempted) + \
		$(column sleeper blocked))" "$(column sleeper life)"
	# A host's stolen time is on the CPU for us, and not for the scheduler.
	expect_true "$(column sleeper running) > 0.95 * $(measured ran)"
	expect_equal "$(column sleeper unknown)" 0
}

test_sleeps_are_charged_to_their_stacks() {
	prepare
	for method in cfi fp; do
		record sleeps --unwind=$method
		expect_sleeps
		expect_no_match 'Missing: [^w]' report
		# Their stacks differ in nothing but one return address.
		expect_near "$(waited 'nap;doze.*nanosleep')" "$(measured napped)"
		expect_near "$(waited 'rest;doze.*nanosleep')" \
			"($(measured slept) - $(measured napped))"
		expect_near "$(waited . state:blocked,preempted)" \
			"$(awk 'NF == 11 && $1 ~ /^[0-9]+\./ && $11 == "waiters" { sum += $2 + $3 } END { print sum }' report)"
	done
}

test_plain_reports_show_cpu_time_alone() {
	prepare
	record sleeps
	expect_clean opreport -l
	expect_no_match 'off-cpu|tid:' stdout
	expect_match '^[0-9]{2,3} +([5-9][0-9]|100)\.[0-9]+ .*sleeper$' stdout
	expect_clean opreport --format=folded
	expect_true "$(awk '{ sum += $NF } END { print sum }' stdout) < 1000"
	expect_clean opreport --stats
	expect_match '^[0-9]{1,3} .* attributed' stdout
	expect_clean opreport -l event:off-cpu
	expect_match 'one microsecond' stdout
	expect_match '^[0-9]{6} .*nanosleep' stdout
	expect_clean opreport --threads "tid:$(awk '$10 == "sleeper" { print $9 }' report)"
	expect_equal "$(awk 'NF == 11 && $1 ~ /^[0-9]/ { print $10 }' stdout)" sleeper
	expect_error 'no thread matches' opreport --threads tid:1
	expect_error 'serial, preempted or blocked' opreport state:asleep
	expect_status 1 operf -e off-cpu true
	expect_match 'with --waits' stderr
	operf ./waiters sleeps >measured
	expect_error 'operf --waits' opreport --threads
}

test_a_lock_is_told_from_other_futexes_and_archived() {
	prepare
	record locks
	expect_near "$(lock_field 1)" "$(measured waited)"
	expect_true "$(lock_field 2) >= 5 && $(lock_field 2) <= 10"
	expect_near "$(waited take_lock "futex:$(measured lock)")" "$(measured waited)"
	sed -n '/^Contended/,/^Other/p' report >locks
	expect_match 'mutex_lock < take_lock < taker' locks
	expect_no_match 'condition|join|semaphore' locks
	expect_match ' condition +0x' report
	expect_match ' join +join' report
	expect_clean oparchive -o archive
	expect_clean opreport --threads archive:archive
	diff -u <(grep -v '<' report) <(grep -v '<' stdout)
}

test_an_archive_without_the_waits_has_no_columns_for_threads() {
	prepare
	record phases -e cpu-clock
	expect_clean oparchive -o archive event:cpu-clock
	diff -u <(opreport) <(opreport archive:archive)
}

test_serial_and_parallel_phases() {
	prepare
	record phases
	runnable() {
		awk -v level="$1" '/^threads/ { on = 1 } on && $1 == level { print $4; exit }' report
	}
	# A woken thread counts as blocked until it has a CPU.
	expect_near "($(runnable 1) + $(runnable 2) + $(runnable 3))" \
		"($(measured serial) + $(measured parallel))"
	expect_near "$(runnable 1)" "$(measured serial)"
	expect_match '^[0-9]+ +(9[0-9]|8[0-9]|100)\.[0-9]+ +(9[0-9]|100)\.[0-9]+ +waiters +serial_part$' report
	expect_match ' barrier +0x' report
	expect_clean opreport --format=folded state:serial
	expect_match 'main;serial_part [0-9]{3}$' stdout
}

first_cpu() {
	awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status
}

test_the_report_says_when_cpus_were_short() {
	prepare
	taskset -c "$(first_cpu)" operf --waits ./waiters phases >measured
	report
	expect_match '^Missing: wake-ups' report
	# Alone, it is short of a CPU only if others take it.
	record sleeps
	local excess
	excess=$(awk 'NF == 11 && $1 ~ /^[0-9]/ { ran += $1; preempted += $2 }
		END { printf "%f", preempted - (ran > 100 ? ran / 10 : 10) }' report)
	if grep -q '^Missing: wake-ups' report; then
		expect_true "$excess > -0.01"
	else
		expect_true "$excess < 0.01"
	fi
}

test_without_privilege_the_report_says_what_is_missing() {
	need_paranoid_level 2
	prepare
	prepare_nobody
	install -d -m 700 -o $NOBODY oprofile_data
	as_nobody operf --waits ./waiters sleeps >measured
	report
	expect_sleeps
	expect_match '^Missing: the stacks of waits' report
	expect_no_match 'Contended locks' report
	expect_match 'sleeper$' report
	expect_near "$(waited 'no stack' state:blocked)" \
		"($(column sleeper blocked) + $(column waiters blocked))"
}

is_deadlocked() {
	grep -qs '(stuck) S' /proc/"$1"/task/*/stat
}

test_attaching_to_a_deadlock_finds_its_lock() {
	prepare
	background ./waiters deadlock >measured
	local pid=$!
	wait_until is_deadlocked $pid
	timeout --preserve-status -s INT 1.5 operf --waits --pid $pid
	report
	expect_true "$(column stuck blocked) > 100"
	expect_near "$(column stuck blocked)" "$(column stuck life)"
	expect_near "$(lock_field 1)" "$(column stuck blocked)"
	expect_equal "$(lock_field 2)" 1
	expect_match 'take_lock < stuck' report
	expect_match ' join +join' report
}

test_a_thread_that_execs_goes_on_as_the_main_one() {
	prepare
	operf --waits ./waiters exec sleep 0.5
	report
	expect_true "$(column sleep blocked) > 490"
	expect_true "$(column waiters life) < $(column sleep life)"
	expect_equal "$(column waiters unknown)" 0
}

test_lost_records_are_counted_and_leave_time_unknown() {
	prepare
	# The command stops its recorder while the rings overflow.
	# shellcheck disable=SC2016
	operf --waits --unwind=fp sh -c 'kill -STOP $PPID
		taskset -c "$0" ./waiters bounce; kill -CONT $PPID; sleep 0.1' "$(first_cpu)"
	report
	expect_match '^Missing: [0-9]{4,} records were lost' report
	expect_match '^Missing: the stacks of [0-9]+ switches' report
	expect_true "$(column waiters unknown) > 0"
	expect_true "$(du -sk oprofile_data | cut -f1) < 500"
}

test_the_daemon_keeps_a_wait_across_a_reset_and_ignores_itself() {
	prepare
	local directory=--session-dir=$PWD/oprofile_data
	at_exit opcontrol "$directory" --shutdown
	opcontrol "$directory" --waits --start
	expect_match '^WAITS=1' .oprofile/daemonrc
	background ./waiters deadlock >measured
	local pid=$!
	wait_until is_deadlocked $pid
	sleep 0.1
	opcontrol --reset
	sleep 0.5
	opcontrol --stop
	report "tgid:$pid"
	local blocked
	blocked=$(column stuck blocked)
	expect_true "$blocked > 490"
	expect_near "$(lock_field 1)" "$blocked"
	expect_near "$(waited 'stuck;take_lock;.*futex.*_\\[k\\]' "$PWD/waiters")" "$blocked"
	expect_match "^Threads at once in waiters .tgid:$pid" report

	sleep 0.2
	opcontrol --dump
	report "tgid:$pid"
	expect_equal "$(column stuck blocked)" "$blocked"
	expect_error 'no thread matches' opreport --threads "tgid:$(cat oprofile_data/lock)"
	opreport --format=folded event:off-cpu >stacks
	expect_no_match 'worker_thread|smpboot_thread_fn' stacks
}

run_tests
