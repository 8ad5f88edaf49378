#!/bin/bash
# usage: run.sh [PART...]     (through `make bench`, as root, on an idle machine)
# Runs the scripts in parts/, each with perf beside opscope, and prints ratios.
set -euo pipefail
parts=$OP_SOURCE/tests/bench/parts
for tool in perf g++ python3 node xz; do
	command -v $tool >/dev/null || {
		echo "the benchmark needs $tool; scripts/install-packages bench installs it" >&2
		exit 1
	}
done
if [ $# = 0 ]; then
	mapfile -t all < <(basename -s .sh "$parts"/*.sh)
	set -- "${all[@]}"
fi

# Not /tmp, which may be in memory: both recorders write to a real disk.
scratch=$(mktemp -d /var/tmp/opscope-bench-XXXXXX)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
echo "$(perf --version), Linux $(uname -r), $(nproc) CPUs, medians of ${RUNS:-3}"
for part; do
	bash -euo pipefail "$parts/$part.sh"
done
