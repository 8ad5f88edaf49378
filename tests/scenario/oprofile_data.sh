# shellcheck shell=bash
# OProfile's own data: reports from it in place, and opimport.
# shellcheck source=recording.sh
. "$OP_SOURCE/tests/scenario/recording.sh"

FIXTURES=$SHARED/fixtures/oprofile
LAYOUTS=(x86_64-13 ppc64-13 i386-13 x86_64-12 ppc64-12 i386-12 x86_64-11
	ppc64-11 ppc32-11 arm-11 i386-11)
ALL=CPU_CLK_UNHALTED.1000.0.all.all.all
MTIME=1300000000
CURRENT=oprofile_data/samples/current

files() {
	need_command python3
	python3 "$OP_SOURCE/tests/scenario/oprofile_files.py" "$@"
}

# old_session [LAYOUT]: write the files that stdin describes, and an abi.
old_session() {
	files write "${1:-x86_64-13}" $CURRENT
	files abi "${1:-x86_64-13}" >oprofile_data/abi
}

# old_program [NAME]: sets APP and OWN, the start of its files' names and the
# directory of those for its own code, and the file offset of each function.
old_program() {
	local name=${1:-prog}
	need_command cc readelf
	cc -nostdlib -static -o "$name" "$WORKLOADS/old_program.s"
	touch -d @$MTIME "$name"
	APP="{root}$PWD/$name"
	OWN="$APP/{dep}/$APP"
	START=$((0x$(readelf -SW "$name" |
		sed -n 's/.* \.text  *PROGBITS  *[^ ]* \([^ ]*\) .*/\1/p')))
	FATAL=$((START + 32)) AFTER=$((START + 64))
	HOT=$((START + 96)) COLD=$((START + 128))
}

# A program, the kernel and anonymous code, with calls between them.
mixed_session() {
	local anon='{anon:[heap]}/77.0x7f0000001000.0x7f0000003000'
	local own="mtime=$MTIME cpu_speed=1234.5 cpu_type=4"
	local kernel="is_kernel=1 cpu_speed=1234.5 cpu_type=4"
	old_session "$@" <<-END
		$OWN/$ALL $own $HOT:40 $((HOT + 4)):20 $COLD:10 $HOT:5 $FATAL:0
		$APP/{dep}/{kern}/no-vmlinux/$ALL $kernel 0xc0001000:15
		$APP/{dep}/$anon/$ALL $own anon_start=0x7f0000001000 0x10:10
		$OWN/{cg}/$APP/$ALL $own $((START + 8))>$HOT:65
		$OWN/{cg}/{root}/no-vmlinux/$ALL $own cg_to_is_kernel=1 $COLD>0xc0001000:15
		$OWN/{cg}/${anon/\[heap\]/anon}/$ALL $own $((START + 16))>0x10:10
	END
}

# rows OPREPORT-ARGUMENT...: a clean report's rows, with single blanks.
rows() {
	expect_clean opreport -n "$@"
	tr -s ' \t' ' ' <stdout | sed 's/^ //'
}

expect_rows() {
	rows "$@" >actual
	diff -u - actual
}

# same_reports "SPECIFICATION" "SPECIFICATION": apart from the archive's path.
same_reports() {
	local options side
	for options in '' -l -gdf -cgf '-l --merge=all'; do
		for side in 1 2; do
			# shellcheck disable=SC2086 # several words each
			expect_clean opreport $options ${!side}
			sed "s|$PWD/${!side#archive:}||g" stdout >"report$side"
		done
		diff -u report1 report2
	done
}

checksums() {
	find "$1" -printf '%p %s %T@\n' | sort | cksum
}

unpack() {
	need_shared "fixtures/oprofile/$1.tar.gz"
	tar xzf "$FIXTURES/$1.tar.gz"
}

