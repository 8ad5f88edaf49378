# shellcheck shell=bash
# User stacks: at every instruction of a traced program, and through operf -g.
# shellcheck source=lib.sh
. "$OP_SOURCE/tests/scenario/lib.sh"

STEPPED_CASES=(signal siginfo alloca realigned thread vfork vdso plt noreturn)
# What comes before main: the program's name, and then no [truncated].
START='^[^;]+;_start;(.*;)?main'

need_unwinder() {
	case $(uname -m) in
	x86_64 | i?86 | aarch64) need_command cc ;;
	*) skip "$(uname -m) has no unwinder" ;;
	esac
}

# build NAME [FLAG...]: compile a workload, or skip if the flags cannot work.
build() {
	need_unwinder
	echo 'int main(void) { return 0; }' >probe.c
	{ cc "${@:2}" probe.c -o probe && ./probe; } || skip "cc ${*:2} fails here"
	cc -O2 -pthread -fomit-frame-pointer "${@:2}" "$WORKLOADS/$1.c" -o "$1"
}

# record [OPTION...] COMMAND...: leave the user parts of stacks in ./folded.
record() {
	need_sampling
	expect_status 0 operf -g -e cpu-clock:250000 "$@"
	opreport --format=folded | sed -E 's/;[^;]*_\[k\]//g' >folded
	opreport --stats >stats
}

samples() {
	sed -E 's/ ([0-9]+)$/\t\1/' folded | PATTERN=$1 awk -F '\t' \
		'$1 ~ ENVIRON["PATTERN"] { sum += $2 } END { print sum + 0 }'
}

# expect_share PERCENT ALL RIGHT: of the stacks that match ALL, so many match RIGHT.
expect_share() {
	local all right
	all=$(samples "$2")
	right=$(samples "$3")
	if [ "$all" -lt 10 ] || ! (expect_true "$right >= $all * $1 / 100"); then
		fail "$right of $all are /$3/: $(cut -c -400 folded | head -n 40)"
	fi
}

# expect_whole PERCENT PATTERN: so many of the stacks that match are not cut.
expect_whole() {
	local all
	all=$(samples "$2")
	expect_true "$all >= 10"
	expect_true "$(samples "truncated.*$2") <= $all * (100 - $1) / 100"
}

# expect_account TEXT: --stats counts most stacks on the line that has TEXT.
expect_account() {
	expect_true "$(grep -F "$1" stats | awk '{ print $2 }') > 50"
}

# step METHOD LEAST-PERCENT-WHOLE MOST-WRONG: unwind ./frames at each instruction.
step() {
	local status=0 steps whole wrong
	"$OP_BUILD/tests/stepper" "$1" ./frames 3 "${STEPPED_CASES[@]}" \
		>counts 2>details || status=$?
	[ $status != "$SKIPPED" ] || skip "$(cat details)"
	[ $status = 0 ] || fail "$(tail details)"
	read -r steps whole wrong <counts
	[ "$wrong" -le "$3" ] || fail "$(grep ^wrong details | head)"
	expect_true "$steps > 1000 && $whole >= $steps * $2 / 100"
}

test_every_instruction_from_the_loader_on() {
	need_command ld.lld
	build frames -fuse-ld=lld -Wl,-z,lazy # its PLT has no FDE
	# glibc's FDE is wrong for the first instruction of AArch64's resolver.
	local wrong=0
	[ "$(uname -m)" != aarch64 ] || wrong=20
	step cfi 99.9 $wrong
}

test_every_instruction_of_a_static_program() {
	build frames -static
	step cfi 99.9 0
}

test_every_instruction_of_a_32_bit_program() {
	build frames -static -m32
	# glibc's _start calls two instructions that its own FDE marks outermost.
	step cfi 99 2
}

test_every_instruction_without_unwind_tables() {
	build frames -static -fno-asynchronous-unwind-tables -fno-unwind-tables
	step cfi 80 0
}

test_every_instruction_by_frame_pointers() {
	build frames -static -fno-omit-frame-pointer
	step fp 0 0
}

repeated() {
	printf "%.0s;$2" $(seq "$1")
}

expect_truth() {
	local leaves='hot_half|warm_third|deep_leaf|sort_leaf'
	local callers="call_hot;hot_half|call_warm;warm_third"
	callers+="|call_deep$(repeated 41 descend);deep_leaf"
	callers+="|call_sort;.+;compare;sort_leaf"
	expect_share 99.5 ";($leaves)\$" "$1;($callers)\$"
	expect_match "$1;call_deep;" folded
}

test_truth_has_exactly_its_callers() {
	build truth
	record ./truth 0.5
	expect_truth "$START"
}

