#!/bin/bash
# Replaying a capture of /dev/oprofile: eight SPUs, in the worst order, with a
# switch on each every 500 samples. Then ten times as much of it.
# shellcheck source=../lib.sh
. "$OP_SOURCE/tests/bench/lib.sh"

cell=$OP_SOURCE/tests/fixtures/cell
python3 "$cell/mkcapture.py" "$cell" capture
cp capture/buffer piece

# replay NAME MILLIONS
replay() {
	local wall cpu memory
	rm -rf session
	quietly measure outer oprofiled --replay=capture --session-dir=session
	read -r wall cpu _ memory <outer
	note "$1.rate" "$2 / $wall"
	note "$1.cpu_rate" "$2 / $cpu"
	note "$1.memory" "$memory * 1024 / 1e6"
	note missing "$2 * 1e6 - $(account attributed --session-dir=session)"
}

# replay_all NAME MILLIONS; a piece has 20,000 samples.
replay_all() {
	seq $(($2 * 50)) | sed 's/.*/piece/' | xargs cat >capture/buffer
	sync capture/buffer
	repeat replay "$@"
}

replay_all small 10
replay_all large 100
rm capture/buffer
heading "Replay of SPU samples"
bound "10 million: million samples/s" "$(median small.rate)" '>= 20'
bound "100 million: million samples/s" "$(median large.rate)" '>= 20'
bound "100 million: million samples/s of CPU" "$(median large.cpu_rate)"
bound "10 million: peak resident, MB" "$(median small.memory)"
bound "100 million: growth of that, MB" \
	"$(calculate "$(median large.memory) - $(median small.memory)")" '< 0.5'
bound "samples not attributed" "$(worst missing)" '== 0'
