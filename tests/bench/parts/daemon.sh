#!/bin/bash
# The system-wide daemon, and the path from decoding to counting alone.
# shellcheck source=../lib.sh
. "$OP_SOURCE/tests/bench/lib.sh"

control() {
	HOME=$PWD opcontrol --session-dir="$PWD/system" "$@" >/dev/null
}
trap 'control --shutdown' EXIT

one_run() {
	local pid nanoseconds
	control --reset
	control --start --event=cpu-clock:250000
	read -r pid <system/lock
	"$MIXED" 4
	control --dump
	note memory "$(measure -p "$pid") * 1024 / 1e6"
	nanoseconds=$(awk '{ print ($14 + $15) * 1e7 }' "/proc/$pid/stat")
	note ours.cpu "$nanoseconds / 1e9"
	control --shutdown
	note lost "$(account 'lost by the kernel' --session-dir=system)"
	record perf perf.data "${PERF[@]}" record -a -e cpu-clock -c 250000 -- "$MIXED" 4
	note rings2 "$(rings 2 rings-session)"
	note rings256 "$(rings 256 rings-session)"
}

repeat one_run
heading "Daemon: mixed.sh 4 at cpu-clock:250000"
ratio "CPU, s (perf record -a)" ours.cpu perf.cpu 2
bound "peak resident with its rings, MB" "$(worst memory)" '< 16'
bound "samples lost" "$(worst lost)" '== 0'
bound "prepared rings, 2 CPUs: million samples/s" "$(median rings2)" '>= 5'
bound "prepared rings, 256 CPUs: million samples/s" "$(median rings256)" '>= 5'
