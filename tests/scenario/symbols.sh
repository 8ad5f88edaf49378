#!/bin/bash
# Names, lines and inlined frames, against binutils and LLVM.
# shellcheck source=resolving.sh
. "$OP_SOURCE/tests/scenario/resolving.sh"

# code_addresses FILE STEP: of .text.
code_addresses() {
	local start size
	read -r size start < <(objdump -h "$1" |
		awk '$2 == ".text" { print $3, $4 }')
	seq $((0x$start)) "$2" $((0x$start + 0x$size - 1)) |
		xargs printf '0x%x\n'
}

# Our lines without the symbol, and with base names.
our_frames() {
	cut -f 2- | sed -E 's,[^\t]*/,,g; s/^[^\t]*:0/:0/'
}

# The same from `addr2line -afi` or LLVM's.
their_frames() {
	sed -E 's, \(discriminator.*,,; s,.*/,,; s/^.*:[?0]$/:0/' | awk '
		/^0x/ { if (NR > 1) print ""; n = 0; next }
		++n % 2 { inner = name; name = $0; next }
		{ printf "%s%s", (n > 2 ? "\t" inner "\t" : ""), $0 }
		END { print "" }'
}

# expect_frames FILE [ORACLE-FILE]: they are LLVM's at every seventh byte.
expect_frames() {
	code_addresses "$1" 7 >addresses
	resolve -ni "$1" "$PWD/$1" <addresses 2>stderr | our_frames >ours
	expect_empty stderr
	llvm-addr2line -afi -e "${2:-$1}" <addresses | their_frames >theirs
	expect_match 'stl_.*stl_.*inlined.cc' theirs
	diff ours theirs | head -n 10 >differences
	expect_empty differences
}

test_sizes_are_respected_in_stripped_code() {
	make_program full
	expect_hot hot 3 full "$PWD/full"
	strip full -o stripped
	expect_hot @ 0 stripped "$PWD/stripped"
	expect_empty stderr
	address_of full exported 1 | resolve stripped "$PWD/stripped" >stdout
	expect_match '^exported\s' stdout
	strip --discard-all full -o globals
	expect_hot @ 0 globals "$PWD/globals"
}

test_aliases_nesting_and_labels() {
	need_command gcc
	cat >code.s <<-'END'
		.macro function name, size
		.type \name, %function
		.size \name, \size
		\name:
		.endm
		.text
		.globl _start, __libc_alloc, outer
		.weak alloc
		_start: .skip 16
		function __GI_alloc, 16
		function __libc_alloc, 16
		function alloc, 16
		.skip 32
		function outer, 48
		.skip 8
		inside: .skip 8
		function inner, 16
		.skip 48
		last: .skip 16
	END
	gcc -nostdlib -static code.s -o code
	for step in 15 16 32 48 60 64 79 80 96 112; do
		address_of code _start $step
	done | resolve code "$PWD/code" | cut -f 1 | xargs >stdout
	expect_equal "$(cat stdout)" \
		'_start alloc - outer outer inner inner outer - last'
}

test_libc_has_its_public_names() {
	need_command gcc
	libc=$(realpath "$(gcc -print-file-name=libc.so.6)")
	[ -f "$libc" ] || skip "no glibc"
	for name in malloc free read puts pthread_create; do
		nm -D "$libc" | awk "/ $name@@/ { print \$1 }" |
			resolve "$libc" "$libc" >stdout
		expect_match "^$name\s" stdout
	done
}

test_every_linker_and_layout() {
	for linker in bfd gold lld mold; do
		command -v ld.$linker >/dev/null || continue
		for layout in -pie -no-pie; do
			make_program full -fuse-ld=$linker $layout
			expect_hot hot 3 full "$PWD/full"
			objcopy --only-keep-debug full split.debug
			objcopy --strip-all --add-gnu-debuglink=split.debug full split
			expect_hot hot 3 split "$PWD/split"
		done
	done
}

# expect_plt FILE DISASSEMBLER: both ends of each entry that it names.
expect_plt() {
	"$2" -d "$1" | awk -F '[ <>]+' '/^[0-9a-f]+ <[a-z_]+@plt>:/ {
		print $1, $2 }' >entries
	expect_match @plt entries
	while read -r address name; do
		printf '%x\n' $((0x$address)) $((0x$address + 7)) |
			resolve "$1" "$PWD/$1" | cut -f 1 | xargs >stdout
		expect_equal "$(cat stdout)" "$name $name"
	done <entries
}