compare_with_oprofile() {
	local file status command compared=0
	unpack "$1"
	while IFS=$'\t' read -r file status command; do
		[[ $file == opreport*.txt ]] || continue
		# shellcheck disable=SC2086 # a command line
		expect_clean $command
		expect_match '^CPU: AMD64 generic, speed 2445.41 MHz' stdout
		expect_match '^Counted CPU_CLK_UNHALTED events .* count 1000000$' stdout
		[ "$status" = 0 ] || continue
		diff -u --label "$file" --label "$command" \
			<(tail -n +3 "$FIXTURES/expected/$1/$file") \
			<(tail -n +3 stdout | sed "s|$PWD|/opt/demo/run|g")
		compared=$((compared + 1))
	done <"$FIXTURES/expected/$1/COMMANDS.tsv"
	expect_true "$compared >= 7"
}

test_flat_archive_reports_as_in_oprofile() {
	compare_with_oprofile flat
	opreport archive:flat -g | diff -u <(opreport archive:flat -lg) -
}

test_callgraph_archive_reports_as_in_oprofile() {
	compare_with_oprofile callgraph
}

test_separated_archive_reports_as_in_oprofile() {
	compare_with_oprofile separated
	# OProfile refuses threads and CPUs at once.
	expect_equal "$(rows archive:separated -l -i grind_fine | cut -d' ' -f1,3,5)" \
		'41 20 114'
}

# expect_calltree TOTAL OPREPORT-ARGUMENT...
expect_calltree() {
	expect_clean opreport -gdf "${@:2}"
	op2calltree <stdout >calltree.log
	expect_equal "$(awk '/^summary:/ { n += $2 } END { print n }' oprof.out.*)" "$1"
	expect_equal "$(awk '/^0x/ { n += $3 } END { print n }' oprof.out.*)" "$1"
}

test_op2calltree_takes_an_archive() {
	need_command op2calltree
	unpack flat
	expect_calltree 885 archive:flat
	expect_match '^fn=grind_fine$' oprof.out.unnamed
	expect_match '^0x000011c5 14 174$' oprof.out.unnamed
}

test_op2calltree_takes_a_recording() {
	need_command op2calltree
	need_sampling
	build spin
	operf ./spin 150 2>/dev/null
	expect_sampled spin
	expect_calltree "$(samples_of spin)"
}

# What gprof2dot's parser relies on.
test_call_graph_has_the_shape_that_gprof2dot_reads() {
	old_program
	mixed_session
	expect_clean opreport -cgf
	sed -n '/^samples/,$p' stdout >table
	expect_equal "$(head -n 1 table | sed -E 's/  +/|/g')" \
		'samples|%|linenr info|image name|symbol name'
	expect_equal "$(sed -n '2p;$p' table | tr -d - | wc -c)" 2
	local row='[0-9]+ +[0-9.e-]+ +(\(no location information\)|[^ :]+:[0-9]+) +'
	row+='[^ ]+( \(tgid:[^)]*\))? +[^ ].*'
	tail -n +2 table | grep -Ev "^(-+|(  )?$row)\$" >odd || true
	expect_empty odd
	expect_equal "$(grep -c '^[0-9]' table)" "$(grep -c '^  .* \[self\]$' table)"
}

test_every_layout_with_and_without_its_abi() {
	local layout anon='[heap] (tgid:77 range:0x7f0000001000-0x7f0000003000)'
	local rule=-------------------------------------------------------------------------------
	old_program
	cat >expected <<-END
		$rule
		65 100.000 prog _start
		65 65.0000 prog hot
		65 100.000 prog hot [self]
		$rule
		15 100.000 prog cold
		15 15.0000 no-vmlinux (no symbols)
		15 100.000 no-vmlinux (no symbols) [self]
		$rule
		10 100.000 prog _start
		10 10.0000 $anon (no symbols)
		10 100.000 $anon (no symbols) [self]
		$rule
		10 10.0000 prog cold
		15 60.0000 no-vmlinux (no symbols)
		10 40.0000 prog cold [self]
		$rule
		0 0 prog _start
		65 86.6667 prog hot
		10 13.3333 $anon (no symbols)
		0 0 prog _start [self]
		$rule
	END
	for layout in "${LAYOUTS[@]}"; do
		echo "$layout"
		mixed_session "$layout"
		expect_rows -c <expected
		rm oprofile_data/abi
		expect_rows -c <expected
		opreport >summary
		expect_match '^CPU: CPU with timer interrupt, speed 1234.5 MHz' summary
	done
}

