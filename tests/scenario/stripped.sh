#!/bin/bash
# Binaries without symbols: what is made of them, and where the rest comes from.
# shellcheck source=resolving.sh
. "$OP_SOURCE/tests/scenario/resolving.sh"

test_functions_are_the_ranges_of_unwind_entries() {
	make_program full -fasynchronous-unwind-tables
	strip full -o app
	start=$(address_of full hot)
	for step in 0 5; do
		address_of full hot $step
	done | resolve app "$PWD/app" | cut -f 1 | xargs >stdout
	expect_equal "$(cat stdout)" "app@0x$start app@0x$start"
	make_program full -g0 -fno-asynchronous-unwind-tables -fno-unwind-tables
	strip full -o app
	expect_hot - 0 app "$PWD/app"
}

test_addresses_of_two_builds_are_not_compared() {
	need_sampling
	need_command cc
	for name in one two; do
		mkdir $name
		cc -O1 -s -Wl,--build-id=uuid "$WORKLOADS/spin.c" -o $name/spin
		operf --session-dir=$name $name/spin 100
		oparchive --session-dir=$name -o $name.archive
	done
	expect_clean opreport -t 20 '{' archive:one.archive '}' '{' archive:one.archive '}'
	expect_no_match '(\+\+\+|---) .*spin@0x' stdout
	expect_clean opreport '{' archive:one.archive '}' '{' archive:two.archive '}'
	expect_match '\+\+\+ .*spin@0x' stdout
}

# expect_go_frames GO-BUILD-ARGUMENT...: once stripped, it has the names and
# lines that Go's own tool gives for the whole file.
expect_go_frames() {
	go build -o full "$@"
	strip full -o app
	go tool nm -size full | awk '$3 ~ /^[Tt]$/ && $2 > 32 && $4 ~ /^(main|os|runtime)\./ {
		print $1 }' | while read -r start; do
		printf '%x\n' $((0x$start)) $((0x$start + 16))
	done | sort -u >addresses
	resolve -l app "$PWD/app" <addresses >ours
	go tool addr2line full <addresses | paste - - >theirs
	# It makes up a line for padding.
	paste -d '|' ours theirs | awk -F '|' '$1 != $2 && $1 !~ /^-/' | head >differences
	expect_empty differences
	expect_true "$(grep -c '^-' ours) * 50 < $(wc -l <ours)"
	expect_match '^main\.hot	.*hot\.go:[0-9]+$' ours
}

test_go_agrees_with_its_own_tool() {
	need_command go strip
	expect_go_frames "$OP_SOURCE/tests/pitfalls/programs/hot.go"
}

# A C linker puts other code first, and may leave the table without a section.
test_go_with_other_layouts() {
	need_command go gcc ld.lld
	for flags in '' -linkmode=external '-linkmode=external -extldflags=-fuse-ld=lld'; do
		go build -buildmode=pie -ldflags="$flags" -o full \
			"$OP_SOURCE/tests/pitfalls/programs/hot.go"
		strip full -o app
		address_of full main.hot | resolve -l app "$PWD/app" >stdout
		expect_match '^main\.hot	.*hot\.go:[78]$' stdout
	done
}

is_served() {
	rm -rf cache
	debuginfod-find debuginfo "$1" >/dev/null 2>&1
}

