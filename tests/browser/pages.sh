#!/bin/bash
# The HTML report in a real browser. This makes the pages and the text reports
# that they must agree with; checks.js opens them and prints the results.
# shellcheck source=../scenario/recording.sh
. "$OP_SOURCE/tests/scenario/recording.sh"

known_stacks() {
	session current stacks <<-EOF
		cycles 10 0 6 600 /p /p:main /p:walk /p:walk /p:walk /lib/l:leaf
		cycles 11 1 2 200 /p /p:main /p:walk /p:walk
		cycles 10 0 1 300 /p /p:main /lib/l:leaf kallsyms:fault
		cycles 10 0 1 100 /p ... /p:walk /lib/l:leaf
		cycles 20 0 4 400 /q /q:start /lib/l:leaf
		faults 10 0 3 3 /p /p:main
	EOF
}

page_known() {
	known_stacks
	opreport -o page.html
	opreport -nl --inclusive --merge=all event:cycles >report
}

page_flat() {
	session current <<-EOF
		cycles - - 6 600 /p /p:walk
		cycles - - 4 400 /p /lib/l:leaf
	EOF
	opreport --format=html >page.html
}

page_differential() {
	session old stacks <<-EOF
		cycles - - 5 500 /old /old:main /old:gone
		cycles - - 5 500 /old /old:main /old:kept
	EOF
	session new stacks <<-EOF
		cycles - - 18 1800 /new /new:main /new:kept
		cycles - - 2 200 /new /new:main /new:added
	EOF
	opreport -o page.html '{' session:old '}' '{' session:new '}'
}

page_pairs() {
	local old=$OP_SOURCE/tests/scenario/oprofile_files.py
	local event=CPU_CLK_UNHALTED.1000.0.all.all.all app="{root}$PWD/prog" text
	need_command cc readelf python3
	cc -nostdlib -static -o prog "$WORKLOADS/old_program.s"
	touch -d @1000 prog
	text=$((0x$(readelf -SW prog | sed -n 's/.* \.text  *PROGBITS  *[^ ]* \([^ ]*\) .*/\1/p')))
	python3 "$old" write x86_64-13 oprofile_data/samples/current <<-EOF
		$app/{dep}/$app/$event mtime=1000 $((text + 96)):30 $((text + 128)):10
		$app/{dep}/$app/{cg}/$app/$event mtime=1000 $((text + 8))>$((text + 96)):21 $((text + 132))>$((text + 96)):7
	EOF
	python3 "$old" abi x86_64-13 >oprofile_data/abi
	opreport -o page.html
}

page_hostile() {
	local name=$'<!--<script>\n"\'\xff&amp;.c'
	need_sampling
	need_command cc objcopy
	cat >"$name" <<-'EOF'
		void spin(void) { for (volatile int i = 0; i < 50000000; i++); } // </script><img src=x>
		int main(void) { spin(); return 0; }
	EOF
	cc -g -c "$name" -o plain.o
	objcopy --redefine-sym "spin=</script>;$name" plain.o
	cc plain.o -o "$name.bin"
	operf -g "./$name.bin"
	opreport -o page.html "./$name.bin"
}

page_real() {
	need_sampling
	need_command cc
	cat >hot.c <<-EOF
		#include <time.h>
		static inline __attribute__((always_inline)) void inner(void)
		{
			for (volatile int i = 0; i < 3000000; i++);
		}
		__attribute__((noinline)) void early(void) { inner(); }
		__attribute__((noinline)) void late(void) { for (volatile int i = 1; i < 3000000; i++); }
		int main(void)
		{
			for (time_t end = time(0) + 2; time(0) < end;) early();
			for (time_t end = time(0) + 2; time(0) < end;) late();
			return 0;
		}
	EOF
	cc -O1 -g hot.c -o hot
	operf -g ./hot
	opreport -o page.html
	opreport -nl --inclusive --merge=all >report
	opannotate --source >annotated
	opannotate --assembly --include-symbols=early >disassembled
	oparchive -o archive
	opreport -o archived.html archive:archive
}

page_waits() {
	need_sampling
	need_root
	need_command cc
	cc -O1 -pthread "$WORKLOADS/waiters.c" -o waiters
	operf -g --waits ./waiters locks
	opreport -o page.html
	opreport --threads >report
}

page_tasks() {
	local compiler
	need_sampling
	need_command cc
	[ -e "$OP_BUILD/agents/.libs/libopitt.so" ] || skip "libopitt is not built"
	read -ra compiler <<<"${OP_CC:-cc}" # with the library's sanitizers
	"${compiler[@]}" -O1 -pthread "$WORKLOADS/tasks.c" -o tasks -ldl
	operf -g --frequency=10000 --tasks ./tasks loop 3000
	opreport -o page.html
	opreport --tasks >report
}

CHROMIUM=${CHROMIUM:-$(command -v chromium-headless-shell chromium | head -n 1)}
if [ -z "$CHROMIUM" ] || ! command -v node >/dev/null; then
	echo "1..0 # SKIP needs Chromium and Node.js"
	exit 0
fi
export CHROMIUM
SCRATCH=$(mktemp -d /tmp/opscope-test-XXXXXX)
trap 'rm -rf "$SCRATCH"' EXIT
cd "$SCRATCH" || exit 1
for maker in $(compgen -A function page_); do
	run_test "$maker" >"$maker.log" 2>&1 </dev/null
	case $? in
	0) ;;
	"$SKIPPED") mv skip-reason "$maker.skipped" ;;
	*) mv "$maker.log" "$maker.failed" ;;
	esac
done
HOME=$SCRATCH node "$OP_SOURCE/tests/browser/checks.js"
