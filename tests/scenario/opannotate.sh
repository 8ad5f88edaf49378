#!/bin/bash
# opannotate, against OProfile's own output, objdump and addr2line.
# shellcheck source=recording.sh
. "$OP_SOURCE/tests/scenario/recording.sh"

TOOLS= # the prefix of the binutils for the binary at hand
INSTRUCTION=$'^ *[0-9a-f]+:\t'

# Builds ./prog from src/prog.c, whose lines 4 and 9 are the ones to sample.
program() {
	need_command cc objdump addr2line
	mkdir -p src
	cat >src/prog.c <<-EOF
		volatile int sink;
		void first(void)
		{
		sink = 1;
		}
		/* two */
		void second(void)
		{
		sink = 2;
		}
		int main(void) { first(); second(); return 0; }
	EOF
	cc -g -o prog src/prog.c
}

# addresses BINARY [OBJDUMP-ARGUMENT...]: of its instructions, in hex.
addresses() {
	"${TOOLS}objdump" -d --no-show-raw-insn "$@" |
		awk -F: -v row="$INSTRUCTION" '$0 ~ row { print $1 }' | tr -d ' '
}

# address_of BINARY FILE:LINE: its first instruction.
address_of() {
	addresses "$1" | addr2line -ap -e "$1" |
		awk -v at="$2" '$2 ~ at "$" && !n++ { print substr($1, 3, 16) }'
}

# rows BINARY COUNT [CPU] <ADDRESSES: lines for `session`.
rows() {
	local address start offset
	read -r start offset < <("${TOOLS}objdump" -h "$1" |
		awk '$2 == ".text" { print $4, $6 }')
	[ "${1##*/}" != vmlinux ] || offset=0
	while read -r address; do
		echo "cycles - ${3:--} $2 $2 $PWD/$1 $PWD/$1:+$((0x$address - 0x$start + 0x$offset))"
	done
}

sample_program() {
	{
		address_of prog prog.c:4 | rows prog 30
		address_of prog prog.c:9 | rows prog 10
	} | session current
}

# One sample on every instruction of BINARY.
sample_everything() {
	addresses "$1" -j .text | rows "$1" 1 | session current
}

# Each sample of an annotation with one class is on some row or in some note.
expect_samples() {
	expect_equal "$(awk '
		/Total samples for image/ { note = NR + 2 }
		NR == note { sum += $2 }
		/^ *[0-9]+ +[-0-9.e]+ :/ { sum += $1 }
		END { print sum + 0 }' stdout)" "$1"
}

# The sampled rows are, to the letter, all that objdump prints for .text.
expect_objdump_text() {
	grep -aE '^ +1 ' stdout | cut -c 17- | sort >ours
	"${TOOLS}objdump" -dz --no-show-raw-insn -j .text "$@" |
		grep -E "$INSTRUCTION" | sort >theirs
	[ -s theirs ] || fail "objdump printed nothing"
	diff -u theirs ours
}

without_banners() {
	awk '$0 == "/* " { held = 1; next }
		held { banner = /Command line/; held = 0; print "/*" }
		$0 == " */" { banner = 0 }
		!banner || /Processes with|Samples on/' "$1"
}

# OProfile repeats samples of crush, in mill, at the same addresses of
# grind_coarse, in libgrind.so. Its own total and its `opreport -d` lack them.
without_phantoms() {
	sed -E '/<grind_coarse>:/,/file format/ s/^.{15}(:    11a[6ae]:)/               \1/' "$1"
}

