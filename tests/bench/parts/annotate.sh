#!/bin/bash
# Annotating the hottest function of a large binary.
# shellcheck source=../lib.sh
. "$OP_SOURCE/tests/bench/lib.sh"

script='const m = new Map();
for (let i = 0; i < 3e6; i++) m.set("k" + (i * 7919) % 50000, JSON.stringify([i, i / 3]));'
quietly operf -e cpu-clock:250000 node -e "$script"
quietly "${PERF[@]}" record -o perf.data -e cpu-clock -c 250000 node -e "$script"
# perf takes C++ names in its own spelling, so this is the hottest plain one.
hottest=$(opreport -ln -m lib 'lib-image:*/node,*/libnode.so*' |
	awk '$NF ~ /^[A-Za-z_0-9]+$/ && !/::/ && !n++ { print $NF }')

one_run() {
	report ours opannotate -a -i "$hottest"
	report perf "${PERF[@]}" annotate --stdio "$hottest"
}

repeat one_run
heading "Annotating node's $hottest"
ratio "opannotate -a, s (perf annotate --stdio)" ours.time perf.time 5
