#!/bin/bash
# Whole stacks, beside perf's DWARF mode.
# shellcheck source=../lib.sh
. "$OP_SOURCE/tests/bench/lib.sh"

EXPORTS=(html json pprof callgrind)

one_run() {
	local wall cpu format
	measure inner "$MIXED" 4
	read -r wall cpu _ <inner
	note bare.work_wall "$wall"
	note bare.work_cpu "$cpu"
	record ours oprofile_data operf -g -e cpu-clock:250000 -- "$MIXED" 4
	note lost "$(account 'lost by the kernel')"
	note whole "100 * $(account whole) / $(account total)"
	record perf perf.data "${PERF[@]}" record --call-graph dwarf -e cpu-clock -c 250000 -- "$MIXED" 4
	sync
	report perf_script "${PERF[@]}" script --no-inline
	repeat report ours_c opreport -c
	repeat report ours_folded opreport --format=folded
	for format in "${EXPORTS[@]}"; do
		report "$format" opreport --format="$format" -o "export.$format"
	done
	report_memory ours_c opreport -c
	report_memory ours_folded opreport --format=folded
}

repeat one_run
heading "Stacks: mixed.sh 4 at cpu-clock:250000"
ratio "recorder CPU, s (--call-graph dwarf)" ours.cpu perf.cpu 2
bound "recorder memory with its rings, MB" "$(worst ours.memory)" '< 64'
bound "samples lost" "$(worst lost)" '== 0'
bound "whole stacks, %" "$(median whole)" '>= 95'
ratio "data, MB" ours.data perf.data 200
ratio "opreport -c, s (perf script --no-inline)" ours_c.time perf_script.time 15
ratio "--format=folded with inlined frames, s" ours_folded.time perf_script.time 10
for format in "${EXPORTS[@]}"; do
	ratio "--format=$format, s" "$format.time" perf_script.time 5
done
bound "opreport -c, MB" "$(worst ours_c.memory)" '< 300'
bound "--format=folded, MB" "$(worst ours_folded.memory)" '< 300'
bound "workload alone: wall time, s" "$(median bare.work_wall)"
ratio "workload recorded: wall time, s" ours.work_wall perf.work_wall 1
bound "workload alone: CPU, s" "$(median bare.work_cpu)"
ratio "workload recorded: CPU with stack copies, s" ours.work_cpu perf.work_cpu
