#!/bin/bash
# ophelp's answers, and the tables behind them.
# shellcheck source=other_kernel.sh
. "$OP_SOURCE/tests/scenario/other_kernel.sh"

# expect_answer TEXT OPHELP-ARGUMENT...
expect_answer() {
	expect_clean ophelp "${@:2}"
	expect_equal "$(cat stdout)" "$1"
}

need_libpfm() {
	grep -q 'define HAVE_LIBPFM' "$OP_BUILD/config.h" || skip "built without libpfm4"
	[ "$(uname -m)" = x86_64 ] || skip "libpfm4 has no x86 tables here"
}

test_the_list_has_oprofiles_layout() {
	expect_clean ophelp --cpu-type=i386/haswell
	expect_equal "$(head -n 1 stdout)" \
		'oprofile: available events for CPU type "Intel architectural events"'
	grep -A 4 '^LLC_MISSES' stdout | diff - <(
		printf '%s\n' 'LLC_MISSES: (counter: all)'
		printf '\t%s\n' \
			'Requests of the core that missed the last-level cache (min count: 500)' \
			'Unit masks (default 0x41)' ---------- '0x41: (name=miss) Misses'
	)
	expect_equal "$(grep -c '^CPU_CLK_UNHALTED:' stdout)" 1
	opcontrol --list-events | diff - <(ophelp)
}

test_every_listed_event_is_accepted() {
	local type
	for type in generic arm/armv7 arm/armv8-ca53 k1om/knc i386/arch_perfmon; do
		ophelp -c $type | sed -n 's/: (counter: all)$/:10000/p' |
			xargs -n 24 ophelp -c $type -e >/dev/null
		ophelp -c $type -e "$(ophelp -c $type -d)" >/dev/null
	done
}

test_questions_of_scripts() {
	local intel=--cpu-type=i386/arch_perfmon
	expect_answer 60 CPU_CLK_UNHALTED $intel
	expect_answer 17 -c arm/armv8 cpu_cycles
	expect_answer 18 -c k1om BRANCHES
	expect_answer 'ARMv7 common events' -r -c arm/armv7-ca9
	expect_answer CPU_CLK_UNHALTED:100000:0:1:1 -d $intel
	expect_answer CPU_CYCLES:100000:0:1:1 -d -c arm/armv8
	expect_answer '0 1 ' -e $intel CPU_CLK_UNHALTED:6000:1:1:0 LLC_REFS:500
	expect_answer '0 ' -e -i $intel LLC_REFS:reference:1:0
	expect_answer 65 -u LLC_MISSES:6000 $intel
	expect_answer 0 -E LLC_MISSES:6000 $intel
	expect_answer $((0x1800000)) -E r18000c0
	expect_answer '0 ' --check-events cycles:90000 --callgraph=1
	expect_error 'at least 90000' ophelp --check-events cycles:89999 --callgraph=1
	expect_error 'at least 6000' ophelp -e cycles:5999
	expect_error 'unknown CPU type' ophelp -c z80
	expect_error 'needs an event' ophelp -e
	expect_error 'not both' ophelp -d -r
	expect_clean ophelp --version
	expect_match '^ophelp: oprofile ' stdout
}

# expect_valid_xml SCHEMA
expect_valid_xml() {
	need_command xmllint
	make_pmu cpu 4
	put 'pmu/cpu/events/a<b&"c=event=1'
	SYSFS_PATH=$PWD/sys ophelp -X >here.xml
	ophelp -X -c i386/haswell >intel.xml
	LIBPFM_FORCE_PMU=skl ophelp -X >libpfm.xml
	xmllint --noout --schema "$1" here.xml intel.xml libpfm.xml
}

test_xml_is_valid_and_has_what_eclipse_reads() {
	expect_valid_xml "$OP_SOURCE/doc/ophelp.xsd"
	local event='//event[@event_name="LLC_MISSES"]'
	expect_equal "$(xmllint --xpath "concat(/*/@schemaversion, ' ',
		$event/@min_count, ' ', $event/*/@default, ' ',
		$event/*/@category, ' ', $event//@mask)" intel.xml)" \
		'2.0 500 65 mandatory 65'
}

test_xml_is_valid_by_oprofiles_schema() {
	need_shared schemas/ophelp.xsd
	expect_valid_xml "$SHARED/schemas/ophelp.xsd"
}

test_tracepoints_are_listed_on_request() {
	put kernel/tracing/events/sched/{sched_switch/id=316,enable=0}
	SYSFS_PATH=$PWD/sys expect_answer sched:sched_switch --tracepoints
	SYSFS_PATH=$PWD expect_error 'mount -t tracefs' ophelp --tracepoints
}

test_tables_agree_with_libpfm() {
	need_libpfm
	local name pair
	ophelp -c knc | sed -n 's/^\([A-Z0-9_]*\): (counter: all)$/\1/p' |
		grep -vxE 'CPU_CYCLES|.*RETIRED.*' >names
	cc -o oracle "$WORKLOADS/libpfm_codes.c" -lpfm
	while read -r name; do
		echo "$name $(ophelp -c knc "$name")"
	done <names | sort | diff - <(LIBPFM_FORCE_PMU=knc ./oracle | sort)

	LIBPFM_FORCE_PMU=ix86arch ./oracle >codes
	for pair in CPU_CLK_UNHALTED=UNHALTED_CORE_CYCLES \
		UNHALTED_REFERENCE_CYCLES=UNHALTED_REFERENCE_CYCLES \
		INST_RETIRED=INSTRUCTION_RETIRED LLC_REFS=LLC_REFERENCES \
		LLC_MISSES=LLC_MISSES BR_INST_RETIRED=BRANCH_INSTRUCTIONS_RETIRED \
		BR_MISS_PRED_RETIRED=MISPREDICTED_BRANCH_RETIRED; do
		set -- -c i386/arch_perfmon "${pair%=*}"
		expect_match "^${pair#*=} $(($(ophelp "$@") + 256 * $(ophelp -u "$@")))$" codes
	done
}

test_a_models_events_come_from_libpfm() {
	need_libpfm
	export LIBPFM_FORCE_PMU=hsw
	expect_answer 209 mem_load_uops_retired
	expect_answer 8 -u MEM_LOAD_UOPS_RETIRED:6000:l1_miss
	expect_answer 65537 -u OFFCORE_RESPONSE_0::DMND_DATA_RD+ANY_RESPONSE
	expect_error "invalid combination" ophelp -e L2_LINES_IN::I+S
	expect_answer 1 -u INST_RETIRED:6000:PREC_DIST
	expect_error 'or L1_MISS' ophelp -e MEM_LOAD_UOPS_RETIRED:6000:L9_MISS
	expect_error 'Near names: MEM_LOAD_UOPS_RETIRED' ophelp MEM_LOAD_UOP_RETIRED
	make_pmu cpu 4
	pretend FAKE_PMUS=4 ocount -e MEM_LOAD_UOPS_RETIRED:0x08,L2_RQSTS:MISS true
	expect_match 'type=4 config=0x(5.)?0?8d1,' granted
	expect_match 'type=4 config=0x(5.)?3f24,' granted
}

run_tests
