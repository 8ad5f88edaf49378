# shellcheck shell=bash
# Each algorithm has a program of its own, so that samples show whose they are.
PROGRAMS+=("hash_md4 kernel_hash -Wl,--build-id=0x0400000000000004"
	"hash_rmd160 kernel_hash -Wl,--build-id=0x0160000000000160")

# samples PATTERN: of the rows of ./stdout that match.
samples() {
	awk -v pattern="$1" '$0 ~ pattern { sum += $1 } END { print sum + 0 }' stdout
}

check_modules_have_their_names() {
	guest_report --symbols
	expect_true "$(samples ' md4 +hash_md4 +md4_transform') > 2000"
	expect_true "$(samples ' rmd160 +hash_rmd160 +rmd160_transform') > 1000"
	expect_no_match ' (md4|rmd160) .*no symbols' stdout
	expect_true "$(samples 'no mapping.* hash_') < 200"
}

check_a_module_does_not_get_the_samples_of_the_one_before() {
	[ "$(awk '{ print $6 }' places | uniq | wc -l)" -lt 3 ] ||
		skip "the kernel gave each module another address"
	guest_report --symbols
	expect_no_match ' md4 +hash_rmd160| rmd160 +hash_md4' stdout
}

check_a_modules_file_gives_its_instructions() {
	expect_clean opannotate --assembly --image-path="$GUEST_ROOT" \
		--include-symbols=rmd160_transform
	expect_match '^ +[0-9]+ +[0-9.]+ *: +[0-9a-f]+:.*(ror|eor)' stdout
}
