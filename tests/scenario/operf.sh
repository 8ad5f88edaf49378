# shellcheck shell=bash
# shellcheck disable=SC2016 # the inner shells expand those
# operf on the real kernel.
# shellcheck source=recording.sh
. "$OP_SOURCE/tests/scenario/recording.sh"

# start_operf ARGUMENT...: in the background as $operf, once it is sampling.
start_operf() {
	rm -f progress
	background operf "$@" 2>progress
	operf=$!
	wait_until grep -qs 'Profiler started' progress
}

expect_operf_status() {
	wait_until has_ended "$operf"
	expect_status "$1" wait "$operf"
	expect_match '^Profiling done' progress
}

test_records_a_command_and_its_children() {
	need_sampling
	build spin one two
	expect_status 0 operf sh -c './one 100; ./two 100; echo output'
	expect_equal "$(cat stdout)" output
	expect_equal "$(cat stderr)" $'operf: Profiler started\nProfiling done.'
	expect_match 'stopped: [1-9][0-9]* samples' oprofile_data/samples/operf.log
	expect_equal "$(list oprofile_data)" samples
	expect_equal "$(find oprofile_data -maxdepth 2 -perm /077)" ""
	expect_sampled one
	expect_sampled two
}

test_passes_on_the_exit_status() {
	need_sampling
	expect_status 7 operf sh -c 'exit 7'
	expect_status 137 operf sh -c 'kill -9 $$'
	expect_status 7 env --ignore-signal=CHLD operf sh -c 'exit 7'
}

test_rotates_or_appends() {
	need_sampling
	build spin one two three four
	operf ./one 100
	operf ./two 100
	operf --lazy-conversion ./three 100
	expect_status 127 operf --append --events=page-faults ./absent
	operf --append --session-dir="$PWD/oprofile_data" ./four 100
	need_command opreport
	expect_clean opreport --session-dir=oprofile_data
	expect_no_match page-faults stdout
	expect_equal "$(list oprofile_data/samples)" "current operf.log previous"
	expect_sampled two session:previous
	expect_sampled three
	expect_sampled four
	expect_not_sampled one session:current,previous
}

test_a_failed_start_changes_nothing() {
	need_sampling
	expect_status 127 operf ./absent
	[ ! -e oprofile_data ] || fail "an empty directory would hide other data"
	operf true
	operf true
	touch plain
	find oprofile_data -type f -exec cksum {} + | sort >before
	expect_status 127 operf ./absent
	expect_equal "$(cat stderr)" \
		"operf: cannot run ./absent: No such file or directory"
	expect_status 126 operf ./plain
	expect_status 127 operf --append --events=page-faults ./absent
	expect_error 'unknown event "nonsense"' operf -e nonsense touch ran
	expect_error 'No such process' operf --pid 2147483647
	expect_error 'name one thing' operf --pid 1 touch ran
	expect_error 'name one thing' operf -g
	expect_error 'Name another directory' operf -d plain/data touch ran
	[ ! -e ran ] || fail "the command ran"
	find oprofile_data -type f -exec cksum {} + | sort | diff before -
}

test_the_command_starts_as_operf_did() {
	need_sampling
	show() (
		ulimit -Sn 100
		umask 027
		exec 7</dev/null <&-
		set -- env --ignore-signal=USR1,CHLD --block-signal=USR2 "$@"
		"$@" grep -E '^(Sig(Blk|Ign)|Umask)' /proc/self/status
		"$@" cat /proc/self/limits
		"$@" ls /proc/self/fd /proc/self/cwd/
	)
	operf true
	touch direct profiled
	show >direct
	show operf -g >profiled
	diff direct profiled
}

test_signals_save_everything() {
	need_sampling
	build spin
	local signal
	for signal in INT:143 TERM:143 HUP:129; do
		rm -f finished
		start_operf --flush-interval=100 \
			sh -c './spin 100; touch finished; exec sleep 100'
		wait_until test -e finished
		# A background job's command is deaf to INT, and gets TERM.
		kill "-${signal%:*}" "$operf"
		expect_operf_status "${signal#*:}"
		expect_sampled spin
	done
}

