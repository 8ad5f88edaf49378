# shellcheck shell=bash
# opcontrol with /dev/oprofile, for which a directory of plain files stands in.
# shellcheck source=cell_lib.sh
. "$OP_SOURCE/tests/scenario/cell_lib.sh"

# driver [CPU-TYPE]: ./driver, with four counters that somebody left on.
driver() {
	need_command cc
	[ "$(getconf LONG_BIT)" = 64 ] || skip "a Cell's kernel has 64 bits"
	[ -e "$SCRATCH/driver.so" ] || cc -D_GNU_SOURCE -shared -fPIC \
		-o "$SCRATCH/driver.so" "$WORKLOADS/fake_driver.c" -ldl
	mkdir -p driver/{0,1,2,3} driver/stats/cpu0
	touch driver/buffer
	echo 0 | tee driver/{enable,dump,buffer_{size,watershed},cpu_buffer_size,backtrace_depth} \
		driver/stats/{event_lost_overflow,cpu0/sample_lost_overflow} >/dev/null
	echo 1 | tee driver/cell_support \
		driver/{0,1,2,3}/{enabled,event,count,unit_mask,kernel,user} >/dev/null
	echo 8 >driver/pointer_size
	echo "${1:-ppc64/cell-be}" >driver/cpu_type
	cookies >driver/cookies
	at_exit control --shutdown
}

control() {
	FAKE_DRIVER=$PWD/driver LD_PRELOAD=$SCRATCH/driver.so \
		ASAN_OPTIONS=${ASAN_OPTIONS:-}:verify_asan_link_order=0 \
		opcontrol --session-dir=oprofile_data "$@"
}

start() {
	control --start --oprofilefs=driver "$@"
}

deliver() {
	words '=Q' >delivery
	cat delivery >>driver/buffer
}

# expect_files VALUES FILE...
expect_files() {
	expect_equal "$(cd driver && cat "${@:2}" | xargs)" "$1"
}

test_spu_session() {
	driver
	echo 1000 >driver/stats/event_lost_overflow
	expect_clean control --start-daemon --oprofilefs=driver \
		--event=spu_cycles:100000 --callgraph=8
	expect_files '1 2 100000 0' 0/{enabled,event,count,unit_mask}
	expect_files '0 0 0 0 0 0' {1,3}/{enabled,event,count}
	expect_files '0 0' enable backtrace_depth
	echo 0 >driver/stats/event_lost_overflow
	expect_clean control --start
	expect_files 1 enable
	expect_clean control --status
	expect_match '^Sampling: SPU_CYCLES every 100000 events$' stdout

	deliver <<<"E 11 8 $(on 2 $TWO 0x1080) 3*2:0x1f0 E 12 3 1"
	expect_clean control --dump
	expect_symbols <<<'3 codec_spu decode_block'
	deliver <<<"1 $TWO $LIBRARY 0x880 4*3:0x138 2:0x1f0"
	echo 5 >driver/stats/cpu0/sample_lost_overflow
	expect_clean control --stop
	expect_files 0 enable
	expect_symbols <<<$'4 codec_spu decode_block\n4 fir_spu fir_taps'
	expect_match ' 5 of 13 samples were lost' stderr

	echo 0 >driver/stats/cpu0/sample_lost_overflow
	expect_clean control --reset
	expect_clean control --start
	deliver <<<'2*3:0x158'
	expect_clean control --deinit
	expect_files 0 enable
	expect_symbols <<<'2 fir_spu fir_clamp'
	expect_empty stderr
}

test_full_buffer_has_lost_switches() {
	driver
	expect_clean start --event=SPU_CYCLES:100000 --buffer-size=1024
	deliver <<<"E 11 8 $(on 0 $ONE 0x600) 1013*0:0x138 6*0:0x138"
	expect_clean control --shutdown
	expect_symbols --merge=all <<<$'1013 fir_spu fir_taps\n6 (no mapping) (no symbols)'
	expect_match 'stream is cut short' oprofile_data/samples/oprofiled.log
}

test_host_written_over_while_sampling() {
	driver
	cp "$BIN/ppu32-one" host
	expect_clean start --event=SPU_CYCLES:100000
	deliver <<<"E 11 8 $(on 0 $HOST 0x600) 2*0:0x138"
	expect_clean control --dump
	cp "$BIN/vecsum_spu" host
	deliver <<<"$(on 0 $HOST 0) 3*0:0x138"
	expect_clean control --shutdown
	expect_symbols --merge=all <<<$'2 fir_spu fir_taps\n3 host main'
}

test_ppu_cycles_with_call_chains() {
	driver
	expect_clean start --event=cycles:500000:0:0:1 --callgraph=4
	expect_files '1 1 500000 0 1 4' 0/{enabled,event,count,kernel,user} backtrace_depth
	deliver <<<"E 2 0 E 8 E 1 70 $TWO E 7 70 E 5 E 3 $TWO 0x654 0 0x690 0"
	expect_clean opreport --format=folded
	expect_equal "$(cat stdout)" 'ppu64-two;list_images;machine_of 1'
}

test_timer_of_other_cpus() {
	driver timer
	expect_clean start
	expect_files '0 1' 0/enabled enable
	deliver <<<"E 2 0 E 1 70 $ONE E 7 70 E 5 E 3 $ONE 0x444 0 0x448 0"
	expect_symbols <<<'2 main'
	expect_clean control --shutdown
	expect_error 'has a timer alone' start --event=SPU_CYCLES:100000
	echo i386/piii >driver/cpu_type
	expect_error 'timer=1' start
}

test_limits_of_events() {
	driver
	expect_error 'at least 60000' start --event=SPU_CYCLES:59999
	expect_error 'at most 16777214' start --event=SPU_CYCLES:20000000
	expect_error 'at least 100000' start --event=cycles:99999
	expect_error 'the only event' start --event=CYCLES:100000,SPU_CYCLES:100000
	expect_error '4 counters' start --event=CYCLES:{1,2,3,4,5}00000
	expect_error 'cannot count cpu-clock' start --event=cpu-clock
	expect_error '4100 to 4399' start --event=SPU_EVENT_4400:10000
	expect_error 'at least 10000' start --event=SPU_EVENT_4100:9999
	expect_error 'needs a count' start --event=SPU_EVENT_4100
	expect_files '1 0' 0/event enable
	expect_clean start --event=SPU_EVENT_4257:10000:0x102
	expect_files '4257 10000 258' 0/{event,count,unit_mask}
	expect_error 'another profiler' opcontrol --start --session-dir=second
	expect_clean control --shutdown
	rm driver/cell_support
	expect_error 'SPU_CYCLES alone' start
	expect_clean start --event=SPU_CYCLES --frequency=1000
	expect_files 3200000 0/count
}

test_other_machines_say_why_not() {
	need_sampling
	! grep -q 'Cell Broadband' /proc/cpuinfo || skip "this is a Cell"
	at_exit opcontrol --session-dir=oprofile_data --shutdown
	expect_error 'is no Cell' opcontrol --session-dir=oprofile_data --start \
		--event=SPU_CYCLES:100000
	expect_status 0 opcontrol --event=SPU_CYCLES:100000
	expect_error 'is no Cell' opcontrol --init
	! operf --event=SPU_CYCLES:100000 true 2>stderr || fail "operf went ahead"
	expect_match 'cannot sample one process alone' stderr
	expect_error 'not OProfile.s driver' opcontrol --session-dir=oprofile_data \
		--start --oprofilefs=.
	need_command ophelp
	expect_clean ophelp --cpu-type=ppc64/cell-be
	expect_match '^SPU_CYCLES' stdout
}

run_tests
