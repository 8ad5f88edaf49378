# shellcheck shell=bash
PROGRAMS+=("spin spin")

# recorded DIRECTORY RUN: it succeeded; leave its symbols in ./stdout.
recorded() {
	local data=oprofile_data
	[ "$2" != system ] || data=system
	expect_equal "$(cat "$1/$2.status")" 0
	expect_status 0 opreport --root="$GUEST_ROOT" --session-dir="$1/$data" -l
	expect_match '^[0-9]{2,} .* spin$' stdout
}

# refused DIRECTORY RUN LEVEL: with the level that would allow it.
refused() {
	expect_true "$(cat "$1/$2.status") != 0"
	expect_match "paranoid is ${1#level}\\. .*sysctl kernel.perf_event_paranoid=$3" \
		"$1/$2.err"
}

expect_kernel_names() {
	expect_match 'kallsyms .*clear_user' stdout
}

check_level_3_gives_the_remedy() {
	refused level3 own 2
	refused level3 system 0
}

check_level_2_records_user_code() {
	recorded level2 own
	expect_no_match 'kallsyms|vmlinux' stdout
	refused level2 system 0
}

check_level_1_records_the_kernel_too() {
	recorded level1 own
	expect_kernel_names
	refused level1 system 0
}

check_lower_levels_record_the_system() {
	local level run
	for level in 0 -1; do
		for run in own system; do
			recorded "level$level" $run
			expect_kernel_names
		done
	done
}

check_hidden_addresses_stay_hidden() {
	local run
	for run in hidden/own hidden/system ./root; do
		expect_match 'no names.*kptr_restrict' $run.err
		recorded "${run%/*}" "${run#*/}"
		expect_match ' no-vmlinux ' stdout
		expect_no_match 'kallsyms' stdout
	done
}
