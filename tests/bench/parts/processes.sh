#!/bin/bash
# Short processes, as fast as the machine can start them.
# shellcheck source=../lib.sh
. "$OP_SOURCE/tests/bench/lib.sh"

COUNT=5000
programs=$OP_SOURCE/tests/pitfalls/programs
cc -O1 -D_GNU_SOURCE -pthread "$programs/lives.c" -o launcher
cc -O1 "$programs/hot.c" -o program
storm=(sh -c "./launcher repeatedly $COUNT ./program 0 &
	./launcher repeatedly $COUNT ./program 0; wait")

one_run() {
	record ours oprofile_data operf -e cpu-clock:250000 -- "${storm[@]}"
	note lost "$(account 'lost by the kernel')"
	note unmapped "$(opreport --format=folded | awk '/no mapping/ { n += $NF } END { print n + 0 }')"
	record perf perf.data "${PERF[@]}" record -e cpu-clock -c 250000 -- "${storm[@]}"
}

repeat one_run
heading "Processes: $((2 * COUNT)) that end at once, at cpu-clock:250000"
bound "processes a second" "$(calculate "2 * $COUNT / $(median ours.work_wall)")" '>= 2000'
bound "samples lost" "$(worst lost)" '== 0'
bound "samples with no mapping" "$(worst unmapped)" '== 0'
ratio "recorder CPU, s" ours.cpu perf.cpu 2
ratio "data, MB" ours.data perf.data
