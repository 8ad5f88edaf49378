# shellcheck shell=bash
PROGRAMS+=("truth truth -fomit-frame-pointer -funwind-tables"
	"truth_armhf truth -marm -funwind-tables" "truth_plain truth")

# expect_truth DIRECTORY PROGRAM: the shares that it measured, and its callers.
expect_truth() {
	local leaf share callers all
	cd "$1" || exit
	expect_status 0 opreport --root="$GUEST_ROOT" --format=folded "image:*/$2"
	grep -v '_\[k\]' stdout >folded
	all=$(stacks .)
	expect_true "$all > 400"
	while IFS=$'\t' read -r leaf share callers; do
		callers=${callers/descend x41/(descend;)\{40\}descend}
		callers=${callers/(libc)/.*sort.*}
		expect_true "($(stacks ";$leaf$") * 100 / $all - $share) ^ 2 < 9"
		expect_equal "$(stacks "^$2;_start;.*;$callers;$leaf$")" "$(stacks ";$leaf$")"
	done <expected
	expect_equal "$(wc -l <expected)" 4
	# The report weighs samples by their periods, where the stacks count them.
	expect_status 0 opreport --root="$GUEST_ROOT" --symbols \
		--include-symbols=hot_half,warm_third,deep_leaf,sort_leaf "image:*/$2"
	awk 'NR == FNR { want[$1] = $2; next } $NF in want { got[$NF] = $2; sum += $2 }
		END { for (leaf in want) if ((got[leaf] * 100 / sum - want[leaf]) ^ 2 >= 9) exit 1 }' \
		expected stdout || fail "$(cat expected stdout)"
}

stacks() {
	grep -E "${1/%$/ [0-9]+$}" folded | awk '{ sum += $NF } END { print sum + 0 }'
}

check_the_default_event_gives_shares_and_callers() {
	expect_truth default truth
	case $GUEST in
	arm64) expect_match '^Counted cycles ' stdout ;;
	armhf) expect_match '^Counted cpu-clock ' stdout ;;
	esac
}

check_other_recordings_give_shares_and_callers() {
	if [ "$GUEST" = armhf ]; then
		expect_truth plain truth_plain # it has no unwind tables
		return
	fi
	(expect_truth instructions truth && expect_match '^Counted instructions ' stdout)
	expect_truth narrow truth_armhf
}

check_annotation_shows_the_instructions() {
	expect_status 0 opannotate --session-dir=default/oprofile_data \
		--root="$GUEST_ROOT" --assembly --include-symbols=hot_half
	expect_match '<hot_half>' stdout
	expect_match '^ +[0-9]{3,} +[0-9.]+ *: +[0-9a-f]+:\s+(madd|mla|mul|subs|b\.?ne)' stdout
}

# The rings count whole, as the kernel holds their pages from the start.
check_the_daemon_runs_in_8_mb() {
	local kb
	kb=$(awk '/^[0-9a-f]+-/ { field = /perf_event/ ? "Size:" : "Rss:" }
		$1 == field { sum += $2 } END { print sum }' default/smaps)
	expect_match perf_event default/smaps
	echo "$kb" >"$RUNS/$GUEST/daemon-kb"
	expect_true "$kb * 1024 < 8000000"
}
