# shellcheck shell=bash
# Shared by the scenarios of the recording commands.
# shellcheck source=tests/scenario/lib.sh
. "$OP_SOURCE/tests/scenario/lib.sh"

NOBODY=65534

# build WORKLOAD [COPY...]: put it here, under its own name or the others.
build() {
	local name=$1 copy
	need_command cc
	[ -e "$SCRATCH/$name.bin" ] ||
		cc -O1 -o "$SCRATCH/$name.bin" "$WORKLOADS/$name.c"
	[ $# = 1 ] || shift
	for copy; do
		cp "$SCRATCH/$name.bin" "$copy"
	done
}

# samples_of PROGRAM [OPREPORT-ARGUMENT...]: its count in ./oprofile_data.
# A system-wide recording also has the namesakes in other scenarios.
samples_of() {
	{ opreport -f --session-dir=oprofile_data "${@:2}" || true; } |
		awk -v name="$1" -v ours="${SCRATCH##*/}" '
			/opscope-test-/ && !index($0, ours) { next }
			/^ *[0-9]/ && part[split($NF, part, "/")] == name { sum += $1 }
			END { print sum + 0 }'
}

# The default rate gives about 100 samples for `spin 100`.
is_sampled() {
	need_command opreport
	[ "$(samples_of "$@")" -ge 30 ]
}

expect_sampled() {
	is_sampled "$@" || fail "too few samples: $(samples_of "$@") of $*"
}

expect_not_sampled() {
	need_command opreport
	expect_equal "$(samples_of "$@")" 0
}

build_truth() {
	need_command cc
	cc -O2 -g -fomit-frame-pointer "$WORKLOADS/truth.c" -o truth
}

# Each function of ./truth is within 1.5 points of its share in ./expected.
expect_true_shares() {
	local name share
	expect_clean opreport -ln "lib-image:$PWD/truth"
	expect_equal "$(wc -l <expected)" 4
	while read -r name share _; do
		expect_true "($(awk -v name="$name" '$NF == name { print $2 }' stdout) - $share) ^ 2 < 1.5 ^ 2"
	done <expected
}

# Copy the commands to where another user can run them, for as_nobody.
prepare_nobody() {
	need_root
	need_command setpriv
	mkdir bin
	cp "$(command -v operf)" "$(command -v opcontrol)" \
		"$(command -v oprofiled)" bin
	chmod -R a+rX .
}

as_nobody() {
	PATH=$PWD/bin:$PATH setpriv --reuid=$NOBODY --regid=$NOBODY \
		--clear-groups "$@"
}

need_paranoid_level() {
	[ "$(cat /proc/sys/kernel/perf_event_paranoid)" = "$1" ] ||
		skip "perf_event_paranoid is not $1"
}

# A zombie has ended too: not every init reaps at once.
has_ended() {
	! grep -qs '^State:.[^Z]' "/proc/$1/status"
}

list() {
	(cd "$1" && shopt -s dotglob nullglob && echo *)
}

# session NAME [stacks] <LINES: known counts; see make_session.c.
session() {
	mkdir -p oprofile_data/samples
	"$OP_BUILD/tests/scenario/make_session" "oprofile_data/samples/$1" "${@:2}"
}

# expect_rows OPREPORT-ARGUMENT... <ROWS: its output, but for the CPU and event
# lines and the widths of blanks.
expect_rows() {
	expect_clean opreport "$@"
	grep -Ev '^(CPU:|Counted) ' stdout | sed -E 's/([^ ]) +/\1 /g; s/^---+$/--/' >rows
	diff -u - rows || fail "opreport $*"
}
