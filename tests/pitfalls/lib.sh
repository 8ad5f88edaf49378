# shellcheck shell=bash
# Known ways for a profiler to give wrong names or none. A case is a function
# named case_NN_short_name, which runs like any scenario test: it builds a
# program, calls `record` and `report`, and checks ./result. A script of cases
# ends with `run_cases`.
#
# $TOOL, opscope or perf, picks who does the work. Each is asked in the way
# that its own users would ask, and a case expects the same of both.
# shellcheck source=tests/scenario/recording.sh
. "$OP_SOURCE/tests/scenario/recording.sh"

TOOL=${TOOL:-opscope}
PROGRAMS=$OP_SOURCE/tests/pitfalls/programs
PERIOD=250000 # 4,000 samples a second
LEAST_SAMPLES=40

# compile OUTPUT SOURCE [FLAG...]: SOURCE is here or in programs/.
compile() {
	local source=$2
	need_command cc
	[ -e "$source" ] || source=$PROGRAMS/$source
	cc -O1 -D_GNU_SOURCE -pthread -I"$PROGRAMS" "$source" -o "$1" "${@:3}"
}

# recorder [-g] [OPTION...]: set $RECORDER to the tool's command line. -g asks
# for whole stacks of code that has no frame pointers.
recorder() {
	need_sampling
	if [ "$TOOL" = opscope ]; then
		RECORDER=(operf -e "cpu-clock:$PERIOD")
	else
		need_command perf
		RECORDER=(perf record -e cpu-clock -c "$PERIOD")
		[ "${1-}" != -g ] || set -- --call-graph=dwarf "${@:2}"
	fi
	RECORDER+=("$@")
}

# record [-g] COMMAND..., or record [-g] -p PID: until the program ends.
record() {
	recorder "$@"
	expect_status 0 timeout 60 "${RECORDER[@]}"
}

# The program of a case creates ./ready, and then waits for ./go.
start_waiting() {
	background "$@"
	WAITING=$!
	wait_until test -e ready
}

# Record that program from now on, until `finish`.
attach() {
	local tries
	recorder -p "$WAITING"
	background "${RECORDER[@]}"
	RECORDING=$!
	# Both tools sleep in poll() once they have started.
	for ((tries = 0; tries < 250; tries++)); do
		! grep -qs poll "/proc/$RECORDING/wchan" || break
		sleep 0.02
	done
}

finish() {
	touch go
	wait "$WAITING"
	wait_until has_ended "$RECORDING"
	wait "$RECORDING"
}

need_namespaces() {
	need_root
	unshare -pmf true || skip "namespaces are not allowed"
}

# programs/jit.c, which notes its PIDs, so that its maps can be removed.
compile_jit() {
	[[ $(uname -m) =~ x86_64|aarch64 ]] || skip "no code for $(uname -m)"
	compile jit jit.c "$@"
	at_exit remove_maps
}

remove_maps() {
	sed 's|.*|/tmp/perf-&.map|' pids | xargs rm -f
}

opscope_report() {
	opreport --format=folded
}

# An empty line ends a stack, whose frames come innermost first.
perf_report() {
	perf script -F comm,ip,sym,dso | awk '
		function add(frame, image) {
			sub(/^[ \t]*[0-9a-f]+ /, "", frame)
			image = frame
			sub(/ \([^(]*( \(deleted\))?\)$/, "", frame)
			sub(/\)$/, "", image)
			sub(/.*[\/(]/, "", image)
			if (frame == "[unknown]")
				frame = "[" image "]"
			gsub(/;/, ":", frame)
			stack = ";" frame (image ~ /kallsyms/ ? "_[k]" : "") stack
		}
		function finish() {
			gsub(/^ +| +$/, "", app)
			if (stack != "")
				counts[app stack]++
			stack = ""
		}
		/^\t/ { add($0); next }
		{ finish() }
		/^.* +[0-9a-f]+ .*\)$/ {
			app = substr($0, 1, 16)
			add(substr($0, 17))
			next
		}
		{ app = $0 }
		END { finish(); for (line in counts) print line, counts[line] }'
}

# Leave "app;outermost;...;leaf COUNT" lines in ./result, and warnings in
# ./stderr. A frame with no name is "[image]", and a kernel frame ends in
# "_[k]". Without -g there is only the leaf.
report() {
	"${TOOL}_report" >result 2>stderr || fail "no report: $(cat stderr)"
}

# reports REGEX: whether a running recording has such a line by now.
reports() {
	"${TOOL}_report" >result 2>stderr && grep -Eq "$1" result
}

# samples REGEX: how many in ./result match this Perl expression.
samples() {
	PATTERN=$1 perl -ne '($stack, $count) = /(.*) (\d+)$/;
		$sum += $count if $stack =~ /$ENV{PATTERN}/;
		END { print $sum + 0 }' result
}

# expect_share PERCENT REGEX: at least so many of the samples taken in user
# code match.
expect_share() {
	local all right
	all=$(samples '^(?!.*_\[k\]$)')
	right=$(samples "^(?!.*_\\[k\\]\$).*?(?:$2)")
	if [ "$all" -lt $LEAST_SAMPLES ] || [ $((right * 100)) -lt $((all * $1)) ]; then
		fail "$right of $all samples are /$2/: $(cut -c -300 result | head -n 30)"
	fi
}

expect_no_samples() {
	[ "$(samples "$1")" = 0 ] ||
		fail "samples are /$1/: $(cut -c -300 result | head -n 30)"
}

run_cases() {
	TEST_PREFIX=case_ run_tests
}
