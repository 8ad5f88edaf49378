# shellcheck shell=bash
# The Cell's SPUs and PPU: captures of /dev/oprofile, and all reports of them.
# shellcheck source=../cross/lib.sh
. "$OP_SOURCE/tests/cross/lib.sh"
# shellcheck source=cell_lib.sh
. "$OP_SOURCE/tests/scenario/cell_lib.sh"

SOURCES=(--search-dirs="$CELL/src" --base-dirs=/opt/cell/demo)

# capture [EVENT [FORMAT]] <WORDS: into ./capture.
capture() {
	local format=${2:->Q} order=big size=8
	[[ $format = '>'* ]] || order=little
	[[ $format = *Q ]] || size=4
	mkdir -p capture
	words "$format" >capture/buffer
	cookies >capture/cookies
	printf '%s\n' word_size=$size byte_order=$order cpu_type=ppc64/cell-be \
		"event=${1:-SPU_CYCLES:100000}" >capture/setup
}

replay() {
	rm -rf oprofile_data
	expect_status 0 oprofiled --replay=capture --session-dir=oprofile_data "$@"
}

whole_capture() {
	need_command python3
	python3 "$CELL/mkcapture.py" "$CELL" capture
}

# Every instruction has its count, function and line, in its own image.
expect_truth() {
	awk -F '\t' 'NR > 1 && $12 {
		printf "%s %s %s %s %s %d\n", $1, $11, $6, substr($4, 3), $9, $12
	}' capture/truth.tsv | sort >expected
	expect_clean opreport -ldg --merge=cpu -f
	sed 's/(no [a-z ]*)/-/g' stdout | awk '
		function base(path) { sub(".*/", "", path); return path }
		/^[0-9a-f]+ / { who = base($6) " " base($5) " " $7 }
		/^ / { sub("^0+", "", $1); print who, $1 == "" ? 0 : $1, $4, $2 }' |
		sort >found
	diff -u expected found || fail "the report is not the truth"
	[ "$(wc -l <found)" -gt 300 ]
}

test_every_function_and_line_has_its_count() {
	whole_capture
	replay
	expect_empty stderr
	expect_truth
}

test_big_endian_collector_gives_the_same() {
	need_command qemu-ppc64
	whole_capture
	cross_build powerpc64-linux-gnu
	expect_clean cross_run powerpc64-linux-gnu daemon/oprofiled \
		--replay=capture --session-dir=oprofile_data
	expect_truth
}

test_annotated_sources_have_the_true_counts() {
	whole_capture
	replay
	expect_status 0 opannotate -s --merge=cpu -o annotated "${SOURCES[@]}"
	awk -F '\t' 'NR > 1 && $9 != "-" { sub(".*/", "", $9); n[$9] += $12 }
		END { for (line in n) print line, n[line] }' capture/truth.tsv | sort >expected
	find annotated -type f -exec awk '/^ *[0-9]+ +[0-9.]+ +:/ {
		name = FILENAME; sub(".*/", "", name); print name ":" FNR, $1 }' {} + | sort >found
	diff -u expected found
}

test_formats_agree_on_the_total() {
	need_command xmllint
	whole_capture
	replay
	expect_clean opreport --format=folded
	expect_equal "$(awk '{ n += $NF } END { print n }' stdout)" 20000
	expect_clean opreport --format=callgrind
	expect_match 'fir_spu$' stdout
	expect_clean opreport --format=pprof -o out.pb.gz
	zcat out.pb.gz | grep -aq fir_spu
	expect_clean opreport --format=json
	expect_equal "$(python3 -c 'import json
p = json.load(open("stdout"))
print(sum(s["count"] for s in p["samples"]),
      sorted({i["embedded_offset"] for i in p["images"] if i["name"] == "fir_spu"}))')" \
		'20000 [1536, 2176]'
	expect_clean opreport -Xldg
	xmllint --noout --schema "$OP_SOURCE/doc/opreport.xsd" stdout 2>/dev/null
	expect_equal "$(xmllint --xpath 'sum(//symbol/count)' stdout)" 20000
	expect_match '<module name="codec_spu"' stdout
}

