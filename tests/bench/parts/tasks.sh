#!/bin/bash
# ITT tasks: their cost to the program and to the recorder.
# shellcheck source=../lib.sh
. "$OP_SOURCE/tests/bench/lib.sh"

cc -O2 -pthread -o tasks "$WORKLOADS/tasks.c" -ldl

count_of() {
	opreport --tasks --no-header 2>/dev/null | awk '$NF == "app/first" && !n++ { print $1 }'
}

samples_in() {
	opreport -l "${@:2}" | awk -v name="$1" '$NF == name { n += $1 } END { print n + 0 }'
}

index_size() {
	cat oprofile_data/samples/current/*/index | wc -c
}

one_run() {
	note cost "$(quietly operf --tasks ./tasks cost 20000000)"
	record slow oprofile_data operf --tasks -- ./tasks paced 10000
	note slow.index "$(index_size)"
	record fast oprofile_data operf --tasks -- ./tasks paced 1000000
	note fast.index "$(index_size)"
	note lost "5000000 - $(count_of)"
	quietly operf --tasks --frequency=10000 ./tasks loop 10000
	note right "100 * ($(samples_in in_first task:app/first) + \
		$(samples_in in_second task:other/second) + $(samples_in in_none task:none)) / \
		($(samples_in in_first) + $(samples_in in_second) + $(samples_in in_none))"
}

repeat one_run
heading "Tasks" -
bound "a begin and an end, ns" "$(median cost)" '< 100'
bound "a million a second for 5 s: tasks lost" "$(worst lost)" '== 0'
bound "a million a second: recorder CPU, s" "$(median fast.cpu)"
bound "a million a second: recorder memory, MB" "$(worst fast.memory)"
bound "a million a second: index, kB" "$(calculate "$(median fast.index) / 1000")"
bound "its size, by that with 100 times fewer" "$(calculate "$(median fast.index) / $(median slow.index)")" '< 3'
bound "samples with the right task, %" "$(median right)" '>= 97'
