#!/bin/bash
# opgprof, judged by what gprof makes of its output.
# shellcheck source=recording.sh
. "$OP_SOURCE/tests/scenario/recording.sh"

GPROF=gprof

# Functions that start at odd addresses, and a gap of 8 MiB.
write_program() {
	local name
	echo .text
	for name in _start outer inner gap far; do
		printf '.globl %s\n.type %s, %%function\n%s: .fill %d, 1, 0\n.size %s, . - %s\n' \
			"$name" "$name" "$name" "$([ $name = gap ] && echo 8388608 || echo 33)" \
			"$name" "$name"
	done
	printf '.globl etext\netext: .fill 8, 1, 0\n'
}

# at FUNCTION OFFSET: a frame for `session`.
at() {
	local address start offset
	address=$(readelf -sW program | awk -v name="$1" '$8 == name { print $2; exit }')
	read -r start offset < <(readelf -SW program |
		sed -n 's/.* \.text  *PROGBITS  *\([^ ]*\) \([^ ]*\) .*/\1 \2/p')
	echo "$PWD/program:+$((0x$address - 0x$start + 0x$offset + $2))"
}

known_counts() {
	session current stacks <<-EOF
		cycles 10 0 200000 200000 $PWD/program $(at _start 4) $(at outer 4) $(at inner 8)
		cycles 11 1 7 7 $PWD/program $(at _start 4) $(at outer 4) $(at inner 32)
		cycles 10 0 30 30 $PWD/program $(at _start 4) $(at outer 0)
		cycles 10 0 5 5 $PWD/program $(at _start 32)
		cycles 10 0 9 9 $PWD/program $(at _start 9) $(at far 2)
		cycles 10 0 50 50 $PWD/program $(at _start 9) $(at far 3) /c:copy
	EOF
}

# flat BINARY: "NAME SAMPLES [CALLS]" for each function.
flat() {
	"$GPROF" -bp "$1" gmon.out |
		awk '$1 ~ /^[0-9]/ { print $NF, $3 + 0 (NF > 4 ? " " $4 : "") }'
}

expect_known_counts() {
	need_command "$GPROF" readelf
	known_counts
	expect_clean opgprof
	diff -u - <(flat program) <<-EOF
		inner 200007 200007
		outer 30 200037
		far 9 59
		_start 5
	EOF
	expect_true "$(stat -c %s gmon.out) < 4096"
	"$GPROF" -bq program gmon.out >graph
	expect_match '200007/200007 +outer' graph
}

link_program() {
	need_command cc
	write_program >program.s
	cc -nostdlib "$@" program.s -o program
}

test_position_independent() {
	link_program -static-pie
	expect_known_counts
}

test_fixed_address() {
	link_program -static
	expect_known_counts
}

test_32_bits() {
	[ "$(uname -m)" = x86_64 ] || skip "needs x86-64"
	link_program -m32 -static
	expect_known_counts
}

test_big_endian() {
	GPROF=aarch64-linux-gnu-gprof
	need_command aarch64-linux-gnu-{as,ld}
	write_program | aarch64-linux-gnu-as -EB -o program.o
	aarch64-linux-gnu-ld -EB program.o -o program
	expect_known_counts
}

test_plt_samples_go_to_no_function() {
	need_command cc gprof objdump
	echo 'int puts(const char *); int main(void) { return puts(""); }' >main.c
	cc main.c -o program
	local stub
	stub=$(objdump -dF program | sed -n 's/^.*<puts@plt> (File Offset: \(.*\)):$/\1/p')
	session current stacks <<-EOF
		cycles - - 3 3 $PWD/program $(at main 4) $PWD/program:+$stub
		cycles - - 1 1 $PWD/program $(at main 4)
	EOF
	expect_clean opgprof
	expect_equal "$(gprof -bp program | awk '$1 ~ /^[0-9]/ { print $1, $NF }')" '25.00 main'
}

test_threshold_and_output_file() {
	need_command gprof readelf
	link_program -static
	known_counts
	expect_clean opgprof -t 0.01 --output-filename=other tid:10
	mv other gmon.out
	expect_equal "$(flat program | awk '$2 { printf "%s=%s ", $1, $2 }')" \
		'inner=200000 outer=30 '
	expect_clean opgprof -t 100
	expect_clean gprof -b program
}

test_one_binary_and_one_event() {
	need_command readelf
	link_program -static
	session current <<-EOF
		cycles - - 1 1 $PWD/program $(at inner 0)
		faults - - 4294967296 1 $PWD/program $(at inner 0)
		cycles - - 1 1 /other /other:f
	EOF
	echo precious >gmon.out
	expect_error 'one binary.*/other' opgprof
	expect_error 'one event.*cycles.*faults' opgprof program
	expect_error 'no binary .* /other' opgprof /other
	expect_error 'more than gprof can count' opgprof event:faults
	expect_equal "$(cat gmon.out)" precious
	expect_error 'cannot write /dev/full' opgprof program event:cycles -o /dev/full
}

test_oprofile_pairs() {
	need_command gprof
	need_shared fixtures/oprofile/callgraph.tar.gz
	tar xzf "$SHARED/fixtures/oprofile/callgraph.tar.gz"
	expect_clean opgprof archive:callgraph
	diff -u - <(flat callgraph/opt/demo/mill/bin/mill | sort) <<-EOF
		crush 434 434
		descend 48 48
		evening 0 252
		morning 0 664
		sift 98 98
	EOF
	expect_clean opgprof archive:callgraph 'lib-image:*/libgrind.so'
	diff -u - <(flat callgraph/opt/demo/mill/lib/libgrind.so) <<-EOF
		grind_coarse 227
		grind_fine 109 109
	EOF
}

test_recording_agrees_with_opreport() {
	need_sampling
	need_command cc gprof
	cc -O0 -g "$WORKLOADS/truth.c" -o truth
	operf -g --frequency=4000 ./truth 0.3 >/dev/null
	expect_clean opgprof ./truth
	local burners='^(hot_half|warm_third|deep_leaf|sort_leaf) '
	diff -u <(opreport -nlx ./truth | awk '{ print $NF, $1 }' | grep -E "$burners" | sort) \
		<(flat truth | cut -d ' ' -f 1,2 | grep -E "$burners" | sort)
	gprof -bq truth >graph
	expect_match '[0-9]+/[0-9]+ +call_hot' graph
	expect_clean gprof -c truth
}

run_tests
