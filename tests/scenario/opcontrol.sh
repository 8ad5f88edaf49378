# shellcheck shell=bash
# opcontrol and oprofiled on the real kernel.
# shellcheck source=recording.sh
. "$OP_SOURCE/tests/scenario/recording.sh"

# Written directly: after a change by opcontrol, plain actions would still go
# to a real daemon in the default directory, if there were one.
use_local_directory() {
	mkdir .oprofile
	echo "SESSION_DIR=$PWD/oprofile_data" >.oprofile/daemonrc
}

need_daemon() {
	need_root
	need_sampling
	use_local_directory
	at_exit opcontrol --session-dir="$PWD/oprofile_data" --shutdown
}

expect_output() {
	expect_clean "${@:2}"
	expect_equal "$(cat stdout)" "$1"
}

expect_state() {
	expect_clean opcontrol --status "${@:2}"
	expect_match "^Daemon $1" stdout
}

test_start_dump_stop_shutdown() {
	need_daemon
	build spin one two three
	expect_clean opcontrol --start
	expect_match '^Daemon started\.$' stdout
	expect_match '^Profiler running\.$' stdout
	local pid
	pid=$(cat oprofile_data/lock)
	expect_state "running: pid $pid"
	./one 100
	expect_output "" opcontrol --dump
	expect_sampled one
	expect_output "Stopping profiling." opcontrol --stop
	expect_state "paused: pid $pid"
	./two 100
	expect_output "Profiler running." opcontrol -s
	./three 100
	expect_output $'Stopping profiling.\nKilling daemon.' opcontrol -h
	has_ended "$pid" || fail "the daemon is still there"
	expect_equal "$(list oprofile_data)" samples
	expect_equal "$(find oprofile_data -maxdepth 2 -perm /077)" ""
	expect_match "started: pid $pid" oprofile_data/samples/oprofiled.log
	expect_match 'stopped: [1-9][0-9]* samples' oprofile_data/samples/oprofiled.log
	expect_not_sampled two
	expect_sampled three
}

test_start_daemon_does_not_sample() {
	need_daemon
	build spin
	expect_clean opcontrol --start-daemon --verbose
	expect_no_match 'Profiler running' stdout
	./spin 100
	expect_clean opcontrol --start-daemon
	expect_state paused
	opcontrol --dump
	expect_match 'request of pid [0-9]+: dump' oprofile_data/samples/oprofiled.log
	expect_not_sampled spin
}

test_without_a_daemon() {
	use_local_directory
	expect_error 'no daemon is running' opcontrol --dump
	expect_output "Daemon not running" opcontrol --stop
	expect_output "Daemon not running" opcontrol --shutdown
	expect_output "" opcontrol --reset
	expect_clean opcontrol --save=name
	expect_match '^Nothing to save' stdout
	[ ! -e oprofile_data ] || fail "the directory was created"
}

# Eclipse reads both pipes to their end; a third stands for any other.
eclipse() {
	(
		set -o pipefail
		opcontrol "$@" 2>&1 3>&1 | timeout 20 cat
	)
}

test_eclipse_sequence() {
	need_daemon
	mkdir 'my c++ project'
	build spin 'my c++ project/app' other
	expect_status 0 opcontrol --help
	[ -s stderr ] || fail "--help wrote nothing to stderr"
	eclipse --init
	eclipse --shutdown
	eclipse --reset
	eclipse --setup --separate=library,kernel, --no-vmlinux \
		--image="$PWD/my c++ project/app" --callgraph=0 \
		--event=CPU_CLK_UNHALTED:100000:0:1:1
	eclipse --start
	'my c++ project/app' 100
	./other 100
	eclipse --dump
	eclipse --shutdown
	eclipse --setup --separate=none --image=all --event=default
	eclipse --deinit
	expect_sampled app
	expect_not_sampled other
}

test_reset_and_save_while_running() {
	need_daemon
	build spin one two three
	opcontrol --start
	./one 100
	expect_output "" opcontrol --reset
	./two 100
	expect_output "" opcontrol --save='first try'
	./three 100
	expect_error 'already exists' opcontrol --save='first try'
	expect_error 'cannot name a session' opcontrol --save=../out
	opcontrol --shutdown
	# The daemon's stderr, where a sanitizer would write, is its log.
	expect_no_match '^==|runtime error' oprofile_data/samples/oprofiled.log
	expect_equal "$(list oprofile_data/samples)" "current first try oprofiled.log"
	expect_not_sampled one 'session:current,first try'
	expect_sampled two 'session:first try'
	expect_not_sampled two
	expect_sampled three
}

test_reset_and_save_when_down() {
	need_sampling
	use_local_directory
	operf true
	expect_output "" opcontrol --save=kept
	operf true
	expect_output "" opcontrol --reset
	expect_equal "$(list oprofile_data/samples)" "kept operf.log"
	mkdir -p 'oprofile_data/samples/current/{root}'
	expect_status 0 opcontrol --reset
	expect_match 'kept as session:oprofile-1' stderr
	expect_equal "$(list oprofile_data/samples/oprofile-1)" '{root}'
}

