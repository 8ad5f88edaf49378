# shellcheck shell=dash
# An ordinary user at each level of perf_event_paranoid. Debian's default is 3.
busy='dd if=/dev/zero of=/dev/null bs=1M count=150 2>&-; spin 100'

try() {
	mkdir -m 777 "$1"
	cd "$1" || exit
	keep own as_user operf -e cpu-clock sh -c "$busy"
	keep system as_user operf -d system -e cpu-clock --system-wide sh -c "$busy"
	cd ..
}

for level in -1 0 1 2 3; do
	sysctl -w kernel.perf_event_paranoid=$level
	try "level$level"
done

sysctl -w kernel.perf_event_paranoid=0 kernel.kptr_restrict=1
try hidden
sysctl -w kernel.perf_event_paranoid=3 kernel.kptr_restrict=2
keep root operf -e cpu-clock sh -c "$busy"
sysctl -w kernel.kptr_restrict=0