test_plt_entries() {
	need_command gcc objdump
	echo 'int one(void), two(void); int f(void) { return one() + two(); }' >f.c
	for flags in -O0 -Wl,-z,now -Wl,-z,ibtplt -m32 '-m32 -Wl,-z,ibtplt'; do
		[ "$(uname -m)" = x86_64 ] || [ "$flags" = -O0 ] || continue
		# shellcheck disable=SC2086 # several flags
		gcc -shared -fPIC -nostdlib $flags f.c -o f.so
		expect_plt f.so objdump
	done
}

# objdump cannot name these, but they come in the order of the calls.
test_plt_entries_of_other_machines() {
	need_command clang ld.lld llvm-objdump
	echo 'int one(void), two(void); int f(void) { return one() + two(); }' >f.c
	for target in x86_64-linux-gnu aarch64-linux-gnu armv7-linux-gnueabihf \
		'aarch64-linux-gnu -mbranch-protection=standard -Wl,-z,pac-plt' \
		'riscv64-linux-gnu -mno-relax'; do
		# shellcheck disable=SC2086 # several flags
		clang -target $target -fuse-ld=lld -shared -fPIC -nostdlib f.c \
			-o f.so 2>/dev/null
		read -r size start < <(llvm-objdump -h f.so |
			awk '$2 == ".plt" { print $3, $4 }')
		seq $((0x$start)) 4 $((0x$start + 0x$size - 1)) |
			xargs printf '%x\n' | resolve f.so "$PWD/f.so" |
			cut -f 1 | grep -vxE -e '-|.*@0x.*' | uniq | xargs >stdout
		expect_equal "$target: $(cat stdout)" "$target: one@plt two@plt"
	done
}

test_plt_entry_of_an_indirect_function() {
	need_command gcc objdump
	cat >f.c <<-'END'
		static int plain(void) { return 1; }
		static void *choose(void) { return plain; }
		static int chosen(void) __attribute__((ifunc("choose")));
		int f(void) { return chosen(); }
	END
	gcc -shared -fPIC -nostdlib f.c -o f.so
	{
		objdump -d f.so | awk '/^[0-9a-f]+ <.*@plt>:/ { print $1 }' | tail -n 1
		address_of f.so choose
	} | resolve f.so "$PWD/f.so" | cut -f 1 | xargs >stdout
	expect_equal "$(cat stdout)" 'chosen@plt choose'
}

test_thumb_bit_and_mapping_symbols() {
	need_command clang ld.lld llvm-nm
	echo 'int a(int x) { return x + 123456789; } int b(void) { return 2; }' >f.c
	clang -target thumbv6m-none-eabi -fuse-ld=lld -nostdlib -Wl,-e,a f.c -o f
	llvm-nm -S f | while read -r start size _ _; do
		printf '%x\n' $((0x$start & ~1)) $(((0x$start & ~1) + 0x$size - 1))
	done | resolve f "$PWD/f" | cut -f 1 | xargs >stdout
	expect_equal "$(cat stdout)" 'a a b b'
}

test_another_build_gives_no_names() {
	for id in sha1 none; do
		rm -rf kept
		make_program full -Wl,--build-id=$id
		SEED=5 make_program app -Wl,--build-id=$id
		expect_hot - 0 full "$PWD/app"
		expect_match 'app is not the build that was recorded.*--image-path' stderr
		expect_equal "$(wc -l <stderr)" 1
		mkdir -p kept/a kept/b/deep
		cp app kept/a/app
		cp full kept/b/deep/app
		expect_hot hot 3 -p kept full "$PWD/app"
		expect_empty stderr
		expect_hot hot 3 -c full full "$PWD/app"
	done
}

test_missing_and_unreadable_files() {
	make_program full
	expect_hot - 0 full "$PWD/app"
	expect_match 'app could not be found' stderr
	mkdir searched
	mkfifo app searched/app
	expect_hot - 0 -p searched full "$PWD/app"
	expect_match 'app cannot be read \(it is not a regular file' stderr
	echo text >script
	expect_hot - 0 full "$PWD/script"
	expect_match 'it is not an ELF file' stderr
}

