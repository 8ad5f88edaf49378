#!/bin/bash
# oparchive: the same reports elsewhere, and nothing lost, leaked or misplaced.
# shellcheck source=recording.sh
. "$OP_SOURCE/tests/scenario/recording.sh"

SESSIONS=var/lib/oprofile/samples

# program NAME [CC-OPTION...]: built from src/truth.c, by way of "..".
program() {
	need_sampling
	need_command cc objcopy
	mkdir -p src bin
	[ -e src/truth.c ] || cp "$WORKLOADS/truth.c" src
	(cd bin && cc -O1 -g "${@:2}" ../src/truth.c -o "$1")
}

record() {
	operf -g --frequency=3000 "$@" >/dev/null 2>&1
}

split_debug_file() {
	objcopy --only-keep-debug "$1" "$1.debug"
	objcopy --strip-all --add-gnu-debuglink="$1.debug" "$1"
}

# reports SPECIFICATION...: with paths as if no archive were around them.
reports() {
	{
		opreport -l "$@"
		opreport -gdf "$@"
		opreport -c "$@"
		opreport --stats "$@" | grep -v /samples/
		opreport --format=folded "$@"
		opreport --bottom-up -t 0 "$@"
		opreport -Xdg "$@" | tail -n +4
		opannotate -a "$@"
		opannotate -s "$@"
		opannotate -sa "$@"
	} >reported 2>warned
	cat reported warned | grep -v 'Command line' |
		sed -E "s|$PWD/moved||g; s/ +/ /g; s|/bin/\.\./|/|g"
}

# expect_same_without FILE...: archive, remove those, and compare.
expect_same_without() {
	reports >before
	expect_clean oparchive --sources -o archive
	rm -r oprofile_data "$@"
	mv archive moved
	reports archive:moved >after
	diff -u before after
}

test_reports_alike_without_binaries_or_sources() {
	program truth
	record bin/truth 0.2
	touch -d @1400000000 src/truth.c bin/truth
	expect_same_without bin src
	expect_match 'hot_half' after
	expect_match 'BURNER\(hot_half, 1\)' after
	expect_equal "$(stat -c %Y "moved$PWD/bin/truth")" 1400000000
	expect_equal "$(find moved -perm /077)" ''
}

test_reports_alike_with_the_system_hidden() {
	need_root
	need_command unshare
	unshare -m true || skip "no mount namespaces"
	program truth
	record sh -c 'bin/truth 0.1; seq 300000 | sort -R'
	reports >before
	expect_clean oparchive --sources -o moved
	# The tools need the C library themselves; the rest can go.
	export -f reports
	# shellcheck disable=SC2016 # for the inner shell
	unshare -m bash -ec 'mount -t tmpfs none bin; mount -t tmpfs none src
		[ ! -d /usr/lib/debug ] || mount -t tmpfs none /usr/lib/debug
		mount --bind /dev/null "$(command -v seq)"
		reports archive:moved' >after
	diff -u before after
	expect_match ' sort ' after
	cmp "$(cc -print-file-name=libc.so.6)" "$(find moved -name libc.so.6)"
}

test_debug_files_by_link() {
	program truth
	program plain -Wl,--build-id=none
	split_debug_file bin/truth
	split_debug_file bin/plain
	record sh -c 'bin/truth 0.1; bin/plain 0.1'
	expect_same_without bin src
	expect_match 'truth.c:[0-9]+ .*/plain hot_half' after
	expect_equal "$(list "moved$PWD/bin/.debug")" 'plain.debug truth.debug'
}

test_debug_files_by_build_id_and_dwz() {
	need_command dwz g++
	need_sampling
	local id
	mkdir bin
	printf '%s\n' '#include <map>' 'int main() { std::map<int, int> m;' \
		'for (int i = 0; i < 3000000; i++) m[i * 7 % 999]++; }' >map.cc
	g++ -O2 -g map.cc -o bin/one
	cp bin/one bin/two
	dwz -m "$PWD/bin/common" bin/one bin/two
	id=$(readelf -n bin/one | sed -n 's/.*Build ID: //p')
	mkdir -p "root/usr/lib/debug/.build-id/${id:0:2}"
	objcopy --only-keep-debug bin/one "root/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug"
	strip bin/one
	record bin/one
	reports -R root >before
	expect_clean oparchive --sources -R root -o moved
	rm -r bin root map.cc
	diff -u before <(reports archive:moved)
	expect_match ';main;.*lower_bound' before
	[ -f "moved$PWD/bin/.debug/${id:2}.debug" ]
}

test_two_builds_at_one_path_and_a_deleted_one() {
	program first -Dhot_half=first_hot
	program second -Dhot_half=second_hot
	program third -Dhot_half=third_hot
	mkdir old
	cp bin/first old/truth
	record sh -c 'cp bin/first bin/truth; bin/truth 0.1'
	cp bin/second bin/truth
	record --append bin/truth 0.1
	record --append bash -c 'exec 3<bin/third; rm bin/third; /proc/self/fd/3 0.1'
	reports -p old >before
	expect_clean oparchive --sources -p old -o moved
	rm -r old bin src oprofile_data
	diff -u before <(reports archive:moved)
	expect_match first_hot before
	expect_match second_hot before
	expect_match third_hot before
}