test_session_older_than_the_abi_beside_it() {
	old_program
	mixed_session i386-11
	rows -c >expected
	files abi x86_64-13 >oprofile_data/abi
	expect_rows -c <expected
	echo nonsense >oprofile_data/abi
	expect_status 0 opreport -l
	expect_match 'abi is left out: it has no line for' stderr
	expect_match '^65 .* hot$' stdout
}

test_pairs_are_never_shown_as_stacks() {
	old_program
	mixed_session
	expect_error "only OProfile's pairs" opreport --top-down
	expect_clean opreport --format=folded
	expect_match '^prog;hot 65$' stdout
	expect_no_match _start stdout
}

test_call_at_the_end_of_a_function() {
	old_program
	old_session <<-END
		$OWN/$ALL $HOT:7
		$OWN/{cg}/$APP/$ALL $((START + 8))>$AFTER:7 $AFTER>$HOT:7
	END
	rows -c | grep -v -e ^- -e self >actual
	diff -u - actual <<-END
		7 100.000 fatal
		7 100.000 hot
		0 0 _start
		7 100.000 fatal
		7 100.000 _start
		0 0 fatal
		7 100.000 hot
	END
}

test_events_threads_and_large_counts() {
	old_program
	old_session <<-END
		$OWN/mem.loads.retired.500.65.9.10.1 ctr_event=0xd1 $HOT:4294967295 $HOT:5
		$OWN/mem.loads.retired.500.65.9.11.0 ctr_event=0xd1 $COLD:3
		$OWN/TIMER.0.0.all.all.all cpu_type=55 $HOT:1 $COLD:3
	END
	expect_rows -l tid:10 event:mem.loads.retired <<<'4294967300 100.000 hot'
	expect_rows -l cpu:0 unit-mask:65 count:500 <<<'3 100.000 cold'
	expect_rows -l event:TIMER <<<$'3 75.0000 cold\n1 25.0000 hot'
	expect_clean opreport
	expect_match "^CPU: type 55 in OProfile's list\$" stdout
	expect_match '^Profiling through timer interrupt$' stdout
	expect_match '^Counted mem.loads.retired events .*0xd1.* 0x41 .* 500$' stdout
}

test_directories_named_like_markers() {
	mkdir -p '{dep}/{cg}'
	old_program '{dep}/{cg}/prog'
	old_session <<<"$OWN/$ALL mtime=$MTIME $HOT:7"
	expect_rows -f <<<"7 100.000 $PWD/{dep}/{cg}/prog"
	expect_rows -l <<<'7 100.000 hot'
}

test_changed_binary_gets_a_warning() {
	old_program
	mixed_session
	touch prog
	expect_status 0 opreport -c
	expect_equal "$(grep -c "modification time of $PWD/prog" stderr)" 1
}

test_kernel_images() {
	old_program vmlinux
	mkdir modules
	cc -c -o modules/snd-old.ko "$WORKLOADS/old_program.s"
	old_session ppc64-12 <<-END
		$OWN/$ALL is_kernel=1 mtime=$MTIME 96:5
		{kern}/snd_old/{dep}/{kern}/snd_old/$ALL is_kernel=1 128:3
		{root}/proc/kallsyms/{dep}/{root}/proc/kallsyms/$ALL is_kernel=1 0x1000:2
	END
	expect_rows -l -p modules <<-END
		5 50.0000 vmlinux hot
		3 30.0000 snd_old cold
		2 20.0000 kallsyms (no symbols)
	END
}

