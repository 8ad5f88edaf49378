#!/bin/bash
# What the HTML report holds, and what it must not. tests/browser has the rest.
# shellcheck source=recording.sh
. "$OP_SOURCE/tests/scenario/recording.sh"

record_with_source() {
	need_sampling
	need_command cc
	mkdir src
	{
		echo '// far_away'
		yes '' | head -n 20
		echo 'int main(void) { for (volatile int near_by = 0; near_by < 50000000; near_by++); }'
	} >src/hot.c
	cc -g src/hot.c -o hot
	operf ./hot
}

test_only_the_lines_around_samples_are_sent() {
	record_with_source
	expect_clean opreport -o page.HTM ./hot
	expect_match near_by page.HTM
	expect_no_match far_away page.HTM
	expect_clean opreport -o page.html --no-code ./hot
	expect_no_match 'near_by|hot\.c|"assembly":' page.html
}

test_another_users_binary_gets_no_private_file() {
	need_root
	record_with_source
	chown $NOBODY hot
	chmod 755 . src
	chmod 644 src/hot.c
	expect_clean opreport --format=html ./hot
	expect_match near_by stdout
	chmod 700 src
	expect_clean opreport --format=html ./hot
	expect_no_match near_by stdout
	expect_match "is left out, as the binary's owner" stdout
}

test_what_is_not_selected_is_not_sent() {
	session current stacks <<-EOF
		cycles - - 6 600 /public /public:main /public:shown
		cycles - - 1 100 /public /public:main /public:excluded_one
		cycles - - 4 400 /secretive /secretive:main /secretive:work
	EOF
	expect_clean opreport --format=html -e 'excl*' /public
	expect_match '"shown"' stdout
	expect_no_match 'secretive|excluded_one' stdout
}

test_an_empty_selection_is_an_error_with_waits_too() {
	need_sampling
	operf --waits sleep 0.1
	expect_error 'no sample, thread or task matches' opreport --format=html /absent
}

test_a_full_disk_is_an_error() {
	session current <<<'cycles - - 6 600 /p /p:main'
	expect_error 'cannot write /dev/full' opreport --format=html -o /dev/full
}

run_tests
