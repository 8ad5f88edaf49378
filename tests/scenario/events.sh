#!/bin/bash
# Recording hardware events, on PMUs that are really the timer.
# shellcheck source=other_kernel.sh
. "$OP_SOURCE/tests/scenario/other_kernel.sh"

# expect_ring REGEX: an event like it was opened for sampling.
expect_ring() {
	expect_match "$1.* ring=1" granted
}

test_several_kinds_of_event_at_once() {
	build spin
	make_pmu cpu 4
	pretend FAKE_PMUS=4 operf -e cycles,LLC-load-misses:500000:0:0:1 \
		-e 'r1a8:500000,mem-loads:500000,cpu/event=0xc0,inv/:500000' ./spin 100
	expect_ring 'type=0 config=0,0 '
	expect_ring 'type=3 config=0x10002,0 .*kernel=0 user=1'
	expect_ring 'type=4 config=0x1a8,0 '
	expect_ring 'type=4 config=0x1cd,0x3 '
	expect_ring 'type=4 config=0x8000c0,0 '
	local event
	for event in cycles LLC-load-misses r1a8 mem-loads 'cpu/event=0xc0\,inv/'; do
		expect_sampled spin "event:$event"
	done
	expect_clean opreport
	expect_no_match 'no cycle counter' stdout
}

test_each_kind_of_core_gets_its_code_and_precision() {
	need_cpus_0_and_1
	build spin
	make_hybrid
	pretend FAKE_PMUS=4,10 FAKE_PRECISION=3,1 operf -c -e instructions,rc4 \
		sh -c 'taskset -c 0 ./spin 100; taskset -c 1 ./spin 100'
	expect_ring 'cpu=0 type=0 config=0x400000001,0 precise=3'
	expect_ring 'cpu=1 type=0 config=0xa00000001,0 precise=1'
	expect_ring 'cpu=0 type=4 config=0xc4,'
	expect_ring 'cpu=1 type=10 config=0xc4,'
	expect_sampled spin event:instructions cpu:0
	expect_sampled spin event:instructions cpu:1
}

test_cores_that_take_only_plain_generic_events() {
	need_cpus_0_and_1
	make_hybrid
	pretend FAKE_PMUS=4,10 FAKE_PLAIN=1 operf true
	expect_ring 'cpu=0 type=0 config=0,'
	expect_ring 'cpu=1 type=0 config=0,'
}

test_an_event_of_one_kind_of_core() {
	need_cpus_0_and_1
	make_hybrid
	pretend FAKE_PMUS=4,10 taskset -c 0 operf -e cpu_atom/mem-loads/ true
	expect_ring 'cpu=1 type=10 config=0x1cd,'
	expect_no_match 'cpu=0' granted
}

test_a_tracepoint_is_sampled_each_time_by_default() {
	put kernel/debug/tracing/events/sched/sched_switch/id=316
	pretend FAKE_PMUS=2 operf -e sched:sched_switch::0:0:1 true
	expect_ring 'type=2 config=0x13c,0 precise=0 kernel=0'
	expect_match 'sched:sched_switch every 1 events' oprofile_data/samples/operf.log
}

test_only_cycles_fall_back_to_the_timer() {
	build spin
	pretend operf -e CPU_CLK_UNHALTED:100000:0:1:1 ./spin 50
	expect_clean opreport event:CPU_CLK_UNHALTED
	expect_match '^Counted cpu-clock events .*no cycle counter' stdout
	expect_error 'cannot sample the event instructions' \
		pretend operf -e instructions touch ran
	expect_match 'no hardware counters' stderr
	expect_error 'cannot sample the event stalled-cycles-backend' \
		pretend FAKE_PMUS=4 operf -e stalled-cycles-backend touch ran
	expect_match '^Near names: stalled-cycles-frontend' stderr
	expect_error '^Near names: cache-misses' operf -e cache_miss touch ran
	[ ! -e ran ]
}

# All the weights in ./oprofile_data, over all the samples.
mean_weight() {
	opreport --format=json | python3 -c '
import json, sys
event = json.load(sys.stdin)["events"][0]
print(event["weight"] // event["count"])'
}

test_weights_make_up_for_shared_counters() {
	need_command python3
	build spin
	expect_status 0 pretend FAKE_PMUS=4 FAKE_SHARE=25 \
		operf -e instructions:1000000 ./spin 500
	expect_match 'warning: instructions had a hardware counter for 2[456]% of' stderr
	expect_true "($(mean_weight) / 4000000 - 1) ^ 2 < 0.05 ^ 2"
	expect_clean opreport --stats
	expect_match '^Waited for a hardware counter: 0\.[0-9]+ s' stdout

	expect_status 0 pretend FAKE_PMUS=4 operf -e instructions:1000000 \
		sh -c './spin 100 & ./spin 100; sleep 0.1; ./spin 100; wait'
	expect_no_match 'hardware counter' stderr
	expect_true "$(mean_weight) == 1000000"
}

events_open_in() {
	find "/proc/$1/fd" -lname '*perf_event*' | wc -l
}

has_events_open() {
	[ "$(events_open_in "$1")" = "$2" ]
}

test_a_cpu_that_comes_back_is_sampled_again() {
	need_root
	need_cpus_0_and_1
	build spin
	at_exit opcontrol --session-dir=oprofile_data --shutdown
	pretend FAKE_DEAD="$PWD/offline" taskset -c 1 opcontrol \
		--session-dir=oprofile_data --start --event=cpu-clock --flush-interval=1
	local daemon all
	daemon=$(cat oprofile_data/lock)
	all=$(events_open_in "$daemon")
	touch offline
	wait_until has_events_open "$daemon" $((all - 2))
	rm offline
	wait_until has_events_open "$daemon" "$all"
	opcontrol --session-dir=oprofile_data --dump
	taskset -c 0 ./spin 100
	expect_sampled spin
}

run_tests
