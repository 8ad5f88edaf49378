# shellcheck shell=bash
# The collector's static builds for other machines, and their data on this one.
# shellcheck source=lib.sh
. "$OP_SOURCE/tests/cross/lib.sh"

MUSL=x86_64-linux-musl
SIZE_LIMIT=400000

expect_build_runs() {
	local command
	cross_build "$1"
	readelf -l "$CROSS_BUILDS/$1/utils/opscope" >segments
	expect_no_match 'INTERP|DYNAMIC' segments
	for command in utils/{ocount,opcontrol,operf,ophelp} daemon/oprofiled; do
		cross_run "$1" "$command" --version >version
		expect_match "^${command#*/}: " version
	done
	cross_run "$1" utils/opcontrol --session-dir="$PWD/d" --callgraph=7 \
		--event=cpu-clock:5000000000
	expect_status 0 opcontrol --session-dir="$PWD/d" --status
	expect_match 'cpu-clock:5000000000' stdout
	expect_match 'depth: 7' stdout
}

# Offsets and weights that need all 64 bits, and every kind of record.
known_samples() {
	cat <<-EOF
		cycles 11 0 5 8589934592 /app ... /app:main /lib.so:inner kallsyms:read
		cycles 12 1 6000000000 7 /app /app:main /app:+0x123456789a
		faults 11 - 3 3 /other /other:main /lib.so:inner
	EOF
}

expect_data_opens_here() {
	local name
	need_command opreport
	cross_build "$1" tests/scenario/make_session
	known_samples | session here stacks
	known_samples | cross_run "$1" tests/scenario/make_session \
		oprofile_data/samples/there stacks
	for name in here there; do
		opreport session:$name --format=folded event:cycles
		opreport session:$name --details --merge=cpu
	done >reports 2>/dev/null
	expect_match '^app;\[truncated\];main;inner;read_\[k\] 5$' reports
	expect_match '123456789a .* 6000000000 ' reports
	split -n l/2 reports
	diff xaa xab
}

for triplet in "${TRIPLETS[@]}"; do
	eval "test_${triplet//-/_}_builds_and_runs() { expect_build_runs $triplet; }"
	eval "test_${triplet//-/_}_data_opens_here() { expect_data_opens_here $triplet; }"
done

install_for_a_board() {
	cross_build $MUSL install-strip DESTDIR="$PWD" bindir=/board
}

test_all_that_a_board_needs_is_small() {
	install_for_a_board
	expect_true "$(find board -type f -exec cat {} + | wc -c) < $SIZE_LIMIT"
	expect_equal "$(find board -type f)" board/opscope
	expect_equal "$(board/opscope --help | sed -n 's/^Commands: //p')" \
		"$(list board | sed 's/ opscope//')"
}

test_the_one_file_records_with_musl() {
	need_root
	need_sampling
	install_for_a_board
	build spin
	mv board/opscope .
	rm -r board
	at_exit ./opscope opcontrol --session-dir=oprofile_data --shutdown
	PATH=/absent ./opscope opcontrol --session-dir=oprofile_data --start \
		--callgraph=16 --image="$PWD/spin"
	./spin 100
	./opscope opcontrol --session-dir=oprofile_data --shutdown
	expect_sampled spin
	opreport --format=folded >folded
	expect_match '^spin;_start;.*;main;spin ' folded
	expect_error '^usage: opscope' ./opscope nothing
}

test_a_32_bit_collector_records() {
	need_sampling
	cross_build i686-linux-gnu
	i686-linux-gnu-gcc -O1 -static "$WORKLOADS/spin.c" -o spin
	./spin 1 || skip "this kernel runs no i386 programs"
	expect_status 0 "$CROSS_BUILDS/i686-linux-gnu/utils/operf" -g ./spin 100
	expect_sampled spin
	opreport --format=folded >folded
	expect_match '^spin;_start;.*;main;spin ' folded
}

run_tests