test_equals_oprofile() {
	need_shared fixtures/oprofile
	local fixtures=$SHARED/fixtures/oprofile name file status command count=0
	cp -r "$fixtures/src" .
	touch -d 2000-01-01 src/*
	for name in flat callgraph separated; do
		tar xzf "$fixtures/$name.tar.gz"
		while IFS=$'\t' read -r file status command; do
			[[ $status = 0 && $command = opannotate* ]] || continue
			# shellcheck disable=SC2086 # it is a list of words
			expect_clean $command -b /opt/demo/mill -d "$PWD"
			sed -i "s|$PWD/src|/opt/demo/mill/src|; s|$PWD|/opt/demo/run|" stdout
			without_phantoms "$fixtures/expected/$name/$file" >expected
			diff -u <(without_banners expected) <(without_banners stdout)
			count=$((count + 1))
		done <"$fixtures/expected/$name/COMMANDS.tsv"
	done
	expect_equal $count 10
}

test_live_lines_agree_with_addr2line() {
	need_sampling
	need_command cc addr2line
	cc -O2 -g -o truth "$WORKLOADS/truth.c"
	operf ./truth 0.4 >/dev/null 2>&1
	opreport -dn image:truth | awk '/^  [0-9a-f]/ { print $1, $2 }' >details
	cut -d ' ' -f 1 details | addr2line -e truth | paste -d ' ' details - |
		awk 'sub(/.*truth.c:/, "", $3) { sum[$3] += $2 }
			END { for (line in sum) print line, sum[line] }' | sort >theirs
	expect_clean opannotate -s -o out --include-file=truth.c image:truth
	awk '/^ *[0-9]/ { print NR, $1 }' "out$(realpath "$WORKLOADS")/truth.c" |
		sort >ours
	[ -s ours ] || fail "no samples"
	diff -u theirs ours
}

test_assembly_is_objdumps() {
	need_command cc objdump strip
	local flags
	for flags in '-O2 -g' '-O1 -no-pie' '-O2 -fno-plt -shared -fPIC' '-O2 -s'; do
		rm -rf oprofile_data
		# shellcheck disable=SC2086
		cc $flags -o truth "$WORKLOADS/truth.c"
		sample_everything truth
		expect_clean opannotate -a
		# objdump 2.40 misses the names of a few slots in the GOT.
		sed -Ei 's/(# [0-9a-f]+) <.*@.*>$/\1/' stdout
		grep -aE '^ +1 ' stdout | cut -c 17- | sort >ours
		objdump -d --no-show-raw-insn -j .text truth | grep -E "$INSTRUCTION" |
			sort >theirs
		paste -d '\n' ours theirs | awk 'NR % 2 { ours = $0; next }
			$0 != ours && !(ours ~ /# [0-9a-f]+$/ && index($0, ours) == 1) {
				print ours "\n" $0; bad = 1 } END { exit bad || NR < 200 }'
	done
	expect_match '<(strtod|rand|qsort)@plt>' stdout
	expect_match '^0+[0-9a-f]+ <truth@0x[0-9a-f]+>: /\* truth@0x[0-9a-f]+ total' stdout
}

test_code_without_symbols_or_unwind_data() {
	need_command cc objdump objcopy
	cc -O2 -s -o truth "$WORKLOADS/truth.c"
	objcopy -R .eh_frame -R .eh_frame_hdr truth
	addresses truth -j .text | awk 'NR % 50 == 40' >sampled
	rows truth 1 <sampled | session current
	objdump -d --no-show-raw-insn truth | cut -d '#' -f 1 | sort >theirs
	expect_clean opannotate -a
	expect_samples "$(wc -l <sampled)"
	awk '/^ +1 / { print $4 }' stdout | tr -d : | sort | diff - <(sort sampled)
	cut -c 17- stdout | grep -E "$INSTRUCTION" | cut -d '#' -f 1 | sort >ours
	expect_true "$(wc -l <ours) > 8 * $(wc -l <sampled)"
	expect_equal "$(comm -23 ours theirs)" ""
}

test_mixed_puts_each_instruction_under_its_line() {
	program
	sample_program
	expect_clean opannotate -sa
	grep -A 1 -E ':sink = [12];' stdout | cut -c 1-21 | sed -E 's/ : .*//' >rows
	diff -u - rows <<-EOF
		               :sink 
		    30 75.0000
		--
		               :sink 
		    10 25.0000
	EOF
	expect_samples 40
	mv src gone
	expect_status 0 opannotate -sa
	expect_match ':/\* .*/src/prog.c:9 \*/' stdout
	expect_match 'prog.c was not found.*--search-dirs' stderr
}