two_images() {
	capture <<<"E 11 8 $(on 0 $TWO 0x800) $(on 5 $TWO 0x1080) 3*0:0x120 5*5:0x290
		$(on 0 $TWO 0x1080) 7*0:0x1f0 2*0:0x170"
	replay "$@"
}

test_a_column_for_each_spu() {
	two_images
	expect_rows -l <<-END
		Samples on CPU 0
		Samples on CPU 5
		samples % samples % image name symbol name
		7 58.3333 0 0 codec_spu decode_block
		3 25.0000 0 0 vecsum_spu main
		2 16.6667 0 0 codec_spu encode_block
		0 0 5 100.000 codec_spu main
	END
	expect_symbols cpu:5 <<<'5 codec_spu main'
	expect_symbols vecsum_spu <<<'3 vecsum_spu main'
	expect_symbols image-exclude:codec_spu <<<'3 vecsum_spu main'
	two_images --separate=thread
	expect_symbols tid:4006 <<<'5 codec_spu main'
}

test_stacks_keep_the_images_of_a_host_apart() {
	two_images
	expect_clean opreport --format=folded
	diff -u - stdout <<-END
		ppu64-two;codec_spu;decode_block 7
		ppu64-two;codec_spu;main 5
		ppu64-two;codec_spu;encode_block 2
		ppu64-two;vecsum_spu;main 3
	END
	capture <<<"E 11 8 $(on 0 $CODEC 0) 5*0:0x290"
	replay
	expect_clean opreport --format=folded
	expect_equal "$(cat stdout)" 'codec_spu;main 5'
}

test_exports_keep_namesakes_apart() {
	two_images
	local names=$'decode_block\nmain [codec_spu]\nmain [vecsum_spu]'
	expect_clean opreport --format=callgrind -e encode_block
	expect_equal "$(sed -n 's/^fn=([0-9]*) //p' stdout | sort)" "$names"
	expect_clean opreport -o out.pb.gz
	expect_equal "$(zcat out.pb.gz | grep -aoE 'main \[[a-z_]+\]|decode_block' | sort -u)" "$names"
}

test_page_names_the_images() {
	two_images
	expect_clean opreport --format=html --no-code
	expect_match '"codec_spu"' stdout
	expect_match '"vecsum_spu"' stdout
}

test_assembly_as_words() {
	two_images
	OBJDUMP=false expect_clean opannotate -as --merge=cpu "${SOURCES[@]}"
	grep -B 1 -E '^ +[27] .* 270:' stdout | tr -s ' \t' ' ' >rows
	diff -u - rows <<-'END'
		 : ai $3,$3,-7
		 7 41.1765 : 270: .long 0x1cfe4183
		--
		 : il $4,8
		 2 11.7647 : 270: .long 0x40800404
	END
}

test_assembly_by_the_spu_objdump() {
	need_command spu-elf-objdump
	two_images
	expect_clean opannotate -a --merge=cpu
	expect_match '^ +7 .* 270:.ai..3,.3,-7$' stdout
	expect_match '^ +2 .* 270:.il..4,8$' stdout
}

test_overlays_of_one_extent_keep_their_lines() {
	cp "$BIN/twins_spu" host
	local one two
	read -r one two < <(readelf -SW host 2>/dev/null |
		sed -n 's/.* \.ovl_[a-z]* *PROGBITS *[^ ]* \([^ ]*\) .*/0x\1/p' | xargs)
	capture <<<"E 11 8 $(on 0 $HOST 0) 2*0:$one 3*0:$two"
	replay
	expect_symbols -g <<-END
		3 decode.s:9 decode_block
		2 twin.s:6 encode_block
	END
}

