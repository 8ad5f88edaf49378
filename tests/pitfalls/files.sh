# shellcheck shell=bash
# Files that change, or that are not where their paths say.
# shellcheck source=lib.sh
. "$OP_SOURCE/tests/pitfalls/lib.sh"

# plugin OUTPUT FUNCTION
plugin() {
	compile "$1" plugin.c -shared -fPIC -DHOT="$2"
}

case_02_deleted_binary() {
	compile program lives.c
	start_waiting ./program when-told
	rm program
	attach
	finish
	report
	expect_share 80 '^program;hot$'
}

case_03_binary_replaced_while_recording() {
	compile program hot.c
	compile other hot.c -DHOT=decoy
	record sh -c './program && mv other program'
	report
	expect_share 80 '^program;hot$'
	expect_no_samples decoy
}

case_03_binary_replaced_after_recording() {
	compile program hot.c
	record ./program
	compile program hot.c -DHOT=decoy
	report
	expect_no_samples decoy
	# The old names, or else word of the mismatch.
	[ "$(samples ';hot$')" != 0 ] || expect_match 'program.*build' stderr
}

case_03_idle_library_upgraded() {
	compile program lives.c
	plugin library.so hot
	plugin new.so decoy
	start_waiting ./program idle-plugin "$PWD/library.so"
	attach
	mv new.so library.so
	finish
	report
	expect_share 80 '^program;hot$'
	expect_no_samples decoy
}

case_04_plugins_at_one_address() {
	compile program lives.c
	plugin a.so hot_a
	plugin b.so hot_b
	record ./program plugins "$PWD/a.so" "$PWD/b.so"
	report
	expect_share 30 ';hot_a$'
	expect_share 30 ';hot_b$'
}

case_05_library_unloaded_before_exit() {
	compile program lives.c
	plugin a.so hot_a
	record ./program plugins "$PWD/a.so"
	report
	expect_share 80 ';hot_a$'
}

# Puts ./program at inner/program in a new namespace, and runs "$@" there.
IN_CONTAINER=(unshare -m sh -c
	'mount -t tmpfs none inner && mv program inner && exec "$@"' sh)

prepare_container() {
	need_namespaces
	mkdir inner
	compile program lives.c
	compile inner/program lives.c -DHOT=decoy
}

case_06_mount_namespace() {
	prepare_container
	# A second process keeps the namespace until after the report.
	# shellcheck disable=SC2016
	start_waiting "${IN_CONTAINER[@]}" sh -c \
		'sleep 60 & echo $! >keeper; exec inner/program when-told'
	at_exit kill "$(cat keeper)"
	attach
	finish
	report
	expect_share 80 '^program;hot$'
	expect_no_samples decoy
}

case_07_container_gone_before_the_report() {
	prepare_container
	record "${IN_CONTAINER[@]}" inner/program forked
	report
	expect_share 80 '^program;hot$'
	expect_no_samples decoy
}

case_08_program_in_a_memfd() {
	compile launcher lives.c -DHOT=decoy
	compile program hot.c
	record ./launcher from-memfd ./program
	rm program
	report
	expect_share 80 ';hot$'
}

case_09_text_remapped() {
	compile program lives.c
	record ./program remapped
	report
	expect_share 80 '^program;(hot|\[anon.*|\[perf-\d+\.map\])$'
}

run_cases
