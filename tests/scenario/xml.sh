#!/bin/bash
# opreport -X: valid whatever it is given, and equal to OProfile's and the text.
# shellcheck source=recording.sh
. "$OP_SOURCE/tests/scenario/recording.sh"

THEIR_SCHEMA=schemas/opreport.xsd

facts() {
	python3 "$OP_SOURCE/tests/scenario/xml_facts.py" "$@"
}

validate() {
	xmllint --noout --schema "$1" report.xml 2>lint || fail "$(head lint)"
}

# xml OPREPORT-ARGUMENT...: leaves a valid report.xml, and its facts in ./said.
xml() {
	need_command xmllint python3
	expect_clean opreport -X -o report.xml "$@"
	validate "$OP_SOURCE/doc/opreport.xsd"
	[ ! -e "$SHARED/$THEIR_SCHEMA" ] || validate "$SHARED/$THEIR_SCHEMA"
	facts report.xml >said
}

# expect_facts REGEX <FACTS: those of the last report that start so, in order.
expect_facts() {
	diff -u - <(grep -aE "^($1) " said) || fail "the facts differ"
}

xpath() {
	xmllint --xpath "string($1)" report.xml
}

compare_with_oprofile() {
	local file command expected=fixtures/oprofile/expected/$1 compared=0
	need_shared "$THEIR_SCHEMA"
	need_shared "$expected"
	tar xzf "$SHARED/fixtures/oprofile/$1.tar.gz"
	while IFS=$'\t' read -r file _ command; do
		[[ $file == *.xml ]] || continue
		# shellcheck disable=SC2086 # a command line
		xml ${command#opreport}
		local how=()
		# OProfile wraps merged threads in a process with no valid ID.
		[[ $file != *.merge-@(tgid|all).xml ]] || how=(--modules)
		diff -u <(facts "${how[@]}" "$SHARED/$expected/$file" | sort) \
			<(facts "${how[@]}" report.xml | sort) || fail "$command"
		compared=$((compared + 1))
	done <"$SHARED/$expected/COMMANDS.tsv"
	expect_equal $compared "$2"
}

test_flat_data_as_in_oprofile() {
	compare_with_oprofile flat 4
}

test_call_graph_as_in_oprofile() {
	compare_with_oprofile callgraph 5
}

test_threads_and_cpus_as_in_oprofile() {
	compare_with_oprofile separated 16
}

everything_at_once() {
	session current stacks <<-EOF
		cycles 10 0 6 60 /p /p:main /p:work
		cycles 11 1 3 90 /p /p:start /p:work /c:copy
		faults 11 0 2 2 /p /p:start /p:work kallsyms:fault
		cycles 10 1 1 10 /q /q:main /c:copy
		faults 20 1 4 4 /q /q:main
	EOF
}

test_events_threads_and_cpus_at_once() {
	everything_at_once
	xml
	expect_facts 'eventsetup|process|thread|symbol' <<-EOF
		eventsetup cycles 0 16 0
		eventsetup faults 1 1 0
		process 10 /p cycles,cpu0=6 cycles,cpu1=3 faults,cpu0=2
		thread 10 cycles,cpu0=6
		symbol 10 /p work cycles,cpu0=6
		thread 11 cycles,cpu1=3 faults,cpu0=2
		symbol 11 /c copy cycles,cpu1=3
		symbol 11 kallsyms fault faults,cpu0=2
		process 20 /q faults,cpu1=4
		thread 20 faults,cpu1=4
		symbol 20 /q main faults,cpu1=4
		process 10 /q cycles,cpu1=1
		thread 10 cycles,cpu1=1
		symbol 10 /c copy cycles,cpu1=1
	EOF
	xml --merge=tid,cpu tgid:20
	expect_facts thread <<<'thread -1 4'
	xml --merge=tgid,cpu event:cycles
	expect_facts 'code|symbol' <<-EOF
		code /p 6
		symbol /p work 6
		code /p /c 3
		symbol /p /c copy 3
		code /q /c 1
		symbol /q /c copy 1
	EOF
}

test_calls_are_kept_apart_by_thread() {
	everything_at_once
	xml -c --merge=cpu event:cycles -i work
	expect_facts 'thread|caller|callee|self' <<-EOF
		thread 10 6
		caller 10 /p work /p main 6
		self 10 /p work /p work 6
		thread 11 0
		caller 11 /p work /p start 3
		callee 11 /p work /c copy 3
		self 11 /p work /p work
	EOF
}

test_every_combination_is_valid() {
	local merge shape
	everything_at_once
	for merge in tid tgid,cpu lib all; do
		for shape in -x '-cdg -istart' '-cd -t99.9'; do
			# shellcheck disable=SC2086 # options
			xml --merge=$merge $shape
		done
	done
	xml -dc -i nothing
	expect_facts 'code|symbol|data' <<<'data (no symbols) 00000000'
}

test_any_bytes_in_names() {
	need_command python3
	python3 - <<-'EOF' | session current stacks
		import random, sys
		random.seed(1)
		pieces = [bytes([b]) for b in range(1, 256) if b not in b" \n:+"]
		pieces += [b"\xef\xbf\xbe", b"\xed\xa0\x80", b"\xc0\x80", b"\xe0\x80\xbc",
		           b"\xf4\x90\x80\x80", b"\xf0\x9f\x94\xa5", b"\xc3\xa9", b"]]>"] * 9
		def word():
		    return b"".join(random.choices(pieces, k=random.randint(1, 6)))
		for _ in range(2000):
		    sys.stdout.buffer.write(b"cycles - - 1 1 /%s /%s:%s /%s:%s.\n"
		                            % tuple(word() for _ in range(5)))
	EOF
	xml -cd -e $'\x01\xff<'
	expect_equal "$(xpath 'sum(//detaildata/count)')" 2000
	printf 'cycles - - 1 1 /<&\x01 /<&\x01:a"\t\r\xc3\xa9\xef\xbf\xbe\xc0\x80\x80\xe2\x82z\n' |
		session known
	xml session:known
	expect_equal "$(xpath //binary/@name)" '/<&\x01'
	expect_equal "$(xpath //symboldata/@name)" \
		$'a"\t\r\xc3\xa9''\xEF\xBF\xBE\xC0\x80\x80\xE2\x82z'
}

test_thousands_of_threads() {
	seq 2000 | awk '{ print "cycles", $1, $1 % 4, $1, $1, "/p /p:main /p:f" $1 % 50 }' |
		session current stacks
	xml -cd
	expect_equal "$(grep -c '^thread ' said)" 2000
	expect_equal "$(awk -F= '/^detail / { sum += $2 } END { print sum }' said)" 2001000
}

test_oprofile_timer_anonymous_code_and_kernel() {
	local app="{root}/gone" anon='{anon:anon}/7.0x7f0000001000.0x7f0000003000'
	need_command python3
	python3 "$OP_SOURCE/tests/scenario/oprofile_files.py" write x86_64-13 \
		oprofile_data/samples/current <<-EOF
			$app/{dep}/$anon/TIMER.0.0.all.all.all cpu_type=4 anon_start=0x7f0000001000 0x10:9
			$app/{dep}/{kern}/no-vmlinux/TIMER.0.0.all.all.all cpu_type=4 is_kernel=1 0xffffffff81000010:5
		EOF
	xml -dg
	expect_facts 'timersetup|detail' <<-EOF
		timersetup 0
		detail /gone anon (tgid:7 range:0x7f0000001000-0x7f0000003000) (no symbols) 00007f0000001010 9
		detail /gone no-vmlinux (no symbols) ffffffff81000010 5
	EOF
}

test_recording_has_what_eclipse_reads() {
	need_sampling
	need_command cc objcopy addr2line
	cc -O1 -g "$WORKLOADS/truth.c" -o truth
	operf -g --frequency=4000 ./truth 0.3 >/dev/null
	xml -d
	xml -dg "event:$(xpath //eventsetup/@eventname)"
	expect_equal "$(xpath '/profile/binary[1]/@name')" "$PWD/truth"
	expect_true "$(xpath //eventsetup/@setupcount) > 0"
	expect_equal "$(xpath 'sum(//binary/count | //module/count)')" \
		"$(xpath 'sum(//detaildata/count)')"
	expect_equal "$(xpath '/profile/binary[1]/symbol[1]/count')" \
		"$(opreport -n -i hot_half | awk '{ print $1 }')"

	local start code skip
	read -r _ _ start _ < <(grep '^data hot_half ' said)
	expect_match "^data hot_half $start $(addr2line -e truth "$start" |
		sed 's/ .*//; s/:/ /')\$" said
	read -r _ _ code < <(grep '^bytes hot_half ' said)
	objcopy -O binary -j .text truth text
	skip=$((0x$start - 0x$(objdump -h truth | awk '$2 == ".text" { print $4 }')))
	expect_equal "${code,,}" "$(od -An -v -tx1 -j $skip \
		-N "0x$(nm -S truth | awk '$4 == "hot_half" { print $2 }')" text | tr -d ' \n')"

	strip truth
	xml -cdg
	expect_match "^symbol $PWD/truth truth@0x$(printf %x "0x$start") [0-9]" said
}

test_what_xml_cannot_express_is_refused() {
	everything_at_once
	expect_error 'xml does not go with --accumulated' opreport -Xa
	expect_error 'xml does not go with --global-percent' opreport -X%
	expect_error 'xml does not go with a differential' opreport --xml '{' cpu:0 '}' '{' '}'
	expect_error 'one of text,xml' opreport --format=yaml
	expect_error 'cannot write /dev/full' opreport --format=XML -o /dev/full
	expect_equal "$(wc -l <stderr)" 1
}

run_tests
