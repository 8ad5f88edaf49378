# shellcheck shell=bash
# ITT tasks on the real kernel. OP_ITTAPI names a prefix with Intel's client, in
# include/ittnotify.h and lib/libittnotify.a; OP_DPDK=1 adds a run with DPDK.
# shellcheck source=recording.sh
. "$OP_SOURCE/tests/scenario/recording.sh"

LIBRARY=$OP_BUILD/agents/.libs/libopitt.so
ITTAPI=${OP_ITTAPI:-/usr}
read -ra COMPILER <<<"${OP_CC:-cc}"
INTEL=(-DINTEL_CLIENT "-I$ITTAPI/include" "-L$ITTAPI/lib" -littnotify)

need_library() {
	need_sampling
	[ -e "$LIBRARY" ] || skip "libopitt is not built"
}

need_intel() {
	[ -e "$ITTAPI/include/ittnotify.h" ] || skip "Intel's ittapi is not installed; set OP_ITTAPI"
}

# build_tasks [FLAG...]: ./tasks, compiled once for each set of flags.
build_tasks() {
	local built=$SCRATCH/tasks$#
	need_library
	[ -e "$built" ] ||
		"${COMPILER[@]}" -O1 -pthread -o "$built" "$WORKLOADS/tasks.c" "$@" -ldl
	cp "$built" tasks
}

# record ARGUMENT...: leaves the report in ./report, and what was printed in ./printed.
record() {
	expect_status 0 operf --tasks "$@"
	mv stdout printed
	report
}

report() {
	expect_clean opreport --tasks --threshold=0 "$@"
	mv stdout report
}

# figure TASK COLUMN: from ./report, with durations in nanoseconds.
figure() {
	awk -v task="$1" -v column="$2" '
		BEGIN {
			split("count open total mean median p90 p99 longest share samples", names)
			for (i in names) field[names[i]] = i
			unit["ns"] = 1; unit["us"] = 1e3; unit["ms"] = 1e6; unit["s"] = 1e9
		}
		NF > 8 && substr($0, length($0) - length(task)) == " " task {
			value = suffix = $field[column]
			sub(/^[0-9.]+/, "", suffix)
			printf suffix in unit ? "%.0f\n" : "%s\n", suffix in unit ? value * unit[suffix] : value
			exit
		}' report
}

expect_count() {
	expect_equal "$1: $(figure "$1" count), $(figure "$1" open) open" "$1: $2, ${3:-0} open"
}

# samples_in FUNCTION [TERM...]
samples_in() {
	{ opreport -l --merge=all "${@:2}" 2>/dev/null || true; } |
		awk -v name="$1" '$NF == name { sum += $1 } END { print sum + 0 }'
}

# expect_labelled FUNCTION TASK [TERM...]
expect_labelled() {
	local all right
	all=$(samples_in "$1" "${@:3}")
	right=$(samples_in "$1" "task:$2" "${@:3}")
	expect_true "$all >= 5 && $right >= 0.97 * $all"
}

check_loop() {
	record --frequency=10000 ./tasks loop 3000
	expect_count app/first 6000
	expect_count other/second 6000
	expect_count "on the second poller" 3000
	expect_labelled in_first app/first
	expect_labelled in_second 'oth*/*'
	expect_labelled in_none none
	expect_true "$(figure app/first median) >= 19600 && $(figure other/second median) >= 39200"
	expect_true "$(figure app/first share) + $(figure other/second share) < 100"
	expect_match '^  [0-9]+ +[0-9.]+ +tasks +in_second$' report
}

check_shapes() {
	local least most
	record --frequency=10000 ./tasks shapes
	expect_count "app/never ended" 1 1
	for task in app/outer other/crossing "app/(unnamed)" app/first app/second "app/handed on" app other; do
		expect_count "$task" 1
	done
	read -r least most <printed
	expect_true "$(figure app/outer total) >= 0.99 * $least && $(figure app/outer total) <= 1.01 * $most"
	expect_true "$(figure other/crossing total) >= 49e6 && $(figure app/second total) >= 29e6"
	expect_equal "$(figure app median)" 3000000
	expect_true "$(figure "app/never ended" share) > 90"
	expect_labelled in_none "app/never ended"
	expect_labelled in_second other/crossing,app/second
	need_command addr2line
	addr2line -fe tasks "$(sed -n 's|.* app/tasks+||p' report | head -n 1)" >function
	expect_match '^in_none' function
}

check_pauses() {
	record --frequency=10000 ./tasks pauses
	expect_count app/first 1
	expect_no_match app/second report
	expect_equal "$(samples_in in_second)" 0
	expect_labelled in_first app/first
	expect_clean opreport --stats
	expect_match '^[1-9][0-9]* .* paused by the program' stdout
}

