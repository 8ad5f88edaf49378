# shellcheck shell=bash
PROGRAMS+=("frames_stripped frames -pthread -s -Wl,--build-id=0xf4a3e5f4a3e5f4a3 -pie")

# The workstation has the program unstripped, under another name.
report_with_sysroot() {
	mkdir -p sysroot/build
	"$TRIPLET-gcc" -O2 -g -w -pthread -Wl,--build-id=0xf4a3e5f4a3e5f4a3 \
		"$WORKLOADS/frames.c" -o sysroot/build/a.out
	cp "$GUEST_ROOT"/lib/* sysroot
	expect_status 0 opreport --format=folded "$@"
	expect_no_match 'found|not the build' stderr
	grep ';spin [0-9]*$' stdout >folded
}

check_stacks_pass_signals_threads_and_the_c_library() {
	report_with_sysroot --root=sysroot
	# On armhf, glibc's start_thread has no entry and never returns.
	[ "$GUEST" = arm64 ] || sed -i '/;thread_main;/s/\[truncated\];//' folded
	expect_no_match truncated folded
	expect_match '^frames_stripped;_start;.*;main;in_signal;.*;handler;spin ' folded
	expect_match '^frames_stripped;_start;.*;main;in_siginfo;.*;informed_handler;spin ' folded
	expect_match '^frames_stripped;_start;.*;main;in_alloca;spin ' folded
	expect_match '^frames_stripped;[^;]*libc.*;thread_main;spin ' folded
}

check_a_stripped_binary_takes_names_from_any_file_of_its_build() {
	report_with_sysroot --root="$GUEST_ROOT" --image-path=sysroot
	expect_match ';main;in_alloca;spin ' folded
}
