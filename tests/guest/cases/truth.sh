# shellcheck shell=dash
# The main job, with stacks, and the memory that the daemon takes for it.

# record NAME [SETTING...]
record() {
	mkdir "$1"
	cd "$1" || exit
	shift
	HOME=$PWD control --start --callgraph=64 "$@"
	"${PROGRAM:-truth}" 2 >expected
	control --dump
	cp "/proc/$(pidof oprofiled)/smaps" .
	control --shutdown
	cd ..
}

one_cpu
record default
if on arm64; then
	record instructions --event=instructions:250000
	PROGRAM=truth_armhf record narrow --event=cpu-clock
else
	PROGRAM=truth_plain record plain
fi