test_samples_get_their_tasks() {
	build_tasks
	check_loop
}

test_nested_crossing_overlapped_and_frames() {
	build_tasks
	check_shapes
}

test_pause_ignore_and_detach() {
	build_tasks
	check_pauses
}

test_intels_client() {
	need_intel
	build_tasks "${INTEL[@]}"
	check_loop
	check_shapes
	check_pauses
}

test_static_program() {
	need_intel
	[[ $OP_CC != *-fsanitize* && $OP_CC != *clang* ]] || skip "needs a plain build by GCC"
	build_tasks -static "${INTEL[@]}" 2>/dev/null
	record ./tasks forks 4
	expect_count app/first 2
	expect_count other/second 1 1
}

test_tbb() {
	need_library
	need_command c++
	echo '#include <tbb/version.h>' | c++ -E -xc++ - >/dev/null 2>&1 || skip "TBB is not installed"
	# The C compiler does not link the part of UBSan that checks C++ types.
	"${COMPILER[@]}" -fno-sanitize=undefined -O1 -o tbb "$WORKLOADS/tbb_loop.cc" -ltbb -lstdc++ -lm
	ASAN_OPTIONS=detect_leaks=0 record ./tbb
	expect_true "$(figure tbb/tbb_parallel_for count) >= 5"
	expect_labelled 'crunch(int)' 'tbb/*'
}

# The callback is the manual's own text.
test_dpdk() {
	[ -n "${OP_DPDK:-}" ] || skip "OP_DPDK is not set"
	need_library
	need_intel
	local dpdk
	# shellcheck disable=SC2016
	sed -n '/^```c$/,/^```$/{/```/!p}' "$OP_SOURCE/doc/tasks.md" |
		sed -n '/rte_ethdev.h/,$p' >poller.c
	cat "$WORKLOADS/dpdk_poller.inc" >>poller.c
	read -ra dpdk <<<"$(pkg-config --cflags --libs libdpdk)"
	"${COMPILER[@]}" -O1 -o poller poller.c "${INTEL[@]}" "${dpdk[@]}"
	RUNTIME_DIRECTORY=$PWD record --frequency=10000 ./poller --no-huge --no-pci --no-shconf \
		--no-telemetry --file-prefix="opscope$$" -l 0 -m 64 --vdev=net_ring0
	expect_count "rx port 0 queue 0/empty" 5001 1
	expect_labelled process_packets none
}

test_programs_that_end_at_once() {
	build_tasks
	record sh -c './tasks few 3; ./tasks few 4; ./tasks few 5'
	expect_count app/first 12
}

test_closed_standard_output() {
	build_tasks
	record sh -c './tasks cost 5 >&-; ./tasks shapes >&-'
	expect_count app/first 6
}

test_threads_come_and_go() {
	build_tasks
	record ./tasks threads 1500
	expect_count app/first 3000
}

test_fork_and_exec() {
	build_tasks
	record --frequency=10000 ./tasks forks 10
	expect_count app/first 35
	expect_count other/second 11 1
	expect_labelled in_none none
}

test_careless_program_with_no_recorder() {
	build_tasks
	export INTEL_LIBITTNOTIFY64=$LIBRARY INTEL_LIBITTNOTIFY32=$LIBRARY
	expect_clean ./tasks careless
	expect_clean ./tasks forks 4
	expect_clean bash -c 'ulimit -f 100; ./tasks shapes'
	expect_clean bash -c 'ulimit -f 6000; ./tasks shapes'
	OPSCOPE_TASKS_SOCKET=1:1 expect_clean ./tasks few 1
	expect_empty stdout
}

test_too_many_names() {
	build_tasks
	record ./tasks names
	expect_count app/16000 1
	expect_count "(too many names)" 620
	expect_clean opreport --tasks
	expect_match '^\(16341 more; --threshold=0 shows all\)$' stdout
}

test_losses_are_counted() {
	local lost seen
	build_tasks
	expect_status 0 operf --tasks ./tasks flood 700000
	expect_status 0 opreport --tasks
	expect_match 'warning: [0-9]+ begins and ends of tasks were lost' stderr
	mv stdout report
	expect_count other/second 1
	seen=$(figure app/first count)
	lost=$(opreport --stats | sed -n 's/^Begins and ends of tasks lost: //p')
	# Of every 4096 events, up to three repeat what is open.
	expect_true "$lost > 0 && 2 * $seen + $lost >= 1400000 && 2 * $seen + $lost < 1402000"
}

