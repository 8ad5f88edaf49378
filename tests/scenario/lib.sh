# shellcheck shell=bash
# Sourced by every scenario script, which defines functions named test_* and
# ends with `run_tests`. Each runs under `set -e` in an empty directory that is
# also its $HOME, with the built commands on its PATH, and prints one TAP line.
# `ONLY=pattern` picks tests by name.

: "${OP_BUILD:?run through make check}" "${OP_SOURCE:?run through make check}"
PATH=$OP_BUILD/utils:$OP_BUILD/pp:$OP_BUILD/daemon:$PATH
export LC_ALL=C
unset DEBUGINFOD_URLS
export WORKLOADS=$OP_SOURCE/tests/workloads
# Reference material that may not be redistributed; its tests skip without it.
export SHARED=${OP_SHARED:-$OP_SOURCE/../shared}
SKIPPED=77

fail() {
	echo "FAILED: $*" >&2
	exit 1
}

skip() {
	echo "$*" >"$SCRATCH/skip-reason"
	exit $SKIPPED
}

need_command() {
	local name
	for name; do
		command -v "$name" >/dev/null || skip "$name is not installed"
	done
}

need_root() {
	[ "$(id -u)" = 0 ] || skip "needs root"
}

need_shared() {
	[ -e "$SHARED/$1" ] || skip "$1 is not available"
}

# Skip unless this user may sample their own programs.
need_sampling() {
	local level
	level=$(cat /proc/sys/kernel/perf_event_paranoid 2>/dev/null) ||
		skip "the kernel has no perf_events"
	[ "$(id -u)" = 0 ] || [ "$level" -le 2 ] ||
		skip "perf_event_paranoid is $level"
}

# at_exit COMMAND...: run it when the test ends, the latest first.
at_exit() {
	EXIT_COMMANDS="$(printf '%q ' "$@"); $EXIT_COMMANDS"
}

# background COMMAND...: start it, with its PID in $!, until the test ends.
background() {
	"$@" &
	at_exit kill -9 $!
}

# expect_status N COMMAND...: its output is left in ./stdout and ./stderr.
expect_status() {
	local expected=$1 status=0
	shift
	"$@" >stdout 2>stderr || status=$?
	[ $status = "$expected" ] ||
		fail "$* exited $status, not $expected: $(cat stderr)"
}

# expect_error REGEX COMMAND...: it fails, says so on stderr, prints nothing.
expect_error() {
	expect_status 1 "${@:2}"
	expect_match "$1" stderr
	expect_empty stdout
}

# expect_clean COMMAND...: it succeeds, with nothing on stderr.
expect_clean() {
	expect_status 0 "$@"
	expect_empty stderr
}

expect_match() {
	grep -aEq -e "$1" "$2" || fail "no /$1/ in $2: $(head -n 40 "$2")"
}

expect_no_match() {
	[ -e "$2" ] || fail "$2 does not exist"
	! grep -aE -e "$1" "$2" >&2 || fail "/$1/ in $2"
}

expect_empty() {
	[ ! -s "$1" ] || fail "$1 is not empty: $(head -n 40 "$1")"
}

expect_equal() {
	[ "$1" = "$2" ] || fail "got '$1', expected '$2'"
}

# expect_true EXPRESSION: an awk condition, for numbers with fractions.
expect_true() {
	awk "BEGIN { exit !($1) }" || fail "not true: $1"
}

# wait_until COMMAND...: retry it for up to 20 seconds.
wait_until() {
	local deadline=$((SECONDS + 20))
	until "$@"; do
		[ $SECONDS -lt $deadline ] || fail "timed out on: $*"
		sleep 0.05
	done
}

run_test() (
	EXIT_COMMANDS=
	trap 'set +e; eval "$EXIT_COMMANDS" >/dev/null 2>&1' EXIT
	trap 'echo "FAILED: line $LINENO: $BASH_COMMAND" >&2' ERR
	set -eEu
	mkdir "$SCRATCH/$1"
	cd "$SCRATCH/$1"
	HOME=$PWD
	"$1"
)

run_tests() {
	local name count=0
	SCRATCH=$(mktemp -d /tmp/opscope-test-XXXXXX)
	trap 'rm -rf "$SCRATCH"' EXIT
	chmod 755 "$SCRATCH"
	for name in $(compgen -A function "${TEST_PREFIX:-test_}" | grep -E "${ONLY:-.}"); do
		count=$((count + 1))
		run_test "$name" >"$SCRATCH/log" 2>&1 </dev/null
		case $? in
		0) echo "ok $count - $name" ;;
		"$SKIPPED")
			echo "ok $count - $name # SKIP $(cat "$SCRATCH/skip-reason")"
			;;
		*)
			echo "not ok $count - $name"
			sed 's/^/# /' "$SCRATCH/log"
			;;
		esac
	done
	echo "1..$count"
}
