# shellcheck shell=bash
# The lives of processes, awkward stacks, and machines that allow little.
# shellcheck source=lib.sh
. "$OP_SOURCE/tests/pitfalls/lib.sh"

case_11_fork_without_exec() {
	compile program lives.c
	record -g ./program forked
	report
	expect_share 80 '^program;.*;main;forked;hot$'
}

case_12_exec() {
	compile first lives.c -DHOT=hot_first
	compile second lives.c -DHOT=hot_second
	record ./first then-exec ./second then-exec
	report
	expect_share 30 '^first;hot_first$'
	expect_share 30 '^second;hot_second$'
	expect_no_samples '^(first;hot_second|second;hot_first)'
}

case_13_PID_reuse() {
	need_namespaces
	compile launcher lives.c
	compile first hot.c -DHOT=hot_first -no-pie
	compile second hot.c -DHOT=hot_second -no-pie
	unshare -pf ./launcher same-pid /bin/true || skip "PIDs cannot be chosen"
	# The recorder must be inside, to see the same number twice.
	recorder ./launcher same-pid ./first ./second
	expect_status 0 unshare -pmf --mount-proc "${RECORDER[@]}"
	report
	expect_share 30 '^first;hot_first$'
	expect_share 30 '^second;hot_second$'
	expect_no_samples '^(first;hot_second|second;hot_first)'
}

case_14_main_thread_exits_first() {
	compile program lives.c
	start_waiting ./program without-main
	attach
	finish
	report
	expect_share 80 ';hot$'
}

case_15_short_lived_processes() {
	compile launcher lives.c
	compile program hot.c
	record ./launcher repeatedly 100 ./program 5
	report
	expect_share 85 '^program;hot$'
	expect_no_samples '\[(unknown|\(no mapping\))\]+$'
}

# Either the whole stack, or a mark that it is not.
expect_whole_or_marked() {
	compile program deep.c
	record -g ./program "$1"
	report
	expect_share 80 "^program;(.*;main;$2|\\[truncated\\];(.*;)?hot)\$"
}

case_28_deep_stack() {
	expect_whole_or_marked recursion '(recurse;){1001}hot'
}

case_28_large_frame() {
	expect_whole_or_marked array 'with_array;hot'
}

case_29_signal_handler() {
	compile program deep.c
	record -g ./program signal
	report
	expect_share 60 '^program;.*;main;interrupted;([^;]*;)?handler;hot$'
}

case_29_signal_handler_on_another_stack() {
	compile program deep.c
	record -g ./program altstack
	report
	expect_share 60 '^program;(.*;main;interrupted|\[truncated\]);(.*;)?handler;hot$'
}

case_30_32_bit_process() {
	[ "$(uname -m)" = x86_64 ] || skip "not x86-64"
	compile program bare.c -m32 -nostdlib -static -fno-pic -fomit-frame-pointer -e start
	./program || skip "the kernel runs no i386 programs"
	record -g ./program
	report
	expect_share 80 '^program;(.*;)?start;caller;hot$'
}

case_32_no_hardware_counters() {
	need_sampling
	! grep -Eq '^(cpu|arm)' <(list /sys/bus/event_source/devices | tr ' ' '\n') ||
		skip "this machine has some"
	compile program hot.c
	if [ "$TOOL" = opscope ]; then
		operf ./program 200
		opreport >heading
	else
		perf record ./program 200
		perf report --stdio >heading
	fi
	expect_match cpu-clock heading
	report
	expect_share 80 '^program;hot$'
}

case_33_no_locked_memory() {
	need_paranoid_level 2
	compile program hot.c
	prepare_nobody
	chmod 777 .
	# Both ask for 8 MiB on each CPU.
	if [ "$TOOL" = opscope ]; then
		recorder --cpu-buffer-size=200000 ./program
	else
		recorder -m 8M ./program
	fi
	(ulimit -l 0 && expect_status 0 as_nobody "${RECORDER[@]}")
	expect_match 'lock' stderr
	chown -R root .
	report
	expect_share 80 '^program;hot$'
}

run_cases