test_root_and_unstripped_copy() {
	make_program full
	mkdir -p root/opt build
	strip full -o root/opt/app
	expect_hot @ 0 -r root full /opt/app
	expect_empty stderr
	cp full build/app
	expect_hot hot 3 -r root -p build full /opt/app
	id=$(readelf -n full | awk '/Build ID/ { print $3 }')
	mkdir -p "root/usr/lib/debug/.build-id/${id:0:2}"
	objcopy --only-keep-debug full \
		"root/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug"
	expect_hot hot 3 -r root full /opt/app
}

test_debug_link_is_checked() {
	for id in sha1 none; do
		make_program full -Wl,--build-id=$id
		SEED=5 make_program other -Wl,--build-id=$id
		mkdir -p .debug
		objcopy --only-keep-debug full .debug/app.debug
		objcopy --strip-all --add-gnu-debuglink=.debug/app.debug full app
		objcopy --only-keep-debug other app.debug
		expect_hot hot 3 full "$PWD/app"
		rm -r .debug
		expect_hot @ 0 full "$PWD/app"
	done
}

test_archive_ignores_this_machine() {
	make_program full
	objcopy --only-keep-debug full app.debug
	objcopy --strip-all --add-gnu-debuglink=app.debug full app
	mkdir -p "archive$PWD/.debug"
	expect_hot - 0 -a archive full "$PWD/app"
	expect_match 'could not be found' stderr
	cp app "archive$PWD"
	expect_hot @ 0 -a archive full "$PWD/app"
	mv app.debug "archive$PWD/.debug"
	expect_hot hot 3 -a archive full "$PWD/app"
}

test_oprofile_images_go_by_mtime() {
	make_program full
	touch -d @1000000000 full
	expect_hot hot 3 -m 1000000000 full "$PWD/full"
	expect_empty stderr
	expect_hot hot 3 -m 999 full "$PWD/full"
	expect_match 'modification time of .*full differs' stderr
}

test_kernel_is_found_by_build_id() {
	make_program full -no-pie
	expect_hot - 0 -k full /proc/kallsyms
	expect_empty stderr
	expect_hot hot 3 -k full "$PWD/full"
	mkdir -p root/usr/lib/debug/boot
	objcopy --only-keep-debug full root/usr/lib/debug/boot/vmlinux-6.1
	expect_hot hot 3 -k -r root full /proc/kallsyms
	expect_hot hot 3 -k -p root full /proc/kallsyms
}

test_module_has_lines_for_its_text() {
	need_command gcc ld
	cat >module.c <<-'END'
		__attribute__((section(".init.text"))) int start(int x) { return -x; }
		int first(int x) { return x + 1; }
		int second(int x) { return x + 2; }
	END
	gcc -g -c module.c
	mkdir modules
	ld -r --build-id module.o -o modules/my-driver.ko
	for name in first second; do
		address_of module.o $name 1
	done | resolve -lK -p modules modules/my-driver.ko my_driver |
		sed 's/\t.*:/ /' | xargs >stdout
	expect_equal "$(cat stdout)" 'first 2 second 3'
}

test_frames_agree_with_llvm() {
	need_command g++ llvm-addr2line
	g++ -g -O2 -flto -ffat-lto-objects -c "$WORKLOADS/inlined.cc"
	g++ -fno-lto inlined.o -o plain
	expect_frames plain
	for method in zlib zlib-gnu zstd; do
		objcopy --compress-debug-sections=$method plain packed || continue
		expect_frames packed plain
	done
	g++ -g -O2 -flto inlined.o -o linked
	expect_frames linked
	command -v dwz >/dev/null || return 0
	cp plain one
	cp plain two
	dwz -m "$PWD/common" one two
	expect_frames one plain
	objcopy --compress-debug-sections common
	expect_frames one plain
	rm common
	address_of one main | resolve -i one "$PWD/one" >stdout 2>stderr
	expect_match 'inlined.cc:8$' stdout
	expect_match 'gives no inlined functions' stderr
}

test_frames_of_clang_agree_with_llvm() {
	need_command clang++ llvm-addr2line
	for version in 4 5; do
		clang++ -gdwarf-$version -O2 "$WORKLOADS/inlined.cc" -o plain
		expect_frames plain
	done
}

