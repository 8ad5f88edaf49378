#!/bin/bash
# pprof, callgrind and JSON in their real readers; the live view; progress.
# shellcheck source=recording.sh
. "$OP_SOURCE/tests/scenario/recording.sh"

known_stacks() {
	session current stacks <<-EOF
		cycles 10 0 6 600 /p /p:main /p:walk /p:walk /p:walk /lib/l:leaf
		cycles 11 1 2 200 /p /p:main /p:walk /p:walk
		cycles 10 0 1 100 /p /p:main /lib/l:leaf kallsyms:fault
		cycles 10 0 1 100 /p ... /p:walk /lib/l:leaf
		faults 10 0 3 3 /p /p:main
	EOF
}

# A real recording with lines and an inlined function.
record_inlined() {
	need_sampling
	need_command cc
	cat >hot.c <<-EOF
		static inline __attribute__((always_inline)) void inner(void)
		{
			for (volatile int i = 0; i < 150000000; i++);
		}
		__attribute__((noinline)) void outer(void) { inner(); }
		int main(void) { outer(); return 0; }
	EOF
	cc -O1 -g hot.c -o hot
	operf -g --frequency=4000 ./hot
	TOTAL=$(samples_of hot)
}

pprof() {
	need_command go
	go tool pprof "$@" >stdout 2>stderr || fail "pprof: $(cat stderr)"
}

callgrind() {
	need_command callgrind_annotate
	expect_clean callgrind_annotate --show-percs=no --threshold=100 "$@"
	sed -i 's/,\([0-9]\)/\1/g' stdout
}

expect_json_stacks() {
	need_command python3
	opreport -o p.json "$@"
	python3 "$OP_SOURCE/tests/scenario/json_stacks.py" p.json | sort >ours
	opreport --format=folded "$@" | sort | diff - ours
}

test_pprof_has_stacks_events_and_labels() {
	known_stacks
	expect_clean opreport -o p.pb.gz
	pprof -top -sample_index=samples p.pb.gz
	expect_match ' of 10 total' stdout
	expect_match '^ +7 +70.00% .* 8 +80.00% +leaf$' stdout
	expect_match '^ +2 +20.00% .* 9 +90.00% +walk$' stdout
	expect_match ' 1 +10.00% +\[truncated\]$' stdout
	pprof -top p.pb.gz
	expect_match ' of 1000 total' stdout
	pprof -top -sample_index=faults_samples p.pb.gz
	expect_match '^ +3 +100% .* main$' stdout
	pprof -top -sample_index=samples -tagfocus=cpu='^1$' p.pb.gz
	expect_match 'accounting for 2, ' stdout
	opreport -o p.pprof -e leaf tid:10 event:cycles
	pprof -top -sample_index=samples p.pprof
	expect_match ' of 1 total' stdout
}

test_pprof_has_lines_inlines_and_mappings() {
	record_inlined
	opreport --format=pprof >p
	mv hot elsewhere
	pprof -top -lines -sample_index=samples p
	expect_match "^Build ID: $(readelf -n elsewhere | awk '/Build ID/ { print $3 }')" stdout
	expect_match " of $TOTAL total" stdout
	expect_match ' inner /.*/hot.c:3 \(inline\)$' stdout
	expect_match ' outer /.*/hot.c:5$' stdout
	pprof -top p
	expect_match '^Type: (cpu|cycles)' stdout
}

test_callgrind_has_costs_and_calls() {
	known_stacks
	expect_clean opreport -o callgrind.out.1
	callgrind callgrind.out.1
	expect_match '^ *10 +1000 +3 +3 +PROGRAM TOTALS' stdout
	expect_match '^ *7 +700 .*:leaf \[/lib/l\]$' stdout
	callgrind --tree=caller callgrind.out.1
	expect_match '^ *8 +800 .*< .*:main .*\[/p\]$' stdout
	# Three frames of walk are two calls from itself, and count once.
	expect_match '^ *8 +800 .*< .*:walk .*\[/p\]$' stdout
	expect_match '^ *7 +700 .*< .*:walk .*\[/p\]$' stdout
}

test_callgrind_annotates_source() {
	record_inlined
	opreport -o p.callgrind
	callgrind --auto=no p.callgrind hot.c
	expect_match "^ *$TOTAL .*PROGRAM TOTALS" stdout
	expect_true "$(awk '/for \(volatile/ { print $1 }' stdout) > 0.8 * $TOTAL"
}