test_settings_are_saved_and_shown() {
	local kernel
	kernel=$(realpath "$(command -v opcontrol)")
	use_local_directory
	expect_output "" opcontrol -e cpu-clock:250000 --event page-faults \
		--separate=kernel,cpu -c 16 --vmlinux="$kernel" --image='*/a b' \
		--buffer-size=3000 --buffer-watershed=200 --cpu-buffer-size=100 \
		--kernel-range=c0100000,c0400000
	expect_output "Daemon not running
Session-dir: $PWD/oprofile_data
Event 0: cpu-clock:250000
Event 1: page-faults
Separate options: library kernel cpu
vmlinux file: $kernel
Image filter: */a b
Call-graph depth: 16
Buffer size: 3000
CPU buffer watershed: 200
CPU buffer size: 100
Unwind method: cfi" opcontrol --status
	opcontrol --event=default --separate=thread --no-vmlinux
	local line
	for line in NR_CHOSEN=1 CHOSEN_EVENTS_0=default SEPARATE_LIB=0 \
		SEPARATE_THREAD=1 VMLINUX=none CALLGRAPH=16 BUF_SIZE=3000; do
		expect_match "^$line$" .oprofile/daemonrc
	done
	cp .oprofile/daemonrc before
	expect_error 'unknown event' opcontrol --callgraph=1 --event=nonsense
	opcontrol --session-dir=elsewhere --status
	cmp before .oprofile/daemonrc
}

test_a_bad_daemonrc_can_be_repaired() {
	use_local_directory
	printf 'CALLGRAPH=deep\r\nFREQUENCY=often\r\n' >>.oprofile/daemonrc
	expect_error 'daemonrc:3: FREQUENCY: "often"' opcontrol --start
	expect_match 'opcontrol --frequency=HZ' stderr
	expect_clean opcontrol --shutdown
	expect_status 0 opcontrol --frequency=99
	expect_match 'daemonrc:2: CALLGRAPH' stderr
	expect_clean opcontrol --callgraph=4
	expect_state 'not running'
	expect_match '^Frequency: 99$' stdout
}

test_changed_settings_wait_for_the_next_start() {
	need_daemon
	opcontrol --start --separate=kernel --frequency=99
	local pid
	pid=$(cat oprofile_data/lock)
	expect_output "Profiler running." opcontrol --start --frequency=99
	expect_status 0 opcontrol --frequency=199
	expect_match 'The new ones apply after' stderr
	expect_status 0 opcontrol --start
	expect_match 'The new ones apply after' stderr
	expect_state "running: pid $pid"
	expect_match '^Sampling: .* at 99 Hz' stdout

	at_exit opcontrol --session-dir="$PWD/new" --shutdown
	expect_status 0 opcontrol --session-dir=new
	expect_match 'keeps writing to .*/oprofile_data' stderr
	expect_error 'Say which to reset' opcontrol --reset
	opcontrol --shutdown
	has_ended "$pid" || fail "--shutdown missed the daemon"
	opcontrol --start
	expect_state "running: pid $(cat new/lock)"
	expect_match '^Sampling: .* at 199 Hz' stdout
}

test_each_directory_has_its_own_daemon() {
	need_daemon
	local long
	long=$PWD/$(printf 'long name %0100d/%0100d' 0 0)
	at_exit opcontrol --session-dir="$long" --shutdown
	opcontrol --start
	expect_status 0 opcontrol --start-daemon --session-dir="$long"
	expect_match 'another daemon runs in' stderr
	expect_state paused
	expect_state running --session-dir=oprofile_data
	opcontrol --shutdown
	expect_state running --session-dir=oprofile_data
	expect_error 'oprofiled \(pid [0-9]+\) is recording' operf true
}

test_a_stale_lock_or_a_killed_daemon_is_no_obstacle() {
	need_daemon
	build spin
	mkdir oprofile_data
	echo $$ >oprofile_data/lock
	expect_state 'not running'
	opcontrol --start
	./spin 100
	opcontrol --dump
	local pid
	pid=$(cat oprofile_data/lock)
	kill -9 "$pid"
	wait_until has_ended "$pid"
	expect_state 'not running'
	expect_clean opcontrol --start
	expect_state running
	expect_sampled spin
}

test_racing_starts_share_one_daemon() {
	need_daemon
	local i racers=()
	for i in 1 2 3 4 5 6; do
		opcontrol --start >"out$i" 2>&1 &
		racers+=($!)
	done
	for i in "${racers[@]}"; do
		wait "$i" || fail "$(cat out*)"
	done
	expect_equal "$(cat out* | grep -c '^Daemon started')" 1
	expect_equal "$(cat out* | grep -c '^Profiler running')" 6
}

