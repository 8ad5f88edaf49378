#!/bin/bash
# usage: run.sh SECONDS COMPILER LIBRARIES [NAME...]     (through `make fuzz`)
# Each corpus, and any input that fails, stays in fuzz/NAME in the build tree.
set -euo pipefail
seconds=$1
read -ra compiler <<<"$2"
read -ra libraries <<<"$3"
shift 3
sources=$(dirname "$0")
if [ $# = 0 ]; then
	mapfile -t all < <(basename -s .c "$sources"/fuzz_*.c)
	set -- "${all[@]#fuzz_}"
fi

count=0
for name; do
	mkdir -p "fuzz/$name/corpus"
	"${compiler[@]}" -fsanitize=fuzzer "$sources/fuzz_$name.c" \
		"${libraries[@]}" -o "fuzz/$name/fuzzer"
	if (cd "fuzz/$name" && ./fuzzer -seed=1 -max_total_time="$seconds" \
		-timeout=20 corpus) >"fuzz/$name/log" 2>&1; then
		echo "PASS: fuzz $name: $(tail -n 1 "fuzz/$name/log")"
	else
		echo "FAIL: fuzz $name"
		tail -n 40 "fuzz/$name/log"
		count=$((count + 1))
	fi
done
[ $count = 0 ]
