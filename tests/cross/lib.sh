# shellcheck shell=bash
# For scenarios that build for other machines. TRIPLET is one of $TRIPLETS.
# shellcheck source=tests/scenario/recording.sh
. "$OP_SOURCE/tests/scenario/recording.sh"
# shellcheck source=tests/cross/targets.sh
. "$OP_SOURCE/tests/cross/targets.sh"

TRIPLETS=("${!DEBIAN_ARCHITECTURES[@]}" x86_64-linux-gnu x86_64-linux-musl)
for triplet in "${TRIPLETS[@]}"; do
	PATH=$OP_CACHE/$triplet/bin:$PATH
done
# Several build trees of one source tree may share these.
CROSS_BUILDS=${OP_CROSS_BUILDS:-$OP_BUILD/tests/cross/builds}

# need_compiler TRIPLET: skip unless TRIPLET-gcc works.
need_compiler() {
	command -v "$1-gcc" >/dev/null ||
		skip "no $1-gcc: run scripts/fetch-targets"
	case $1 in
	*-musl)
		need_command musl-gcc
		[ -e "$OP_CACHE/$1" ] || skip "no headers: run scripts/fetch-targets"
		;;
	*) need_command "$1-ld" ;;
	esac
}

# cross_build TRIPLET [MAKE-TARGET...]: bring the static, collector-only build
# in $CROSS_BUILDS/TRIPLET up to date. A warning fails the test.
cross_build() {
	need_compiler "$1"
	mkdir -p "$CROSS_BUILDS/$1"
	(
		cd "$CROSS_BUILDS/$1" || exit
		flock 9
		unset MAKEFLAGS MAKELEVEL CC CFLAGS CPPFLAGS LDFLAGS LIBS
		# -g would only take time. With musl, the default flags are on trial.
		local flags=(CFLAGS=-O2)
		[[ $1 != *-musl ]] || flags=()
		[ -e Makefile ] || "$OP_SOURCE/configure" --quiet --host="$1" \
			--enable-collector-only --enable-werror "${flags[@]}" \
			LDFLAGS="-static -Wl,--fatal-warnings" || exit
		make -s -j "$(nproc)" "${@:2}"
	) 9>"$CROSS_BUILDS/$1.lock" >"$SCRATCH/$1.log" 2>&1 ||
		fail "cannot build for $1: $(tail -n 30 "$SCRATCH/$1.log")"
}

# cross_run TRIPLET PROGRAM [ARGUMENT...]: under qemu-user, which has no
# perf_events. A relative PROGRAM is in that build, as in daemon/oprofiled.
cross_run() {
	local machine=${1%%-*} program=$2
	machine=${machine/powerpc/ppc}
	machine=${machine/i686/i386}
	[[ $program = /* ]] || program=$CROSS_BUILDS/$1/$program
	need_command "qemu-$machine"
	"qemu-$machine" "$program" "${@:3}"
}