serve_and_ask() {
	ip link set lo up
	background debuginfod -F -p 8002 -d :memory: served >server.log 2>&1
	export DEBUGINFOD_URLS=http://127.0.0.1:8002 DEBUGINFOD_CACHE_PATH=$PWD/cache
	wait_until is_served app
	wait_until is_served common.id
	rm -rf cache

	DEBUGINFOD_URLS='' expect_hot @ 0 app "$PWD/app"
	expect_hot @ 0 -a archive app /app
	expect_hot hot 3 whole "$PWD/whole"
	[ ! -e cache ] || fail "the server was asked needlessly"

	expect_hot hot 3 app "$PWD/app"
	expect_empty stderr
	expect_hot hot 3 -i app "$PWD/gone"
	expect_empty stderr
	expect_hot @ 0 unknown "$PWD/unknown"
	expect_empty stderr

	# A file is checked, whoever gave it.
	for file in cache/*/debuginfo; do
		cp -f whole "$file"
	done
	expect_hot @ 0 app "$PWD/app"

	rm -rf cache
	DEBUGINFOD_URLS=http://127.0.0.1:8003 expect_hot @ 0 app "$PWD/app"
	expect_match 'cannot ask the servers.*refused' stderr
}

# The server listens on every interface, so it gets a network of its own.
test_debuginfod() {
	if [ -n "${HAS_OWN_NETWORK-}" ]; then
		need_command debuginfod debuginfod-find dwz ip
		grep -q 'define HAVE_ELFUTILS_DEBUGINFOD_H' "$OP_BUILD/config.h" ||
			skip "built without libdebuginfod"
		mkdir served archive
		make_program full
		SEED=5 make_program whole
		SEED=7 make_program unknown -s
		objcopy --only-keep-debug full served/app.debug
		objcopy --only-keep-debug full twin.debug
		dwz -m served/common -M /nowhere/common served/app.debug twin.debug
		cp served/common common.id
		strip full -o app
		cp app served
		cp app archive
		serve_and_ask
		return
	fi
	unshare -rn true || skip "no network namespaces"
	HAS_OWN_NETWORK=1 ONLY=debuginfod unshare -rn bash "$SCRIPT" >inner
	! grep -q SKIP inner || skip "$(sed -n 's/.*SKIP //p' inner)"
	expect_match '^ok 1' inner
}

test_stats_say_which_images_lack_symbols() {
	make_program full
	strip full -o app
	mkfifo pipe
	hot=+0x$(address_of full hot)
	session current <<-END
		cycles - - 40 40 $PWD/full $PWD/full:$hot
		cycles - - 25 25 $PWD/app $PWD/app:$hot
		cycles - - 15 15 $PWD/app $PWD/gone:$hot
		cycles - - 10 10 $PWD/app kallsyms:+0x10
		cycles - - 6 6 $PWD/app $PWD/pipe:$hot
		cycles - - 4 4 $PWD/full $PWD/full:+0x10
	END
	expect_status 0 opreport --stats
	sed -n "/^Without/,\$ { s,$PWD/,,; s/  */ /g; s/^\\( [a-z ]*\\):.*/\\1/; p }" stdout >rows
	diff -u - rows <<-END
		Without symbols: 60 of 100 selected samples
		samples % reason image
		25 25.0000 stripped app
		15 15.0000 missing gone
		10 10.0000 hidden kernel kallsyms
		6 6.0000 unreadable pipe
		4 4.0000 no symbol full
		 missing
		 unreadable
		 stripped
		 hidden kernel
		 no symbol
	END
	expect_clean opreport --stats "image:$PWD/app" "lib-image:$PWD/app"
	expect_match '^25 +100.000 +stripped ' stdout
	expect_match '^  stripped: install its debug package' stdout
	expect_match '^100 +100.000 +total$' stdout
}

test_stats_of_a_rebuilt_program_and_of_code_with_no_map() {
	need_sampling
	need_command node
	build spin
	operf sh -c './spin 100; node -e "for (let i = 0; i < 2e8; i++);"'
	cc -O2 -o spin "$WORKLOADS/spin.c"
	expect_status 0 opreport --stats
	expect_match ' another build +/.*/spin$' stdout
	expect_match ' no JIT map +anon \(tgid:' stdout
}

test_stats_of_a_session_without_samples() {
	session current </dev/null
	expect_clean opreport --stats
	expect_match '^Without symbols: 0 of 0' stdout
}

SCRIPT=$(realpath "$0")
run_tests