# As OProfile makes them: an object with placed sections and unsized symbols.
test_jit_names() {
	local anon=$CURRENT/ range=5.0x70000000.0x70004000
	old_program
	need_command objcopy
	anon+="$APP/{dep}/{anon:anon}"
	old_session <<-END
		$APP/{dep}/{anon:anon}/$range/$ALL 0x1004:6 0x101f:3 0x1020:1
		$APP/{dep}/{anon:anon}/$range/{cg}/{anon:anon}/$range/$ALL 0x1010>0x101f:3
	END
	printf '.section .text.0,"ax"\n.globl a, b\na: .fill 16\nb: .fill 16\n' |
		cc -c -x assembler -o jit.o -
	objcopy --change-section-address .text.0=0x70001000 \
		--redefine-sym 'a=Lapp/Main;run()V' jit.o "$anon/5.jo"
	rows -lw | sed 's/ anon (.*4000)//' >actual
	diff -u - actual <<-END
		70001000 6 60.0000 Lapp/Main;run()V
		70001010 3 30.0000 b
		70000000 1 10.0000 (no symbols)
	END
	expect_clean opimport -o new oprofile_data
	same_reports '' --session-dir=new
	head -c 100 jit.o >"$anon/5.jo"
	expect_status 0 opreport -l
	expect_match '5.jo is left out' stderr
	expect_match '^10 .*no symbols' stdout
}

test_loss_counters() {
	old_program
	mixed_session
	mkdir -p $CURRENT/stats/{cpu0,cpu1,throttled}
	echo 1 >$CURRENT/stats/event_lost_overflow
	echo 2 >$CURRENT/stats/cpu0/sample_lost_overflow
	printf 4 >$CURRENT/stats/cpu1/sample_lost_overflow
	echo 8 >$CURRENT/stats/lost_no_mapping
	echo 16 | tee $CURRENT/stats/{bt_lost_no_mapping,total_samples,cpu0/sample_received}
	touch $CURRENT/stats/throttled/CPU_CLK_UNHALTED
	expect_clean opimport -o new oprofile_data
	expect_status 0 opreport --session-dir=new
	expect_match '15 of 115 samples were lost' stderr
	expect_match throttled stderr
	expect_status 0 oparchive --session-dir=new -o part 'image-exclude:*no-vmlinux'
	expect_status 0 opreport archive:part
	expect_match '15 of 115 samples were lost' stderr
	expect_status 0 opreport --stats archive:part
	expect_match '^15 .* left out' stdout
	expect_clean opreport --stats
	expect_match '^Throttled by the kernel: for an unknown time$' stdout
}

test_damaged_files_are_named_and_skipped() {
	old_program
	local name at=$CURRENT/$OWN
	old_session <<-END
		$OWN/$ALL $HOT:7
		$OWN/cut.1.0.all.all.all $COLD:1
		$OWN/overwritten.1.0.all.all.all $COLD:1
		$OWN/future.1.0.all.all.all version=0x14 $COLD:1
		$OWN/$ALL.orig $COLD:1
	END
	truncate -s 1000 "$at/cut.1.0.all.all.all"
	printf '%032d' 0 | dd of="$at/overwritten.1.0.all.all.all" bs=1 seek=120 \
		conv=notrunc status=none
	touch "$at/empty.1.0.all.all.all" "$at/.DS_Store"
	cp prog "$at/other.1.0.all.all.all"
	mkfifo "$at/fifo.1.0.all.all.all"
	ln -s .. "$at/loop.1.0.all.all.all"
	mkdir -p "$at/$(printf 'd/%.0s' {1..600})"
	expect_status 0 opreport -ln
	expect_match '^7 +100.000 +hot$' stdout
	for name in 'cut.*truncated: 1000 bytes instead of 2664' \
		'overwritten.*corrupt at byte 120' 'future.*0x14' 'empty.*truncated' \
		other fifo loop "$ALL.orig" 'd/d.*directories deep'; do
		expect_match "^warning: $CURRENT/.*/prog/$name" stderr
	done
	expect_equal "$(wc -l <stderr)" 9
	expect_status 0 opimport -o new oprofile_data
	expect_match 'keep oprofile_data$' stderr
	expect_rows -l --session-dir=new <<<'7 100.000 hot'
}