test_json_has_the_folded_stacks_and_fits_its_schema() {
	known_stacks
	expect_json_stacks event:cycles
	expect_json_stacks tid:11
	expect_no_match 'leaf|/lib/l' p.json
	rm -r oprofile_data
	record_inlined
	expect_json_stacks
	expect_match ';main;outer;inner [0-9]+$' ours
	/usr/bin/python3 -c 'import jsonschema' || skip "python3-jsonschema is not installed"
	/usr/bin/python3 -m jsonschema -i p.json "$OP_SOURCE/doc/profile.schema.json"
}

test_exports_carry_labels_and_waits() {
	need_root
	need_sampling
	operf --waits sleep 0.2
	opreport -o p.json event:off-cpu
	expect_match '"state":"blocked"' p.json
	opreport -o p.pprof event:off-cpu
	pprof -top -unit=ms -tagfocus=state=blocked p.pprof
	expect_match '^Type: off-cpu$' stdout
	expect_true "$(sed -n 's/.*accounting for \([0-9.]*\)ms.*/\1/p' stdout) > 190"
}

test_names_stay_text_in_every_format() {
	need_command python3
	session current stacks <<<$'cycles - - 5 5 /p /p:</script>"\';\\ /p:(1)\r\xff\e'
	opreport -o p.json
	expect_no_match '</' p.json
	python3 -c 'import json
names = {s["name"] for s in json.load(open("p.json", encoding="utf-8"))["symbols"]}
assert names == {"</script>\"\x27;\\", "(1)\r\\xFF\\x1B"}, names'
	opreport -o p.pprof
	pprof -top -sample_index=samples p.pprof
	expect_match $' </script>"\';\\\\$' stdout
	opreport -o p.callgrind
	callgrind p.callgrind
	expect_match $'^ *5 +5 .*:\\(1\\)\\?\xff\\? \\[/p\\]$' stdout
}

test_the_format_follows_the_file_unless_one_is_named() {
	known_stacks
	opreport -o OUT.JSON
	expect_match '^\{"opscope_profile":1,' OUT.JSON
	opreport --format=text -o p.json
	expect_match '^CPU: ' p.json
	opreport -l -o p.xml
	expect_match '^<\?xml' p.xml
	expect_error 'one of text,xml,json' opreport --format=yaml
	expect_error 'does not go with' opreport -X --top-down
	expect_error 'cannot write' opreport --format=pprof -o /dev/full
}

# in_terminal COMMAND: a private tmux server, which `screen_shows` reads.
in_terminal() {
	need_command tmux
	at_exit tmux -S "$PWD/tmux" kill-server
	tmux -S "$PWD/tmux" -f /dev/null new-session -d -x 100 -y 20 "$1; echo ended \$?; exec sleep 60"
}

screen_shows() {
	tmux -S "$PWD/tmux" capture-pane -p >screen
	grep -Eq "$1" screen
}

screen_lacks() {
	! screen_shows "$1"
}

test_live_follows_the_daemon() {
	need_root
	need_sampling
	build spin first second
	expect_error 'nothing is recording' opreport --live --session-dir=oprofile_data
	at_exit opcontrol --session-dir=oprofile_data --shutdown
	opcontrol --session-dir=oprofile_data --start --image="$PWD/first,$PWD/second"
	in_terminal 'opreport --live'
	wait_until screen_shows ' 0 samples in '
	./first 200
	background ./second 60000
	wait_until screen_shows ' second +spin$'
	expect_match ' first +spin$' screen
	wait_until screen_lacks ' first '
	tmux -S "$PWD/tmux" send-keys q
	wait_until screen_shows '^ended 0$'
	expect_no_match spin screen
}

test_live_ends_with_the_recording() {
	need_sampling
	build spin
	background operf ./spin 2200
	wait_until test -e oprofile_data/samples/current
	expect_clean opreport --live
	expect_match ' spin$' stdout
	expect_no_match $'\e' stdout
}

test_slow_work_shows_progress_on_a_terminal_alone() {
	known_stacks
	# The report waits to be read, however fast the machine is.
	mkfifo slow
	in_terminal 'opreport -l -o slow'
	wait_until screen_shows '^Writing: [0-9]+ s$'
	cat slow >report
	wait_until screen_shows '^ended 0$'
	expect_no_match Writing screen
	expect_match ' leaf$' report
}

run_tests
