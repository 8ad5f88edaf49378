#!/bin/bash
# Binaries and debug files that are not what they should be. A report may lose
# their names, but it neither hangs nor crashes.
# shellcheck source=resolving.sh
. "$OP_SOURCE/tests/scenario/resolving.sh"

# make_split_program: ./app, its ./app.debug, and a session of its `hot`.
make_split_program() {
	need_command objcopy
	make_program full "$@"
	objcopy --only-keep-debug full app.debug
	objcopy --strip-all --add-gnu-debuglink=app.debug full app
	session current <<<"cycles - - 1 1 $PWD/app $PWD/app:+0x$(address_of full hot)"
}

# expect_report [REGEX]: of its one line.
expect_report() {
	expect_status 0 timeout 25 opreport --format=folded
	expect_match "^app;${1:-.*} 1\$" stdout
}

# set_section_size FILE SECTION SIZE: and make the file that much longer.
set_section_size() {
	local table index
	[ "$(uname -m)" = x86_64 ] || [ "$(uname -m)" = aarch64 ] ||
		skip "needs a 64-bit little-endian machine"
	table=$(readelf -h "$1" | awk '/Start of section headers/ { print $5 }')
	index=$(readelf -SW "$1" 2>/dev/null | sed -n "s/^ *\[ *\([0-9]*\)\] $2 .*/\1/p")
	perl -e 'print pack "Q<", shift' "$3" |
		dd of="$1" bs=1 seek=$((table + 64 * index + 32)) conv=notrunc status=none
	truncate -s "+$3" "$1" || skip "no large sparse files"
}

test_other_kinds_of_file() {
	make_split_program
	expect_report hot
	mkfifo pipe
	for file in app.debug app; do
		for target in pipe /dev/zero . $file; do
			rm -f $file
			ln -s "$target" $file
			expect_report '(app@0x.*|\[app\])'
		done
		rm $file
		mkfifo $file
		expect_report '(app@0x.*|\[app\])'
	done
	expect_match 'it is not a regular file' stderr
}

test_a_link_to_another_build_gives_no_names() {
	make_split_program
	SEED=5 make_program other
	ln -sf other app.debug
	expect_report 'app@0x.*'
	ln -sf other app
	expect_hot - 0 full "$PWD/app"
}

test_a_fifo_in_place_of_dwzs_common_file() {
	need_command dwz
	make_split_program
	cp app.debug twin.debug
	dwz -m "$PWD/common" app.debug twin.debug
	rm common
	mkfifo common
	expect_report hot
	expect_match 'gives no inlined functions' stderr
}

test_sparse_files_of_a_terabyte() {
	make_split_program
	cp app.debug whole.debug
	set_section_size app.debug .symtab $((1 << 40))
	expect_report 'app@0x.*'
	cp whole.debug app.debug
	set_section_size app.debug .debug_info $((1 << 40))
	expect_report hot
	# Without a build ID, the whole of a debug file is checksummed.
	rm -r app.debug oprofile_data
	make_split_program -Wl,--build-id=none
	SEED=5 make_program app.debug -Wl,--build-id=none
	truncate -s 1T app.debug
	expect_report 'app@0x.*'
}

test_mini_debug_info_that_is_damaged_or_huge() {
	need_command xz
	make_split_program
	rm app.debug
	echo text >text.xz
	xz <text.xz >not_elf.xz
	xz <full | head -c 500 >short.xz
	head -c 300M /dev/zero | xz -0 >huge.xz
	for packed in *.xz; do
		objcopy --strip-all --add-section .gnu_debugdata="$packed" full app
		expect_report 'app@0x.*'
	done
}

# shrink_for_ever FILE...
shrink_for_ever() {
	exec perl -e 'local $/; my %whole = map { open my $in, $_; $_ => <$in> } @ARGV;
		while (1) {
			for (@ARGV) {
				truncate $_, rand length $whole{$_};
				open my $out, "+<", $_;
				print $out $whole{$_};
				close $out;
				select undef, undef, undef, 0.0005;
			}
		}' "$@"
}

test_files_that_shrink_while_they_are_read() {
	make_split_program
	background shrink_for_ever app app.debug
	for _ in {1..50}; do
		expect_report '(hot|app@0x.*|\[app\])'
	done
}

test_randomly_damaged_files() {
	make_split_program
	for seed in {1..60}; do
		perl -0777 -pe 'BEGIN { srand shift } $size = length;
			for my $n (1 .. 40) { substr($_, rand $size, 1) = chr rand 256 }' \
			"$seed" full >app
		expect_report
	done
}

run_tests