test_a_daemon_that_cannot_start_says_why() {
	need_daemon
	mkdir oprofile_data
	touch oprofile_data/samples
	cp .oprofile/daemonrc before
	expect_error 'cannot start the daemon: .*samples: Not a directory' \
		opcontrol --start --frequency=50
	cmp before .oprofile/daemonrc
	expect_state 'not running'
}

test_the_daemon_saves_its_samples_when_ended() {
	need_daemon
	build spin TERM INT unlocked
	local how pid
	for how in TERM INT unlocked; do
		oprofiled --session-dir=oprofile_data --flush-interval=100
		pid=$(cat oprofile_data/lock)
		kill -HUP "$pid"
		kill -USR1 "$pid"
		"./$how" 100
		case $how in
		unlocked) rm oprofile_data/lock ;;
		*) kill "-$how" "$pid" ;;
		esac
		wait_until has_ended "$pid"
		expect_sampled $how
	done
}

test_a_full_disk_is_reported_and_survived() {
	need_daemon
	build spin one two
	mkdir oprofile_data
	mount -t tmpfs -o size=1m,mode=700 none oprofile_data ||
		skip "cannot mount a tmpfs"
	at_exit umount --lazy "$PWD/oprofile_data"
	at_exit opcontrol --shutdown
	opcontrol --start --flush-interval=100
	./one 100
	opcontrol --dump
	cat /dev/zero >oprofile_data/filler || true
	./two 100
	expect_error 'oprofile_data/samples: .*No space left' opcontrol --dump
	expect_state running
	expect_sampled one
	rm oprofile_data/filler
	expect_clean opcontrol --dump
	expect_sampled two
}

test_silent_clients_stall_nothing() {
	need_daemon
	build silent_client
	build spin
	opcontrol --start --flush-interval=1
	background ./silent_client oprofile_data/opd_socket >connected
	wait_until test -s connected
	./spin 100
	wait_until is_sampled spin
	expect_state running
}

test_other_users_are_refused() {
	need_daemon
	prepare_nobody
	opcontrol --start
	expect_error 'Run as root' as_nobody opcontrol --shutdown
	chmod a+rwx oprofile_data oprofile_data/{lock,opd_socket}
	expect_error "only root and the daemon's own user" \
		as_nobody opcontrol --shutdown
	expect_state running
}

test_no_permission_to_sample() {
	need_paranoid_level 2
	prepare_nobody
	install -d -o $NOBODY mine
	expect_error perf_event_paranoid \
		as_nobody opcontrol --start --session-dir=mine
	expect_equal "$(list mine)" ""
}

test_a_directory_that_others_control_is_refused() {
	need_daemon
	install -d -o $NOBODY oprofile_data
	expect_error "belongs to user $NOBODY" opcontrol --start
	chown 0 oprofile_data
	chmod 777 oprofile_data
	expect_error 'other users can write' opcontrol --start
	rmdir oprofile_data
	mkdir target
	ln -s target oprofile_data
	chown -h $NOBODY oprofile_data
	expect_error "symbolic link of user $NOBODY" opcontrol --start
	expect_error "symbolic link of user $NOBODY" operf true
	expect_equal "$(list target)" ""
}

test_usage() {
	use_local_directory
	expect_status 0 opcontrol
	expect_match '^usage: opcontrol' stderr
	expect_status 0 opcontrol '-?'
	expect_match '-h, --shutdown' stderr
	expect_clean opcontrol --version
	expect_match '^opcontrol: oprofile [0-9.]+ compiled on ' stdout
	expect_clean opcontrol --list-events
	expect_match '^cpu-clock: \(counter: all\)' stdout
	expect_error 'two actions' opcontrol --stop --dump
	expect_error 'takes no setting' opcontrol --dump --callgraph=2
	expect_error 'needs a setting' opcontrol --setup
	expect_error 'goes with --start' opcontrol --verbose
	expect_clean oprofiled --help
	expect_match '--separate-lib=0\|1' stdout
}

test_sampling_goes_on_during_a_slow_dump() {
	need_daemon
	need_command taskset
	ldd "$(command -v oprofiled)" >/dev/null 2>&1 || skip "the commands are static"
	build spin one two
	cc -shared -fPIC -o slow.so "$WORKLOADS/slow_disk.c"
	SLOW_DISK=$PWD LD_PRELOAD=$PWD/slow.so \
		ASAN_OPTIONS="${ASAN_OPTIONS:-}:verify_asan_link_order=0" \
		opcontrol --start --flush-interval=100 --callgraph=8 --cpu-buffer-size=64
	at_exit rm -f "$PWD/hold" "$PWD/held"
	./one 20
	touch hold
	background opcontrol --dump
	wait_until test -e held
	# The first would fill one CPU's ring, and leave no room for the second.
	taskset -c "$(cut -d ' ' -f 39 /proc/self/stat)" sh -c './one 300; ./two 200'
	rm held
	wait $!
	expect_sampled two
}

run_tests
