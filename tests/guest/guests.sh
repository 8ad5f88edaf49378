# shellcheck shell=bash
# Debian's arm64 and armhf kernels under QEMU, with only busybox and the static
# collector in them. Each boots once and runs every cases/NAME.sh. The directory
# that a case leaves comes back here, where checks/NAME.sh judges it: each of
# its check_* functions is a test for each guest, run in a copy of that
# directory with $GUEST, $TRIPLET and $GUEST_ROOT (the guest's files) set.
#
# CASES=PATTERN picks cases; GUESTS=arm64 picks a guest; OP_GUESTS=no skips all.
# shellcheck source=../cross/lib.sh
. "$OP_SOURCE/tests/cross/lib.sh"

HERE=$OP_SOURCE/tests/guest
RUNS=$OP_BUILD/tests/guest/runs
read -ra GUESTS <<<"${GUESTS:-arm64 armhf}"
declare -A GUEST_TRIPLETS=([arm64]=aarch64-linux-gnu [armhf]=arm-linux-gnueabihf)
# With icount, time goes by instructions, so the host's load does not matter.
# A 32-bit kernel then hangs with two CPUs, as its waiting loops do not yield.
declare -A MACHINES=(
	[arm64]="qemu-system-aarch64 -M virt -cpu cortex-a53 -smp 2"
	[armhf]="qemu-system-arm -M virt,highmem=off -cpu cortex-a15"
)
QEMU_OPTIONS=(-m 256 -icount 'shift=2,sleep=off' -nic none -nodefaults
	-display none -serial stdio -no-reboot)
KERNEL_OPTIONS="console=ttyAMA0 quiet panic=-1 cryptomgr.notests"

# A checks file adds "NAME WORKLOAD [FLAG...]" for each /bin/NAME that it needs.
# A NAME that ends in _armhf is a 32-bit program in either guest.
# It is static unless it has the flag -pie.
PROGRAMS=()
CASE_NAMES=()

compile_programs() {
	local name workload flags
	printf '%s\n' "${PROGRAMS[@]}" | sort -u | while read -r name workload flags; do
		[ -n "$name" ] || continue
		[[ $flags = *-pie* ]] || flags+=" -static"
		# shellcheck disable=SC2086 # several words
		"${GUEST_TRIPLETS[${name##*_}]:-$TRIPLET}-gcc" -O2 -g -w "$WORKLOADS/$workload.c" $flags \
			-o "$GUEST_ROOT/bin/$name"
	done
}

make_root() {
	local name
	mkdir -p "$GUEST_ROOT"/{bin,cases,dev,etc,lib,modules,proc,results,sys}
	mkdir -m 1777 "$GUEST_ROOT/tmp"
	cross_build "$TRIPLET" install-strip STRIP="$TRIPLET-strip" \
		DESTDIR="$GUEST_ROOT" bindir=/bin
	compile_programs
	cp "$OP_CACHE/$TRIPLET/usr/$TRIPLET"/lib/{ld-linux*,libc.so.6} "$GUEST_ROOT/lib"
	cp "$OP_CACHE/guest-$GUEST/busybox" "$GUEST_ROOT/bin"
	cp "$OP_CACHE/guest-$GUEST"/*.ko "$GUEST_ROOT/modules"
	install "$HERE/init.sh" "$GUEST_ROOT/init"
	cp "$HERE/case_lib.sh" "$GUEST_ROOT/lib.sh"
	for name in "${CASE_NAMES[@]}"; do
		cp "$HERE/cases/$name.sh" "$GUEST_ROOT/cases"
	done
	echo "$GUEST" >"$GUEST_ROOT/etc/architecture"
	chmod -R a+rX "$GUEST_ROOT"
}

# Fill $RUNS/$GUEST with root/, console and results/.
boot() {
	local machine
	read -ra machine <<<"${MACHINES[$GUEST]}"
	make_root
	cd "$RUNS/$GUEST" || exit
	(cd root && find . | cpio --quiet -o -H newc -R 0:0) >initrd
	timeout "${GUEST_SECONDS:-400}" "${machine[@]}" "${QEMU_OPTIONS[@]}" -append "$KERNEL_OPTIONS" \
		-kernel "$OP_CACHE/guest-$GUEST/vmlinuz" -initrd initrd </dev/null >console || true
	sed -i 's/\r//g' console
	grep -q ^END-OF-RESULTS console || fail "the guest died: $(tail -n 40 console)"
	mkdir unpacked
	sed '1,/^RESULTS/d; /^END-OF-RESULTS/,$d' console | base64 -d |
		tar -xz --no-same-owner -C unpacked
	mv unpacked results
}

choose_guest() {
	GUEST=$1 TRIPLET=${GUEST_TRIPLETS[$1]} GUEST_ROOT=$RUNS/$1/root
	[ "${OP_GUESTS:-}" != no ] || skip "OP_GUESTS=no"
	need_command "${MACHINES[$1]%% *}" cpio opreport
	need_compiler "$TRIPLET"
	[ -e "$OP_CACHE/guest-$1" ] || skip "no $1 kernel: run scripts/fetch-targets"
}

# The first test to come boots all guests, side by side.
boot_all() {
	local guest boots=()
	mkdir "$SCRATCH/booted" 2>/dev/null || return 0
	rm -rf "$RUNS"
	for guest in "${GUESTS[@]}"; do
		mkdir -p "$RUNS/$guest"
		(choose_guest "$guest" && boot) >"$RUNS/$guest/log" 2>&1 &
		boots+=($!)
	done
	wait "${boots[@]}" || true
}

# enter_case GUEST CASE
enter_case() {
	choose_guest "$1"
	boot_all
	[ -e "$RUNS/$1/results" ] || fail "$(cat "$RUNS/$1/log")"
	cp -r "$RUNS/$1/results/$2/." .
	[ "$(cat status)" = 0 ] || fail "in the guest: $(tail -n 30 log)"
}

# only_on GUEST REASON: for a check that the other guest cannot pass.
only_on() {
	[ "$GUEST" = "$1" ] || skip "$2"
}

# guest_report ARGUMENT...: opreport on the guest's files, into ./stdout.
guest_report() {
	expect_clean opreport --root="$GUEST_ROOT" "$@"
}

define_tests() {
	local check guest
	CASE_NAMES+=("$1")
	# shellcheck source=/dev/null
	. "$HERE/checks/$1.sh"
	while read -r check; do
		for guest in "${GUESTS[@]}"; do
			eval "test_${guest}_$check() { enter_case $guest $1; check_$check; }"
		done
	done < <(sed -En 's/^check_(\w+)\(\).*/\1/p' "$HERE/checks/$1.sh")
}

for script in "$HERE"/cases/*.sh; do
	script=$(basename "$script" .sh)
	[[ ! $script =~ ${CASES:-.} ]] || define_tests "$script"
done
run_tests
