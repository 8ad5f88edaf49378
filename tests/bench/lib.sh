# shellcheck shell=bash
# What the parts of the benchmark share. A figure is a name with the values of
# all its runs; rows print their median. doc/performance.md has the method.

PATH=$OP_BUILD/utils:$OP_BUILD/pp:$OP_BUILD/daemon:$OP_BUILD/tests/bench:$PATH
export LC_ALL=C
unset DEBUGINFOD_URLS
export WORKLOADS=$OP_SOURCE/tests/workloads
export MIXED=$WORKLOADS/mixed.sh
RUNS=${RUNS:-3}
declare -A FIGURES

# perf's cache of binaries stays warm between runs, as a user's would.
PERF=(perf --buildid-dir "$PWD/perf-cache")
export PERF

calculate() {
	awk "BEGIN { print ($1) }"
}

# note NAME EXPRESSION: one run's value.
note() {
	FIGURES[$1]+=" $(calculate "$2")"
}

median() {
	tr ' ' '\n' <<<"${FIGURES[$1]}" | sort -g |
		awk 'NF { value[++n] = $1 } END { print value[int((n + 1) / 2)] }'
}

worst() {
	tr ' ' '\n' <<<"${FIGURES[$1]}" | sort -g | tail -n 1
}

repeat() {
	local run
	for ((run = 0; run < RUNS; run++)); do
		"$@"
	done
}

# quietly COMMAND...: show its stderr only if it fails.
quietly() {
	"$@" 2>stderr || {
		echo "failed: $*" >&2
		cat stderr >&2
		exit 1
	}
}

megabytes_in() {
	find "$1" -type f -printf '%s\n' | awk '{ n += $1 } END { print n / 1e6 }'
}

# record NAME DATA RECORDER... -- WORKLOAD...
# Notes NAME.cpu (the whole tree's minus the workload's), .memory, .data,
# .work_wall and .work_cpu.
record() {
	local name=$1 data=$2 recorder=() total wall cpu memory
	shift 2
	while [ "$1" != -- ]; do
		recorder+=("$1")
		shift
	done
	rm -rf "$data"
	quietly measure outer "${recorder[@]}" -- measure inner "${@:2}" >/dev/null
	read -r _ total _ <outer
	read -r wall cpu _ memory <inner
	note "$name.cpu" "$total - $cpu"
	note "$name.memory" "$memory * 1024 / 1e6"
	note "$name.data" "$(megabytes_in "$data")"
	note "$name.work_wall" "$wall"
	note "$name.work_cpu" "$cpu"
}

# report NAME COMMAND...: notes NAME.time, with the output discarded.
report() {
	local wall
	quietly measure outer "${@:2}" >/dev/null
	read -r wall _ <outer
	note "$1.time" "$wall"
}

# report_memory NAME COMMAND...: notes NAME.memory, its workers included.
report_memory() {
	local memory
	quietly measure -m outer "${@:2}" >/dev/null
	read -r _ _ memory _ <outer
	note "$1.memory" "$memory * 1024 / 1e6"
}

# account NAME [OPREPORT-ARGUMENT...]: a count from `opreport --stats`.
account() {
	opreport --stats "${@:2}" 2>/dev/null |
		awk -v name="$1" 'index($0, name) && !n++ { print $1 }'
}

heading() {
	printf '\n%-46s %9s %9s %8s  %s\n' "$1" opscope "${2:-perf}" ratio target
}

verdict() {
	[ "$(calculate "$1")" = 1 ] && echo met || echo MISSED
}

# ratio TEXT OURS THEIRS [TARGET]: how many times smaller our figure is.
ratio() {
	local ours theirs times
	ours=$(median "$2")
	theirs=$(median "$3")
	times=$(calculate "$theirs / $ours")
	printf '%-46s %9.3f %9.3f %7.2fx' "$1" "$ours" "$theirs" "$times"
	[ $# = 3 ] || printf '  %sx: %s' "$4" "$(verdict "$times >= $4")"
	echo
}

# bound TEXT VALUE [CONDITION]: a figure of ours alone, such as '< 16'.
bound() {
	printf '%-46s %9.3f' "$1" "$2"
	[ $# = 2 ] || printf '%21s%s: %s' '' "$3" "$(verdict "$2 $3")"
	echo
}