# expect_frames FLAG...: each awkward frame, in a program built so.
expect_frames() {
	build frames "$@"
	record ./frames 40000000 signal siginfo alloca realigned thread vdso plt \
		noreturn
	expect_share 99 ';handler;spin$' "$START;in_signal;.+;handler;spin\$"
	expect_share 99 ';informed_handler;spin$' \
		"$START;in_siginfo;.+;informed_handler;spin\$"
	expect_share 99 'in_alloca;spin$' "$START;in_alloca;spin\$"
	expect_share 99 ';realigned;spin$' "$START;in_realigned;realigned;spin\$"
	expect_share 99 ';finish;spin$' "$START;in_noreturn;finish;spin\$"
	expect_whole 99 ';thread_main;spin$'
	expect_share 99 'clock_gettime' "$START;in_vdso;.*clock_gettime"
	expect_share 99 'in_plt|strlen' "$START;in_plt"
	expect_whole 97 .
}

test_awkward_frames() {
	expect_frames
}

test_awkward_frames_in_a_static_program() {
	expect_frames -static
}

test_awkward_frames_in_a_32_bit_program() {
	expect_frames -m32
}

test_signal_at_a_functions_first_instruction() {
	build frames
	record ./frames 40000000 trap
	expect_share 99 ';spin$' \
		"$START;in_trap;trap_at_entry;[^;]+;exiting_handler;spin\$"
}

test_alternate_signal_stack_is_marked() {
	build frames
	record ./frames 40000000 altstack
	expect_share 99 ';spin$' '^frames;\[truncated\];.+;informed_handler;spin$'
}

test_a_thousand_frames_are_whole() {
	build frames
	record ./frames 40000000 deep
	expect_share 99 ';spin$' "$START;in_deep(;recurse)+;spin\$"
	expect_match "in_deep(;recurse){1000};spin " folded
}

test_too_many_frames_are_marked_and_counted() {
	build frames
	record ./frames 40000000 too_deep
	expect_match '^frames;\[truncated\](;recurse){1023};spin ' folded
	expect_account 'too many frames'
}

test_too_large_a_frame_is_marked_and_counted() {
	build frames
	record ./frames 100000000 large
	expect_share 99 ';spin$' '^frames;\[truncated\];in_large;spin$'
	expect_account 'larger than the stack copy'
}

test_stack_size_is_a_setting() {
	build truth
	record --stack-size=8192 ./truth 0.2
	expect_share 100 ';deep_leaf$' '^truth;\[truncated\];descend;.*deep_leaf$'
	expect_share 99 ';hot_half$' "$START;call_hot;hot_half\$"
}

test_frame_pointers_miss_no_caller() {
	build truth -fno-omit-frame-pointer -momit-leaf-frame-pointer
	record --unwind=fp ./truth 0.3
	expect_share 99 ';hot_half$' ';main;call_hot;hot_half$'
	expect_share 99 ';deep_leaf$' \
		";main;call_deep$(repeated 41 descend);deep_leaf\$"
	# The C library may have none: then its callers are cut off, not skipped.
	expect_share 100 ';sort_leaf$' \
		'(;\[truncated\]|;main;call_sort);.+;compare;sort_leaf$'
}

test_missing_frame_pointers_are_marked() {
	build truth
	record --unwind=fp ./truth 0.2
	expect_share 100 ';deep_leaf$' \
		'^truth;\[truncated\](;descend)+;deep_leaf$'
}

test_jit_frames_between_native_ones() {
	need_unwinder
	need_command node
	record node -e 'function hot(a) { return JSON.stringify(a).length; }
		for (let i = 0; i < 1e6; i++) hot([i, i / 3]);'
	expect_share 95 'JsonStringif' \
		'^node;_start;.*;node::Start.*JSEntry.*JsonStringif'
	expect_match 'JSEntry.*anon.*JsonStringif' folded
}

test_go_frames() {
	need_unwinder
	need_command go
	go build -o callers "$WORKLOADS/callers.go"
	record ./callers
	local root='^callers;runtime.goexit[^;]*;runtime.main;main.main;main.outer'
	expect_share 99 ';main.leaf$' "$root;main.middle;main.leaf\$"
	expect_share 99 ';main.(leaf|middle)$' "$root;main.middle(;main.leaf)?\$"
}

test_endless_expression_costs_only_its_stacks() {
	build bad_cfi
	record ./bad_cfi
	expect_share 100 'hostile;spin$' '^bad_cfi;\[truncated\];hostile;spin$'
	expect_share 99 'main;spin$' "$START;spin\$"
	expect_match '^[1-9][0-9]+ .*bad unwind information' stats
}

test_garbage_in_eh_frame_costs_only_its_stacks() {
	need_command readelf
	build frames
	local offset size
	read -r offset size < <(readelf -SW frames |
		sed -n 's/.* \.eh_frame  *[A-Z0-9_]* *[0-9a-f]* //p' | cut -d ' ' -f 1,2)
	seq 100000 | head -c $((0x$size)) |
		dd of=frames bs=1 seek=$((0x$offset)) conv=notrunc status=none
	record ./frames 100000000 alloca
	expect_share 100 'spin$' '^frames;\[truncated\];spin$'
	expect_account 'bad unwind information'
}

test_short_processes_are_whole() {
	need_unwinder
	# shellcheck disable=SC2016 # for the inner shell
	record sh -c 'for _ in $(seq 200); do ls -l /usr >/dev/null; done'
	expect_true "$(awk '$3 == "whole" { print $2 }' stats) >= 95"
}

run_tests