test_split_and_64_bit_dwarf() {
	need_command g++ clang++ llvm-addr2line
	g++ -O2 -g -gdwarf64 "$WORKLOADS/inlined.cc" -o wide
	expect_frames wide
	clang++ -O2 -g -gsplit-dwarf -c "$WORKLOADS/inlined.cc"
	clang++ inlined.o -o split
	expect_frames split
	rm inlined.dwo
	mkfifo inlined.dwo
	address_of split main | expect_clean timeout 20 resolve -i split "$PWD/split"
	expect_match 'inlined.cc:[0-9]+$' stdout
}

test_calls_inlined_into_a_nested_function() {
	need_command gcc
	cat >nested.c <<-'END'
		static inline int leaf(volatile int *p) { return *p * 7; }
		int main(int argc, char **argv) {
			__attribute__((noipa)) int hot(int *p) { return leaf(p); }
			return hot(&argc);
		}
	END
	gcc -O2 -g nested.c -o nested
	address_of nested hot.0 | resolve -i nested "$PWD/nested" | our_frames >stdout
	expect_equal "$(xargs <stdout)" 'nested.c:1 leaf nested.c:3'
}

# Many units and, in libc's case, a separate and compressed debug file.
test_frames_of_a_large_library_agree_with_llvm() {
	need_command gcc llvm-addr2line
	libc=$(realpath "$(gcc -print-file-name=libc.so.6)")
	nm -D "$libc" | awk '$2 == "T" { print $1 }' | sort -u |
		while read -r start; do printf '0x%x\n' $((0x$start + 2)); done >addresses
	llvm-addr2line -afi -e "$libc" <addresses | their_frames >theirs
	grep -q '^malloc.c:' theirs || skip "libc has no debug file"
	resolve -ni "$libc" "$libc" <addresses | our_frames >ours
	# LLVM has no line for the few units that declare no range.
	paste -d '|' ours theirs | awk -F '|' '$1 != $2 && $2 != ":0"' >differences
	expect_empty differences
}

# The first function comes from another file than the unit's own.
test_file_of_included_code() {
	need_command gcc
	echo 'int hot(int x) { return x + 1; }' >body.h
	printf '#include "body.h"\nint main(void) { return hot(1); }\n' >main.c
	gcc -gdwarf-5 main.c -o full
	address_of full hot | resolve -l full "$PWD/full" >stdout
	expect_match "^hot	$PWD/body.h:1\$" stdout
}

test_discarded_code_gives_no_lines() {
	need_command gcc
	{
		echo 'volatile int v; void unused(void) {'
		seq 2000 | sed 's/.*/v += &;/'
		echo '} int hot(void) { return v; } int main(void) { return hot(); }'
	} >main.c
	gcc -g -ffunction-sections -Wl,--gc-sections main.c -o full
	expect_hot hot 2002 full "$PWD/full"
}

test_damaged_dwarf_costs_only_lines() {
	make_program full
	echo 'not DWARF' >junk
	objcopy --update-section .debug_info=junk full app
	expect_hot hot 0 full "$PWD/app"
	expect_match 'debug information in .*app cannot be read' stderr
}

# Overlays share addresses: their names are right, but not yet their lines.
test_embedded_spu_images() {
	need_shared fixtures/cell/expected.tsv
	local cell=$SHARED/fixtures/cell
	tail -n +2 "$cell/images.tsv" | while read -r file offset _; do
		awk -F '\t' -v file="$file" -v offset="$offset" \
			'$1 == file && $2 "" == offset' "$cell/expected.tsv" >rows
		[ -s rows ] || continue
		cut -f 3 rows | resolve -lo -e "$offset" "$cell/bin/$file" \
			"$cell/bin/$file" | paste - rows | awk -F '\t' '
			$9 > 0 && $10 > 0 && $1 != $8 ||
			$7 == ".text" && $11 ~ /:[1-9]/ && $2 != $11' >differences
		expect_empty differences
		touch compared
	done
	[ -e compared ]
}

test_relative_directory_is_not_repeated() {
	need_command gcc
	mkdir sub
	echo 'int hot(int x) { return x + 1; }' >sub/body.h
	printf '#include "sub/body.h"\nint main(void) { return hot(1); }\n' >main.c
	for version in 4 5; do
		gcc -gdwarf-$version -fdebug-prefix-map="$PWD=./lib/part" main.c -o full
		address_of full main | resolve -l full "$PWD/full" >stdout
		expect_match '^main	\./lib/part/main.c:2$' stdout
		address_of full hot | resolve -l full "$PWD/full" >stdout
		expect_match '^hot	\./lib/part/sub/body.h:1$' stdout
	done
}

run_tests
