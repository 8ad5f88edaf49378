# shellcheck shell=bash
# Shared by the Cell's scenarios.
# shellcheck source=recording.sh
. "$OP_SOURCE/tests/scenario/recording.sh"

CELL=$OP_SOURCE/tests/fixtures/cell
BIN=$CELL/bin
# The cookies of `cookies`.
export TWO=0x100 ONE=0x200 LIBRARY=0x300 CODEC=0x400 HOST=0x500

# words FORMAT: the numbers on stdin as a stream. FORMAT is that of Python's
# struct for one word; "E" is the escape, "SPU:OFFSET" a sample, "N*WORD" N of it.
words() {
	need_command python3
	python3 -c '
import struct, sys
for token in sys.stdin.read().split():
    times, _, token = token.rpartition("*")
    spu, _, low = token.rpartition(":")
    word = -1 if low == "E" else int(spu or "0") << 32 | int(low, 0)
    word %= 256 ** struct.calcsize(sys.argv[1])
    sys.stdout.buffer.write(struct.pack(sys.argv[1], word) * int(times or "1"))
' "$1"
}

cookies() {
	printf '%s\t%s\n' $TWO "$BIN/ppu64-two" $ONE "$BIN/ppu32-one" \
		$LIBRARY "$BIN/libfir64.so" $CODEC "$BIN/codec_spu" $HOST "$PWD/host"
}

# on SPU COOKIE OFFSET: the record that puts that image on that SPU.
on() {
	echo "E 12 $1 $((4001 + $1)) 4000 $2 $2 $3"
}

# expect_symbols [OPREPORT-ARGUMENT...] <ROWS: those of `opreport -l`, in any
# order and without their shares. Warnings are left in ./stderr.
expect_symbols() {
	expect_status 0 opreport -ln --merge=cpu "$@"
	awk '/^[0-9]/ { $2 = ""; print }' stdout | tr -s ' ' | sort >rows
	sort | diff -u - rows || fail "opreport -l $*"
}
