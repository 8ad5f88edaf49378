# shellcheck shell=dash
# The second CPU is offline at the start, comes, and then goes and comes again
# between two of the daemon's looks.
on arm64 || exit 0
switch=/sys/devices/system/cpu/cpu1/online

# The daemon checks once a second, and takes a busy CPU to be there.
run_there() {
	for _ in 1 2; do
		sleep 1.1
		control --dump
	done
	taskset 2 "$1" 100
}

echo 0 >$switch
control --start --event=cycles --event=cpu-clock --separate=cpu
echo 1 >$switch
run_there came
echo 0 >$switch
echo 1 >$switch
run_there returned
control --shutdown

echo 0 >$switch
operf -d command -c -e cpu-clock sh -c "echo 1 >$switch; sleep 2.2; exec taskset 2 came 100"