test_symbol_filters_and_threshold() {
	program
	sample_program
	expect_clean opannotate -s -e first
	expect_match '^    10 100.000 :sink = 2' stdout
	expect_no_match 'first total' stdout
	expect_clean opannotate -a -t 30
	expect_match '<first>: /\* first total:     30 75.0000 \*/' stdout
	expect_no_match '<second>:' stdout
	expect_clean opannotate -a -i 'sec*' -m lib
	expect_samples 10
	expect_error 'no sampled symbol' opannotate -a -i third
}

test_demangling_and_dependent_images() {
	need_command c++ objdump
	echo 'int twice(int x) { return 2 * x; }' >lib.cc
	c++ -g -shared -fPIC -o lib.so lib.cc
	addresses lib.so --disassemble=_Z5twicei | rows lib.so 1 |
		sed 's| /[^ ]* | /bin/app |' | session current
	expect_clean opannotate -a
	expect_match '<_Z5twicei>: /\* twice\(int\) total' stdout
	expect_clean opannotate -s -D none
	expect_match '/\* _Z5twicei total' stdout
	expect_error 'no samples' opannotate -s -x
}

test_wide_counts_stay_apart() {
	program
	address_of prog prog.c:4 >address
	{ rows prog 5 0 <address && rows prog 1234567 1 <address; } | session current
	expect_clean opannotate -s
	expect_match '^     5 100.000 1234567 100.000 :sink = 1' stdout
	expect_match '^ {31}:sink = 2' stdout
}

# Builds ./prog from one/util.c and two/util.c, with 3 and 1 samples.
twin_sources() {
	need_command cc objdump addr2line
	mkdir one two
	echo 'int one(void) { return 1; }' >one/util.c
	echo 'int main(void) { return 0; }' >two/util.c
	cc -g -o prog one/util.c two/../two/util.c
	{
		address_of prog one/util.c:1 | rows prog 3
		address_of prog two/util.c:1 | rows prog 1
	} | session current
}

test_file_filters() {
	twin_sources
	expect_clean opannotate -s --include-file='t?o'
	expect_samples 1
	expect_match '^     1 25.0000 :int main' stdout
	expect_clean opannotate -s --include-file='*.c' --exclude-file=two,none
	expect_samples 3
	expect_clean opannotate -s -t 50
	expect_samples 3
}

test_search_and_base_directories() {
	twin_sources
	mkdir moved
	mv one two moved
	expect_status 0 opannotate -s
	expect_match 'one/util.c was not found \(2 such files' stderr
	expect_match 'was not found: .*--search-dirs' stdout
	expect_match '^     3 75.0000 :/\* line 1 \*/' stdout
	expect_clean opannotate -s -b "/nowhere,$PWD/" -d nothing,moved
	expect_match '^ \* Total samples for file : "moved/two/util.c"' stdout
	expect_clean opannotate -s -d moved
	expect_match '^     3 75.0000 :int one' stdout
	expect_match "Taken for $PWD/one/util.c" stdout
	# One util.c cannot stand for both.
	expect_status 0 opannotate -s -d moved/one
	expect_no_match ':int ' stdout
	expect_samples 4
	rm moved/two/util.c
	expect_status 0 opannotate -s -d moved,moved/one
	expect_match '^     3 75.0000 :int one' stdout
	expect_match '^     1 25.0000 :/\* line 1' stdout
}

test_sources_come_through_intact() {
	program
	sample_program
	{
		printf '\357\273\277bom\r\nlatin \351\r\n{\r\nnul \0 byte\r\n'
		head -c 300000 /dev/zero | tr '\0' x
		printf '\n\n\n{\nno newline'
	} >src/prog.c
	touch -r prog src/prog.c
	expect_clean opannotate -s
	expect_match $'^ {15}:\\{ /\\* first total:     30 75.0000 \\*/\r$' stdout
	expect_match '^    10 25.0000 :no newline$' stdout
	tail -n 9 stdout | cut -b 17- | sed 's| /\* .* total: .* \*/||' |
		cmp - <(cat src/prog.c && echo)
	printf '1\r2\r3\r4\r5\r6\r7\r8\r9\r' >src/prog.c
	touch -r prog src/prog.c
	expect_clean opannotate -s
	expect_match '^    30 75.0000 :4' stdout
}

