# shellcheck shell=dash
# Tracepoints and throttling, and on arm64 the emulated PMU.
ocount -b -f execs -e sched:sched_process_exec sh -c 'spin 0; spin 0; exec spin 0'
operf -d traced -g --stack-size=2048 -e kmem:mm_page_alloc faults 500

limit=$(sysctl -n kernel.perf_event_max_sample_rate)
sysctl -w kernel.perf_event_max_sample_rate=500
keep throttled operf -d throttled -e cpu-clock:50000 spin 100
keep slower operf -d slower -e cpu-clock spin 100
keep refused operf --frequency=501 true
sysctl -w kernel.perf_event_max_sample_rate="$limit"

on arm64 || exit 0
ophelp >list
pmu=$(basename /sys/bus/event_source/devices/armv8*)
ocount -b -f names \
	-e "instructions,INST_RETIRED,inst_retired,r8,$pmu/event=8/,cycles" spin 50
operf -e inst_retired:200000 spin 200
keep lacking ocount -e L2D_CACHE_REFILL true

# More than there are counters. All of them count the instructions.
events=r8 sampled=instructions:200000
for zeros in 0 00 000 0000 00000 000000 0000000 00000000 000000000; do
	events=$events,r${zeros}8
	sampled=$sampled,r${zeros}8:200000
done
ocount -b -f shared -e "$events,task-clock" spin 300
keep shared operf -d multiplexed -e "$sampled" spin 300