test_code_on_the_stack() {
	capture <<<"E 11 8 $(on 0 $CODEC 0) 4*0:0x1003ffc0 0:0x1003ffc4 2*0:0x10000270"
	replay
	expect_symbols <<-END
		5 __send_to_ppe(stack)
		2 (no symbols)
	END
	expect_clean opreport -ld
	expect_match '^  0003ffc0 4 ' stdout
	expect_status 0 opannotate -a
	cat stdout stderr >both
	expect_match 'from its stack' both
}

test_images_outlive_their_host_and_move_in_archives() {
	cp "$BIN/ppu64-two" host
	capture <<<"E 11 8 $(on 0 $HOST 0x800) 3*0:0x120 $(on 0 $HOST 0x1080) 7*0:0x1f4"
	replay
	local rows=$'7 decode.s:9 codec_spu decode_block\n3 vecsum.s:6 vecsum_spu main'
	expect_clean oparchive -o early
	cp "$BIN/ppu32-one" host
	expect_symbols -g <<<"$rows"
	expect_empty stderr
	expect_clean oparchive -o late
	rm -r host oprofile_data
	expect_symbols -g archive:early <<<"$rows"
	expect_symbols -g archive:late <<<"$rows"
}

test_host_that_is_found_only_later() {
	capture <<<"E 11 8 $(on 0 $HOST 0x800) 3*0:0x120 $(on 0 $HOST 0x1080) 7*0:0x1f4"
	replay
	expect_symbols <<<$'7 host@0x1080 (no symbols)\n3 host@0x800 (no symbols)'
	expect_match 'host could not be found' stderr
	mkdir elsewhere
	cp "$BIN/ppu64-two" elsewhere/host
	expect_symbols -p elsewhere <<<$'7 codec_spu decode_block\n3 vecsum_spu main'
}

# data_host GAP FILE...: ./host, whose data segment is mapped from 0x30000 and
# has the images, GAP bytes in and 0x1000 apart.
data_host() {
	need_command python3
	python3 - "$BIN/ppu32-one" "$@" <<-'END'
		import struct, sys
		host = bytearray(open(sys.argv[1], "rb").read().ljust(0x30000 + int(sys.argv[2], 0), b"\0"))
		for name in sys.argv[3:]:
		    host += open(name, "rb").read().ljust(0x1000, b"\0")
		loads = [at for at in range(52, 52 + 32 * host[45], 32) if host[at:at + 4] == b"\0\0\0\1"]
		struct.pack_into(">5I", host, loads[-1] + 4, 0x30000, 0x10030000, 0, *[len(host) - 0x30000] * 2)
		open("host", "wb").write(host)
	END
}

test_offset_from_a_later_mapping() {
	data_host 0 "$BIN/vecsum_spu" "$BIN/codec_spu"
	capture <<<"E 11 8 $(on 0 $HOST 0) 3*0:0x120 $(on 0 $HOST 0x1000) 7*0:0x1f4"
	replay
	expect_empty stderr
	expect_symbols <<<$'7 codec_spu decode_block\n3 vecsum_spu main'
}

test_offset_that_fits_two_images_or_none() {
	data_host 0x600 "$BIN/vecsum_spu"
	capture <<<"E 11 8 $(on 0 $HOST 0x600) 3*0:0x120 $(on 0 $TWO 0) 4*0:0x6cc
		$(on 0 $TWO 0x804) 5*0:0x120"
	replay
	expect_match 'offset 0x600 fits two SPU images, at 0x600 and 0x30600' stderr
	expect_match 'ppu64-two: offset 0x804 leads to no SPU image' stderr
	expect_symbols <<-END
		3 (unknown SPU image at 0x600 in host) host (no symbols)
		4 (unknown SPU image at 0 in ppu64-two) ppu64-two (no symbols)
		5 (unknown SPU image at 0x804 in ppu64-two) ppu64-two (no symbols)
	END
}

