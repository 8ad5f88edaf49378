# shellcheck shell=bash
# Code that is made at run time.
# shellcheck disable=SC2119 # compile_jit takes optional flags
# shellcheck source=lib.sh
. "$OP_SOURCE/tests/pitfalls/lib.sh"

# perf needs a clock to be named, and a step that turns the dump into files.
record_with_dump() {
	if [ "$TOOL" = perf ]; then
		record -k mono "$@"
		perf inject --jit -i perf.data -o injected.data
		mv injected.data perf.data
	else
		record "$@"
	fi
}

# Samples close to the change may have no name, but none may have the other.
expect_halves() {
	report
	expect_share 15 ';first$'
	expect_share 15 ';second$'
	expect_share 40 '(?<!;first)$'
	expect_share 40 '(?<!;second)$'
}

case_08_JIT_code_mapped_twice() {
	compile_jit
	record ./jit twice map first
	report
	expect_share 80 '^jit;first$'
}

case_10_perf_map_in_a_PID_namespace() {
	need_namespaces
	compile_jit
	# The working directory is still in reach once /tmp is covered.
	record unshare -pmf sh -c 'mount -t tmpfs none /tmp && exec ./jit map first'
	rm pids
	report
	expect_share 80 '^jit;first$'
}

case_35_perf_map_with_a_reused_address() {
	compile_jit
	record ./jit map first second
	expect_halves
}

case_36_perf_map_written_at_exit() {
	compile_jit
	record ./jit map buffered first
	report
	expect_share 80 '^jit;first$'
}

case_37_perf_map_removed_before_the_report() {
	compile_jit
	record ./jit map first
	remove_maps
	report
	expect_share 80 '^jit;first$'
}

case_38_jitdump_with_a_reused_address() {
	compile_jit
	record_with_dump ./jit dump first second
	expect_halves
}

case_39_jitdump_written_at_exit() {
	compile_jit
	record_with_dump ./jit dump buffered first second
	expect_halves
}

case_40_jitdump_in_a_container_that_is_gone() {
	need_namespaces
	compile_jit
	mkdir inner
	record_with_dump unshare -pmf sh -c \
		'mount -t tmpfs none inner && cd inner && exec ../jit dump first second'
	expect_halves
}

need_bpf() {
	need_root
	compile program bpf.c
	grep -qsx 1 /proc/sys/net/core/bpf_jit_kallsyms || skip "BPF code has no names"
	./program || skip "BPF is not allowed"
	rm ready
}

expect_filter_named() {
	report
	expect_true "$(samples ';bpf_prog_\w+_sums(_\[k\])?$') > $(samples .) / 4"
}

case_41_BPF_program_loaded_while_recording() {
	need_bpf
	record ./program
	expect_filter_named
}

case_41_BPF_program_loaded_before() {
	need_bpf
	start_waiting ./program pause
	attach
	finish
	expect_filter_named
}

run_cases