test_changed_source_is_flagged_and_loses_nothing() {
	program
	sample_program
	sed -i '6,$d' src/prog.c
	touch -d tomorrow src/prog.c
	expect_status 0 opannotate -s
	expect_match 'prog.c is newer than its binary' stderr
	expect_match '^ \* This file is newer' stdout
	expect_match '^    10 25.0000 :/\* line 9, past the end' stdout
	expect_samples 40
	expect_status 0 opannotate -sa
	expect_match 'prog.c:3, which is newer than its binary' stdout
}

test_line_zero_and_code_without_lines_are_counted() {
	need_command clang objdump
	printf 'volatile int sink;\nint main(void) {\n#line 0\nsink = 1;\n#line 6\n}\n' >zero.c
	clang -g -w -o prog zero.c
	sample_everything prog
	expect_clean opannotate -s
	expect_match '^ +[0-9]+ .* :/\* code that belongs to no one line' stdout
	expect_match 'No source line is known' stdout
	expect_samples "$(addresses prog -j .text | wc -l)"
}

test_special_files_are_not_read() {
	program
	sample_program
	rm src/prog.c
	mkfifo src/prog.c
	expect_status 0 timeout 20 opannotate -s
	expect_match 'prog.c is not a regular file' stderr
	expect_samples 40
	ln -sf /dev/zero src/prog.c
	expect_status 0 timeout 20 opannotate -sa
	expect_match 'prog.c is not a regular file' stderr
}

test_output_directory() {
	program
	sample_program
	cp src/prog.c original
	chmod 600 src/prog.c
	expect_clean opannotate -s -o out/new
	expect_empty stdout
	expect_clean opannotate -o out/new
	expect_equal "$(find out -type f -printf '%m %p')" "600 out/new$PWD/src/prog.c"
	expect_equal "$(sed -n 9p "out/new$PWD/src/prog.c")" '    10 25.0000 :sink = 2;'

	expect_error 'not an earlier annotation' opannotate -s -o /
	mkdir -p "linked$PWD" "copy$PWD/src"
	ln -s "$PWD/src" "linked$PWD/src"
	expect_error 'not an earlier annotation' opannotate -s -o linked
	cp original "copy$PWD/src/prog.c"
	expect_error 'not an earlier annotation' opannotate -s -o copy
	cmp original src/prog.c
	cmp original "copy$PWD/src/prog.c"
}

test_dots_do_not_lead_out_of_the_output_directory() {
	program
	mkdir -p a/b
	cc -g -fdebug-prefix-map="$PWD=../.." -o prog src/prog.c
	sample_program
	(cd a/b && opannotate --session-dir=../../oprofile_data -s -o out)
	expect_equal "$(find a -type f)" "a/b/out$PWD/src/prog.c"
}

test_kernel_with_a_vmlinux() {
	program
	cc -g -O1 -nostdlib -static -fPIE -Wl,-Ttext=0xffffffff81000000,-e,main \
		-o vmlinux src/prog.c || skip "cannot link at a kernel's address"
	sample_everything vmlinux
	echo 'cycles - - 7 7 /bin/a kallsyms:fault' | session current
	expect_clean opannotate -a
	expect_objdump_text vmlinux
	expect_match '^ffffffff81000000 <first>:' stdout
	expect_match 'needs a vmlinux.*--vmlinux' stdout
	expect_samples $(($(addresses vmlinux | wc -l) + 7))
	expect_clean opannotate -s
	expect_match '^ +[0-9]+ .* :sink = 2' stdout
}

# $OBJDUMP, as a script that logs its runs and floods its standard error.
noisy_objdump() {
	cat >'noisy objdump' <<-EOF
		#!/bin/sh
		echo run >>runs
		head -c 300000 /dev/zero >&2
		exec ${TOOLS}objdump "\$@"
	EOF
	chmod +x 'noisy objdump'
	export OBJDUMP="$PWD/noisy objdump"
}

