#!/bin/bash
# Waits, beside perf's samples and records of every context switch.
# shellcheck source=../lib.sh
. "$OP_SOURCE/tests/bench/lib.sh"

# On one CPU, so that every message is a switch, whatever the scheduler prefers.
WORK=(taskset -c 0 perf bench sched pipe -l 200000)

lost() {
	opreport --stats 2>/dev/null | awk -v name="$1" 'index($0, name) { print $NF }'
}

# compare NAME UNWIND CALL-GRAPH
compare() {
	record "$1.ours" oprofile_data operf --waits --unwind="$2" -- "${WORK[@]}"
	note "$1.switches" "$(opreport --threads 2>/dev/null |
		awk '$NF == "perf" && NF == 11 { n += $6 + $7 } END { print n + 0 }')"
	note "$1.lost_records" "$(lost 'switch records lost')"
	note "$1.lost_stacks" "$(lost 'Stacks of waits lost')"
	report "$1.report" opreport --threads
	record "$1.perf" perf.data "${PERF[@]}" record -e context-switches -c 1 \
		--switch-events --call-graph "$3" -- "${WORK[@]}"
	rm -f perf.data
}

one_run() {
	local wall
	measure inner "${WORK[@]}" >/dev/null
	read -r wall _ <inner
	note bare.work_wall "$wall"
	compare fp fp fp
	compare cfi cfi dwarf
}

# show NAME TITLE
show() {
	heading "Waits: perf bench sched pipe, $2"
	ratio "recorder CPU, s" "$1.ours.cpu" "$1.perf.cpu" 2
	ratio "data, MB" "$1.ours.data" "$1.perf.data" 50
	bound "workload alone: wall time, s" "$(median bare.work_wall)"
	ratio "workload recorded: wall time, s" "$1.ours.work_wall" "$1.perf.work_wall"
	bound "recorder memory with its rings, MB" "$(worst "$1.ours.memory")"
	bound "switches counted, thousands" "$(calculate "$(median "$1.switches") / 1000")"
	bound "switch records lost" "$(worst "$1.lost_records")"
	bound "stacks of waits lost" "$(worst "$1.lost_stacks")"
	bound "opreport --threads, s" "$(median "$1.report.time")"
}

repeat one_run
show fp "frame pointers"
show cfi "stack copies"
