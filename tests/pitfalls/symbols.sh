# shellcheck shell=bash
# Code whose names are hard to find, to read or to carry away.
# shellcheck source=lib.sh
. "$OP_SOURCE/tests/pitfalls/lib.sh"

# expect_leaf REGEX [-g] COMMAND...: most of its stacks end so.
expect_leaf() {
	record "${@:2}"
	report
	expect_share 80 ";$1\$"
}

# compile_inlined OUTPUT FLAG...: hot() spends its time in an inlined inner().
compile_inlined() {
	compile "$1" inlined.c -g "${@:2}"
}

case_01_lld_and_mold_layouts() {
	need_command ld.lld
	for linker in lld mold; do
		command -v ld.$linker >/dev/null || continue
		for layout in -pie -no-pie; do
			compile program hot.c -fuse-ld=$linker $layout
			expect_leaf 'main;hot' -g ./program 50
		done
	done
}

case_16_stripped_library() {
	cat >library.c <<-'END'
		#include "hot.h"
		int neighbour(int x) { return x + 1; }
		__asm__(LABEL);
		#pragma GCC visibility push(hidden)
		BUSY_FUNCTION(hot)
		#pragma GCC visibility pop
		void run(void) { hot(50); }
	END
	echo 'void run(void); int main(void) { run(); }' >main.c
	for label in '""' '".globl marker\nmarker:"'; do
		compile libhot.so library.c -shared -fPIC -s -fno-toplevel-reorder \
			-DLABEL="$label"
		compile program main.c "$PWD/libhot.so"
		expect_leaf '(\[libhot.so\]|libhot.so@0x\w+)' ./program
		expect_no_samples 'neighbour|marker'
	done
}

case_17_PLT_entries() {
	echo 'void empty(void) {}' >empty.c
	cat >main.c <<-'END'
		void empty(void);
		int main(void) { for (long i = 0; i < 50000000; i++) empty(); }
	END
	compile libempty.so empty.c -shared -fPIC
	for flags in -Wl,-z,lazy -Wl,-z,now -Wl,-z,ibtplt -fuse-ld=lld -fuse-ld=mold; do
		compile program main.c "$PWD/libempty.so" $flags || continue
		record ./program
		report
		# How many samples the one jump gets is up to the processor.
		expect_share 90 '^program;(main|empty|empty@plt)$'
		expect_true "$(samples ';(_init|\[program\]|program@.*|.*[$]plt)$') < 3"
		cat result >>all
	done
	expect_match ';empty@plt ' all
}

case_18_vDSO() {
	compile program "$WORKLOADS/clock_loop.c"
	record -g ./program
	report
	expect_share 30 ';main;\w*clock_gettime[^;]*;\w*clock_gettime$'
}

case_19_MiniDebugInfo() {
	need_command objcopy xz
	compile program hot.c
	objcopy --only-keep-debug program symbols
	objcopy --strip-all --keep-symbol=hot symbols
	xz symbols
	objcopy --strip-all --add-section .gnu_debugdata=symbols.xz program
	rm symbols.xz
	expect_leaf hot ./program
}

# The search by build ID needs /usr/lib/debug: scenario/symbols.sh has it.
case_20_separate_debug_file() {
	need_command objcopy
	compile_inlined program
	objcopy --only-keep-debug program program.debug
	objcopy --strip-all --add-gnu-debuglink=program.debug program
	expect_leaf 'hot;inner' -g ./program
}

case_21_split_DWARF() {
	compile_inlined program -gsplit-dwarf
	expect_leaf 'hot(;inner)?' -g ./program
}

case_22_dwz() {
	need_command dwz
	compile_inlined program
	compile_inlined other
	dwz -m "$PWD/common" program other
	expect_leaf 'hot;inner' -g ./program
}

case_23_compressed_debug_sections() {
	need_command objcopy
	for method in zlib zstd; do
		compile_inlined $method -Wl,--build-id=uuid
		objcopy --compress-debug-sections=$method $method || continue
		expect_leaf 'hot;inner' -g ./$method
	done
}

# hot(Box<Box<...<int>...>>), 250 deep.
case_24_huge_C++_names() {
	name=_Z3hot$(printf '3BoxI%.0s' {1..250})i$(printf 'E%.0s' {1..250})
	compile program hot.c -DHOT="$name"
	expect_leaf 'hot(\(Box<Box<.*)?' ./program
}

case_25_Rust_manglings() {
	for name in _RNvCs1234_7mycrate3foo _ZN7mycrate3foo17h0123456789abcdefE; do
		compile program hot.c -DHOT=$name
		expect_leaf mycrate::foo ./program 50
	done
}

case_26_stripped_Go() {
	need_command go
	CGO_ENABLED=0 go build -ldflags='-s -w' -o program "$PROGRAMS/hot.go"
	expect_leaf 'main\.hot' ./program
}

# Thousands of distinct addresses, each under a chain of inlined calls.
case_27_many_inlined_frames() {
	{
		echo '#define INLINE static inline __attribute__((always_inline))'
		echo 'volatile unsigned v; INLINE void f0(void) { v = v * 3 + 1; }'
		for i in {1..11}; do
			echo "INLINE void f$i(void) { f$((i - 1))(); f$((i - 1))(); }"
		done
		echo 'int main(void) { for (int i = 0; i < 50000; i++) f11(); }'
	} >main.c
	compile program main.c -g
	expect_leaf 'main;f11;f10;f9;f8;f7;f6;f5;f4;f3;f2;f1;f0' -g ./program
}

case_31_spaces_and_brackets() {
	cat >main.c <<-'END'
		#include "hot.h"
		#include <sys/prctl.h>
		void hot(long) __asm__("\"a <b> & c;d\"");
		BUSY_FUNCTION(hot)
		int main(void) { prctl(PR_SET_NAME, "[ET_NET 0]"); hot(100); }
	END
	mkdir 'a b;<&'
	compile 'a b;<&/[c d]' main.c
	expect_leaf 'a <b> & c:d' './a b;<&/[c d]'
	[ "$TOOL" = opscope ] || return 0
	need_command xmllint
	total=$(samples .)
	expect_equal "$(opreport -ln | awk '{ n += $1 } END { print n }')" "$total"
	expect_equal "$(opreport -X | xmllint --xpath 'sum(//symbol/count)' -)" "$total"
	expect_equal "$(opreport --format=callgrind |
		awk '/^(summary|totals):/ { print $2; exit }')" "$total"
}

case_34_report_on_another_machine() {
	compile program hot.c
	record ./program
	mkdir -p elsewhere/.debug
	if [ "$TOOL" = opscope ]; then
		oparchive -o elsewhere/archive
		# shellcheck disable=SC2317 # `report` calls it
		opscope_report() { opreport --format=folded archive:archive; }
	else
		perf archive
		tar -xf perf.data.tar.bz2 -C elsewhere/.debug
		mv perf.data elsewhere
	fi
	rm -rf program oprofile_data .debug
	cd elsewhere || exit
	HOME=$PWD report
	expect_share 80 '^program;hot$'
}

run_cases
