# shellcheck shell=bash
# Shared by the scenarios that need another kernel or CPU than this one.
# shellcheck source=recording.sh
. "$OP_SOURCE/tests/scenario/recording.sh"

# pretend VARIABLE=VALUE... COMMAND...: see workloads/other_kernel.c. A ./sys
# stands for sysfs.
pretend() {
	need_command cc
	need_sampling
	ldd "$(command -v operf)" >/dev/null 2>&1 || skip "the commands are static"
	[ -e "$SCRATCH/other_kernel.so" ] ||
		cc -O1 -shared -fPIC -o "$SCRATCH/other_kernel.so" \
			"$WORKLOADS/other_kernel.c" -ldl
	local sysfs=/sys
	[ ! -d sys ] || sysfs=$PWD/sys
	env LD_PRELOAD="$SCRATCH/other_kernel.so" SYSFS_PATH="$sysfs" \
		ASAN_OPTIONS="${ASAN_OPTIONS:-}:verify_asan_link_order=0" \
		FAKE_LOG="$PWD/granted" "$@"
}

# put FILE=TEXT...: files of ./sys; "pmu/" is the directory of PMUs.
put() {
	local item file
	for item; do
		file=sys/${item%%=*}
		file=${file/#sys\/pmu/sys/bus/event_source/devices}
		mkdir -p "${file%/*}"
		echo "${item#*=}" >"$file"
	done
}

# make_pmu NAME TYPE: one with x86's format, and an alias.
make_pmu() {
	put "pmu/$1/type=$2" "pmu/$1/format/event=config:0-7" \
		"pmu/$1/format/umask=config:8-15" "pmu/$1/format/inv=config:23" \
		"pmu/$1/format/ldlat=config1:0-15" \
		"pmu/$1/events/mem-loads=event=0xcd,umask=0x1,ldlat=3"
}

make_hybrid() {
	make_pmu cpu_core 4
	make_pmu cpu_atom 10
	put pmu/cpu_core/cpus=0 pmu/cpu_atom/cpus=1
}

need_cpus_0_and_1() {
	need_command taskset
	{ taskset -c 0 true && taskset -c 1 true; } || skip "needs CPUs 0 and 1"
}