test_images_of_one_name_stay_apart() {
	data_host 0x80 "$BIN/vecsum_spu" "$BIN/vecsum_spu"
	capture <<<"E 11 8 $(on 0 $HOST 0x80) 3*0:0x120 $(on 0 $HOST 0x1080) 7*0:0x120"
	replay
	expect_symbols <<<$'7 vecsum_spu@0x31080 main\n3 vecsum_spu@0x30080 main'
}

test_images_of_one_code_keep_their_names() {
	LC_ALL=C sed 's/vecsum_spu/second_spu/' "$BIN/vecsum_spu" >second
	data_host 0x80 "$BIN/vecsum_spu" second
	capture <<<"E 11 8 $(on 0 $HOST 0x80) 3*0:0x120 $(on 0 $HOST 0x1080) 7*0:0x120"
	replay
	rm host
	expect_symbols <<<$'7 second_spu main\n3 vecsum_spu main'
}

test_stripped_image() {
	cp "$BIN/vecsum_spu" bare
	# No section headers, as Sony's tools leave them.
	printf '\0\0\0\0' | dd of=bare bs=1 seek=32 conv=notrunc status=none
	printf '\0\0\0\0' | dd of=bare bs=1 seek=48 conv=notrunc status=none
	data_host 0x80 bare
	capture <<<"E 11 8 $(on 0 $HOST 0x80) 3*0:0x120"
	replay
	expect_symbols <<<'3 vecsum_spu (no symbols)'
	expect_match 'the SPU image vecsum_spu is stripped' stderr
	expect_status 0 opannotate -a
	expect_match '^ +3 .* 20:.\.long' stdout
}

test_damaged_streams_give_no_wrong_names() {
	local start
	start="E 11 8 2*0:0x120 $(on 0 $TWO 0x800) 3*0:0x120"
	capture <<<"$start E 12 0 1 2 $(on 1 $ONE 0x600) 4*0:0x120 5*1:0x138"
	replay
	expect_match 'stream is cut short' stderr
	expect_symbols --merge=all <<-END
		6 (no mapping) (no symbols)
		3 vecsum_spu main
		5 fir_spu fir_taps
	END
	capture <<<"$start E 99 1 2 3 E 11 8 4*0:0x120 9:0x120 $(on 0 0x999 0) 0:0x120"
	replay
	expect_match 'unknown code 99' stderr
	expect_match 'an SPU that does not exist' stderr
	expect_match 'file of cookie 0x999' stderr
	expect_symbols --merge=all <<<$'7 (no mapping) (no symbols)\n3 vecsum_spu main'
	expect_match 'stream was damaged' stderr
	expect_clean opreport --stats
	expect_match 'stream skipped: 6$' stdout
	capture <<<"$start"
	truncate -s -3 capture/buffer
	replay
	expect_match 'stream is cut short' stderr
	expect_symbols --merge=all <<<$'2 (no mapping) (no symbols)\n2 vecsum_spu main'
}

test_ppu_code_in_all_word_formats() {
	local format
	for format in '>Q' '<Q' '>I' '<I'; do
		capture CYCLES:100000 "$format" <<-END
			E 2 1 E 1 70 $TWO E 7 70 E 5 E 3 $TWO 0x654 0 0x678 0 0x6c8 0 0x6cc 0
			E 3 $LIBRARY 0x7b8 0 E 4 0xc0001000 0 E 5 0x7bc 0 E 3 E 0x6cc 0
			E 1 71 $ONE E 7 71 E 3 $ONE 0x3f4 0 0x444 0 E 6 E 3 0 0x7000 0
		END
		replay
		expect_empty stderr
		expect_symbols --merge=all <<-END
			1 ppu64-two machine_of
			2 ppu64-two list_images
			1 ppu64-two main
			2 libfir64.so list_images
			1 no-vmlinux (no symbols)
			1 (no mapping) (no symbols)
			1 ppu32-one machine_of
			1 ppu32-one main
			1 anon (tgid:71 range:0x7000-0x8000) (no symbols)
		END
	done
	expect_symbols -g ppu64-two <<-END
		1 host.c:12 machine_of
		2 host.c:16 list_images
		1 host.c:26 main
	END
}

