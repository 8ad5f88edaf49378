#!/bin/sh
# A fixed amount of everyday work on two cores: a C++ compile, an interpreter,
# a JIT, a compressor and a stream of short-lived processes. Needs g++, python3,
# node and xz.      usage: mixed.sh [ROUNDS]   (a round is about 5 CPU-seconds)
set -eu
rounds=${1:-1}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cat >"$work/unit.cc" <<'CXX'
#include <map>
#include <regex>
#include <string>
int count(const std::map<std::string, std::string> &m) {
  int n = 0;
  for (auto &[k, v] : m) n += std::regex_search(v, std::regex(k));
  return n;
}
CXX

compile() {
	g++ -std=c++17 -O1 -c "$work/unit.cc" -o "$work/unit.o"
}

scripts() {
	python3 -c 'import json
rows = [{"id": i, "name": str(i) * 3} for i in range(40000)]
for _ in range(10): rows = sorted(json.loads(json.dumps(rows)), key=lambda r: r["name"])'
	node -e 'const m = new Map();
for (let i = 0; i < 1.5e6; i++) m.set("k" + (i * 7919) % 50000, JSON.stringify([i, i / 3]));'
	seq 1 200000 | xz -3 >/dev/null
	# shellcheck disable=SC2012 # ls is the work itself
	for _ in $(seq 1 200); do ls -l /usr/include | wc -l >/dev/null; done
}

repeat() { for _ in $(seq 1 "$rounds"); do "$1"; done; }
repeat compile &
repeat scripts
wait $!
