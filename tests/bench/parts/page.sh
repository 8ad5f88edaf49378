#!/bin/bash
# The HTML report in a browser. stacks.sh times its export beside perf.
# shellcheck source=../lib.sh
. "$OP_SOURCE/tests/bench/lib.sh"

CHROMIUM=${CHROMIUM:-$(command -v chromium-headless-shell || command -v chromium)} || {
	echo "this part needs Chromium; scripts/install-packages bench installs it" >&2
	exit 1
}
export CHROMIUM

# look_at NAME: notes NAME.draw, and the slowest of its zooms and filters.
look_at() {
	local draw zoom filter
	quietly node "$OP_SOURCE/tests/browser/timing.js" "$1.html" >timing
	read -r draw zoom filter <timing
	note "$1.draw" "$draw"
	note "$1.zoom" "$zoom"
	note "$1.filter" "$filter"
}

# measure_page NAME ROUNDS
measure_page() {
	rm -rf oprofile_data
	quietly operf -g -e cpu-clock:250000 -- "$MIXED" "$2"
	repeat report "$1" opreport -o "$1.html"
	repeat look_at "$1"
}

measure_page usual 4
measure_page tenfold 40
heading "HTML: mixed.sh 4 with stacks at cpu-clock:250000"
bound "export, s" "$(median usual.time)"
bound "page, MB" "$(megabytes_in usual.html)" '< 5'
bound "from opening to the first drawing, ms" "$(median usual.draw)" '< 1000'
bound "slowest zoom, ms" "$(median usual.zoom)" '< 100'
bound "ten times the data: export, s" "$(median tenfold.time)"
bound "ten times the data: page, MB" "$(megabytes_in tenfold.html)"
bound "ten times the data: first drawing, ms" "$(median tenfold.draw)"
bound "ten times the data: slowest zoom, ms" "$(median tenfold.zoom)" '< 100'
bound "ten times the data: a filter, ms" "$(median tenfold.filter)"