test_call_chains() {
	capture CYCLES:100000 <<-END
		E 2 0 E 8 E 1 70 $TWO E 7 70 E 5 E 3 $TWO 0x654 0 0x690 7 0x6e0 7
		E 8 E 4 0xc0001000 0 E 5 E 3 $LIBRARY 0x7c0 0 E 3 $TWO 0x6e0 0
		E 8 0x658 0 0x690 0 0x6e0 0
	END
	replay
	expect_clean opreport --format=folded
	sort stdout | diff -u - <(printf '%s\n' \
		'ppu64-two;main;list_images;[no-vmlinux]_[k] 1' \
		'ppu64-two;main;list_images;machine_of 2')
}

test_capture_as_saved_on_another_system() {
	capture <<<"E 11 8 $(on 0 $HOST 0x600) 3*0:0x138"
	cp "$BIN/ppu32-one" 'capture/a host'
	printf '\xef\xbb\xbf0X500\ta host\r\n\r\n' >capture/cookies
	sed -i 's/big/BIG/; s/=/ = /; s/$/\r/' capture/setup
	mkdir -p capture/stats/cpu3
	echo 9 >capture/stats/cpu3/sample_lost_overflow
	replay
	expect_symbols <<<'3 fir_spu fir_taps'
	expect_match '9 of 12 samples were lost' stderr
}

test_bad_captures_are_refused() {
	local run=(oprofiled --replay=capture --session-dir=oprofile_data)
	expect_error 'the capture capture: cannot open it' "${run[@]}"
	capture SPU_CYCLES:100000 '>I' </dev/null
	expect_error 'need word_size=8' "${run[@]}"
	sed -i 's/=4/=2/' capture/setup
	expect_error 'setup, line 1: "2" is not 4 or 8' "${run[@]}"
	sed -i 1d capture/setup
	expect_error 'needs word_size' "${run[@]}"
	[ ! -e oprofile_data ]
}

test_files_of_oprofile() {
	need_command python3
	data_host 0x80 "$BIN/codec_spu"
	cp "$BIN/vecsum_spu" alone
	touch -d @1300000000 host alone
	local host="{root}$PWD/host" files=$OP_SOURCE/tests/scenario/oprofile_files.py
	local name=SPU_CYCLES.100000.0.all.all
	local spu='cpu_type=43 spu_profile=1 mtime=1300000000 embedded_offset'
	python3 "$files" write ppc64-12 oprofile_data/samples/current <<-END
		$host/{dep}/$host/$name.3 $spu=0x600 0x138:6 0x1003ff00:1
		$host/{dep}/$host/$name.4 $spu=0x80 0x1f0:4
		$host/{dep}/{root}$PWD/alone/$name.5 $spu=0 0x120:2
		$host/{dep}/$host/$name.6 $spu=0 0x444:9
	END
	expect_symbols -g <<-END
		6 fir.s:21 fir_spu host fir_taps
		1 (no location information) fir_spu host __send_to_ppe(stack)
		4 decode.s:9 codec_spu host decode_block
		2 vecsum.s:6 alone host main
		9 (no location information) host host (no symbols)
	END
	expect_match 'host: offset 0 leads to no SPU image' stderr
	expect_status 0 opreport
	expect_match '^CPU: Cell Broadband Engine$' stdout
	expect_match '^Samples on CPU 5$' stdout
}

test_list_of_images() {
	local file
	for file in $(tail -n +2 "$CELL/images.tsv" | cut -f 1 | uniq); do
		opreport -n --spu-images="$BIN/$file" |
			awk -v file="$file" -v OFS='\t' '{ print file, $1, $2, $6 }'
	done >found
	tail -n +2 "$CELL/images.tsv" | diff -u - found
	head -c 3000 "$BIN/codec_spu" >short
	expect_error 'short holds no SPU image' opreport --spu-images=short
	expect_error 'cannot read absent' opreport --spu-images=absent
}

run_tests
