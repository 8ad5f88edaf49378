# shellcheck shell=bash
PROGRAMS+=("came spin" "returned spin")

check_cpus_that_come_online_are_sampled() {
	only_on arm64 "one CPU"
	local event program
	for event in cycles cpu-clock; do
		for program in came returned; do
			expect_sampled $program --root="$GUEST_ROOT" event:$event cpu:1
		done
	done
	expect_sampled came --root="$GUEST_ROOT" --session-dir=command cpu:1
}