test_size_does_not_grow_with_tasks() {
	build_tasks
	record ./tasks few 400000
	expect_count app/first 400000
	expect_true "$(cat oprofile_data/samples/current/*/index | wc -c) < 20000"
}

test_selection_and_archive() {
	build_tasks
	record --separate-thread ./tasks loop 1000
	mv report whole
	expect_clean oparchive -o all
	report archive:./all
	diff <(sed '/^samples/,$d' whole) <(sed '/^samples/,$d' report)
	expect_clean oparchive -o part 'task:app/*'
	report archive:./part
	expect_count app/first 2000
	expect_no_match other/second report
	report task:other/second
	expect_no_match app/first report
	expect_error 'no task matches' opreport --tasks task:first
	expect_error 'DOMAIN/NAME' opreport task:first
	expect_error 'does not go with' opreport --tasks --details
}

test_waits_have_tasks_and_threads_names() {
	build_tasks
	record --waits ./tasks sleeps
	expect_clean opreport --threads
	expect_match ' the sleeper of the first pool ' stdout
	expect_true "$(samples_of tasks event:off-cpu task:app/first) >= 99000"
	expect_true "$(samples_of tasks event:off-cpu task:none) >= 99000"
}

test_a_wait_counts_outside_pauses_alone() {
	local most waited
	build_tasks
	record --waits ./tasks paused_wait
	read -r most _ <printed
	waited=$(samples_of tasks event:off-cpu task:app/first)
	expect_true "$waited >= 190000 && $waited <= $most"
}

test_the_daemon_files_the_paused_part_of_a_wait_apart() {
	local most pause waited
	build_tasks
	need_root
	at_exit control --shutdown
	expect_clean control --start --waits --separate=kernel
	INTEL_LIBITTNOTIFY64=$LIBRARY ./tasks paused_wait >printed
	expect_clean control --dump
	read -r most pause <printed
	waited=$(samples_of tasks "$PWD/tasks" event:off-cpu task:app/first)
	expect_true "$waited >= 190000 && $waited <= $most"
	expect_true "$(samples_of tasks "$PWD/tasks" event:off-cpu 'task:(paused)') >= 1.9 * $pause"
}

test_without_tasks() {
	build_tasks
	INTEL_LIBITTNOTIFY64=$LIBRARY expect_status 0 operf ./tasks loop 1000
	expect_error 'needs tasks, and the session has none' opreport --tasks
	mkdir alone
	cp "$(command -v operf)" alone
	alone/operf --tasks true 2>stderr && skip "libopitt is installed"
	expect_match 'needs .*libopitt.so' stderr
}

test_without_privilege() {
	build_tasks
	need_paranoid_level 2
	prepare_nobody
	cp "$LIBRARY" bin
	chown "$NOBODY" .
	# Without the socket, as when a launcher closes what it inherits.
	expect_status 0 as_nobody operf --tasks --frequency=10000 \
		env -u OPSCOPE_TASKS_SOCKET ./tasks loop 5000
	report
	expect_count app/first 10000
	expect_labelled in_first app/first
}

test_pid_namespace() {
	build_tasks
	need_root
	unshare --pid --net --fork true || skip "cannot make namespaces"
	ASAN_OPTIONS=detect_leaks=0 record --frequency=10000 unshare --pid --net --fork ./tasks loop 10000
	expect_count app/first 20000
	expect_true "$(samples_in in_first task:app/first) > $(samples_in in_first) / 2"
	expect_equal "$(samples_in in_second task:app/first)" 0
}

control() {
	opcontrol --session-dir="$PWD/oprofile_data" "$@"
}

# Another user's program, which makes no call after the daemon has started.
expect_idle_program_is_seen() {
	wait_until is_sampled tasks task:other/second
	opreport --tasks "$PWD/tasks" >report
	expect_count other/second 1 1
	expect_true "$(figure other/second share) > 99"
	expect_no_match app/first report
}

test_daemon_comes_and_goes() {
	build_tasks
	prepare_nobody
	cp "$LIBRARY" bin
	mkdir -m 777 theirs
	export INTEL_LIBITTNOTIFY64=$PWD/bin/libopitt.so
	background env -C theirs setpriv --reuid="$NOBODY" --regid="$NOBODY" --clear-groups ../tasks idle
	wait_until test -e theirs/ready
	at_exit control --shutdown
	expect_clean control --start --separate=kernel
	expect_idle_program_is_seen
	expect_clean control --reset
	expect_idle_program_is_seen
	expect_clean control --shutdown
	expect_clean control --reset
	expect_clean control --start
	expect_idle_program_is_seen

	cp tasks pausing
	as_nobody ./pausing pauses
	expect_true "$(samples_of pausing 'task:(paused)') > 0"
}

run_tests