test_sessions_keep_their_names_and_builds() {
	program truth -Dhot_half=first_hot
	record bin/truth 0.1
	mv oprofile_data/samples/{current,first}
	expect_clean oparchive --sources -o archive session:first
	program truth -Dhot_half=second_hot
	record bin/truth 0.1
	expect_clean oparchive --sources -o archive
	rm -r bin
	expect_clean opreport -l archive:archive session:first,current
	expect_match first_hot stdout
	expect_match second_hot stdout
	expect_clean oparchive --sources -o again archive:archive session:first,current
	expect_equal "$(list again/$SESSIONS)" 'current first'
	diff -u <(opreport -gd archive:again session:first) \
		<(opreport -gd archive:archive session:first)
}

test_second_run_replaces_the_first() {
	program truth
	record bin/truth 0.1
	expect_clean oparchive --sources -o archive
	expect_clean oparchive --sources -o archive
	diff -u <(opreport -l) <(opreport -l archive:archive)
	program truth -Dhot_half=rebuilt
	record bin/truth 0.1
	expect_clean oparchive --sources -o archive
	diff -u <(opreport -l) <(opreport -l archive:archive)
	cmp bin/truth "archive$PWD/bin/truth"
}

test_what_is_not_selected_stays_behind() {
	session current stacks <<-EOF
		cycles - - 5 5 /public /public:main /secret_lib:secret_a /public:work
		cycles - - 4 4 /public /public:main kallsyms:fault
		cycles - - 3 3 /secret_app /secret_app:main kallsyms:secret_b
		faults - - 2 2 /public /public:secret_c
	EOF
	expect_clean oparchive --sources -o archive /public event:cycles 'image-exclude:*_lib'
	expect_status 1 grep -r secret archive
	expect_equal "$(find archive -name '*secret*')" ''
	expect_rows --format=folded archive:archive <<-EOF
		public;main;[(left out)];work 5
		public;main;fault_[k] 4
	EOF
	expect_clean oparchive -x -o archive /public
	expect_status 1 grep -r kallsyms archive
}

test_listing_and_leaving_out_sources() {
	program truth
	program other -O2
	record sh -c 'bin/truth 0.1; bin/other 0.1'
	expect_clean oparchive --sources -l -o archive bin/truth
	[ ! -e archive ]
	expect_match "^$PWD/bin/truth\$" stdout
	expect_match '/src/truth.c$' stdout
	expect_match '/samples/current$' stdout
	expect_no_match other stdout
	expect_clean oparchive -o archive bin/truth
	expect_equal "$(list "archive$PWD")/$(list "archive$PWD/bin")" bin/truth
}

test_another_users_binary_gets_no_private_file() {
	need_root
	program truth
	record bin/truth 0.1
	chown $NOBODY bin/truth
	chmod 755 . src
	chmod 644 src/truth.c
	expect_clean oparchive --sources -o open
	[ -e "open$PWD/src/truth.c" ]
	chmod 700 src
	expect_status 0 oparchive --sources -o closed
	expect_match 'source .*truth.c is left out' stderr
	[ ! -e "closed$PWD/src" ]
}

test_nothing_is_written_outside() {
	build spin
	mkdir -p outside a/b/archive
	echo "cycles - - 1 1 /p /../../..$PWD/spin:f" | session climbing
	expect_status 0 oparchive --sources -o a/b/archive session:climbing
	expect_equal "$(list a)/$(list a/b)/$(list a/b/archive)" b/archive/var
	expect_clean opreport -Xd archive:a/b/archive session:climbing

	echo "cycles - - 1 1 /p $PWD/spin:f" | session current
	mkdir -p "linked${PWD%/*}" "last$PWD" data
	ln -s "$PWD/outside" "linked$PWD"
	expect_clean oparchive --sources -o linked
	ln -s "$PWD/outside/spin" "last$PWD/spin"
	expect_clean oparchive --sources -o last
	ln -s "$PWD/outside" data/var
	expect_error 'symbolic link is in the way' oparchive --sources -o data
	expect_equal "$(list outside)" ''
}

test_nothing_else_is_overwritten() {
	build spin
	echo "cycles - - 1 1 /p $PWD/spin:f" | session current
	expect_error 'name the archive' oparchive
	expect_error 'has no name' oparchive --sources -o ''
	mkdir -p "used$PWD" board/var/lib
	echo precious >"used$PWD/spin"
	expect_clean oparchive --sources -o used
	expect_equal "$(cat "used$PWD/spin")" precious
	cp -r oprofile_data board/var/lib/oprofile
	expect_error 'not written by this oparchive' oparchive --sources -o board
	expect_error 'holds the session' oparchive --sources -o board --session-dir=board/var/lib/oprofile
	expect_error 'holds the session' oparchive --sources -o used archive:used
	diff -r oprofile_data board/var/lib/oprofile
	expect_error 'no samples' oparchive --sources -o none /absent
	[ ! -e none ]
}

test_snapshot_of_a_running_session() {
	need_sampling
	build spin
	background operf ./spin 20000
	local recorder=$! first
	wait_until is_sampled spin
	expect_clean oparchive --sources -o archive
	first=$(samples_of spin archive:archive)
	kill -INT $recorder
	wait $recorder || true
	expect_clean opreport -l archive:archive
	expect_true "$first >= 30 && $first <= $(samples_of spin)"
	expect_equal "$(samples_of spin archive:archive)" "$first"
}

test_oprofile_archives() {
	local name options
	for name in callgraph separated; do
		need_shared fixtures/oprofile/$name.tar.gz
		tar xzf "$SHARED/fixtures/oprofile/$name.tar.gz"
		expect_clean oparchive archive:$name -o $name.ours
		for options in -l -gd -c; do
			expect_clean opreport $options archive:$name.ours
			diff -u <(opreport $options archive:$name) stdout
		done
	done
}

run_tests
