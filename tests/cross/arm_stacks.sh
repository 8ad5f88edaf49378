# shellcheck shell=bash
# The unwinder's rules for 32-bit ARM, against what binutils reads.
# shellcheck source=lib.sh
. "$OP_SOURCE/tests/cross/lib.sh"

ARM=arm-linux-gnueabihf

# compare MODE FILE LEAST-CASES LEAST-PERCENT-RIGHT: and none is wrong.
compare() {
	local all right wrong
	need_command python3
	python3 "$OP_SOURCE/tests/cross/arm_oracle.py" "$1" \
		"$OP_BUILD/tests/tools/arm_rules" "$2" >counts
	read -r all right wrong <counts
	expect_true "$all >= $3 && $right >= $all * $4 / 100 && $wrong == 0"
}

# expect_every_instruction FLAG...: in some of our own code, built that way.
expect_every_instruction() {
	need_compiler $ARM
	$ARM-gcc "$@" -g -w -shared -fPIC -D_GNU_SOURCE -I"$OP_SOURCE" -o code.so \
		"$OP_SOURCE"/{libop/{eh_frame,error}.c,daemon/unwind/cfi.c} \
		"$WORKLOADS"/frames.c
	compare frames code.so 2000 80
}

test_every_entry_of_the_c_library() {
	need_compiler $ARM
	compare exidx "$($ARM-gcc -print-file-name=libc.so.6)" 500 100
}

test_every_kind_of_entry() {
	need_compiler $ARM
	$ARM-gcc -shared -nostdlib "$WORKLOADS/exidx.s" -o entries.so
	compare exidx entries.so 9 100
}

test_every_instruction_of_thumb_code() {
	expect_every_instruction -O2 -mthumb
	expect_every_instruction -O0 -mthumb -funwind-tables
}

test_every_instruction_of_arm_code() {
	expect_every_instruction -O2 -marm -mtune=cortex-a15
	expect_every_instruction -Os -marm -funwind-tables -fno-omit-frame-pointer
}

run_tests