test_import_of_archives() {
	local name before
	for name in flat callgraph separated; do
		unpack $name
		before=$(checksums $name)
		expect_clean opimport -o new/$name archive:$name
		expect_equal "$(checksums $name)" "$before"
		same_reports archive:$name archive:new/$name
	done
	[ -z "$(find new -name '{root}')" ] || fail "old files were copied"
}

test_import_of_sessions() {
	old_program
	mixed_session ppc32-11
	mv $CURRENT oprofile_data/samples/saved
	seq 30 | sed "s|.*|$OWN/event&.&.0.3.&.1 mtime=$MTIME $HOT:& $COLD:1|" |
		old_session i386-12
	echo log >oprofile_data/samples/oprofiled.log
	expect_status 0 opimport -V -o new oprofile_data
	expect_match '^session saved: 100 samples, 3 arcs$' stderr
	same_reports '' --session-dir=new
	same_reports session:saved 'session:saved --session-dir=new'
	mkdir lone
	expect_clean opimport -o lone/ oprofile_data/samples/saved
	same_reports session:saved --session-dir=lone
}

test_import_refusals_change_nothing() {
	old_program
	mixed_session
	mkdir -p work/taken work/empty
	touch work/taken/file
	ln -s ../oprofile_data work/link
	local before
	before=$(checksums oprofile_data)
	expect_error 'exists' opimport -o work/taken oprofile_data
	expect_error 'exists' opimport -o work/taken/file oprofile_data
	expect_error 'is inside' opimport -o oprofile_data oprofile_data
	expect_error 'is inside' opimport -o work/link/new oprofile_data
	expect_error 'No such file' opimport -o absent/../oprofile_data/new oprofile_data
	expect_error 'no samples from OProfile' opimport -o work/new work/empty
	expect_error 'single sample file' opimport -f -o work/taken oprofile_data
	expect_error 'No such file' opimport -o work/new absent
	expect_error 'with --output' opimport oprofile_data
	expect_error 'give one' opimport -o work/new
	expect_equal "$(list work) $(list work/taken)" 'empty link taken file'
	expect_equal "$(checksums oprofile_data)" "$before"
}

test_import_of_single_files() {
	[ "$(uname -m)" = x86_64 ] || skip "knows the native layout of x86-64 alone"
	local layout
	for layout in "${LAYOUTS[@]}"; do
		echo "$layout"
		files abi "$layout" >foreign.abi
		files write "$layout" . <<-END
			in cpu_type=43 ctr_event=2 ctr_um=3 ctr_count=9 is_kernel=1 \
			cpu_speed=3200.25 mtime=$MTIME cg_to_is_kernel=1 spu_profile=1 \
			embedded_offset=0x100000880 anon_start=0x7f0000001000 \
			cg_to_anon_start=0x7e0000002000 5:4294967295 5:4294967295 \
			$(seq 300 | sed 's/.*/&>&0:&/' | tr '\n' ' ')
		END
		if [[ $layout == x86_64-* ]]; then
			expect_error 'layout already' opimport -a foreign.abi -o "$layout/out" in
			expect_clean opimport -f -a foreign.abi -o "$layout/out" in
		else
			expect_clean opimport -a foreign.abi -o "$layout/out" in
		fi
		files dump "$layout" in >expected
		files dump "x86_64-${layout#*-}" "$layout/out" >actual
		diff -u expected actual
	done
}

test_import_of_single_files_loses_nothing() {
	files write i386-11 . <<<'in 1:2'
	cp in original
	echo precious >out
	expect_error 'exists' opimport -o out in
	expect_error 'is the input' opimport -f -o ./in in
	expect_error 'not a regular file' opimport -f -o . in
	expect_error 'cannot use --abi=out' opimport -a out -o new in
	head -c 200 in >short
	expect_error 'short: it is truncated' opimport -f -o out short
	expect_clean opimport -a abi -o new 12.jo
	[ ! -e new ] || fail "something was written"
	expect_equal "$(cat out)" precious
	expect_status 0 opimport -fV -o out in
	expect_match '1 keys of format 0x11' stderr
	cmp in original
}

run_tests