test_ctrl_c_reaches_the_command_once() {
	need_sampling
	need_command script
	build spin
	cat >job <<-'END'
		trap 'echo >>interrupts' INT
		touch ready
		until [ -e interrupts ]; do sleep 0.05; done
		./spin 100
		exit 5
	END
	type_ctrl_c() {
		wait_until test -e ready
		printf '\003'
		wait_until grep -qs stopped oprofile_data/samples/operf.log
	}
	type_ctrl_c | expect_status 5 env --default-signal=INT \
		script -qec 'exec operf sh job' /dev/null
	expect_equal "$(wc -l <interrupts)" 1
	expect_sampled spin
}

insist() {
	has_ended "$operf" || ! kill "$operf"
}

test_a_second_signal_leaves_a_stubborn_command() {
	need_sampling
	start_operf sh -c 'trap "" TERM; echo $$ >pid; exec sleep 100'
	wait_until test -s pid
	at_exit kill -9 "$(cat pid)"
	wait_until insist
	expect_operf_status 143
	expect_match "sh \(pid $(cat pid)\) is still running" progress
}

follow_a_process() {
	need_sampling
	build spin
	mkfifo go
	background sh -c 'read -r _ <go; ./spin 100'
	background "$@" operf --pid $! 2>progress
	operf=$!
	wait_until grep -qs 'Profiler started' progress
	echo >go
	expect_operf_status 0
	expect_sampled spin
}

test_pid_ends_with_its_target() {
	follow_a_process
}

test_pid_ends_with_its_target_on_an_old_kernel() {
	build without_pidfd
	./without_pidfd true || skip "no seccomp filters"
	follow_a_process ./without_pidfd
}

test_system_wide() {
	need_root
	need_sampling
	build spin one two
	start_operf --system-wide
	./one 100
	kill -INT "$operf"
	expect_operf_status 0
	expect_status 3 operf --system-wide sh -c './two 100; exit 3'
	expect_sampled one session:previous
	expect_sampled two
}

test_one_writer_per_directory() {
	need_sampling
	start_operf sleep 100
	at_exit kill "$operf"
	local busy="operf \(pid $operf\) is recording" dir=--session-dir=oprofile_data
	expect_error "$busy" operf true
	expect_error "$busy" opcontrol $dir --reset
	expect_error "$busy" opcontrol $dir --save=name
	expect_clean opcontrol $dir --status
	expect_match "operf: pid $operf" stdout
	kill "$operf"
	expect_operf_status 143
	expect_equal "$(list oprofile_data/samples)" "current operf.log"
}

test_unprivileged() {
	need_paranoid_level 2
	build spin
	prepare_nobody
	expect_error 'Permission denied' as_nobody operf ./spin 100
	expect_match 'name another directory with --session-dir' stderr
	mkdir -m 777 oprofile_data
	expect_error perf_event_paranoid as_nobody operf --system-wide
	expect_status 0 as_nobody operf ./spin 100
	expect_error "samples belongs to user $NOBODY" operf true
	expect_sampled spin
}

test_keeps_oprofiles_data() {
	need_sampling
	mkdir -p oprofile_data/samples/{current/'{root}',previous/'{kern}'}
	expect_status 0 operf true
	expect_match "OProfile's data, which is kept as session:oprofile-1" stderr
	operf true
	operf true
	expect_equal "$(list oprofile_data/samples/oprofile-1)" '{root}'
	expect_equal "$(list oprofile_data/samples/oprofile-2)" '{kern}'
}

test_help_and_version() {
	expect_error '^usage: operf' operf
	expect_error '-g, --callgraph' operf --help
	expect_error 'unknown .*option --nonsense' operf --nonsense true
	expect_clean operf --version
	expect_match '^operf: oprofile [0-9.]+ compiled on ' stdout
}

run_tests