test_objdump_parameters() {
	program
	mv prog './-p;"x'
	sample_everything './-p;"x'
	noisy_objdump
	expect_clean opannotate -a --objdump-params=' -l  -C'
	expect_objdump_text -C './-p;"x'
	expect_match '^ {15}:/.*/src/prog.c:9$' stdout
	expect_equal "$(cat runs)" run
	unset OBJDUMP
	expect_error 'unrecognized option.*--objdump-params' \
		opannotate -a --objdump-params=--nonsense
}

test_foreign_binary_goes_to_the_cross_objdump() {
	TOOLS=aarch64-linux-gnu-
	need_command "${TOOLS}as"
	cat >arm.s <<-EOF
		.globl _start
		.type _start, %function
		_start: bl leaf
		b _start
		.size _start, . - _start
		.type leaf, %function
		leaf: ldr w0, 1f
		ret
		1: .word 0x12345678
		.size leaf, . - leaf
	EOF
	"${TOOLS}as" -g -o arm.o arm.s
	"${TOOLS}ld" -o arm arm.o
	sample_everything arm
	expect_clean opannotate -sa
	expect_objdump_text arm
	expect_match 'file format elf64-littleaarch64' stdout
	expect_match ':b _start$' stdout
	[ "$(uname -m)" != aarch64 ] || return 0
	OBJDUMP=absent expect_error 'cannot run absent.*OBJDUMP' opannotate -a
}

test_a_crash_costs_one_image() {
	program
	cc -shared -fPIC -o crash.so "$WORKLOADS/crashing_decoder.c"
	objcopy --add-section .poison=src/prog.c prog poison
	sample_program
	address_of prog prog.c:4 | rows poison 60 | session current
	LD_PRELOAD=$PWD/crash.so ASAN_OPTIONS=verify_asan_link_order=0 \
		expect_status 0 opannotate -a
	expect_match 'cannot disassemble .*/poison: .*crashed' stderr
	expect_match '<first>: /\* first total:     30 30.0000' stdout
	expect_samples 100
}

test_damaged_binaries_lose_no_samples() {
	program
	local copy size
	size=$(stat -c %s prog)
	address_of prog prog.c:4 | rows prog 1 >row
	session current <row
	RANDOM=1
	for copy in $(seq 20); do
		cp prog "bad$copy"
		# The tables and section headers are at the end.
		for _ in 1 2 3 4 5 6; do
			printf '\377\200' | dd of="bad$copy" bs=1 conv=notrunc status=none \
				seek=$((size - RANDOM % 4000))
		done
		sed "s|/prog|/bad$copy|g" row
	done | session current
	expect_status 0 opannotate -sa
	expect_samples 21
}

test_colour_on_a_terminal_only() {
	need_command script
	program
	sample_program
	TERM=xterm NO_COLOR='' script -qec 'opannotate -s' /dev/null >stdout
	expect_match $'^\e\\[1;31m    30 75.0000 :sink = 1;\e\\[0m' stdout
	expect_match '^ {15}:void first' stdout
	TERM=xterm NO_COLOR=1 script -qec 'opannotate -a' /dev/null >stdout
	expect_no_match $'\e' stdout
	expect_samples 40
}

test_errors_name_the_remedy() {
	program
	sample_program
	expect_error '--source, --assembly or both' opannotate
	expect_error 'does not go with --assembly' opannotate -a -o out
	expect_error 'do not go with --assembly' opannotate -a --include-file=x
	expect_error 'needs --assembly' opannotate -s --objdump-params=-l
	expect_error 'needs --search-dirs' opannotate -s -b /src
	expect_error 'cannot create prog/' opannotate -s -o prog
	strip -g prog
	expect_error 'Build with -g' opannotate -s
	rm prog
	expect_status 0 opannotate -a
	expect_match 'No instructions.*--image-path' stdout
	expect_samples 40
}

test_warnings_do_not_split_lines() {
	program
	seq -f '/* line %g of a source that is longer than a buffer */' 3000 >>src/prog.c
	sample_program
	touch -d tomorrow src/prog.c
	opannotate -s >both 2>&1
	expect_match '^warning: .* is newer' both
}

run_tests
