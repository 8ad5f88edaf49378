# shellcheck shell=bash
# Real JITs, libopagent, and perf maps that are not what they should be.
# shellcheck source=../pitfalls/lib.sh
. "$OP_SOURCE/tests/pitfalls/lib.sh"

test_node_with_a_perf_map() {
	need_command node
	at_exit remove_maps
	record -g node --perf-basic-prof --interpreted-frames-native-stack \
		--no-turbo-inlining "$WORKLOADS/busy.js"
	report
	expect_share 40 ';[^;]*outer [^;]*busy.js[^;]*;[^;]*hot [^;]*busy.js[^;]*$'
}

test_node_with_a_jitdump() {
	need_command node
	record node --perf-prof --no-turbo-inlining "$WORKLOADS/busy.js"
	report
	expect_share 40 ';[^;]*hot[^;]*$'
	opreport -dg -i '*hot*' >details
	# Node 20 garbles its tables of lines.
	grep -a 'hot' details | grep -av -e 'busy.js:[2-6] ' -e 'no location' >wrong || true
	expect_empty wrong
}

test_openjdk_with_a_map_at_exit() {
	need_command java javac
	javac -d . "$WORKLOADS/Busy.java"
	at_exit remove_maps
	# shellcheck disable=SC2016
	record -g sh -c 'echo $$ >pids; exec "$@"' sh java -XX:+UnlockDiagnosticVMOptions \
		-XX:+DumpPerfMapAtExit -XX:+PreserveFramePointer -XX:-Inline Busy
	report
	expect_share 40 ';[^;]*Busy.hot\(long\)$'
}

test_jitdump_lines() {
	compile_jit
	record ./jit dump first second
	expect_clean opreport -lg
	expect_match 'first.src:7 .* first$' stdout
	expect_match 'second.src:7 .* second$' stdout
}

test_code_loaded_twice_has_one_row_for_an_address() {
	compile_jit
	record ./jit dump first first
	expect_clean opreport -ldn -i first
	expect_equal "$(awk '/^ / { print $1 }' stdout | uniq -d)" ''
	expect_equal "$(awk '/^ / { n += $2 } END { print n }' stdout)" \
		"$(awk '/ first$/ { print $2 }' stdout)"
}

test_an_archive_has_every_name_and_line() {
	compile_jit
	record ./jit dump first second first
	opreport -ldgn -i first,second >expected
	expect_match 'first.src:7 .* first$' expected
	expect_clean oparchive -o archive
	expect_clean opreport -ldgn -i first,second archive:archive
	diff -u expected stdout
}

test_an_archive_has_the_sources_that_are_open_to_all() {
	compile_jit
	seq 9 | tee first.src >second.src
	chmod 755 .
	chmod 644 first.src
	chmod 600 second.src
	record ./jit dump first second
	expect_status 0 oparchive --sources -o archive
	expect_match 'second.src is left out' stderr
	expect_equal "$(find archive -name '*.src' -printf %f)" first.src
}

test_names_and_stacks_arrive_while_recording() {
	compile_jit
	recorder -g
	start_waiting "${RECORDER[@]}" ./jit map first pause
	wait_until reports 'main;.*;first '
	touch go
	wait "$WAITING"
}

test_only_sampled_names_are_saved() {
	compile_jit
	start_waiting ./jit pause twice -
	seq -f '%.0f000 10 never_run' 200000 >"/tmp/perf-$WAITING.map"
	attach
	finish
	expect_status 1 grep -rq never_run oprofile_data
}

test_a_name_after_a_million_others_is_found() {
	compile_jit
	start_waiting ./jit map buffered first pause -
	attach
	{
		seq -f '%.0f00 10 other' 1000000
		sed -nE 's/-.* rwxp .*/ 100 needle/p' "/proc/$WAITING/maps"
	} >map
	# The program's own line goes to a file that is gone.
	mv map "/tmp/perf-$WAITING.map"
	finish
	report
	expect_share 80 ';needle$'
}

test_processes_share_one_sample_file() {
	compile_jit
	record sh -c './jit map first & ./jit map second; wait'
	report
	expect_share 30 ';first$'
	expect_share 30 ';second$'
	expect_equal "$(find oprofile_data -name '*anon*' | wc -l)" 1
}

compile_with_agent() {
	local libraries=$OP_BUILD/agents/.libs
	[ -e "$libraries/libopagent.so.1" ] || skip "the build is static"
	# A sanitized library needs its runtime in the program too.
	local flags=(-L"$libraries" "-Wl,-rpath,$libraries" -lopagent)
	! grep -q __asan_init "$libraries/libopagent.so.1" ||
		flags+=("-fsanitize=address,undefined")
	compile_jit -DWITH_AGENT -I"$OP_SOURCE" "${flags[@]}"
}

test_libopagent_names_code_until_it_is_unloaded() {
	compile_with_agent
	record ./jit agent first second unload -
	report
	expect_share 20 ';first$'
	expect_share 20 ';second$'
	expect_share 20 ';\[anon\]$'
	opreport -lg >lines
	expect_match 'second.src:7' lines
}

test_libopagent_serves_a_later_recorder_without_root() {
	need_paranoid_level 2
	compile_with_agent
	prepare_nobody
	chmod 777 .
	cp "$OP_BUILD/agents/.libs/libopagent.so.1" .
	LD_LIBRARY_PATH=. start_waiting as_nobody ./jit agent first pause -
	background as_nobody operf -e "cpu-clock:$PERIOD" -p "$(cat pids)" 2>log
	RECORDING=$!
	wait_until grep -q started log
	finish
	report
	expect_share 80 ';first$'
}

# with_bad_map COMMAND...: run it on $map, whose right contents are in ./good.
with_bad_map() {
	compile_jit
	start_waiting ./jit - pause -
	map=/tmp/perf-$WAITING.map
	sed -nE 's/-.* rwxp .*/ 100 secret/p' "/proc/$WAITING/maps" >good
	"$@" "$map"
	attach 2>log
	finish
	report
	expect_share 80 '^jit;\[anon\]$'
	expect_status 1 grep -rq secret oprofile_data
}

test_a_fifo_is_no_map() {
	with_bad_map mkfifo
	expect_match 'perf map of process .* special file' log
}

test_a_symbolic_link_is_no_map() {
	with_bad_map ln -s "$PWD/good"
}

test_a_hard_link_is_no_map() {
	with_bad_map ln good
}

test_another_users_map_is_refused() {
	need_root
	with_bad_map install -o $NOBODY good
	expect_match 'belongs to another user' log
}

copy_as_old() {
	cp good "$1"
	touch -d '1 minute ago' "$1"
}

test_an_earlier_processs_map_is_ignored() {
	with_bad_map copy_as_old
}

test_a_huge_map_is_given_up() {
	with_bad_map truncate -s 1T
	expect_match 'line of over' log
}

run_tests
