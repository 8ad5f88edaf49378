# shellcheck shell=bash
# Files that change, or that are not where their paths say.
# shellcheck source=lib.sh
. "$OP_SOURCE/tests/pitfalls/lib.sh"

case_03_binary_replaced_while_recording() {
	compile program hot.c
	compile other hot.c -DHOT=decoy
	record sh -c './program && mv other program'
	report
	expect_share 80 '^program;hot$'
	expect_no_samples decoy
}

run_cases
